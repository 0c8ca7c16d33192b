#pragma once

// What the warden mounts in its own namespace. All these throw InputError.

#include "sandbox/job.h"
#include "sandbox/linux/mount_table.h"

namespace oomlint::sandbox {

/// The folders and files that the command is likely to use, without links. Looking for them also
/// wakes an automounter, which cannot be reached from inside.
std::vector<std::string> placesOf(const Command &command);

/// The named pipes among them. Only these lead to processes outside.
std::vector<std::string> pipesOf(const Command &command);

/// Cuts the namespace off from the system's, and gives it a /proc with only its own processes.
void separateMounts(bool followSystem);

/// Makes every mount read-only, which is what protects the files. It then lays overlays over as
/// many folders as it can. Only `passages`, which are sockets and pipes, still lead outside.
void overlayMounts(const Job &job, const MountTable &mounts,
                   const std::vector<std::string> &passages);

/// Whether it worked.
bool bindMount(const std::string &source, const std::string &target);

} // namespace oomlint::sandbox
