#include "sandbox/platform.h"

#include <linux/magic.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <sys/vfs.h>

namespace oomlint::sandbox {

Storage storageAt(const std::filesystem::path &folder) {
  constexpr std::uint32_t kXfs = 0x58465342;
  constexpr std::uint32_t kZfs = 0x2fc12fc1;
  struct statfs status{};
  if (::statfs(folder.c_str(), &status) != 0) return Storage::OtherDisk;
  const auto type = static_cast<std::uint32_t>(status.f_type);
  if (type == TMPFS_MAGIC || type == RAMFS_MAGIC) return Storage::Memory;
  if ((status.f_flags & ST_NOEXEC) != 0) return Storage::NoPrograms;
  const bool isLocal = type == EXT4_SUPER_MAGIC || type == BTRFS_SUPER_MAGIC ||
                       type == F2FS_SUPER_MAGIC || type == kXfs || type == kZfs;
  return isLocal ? Storage::LocalDisk : Storage::OtherDisk;
}

void nameProcess(const char *name) { ::prctl(PR_SET_NAME, name); }

} // namespace oomlint::sandbox
