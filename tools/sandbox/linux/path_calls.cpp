#include "sandbox/linux/path_calls.h"

#include <algorithm>
#include <cerrno>

#include <fcntl.h>
#include <linux/btrfs.h>
#include <linux/fs.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace oomlint::sandbox {
namespace {

using enum PathCall::Kind;
constexpr int kNone = PathCall::kNone;

// Older headers lack these.
constexpr long kOpenat2 = 437;
constexpr long kFaccessat2 = 439;
constexpr long kFchmodat2 = 452;
constexpr std::uint32_t kEnableVerity = 0x40806685;
constexpr std::uint32_t kDestroySubvolume = 0x5000943f;

constexpr PathCall kCalls[] = {
    {SYS_chdir, Look, kNone, 0},
    {SYS_statfs, Look, kNone, 0},
    {SYS_getxattr, Look, kNone, 0},
    {SYS_lgetxattr, Look, kNone, 0, kNone, false},
    {SYS_listxattr, Look, kNone, 0},
    {SYS_llistxattr, Look, kNone, 0, kNone, false},
    {SYS_inotify_add_watch, Look, kNone, 1},
    {SYS_name_to_handle_at, Look, 0, 1, 4, false},
    {SYS_execveat, Look, 0, 1, 4},
    {SYS_execve, Run, kNone, 0},
    {SYS_newfstatat, Stat, 0, 1, 3},
    {SYS_fstat, Stat, 0},
    {SYS_statx, Statx, 0, 1, 2},
    {SYS_readlinkat, ReadLink, 0, 1, kNone, false},
    {SYS_getdents64, List, 0},
    {SYS_getcwd, WorkingFolder},
    {SYS_faccessat, Access, 0, 1},
    {kFaccessat2, Access, 0, 1, 3},
    {SYS_openat, Open, 0, 1},
    {SYS_mkdirat, Make, 0, 1},
    {SYS_mknodat, Make, 0, 1},
    {SYS_symlinkat, Make, 1, 2},
    {SYS_unlinkat, Remove, 0, 1, 2},
    {SYS_renameat, Rename, 0, 1, kNone, false, 2, 3},
    {SYS_renameat2, Rename, 0, 1, 4, false, 2, 3},
    {SYS_linkat, Link, 0, 1, 4, false, 2, 3},
    {SYS_truncate, Truncate, kNone, 0},
    {SYS_fchownat, ChangeOwner, 0, 1, 4},
    {SYS_fchown, ChangeOwner, 0},
    {SYS_fchmodat, Alter, 0, 1},
    {kFchmodat2, Alter, 0, 1, 3},
    {SYS_fchmod, Alter, 0},
    {SYS_utimensat, Alter, 0, 1, 3},
    {SYS_setxattr, Alter, kNone, 0},
    {SYS_lsetxattr, Alter, kNone, 0, kNone, false},
    {SYS_fsetxattr, Alter, 0},
    {SYS_removexattr, Alter, kNone, 0},
    {SYS_lremovexattr, Alter, kNone, 0, kNone, false},
    {SYS_fremovexattr, Alter, 0},
#ifdef __x86_64__
    {SYS_stat, Stat, kNone, 0},
    {SYS_lstat, Stat, kNone, 0, kNone, false},
    {SYS_readlink, ReadLink, kNone, 0, kNone, false},
    {SYS_getdents, List, 0},
    {SYS_access, Access, kNone, 0},
    {SYS_open, Open, kNone, 0},
    {SYS_creat, Create, kNone, 0},
    {SYS_mkdir, Make, kNone, 0},
    {SYS_mknod, Make, kNone, 0},
    {SYS_symlink, Make, kNone, 1},
    {SYS_unlink, Remove, kNone, 0},
    {SYS_rmdir, RemoveFolder, kNone, 0},
    {SYS_rename, Rename, kNone, 0, kNone, false, kNone, 1},
    {SYS_link, Link, kNone, 0, kNone, false, kNone, 1},
    {SYS_chown, ChangeOwner, kNone, 0},
    {SYS_lchown, ChangeOwner, kNone, 0, kNone, false},
    {SYS_chmod, Alter, kNone, 0},
    {SYS_utime, Alter, kNone, 0},
    {SYS_utimes, Alter, kNone, 0},
    {SYS_futimesat, Alter, 0, 1},
#endif
};

/// These change a file through a descriptor that is open only for reading.
constexpr std::uint32_t kChangingRequests[] = {FS_IOC_SETFLAGS,
                                               FS_IOC_SETVERSION,
                                               FS_IOC_FSSETXATTR,
                                               FS_IOC_SET_ENCRYPTION_POLICY,
                                               kEnableVerity,
                                               BTRFS_IOC_SNAP_CREATE,
                                               BTRFS_IOC_SNAP_CREATE_V2,
                                               BTRFS_IOC_SNAP_DESTROY,
                                               kDestroySubvolume,
                                               BTRFS_IOC_SUBVOL_CREATE,
                                               BTRFS_IOC_SUBVOL_CREATE_V2,
                                               BTRFS_IOC_SUBVOL_SETFLAGS};

} // namespace

const PathCall *findPathCall(long number) {
  const PathCall *found = std::ranges::find(kCalls, number, &PathCall::number);
  return found != std::end(kCalls) ? found : nullptr;
}

void traceWrites(Filter &filter) {
  for (const PathCall &call : kCalls) {
    if (call.kind == Access) filter.traceIfAny(call.number, call.path + 1, W_OK);
    if (call.kind == Open)
      filter.traceIfAny(call.number, call.path + 1, O_ACCMODE | O_CREAT | O_TRUNC);
    if (call.kind > Open || call.kind == List) filter.trace(call.number);
  }
}

void traceAllPaths(Filter &filter) {
  for (const PathCall &call : kCalls) filter.trace(call.number);
  for (const long call : {kOpenat2, long{SYS_mq_open}, long{SYS_mq_unlink}})
    filter.refuse(call, ENOSYS);
  for (const std::uint32_t request : kChangingRequests)
    filter.refuseIf(SYS_ioctl, 1, request, ENOTTY);
}

} // namespace oomlint::sandbox
