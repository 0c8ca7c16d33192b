#pragma once

// Descriptors that oomlint was started with lead to real files and peers, past every protection.

#include "sandbox/job.h"

namespace oomlint::sandbox {

std::vector<int> openDescriptors();

/// Opens inherited files again as the command sees them, and closes inherited connections. Pipes
/// and terminals stay. It is called in the command's process, once that is confined.
void confineDescriptors(const Route &route);

} // namespace oomlint::sandbox
