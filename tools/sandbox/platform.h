#pragma once

// What differs between systems. linux/ has it all; elsewhere.cpp has no protections.

#include "sandbox/job.h"

#include <filesystem>
#include <functional>

namespace oomlint::sandbox {

/// From the best place for a scratch folder to the worst.
enum class Storage : std::uint8_t {
  LocalDisk,
  OtherDisk, ///< It cannot hold an overlay's changes.
  NoPrograms,
  Memory,
};
Storage storageAt(const std::filesystem::path &folder);

void nameProcess(const char *name);

/// As `fork`, into the namespaces that the route needs. Throws InputError.
int forkWarden(const Job &job);

/// Confines the warden and a child of it, calls `become` in that child, and serves it and its
/// descendants until all are gone. They die with the warden, and that with its parent. Throws
/// InputError, in either process, if it cannot confine them.
void runConfined(const Job &job, const std::function<void()> &become);

} // namespace oomlint::sandbox
