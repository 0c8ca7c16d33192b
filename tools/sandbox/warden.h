#pragma once

#include "sandbox/job.h"

namespace oomlint::sandbox {

/// Starts the process that sets up the job's route, runs the command as its child and reports on
/// the job's channel. The command's processes die with it, and it dies with this process. Throws
/// InputError.
int startWarden(const Job &job);

} // namespace oomlint::sandbox
