#pragma once

#include "sandbox/job.h"

#include <filesystem>

namespace oomlint::sandbox {

/// The variables that turn experiment trackers off, and that keep libraries from waiting for a
/// network that is not there. What a tracker insists on writing goes into `folder`.
std::map<std::string, std::string> offlineEnvironment(Policy policy,
                                                      const std::filesystem::path &folder);

} // namespace oomlint::sandbox
