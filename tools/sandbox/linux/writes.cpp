#include "sandbox/linux/writes.h"

#include "sandbox/channel.h"
#include "sandbox/paths.h"

#include <algorithm>

#include <sys/stat.h>

namespace oomlint::sandbox {
namespace {

using Area = Shadow::Area;
using Kind = PathCall::Kind;

bool isProcessSetting(const Location &file) {
  return file.path.starts_with("/proc/") && std::isdigit(partBelow(file.path, "/proc")[0]) != 0;
}

void requireName(const Location &file) {
  if (file.type == 0 || file.area == Area::Nameless) refuse(ENOENT);
  if (file.endsInDots) refuse(EINVAL);
  if (file.endsInSlash && !S_ISDIR(file.type)) refuse(ENOTDIR);
}

} // namespace

Writes::Writes(Shadow &shadow, const MountTable &mounts, const Job &job,
               std::vector<std::string> pipes)
    : shadow_(shadow), mounts_(mounts), pipes_(std::move(pipes)),
      hasOverlays_(job.route.files == Route::Files::Overlays), channel_(job.channel) {}

void Writes::handle(const Request &request) {
  Call &call = request.call();
  switch (request.shape().kind) {
  case Kind::Access: return access(request);
  case Kind::Open: return open(request, static_cast<int>(request.following(1)));
  case Kind::Create: return open(request, O_WRONLY | O_CREAT | O_TRUNC);
  case Kind::Make: return make(request);
  case Kind::Remove: return remove(request, request.flags());
  case Kind::RemoveFolder: return remove(request, AT_REMOVEDIR);
  case Kind::Rename: return rename(request);
  case Kind::Link: return link(request);
  case Kind::ChangeOwner:
    // A user namespace knows none of the user's other groups.
    call.then([&call](long result) {
      if (result == -EINVAL) call.answer(0);
    });
    [[fallthrough]];
  default: return alter(request);
  }
}

bool Writes::leavesToKernel(Call &call, std::initializer_list<Area> areas) const {
  if (!hasOverlays_ || call.isRepeat() || std::ranges::count(areas, Area::Copy) > 0) return false;
  // In turn: there is no overlay; the owner is unknown in this user namespace; a folder is renamed.
  call.then([&call](long result) {
    if (result == -EROFS || result == -EOVERFLOW || result == -EXDEV) call.repeat();
  });
  return true;
}

void Writes::requireWritable(const Location &file, const std::string &reported,
                             bool needsPermission) const {
  if (needsPermission && ::access(file.actual.c_str(), W_OK) != 0 && errno != EROFS) refuse(errno);
  if (mounts_.holding(file.path).readOnly) refuse(EROFS);
  if (file.area != Area::System) return;
  tell(channel_, News::ReadOnly, reported);
  refuse(EROFS);
}

void Writes::requireOneMount(const Location &first, const Location &second) const {
  if (&mounts_.holding(parentOf(first.path)) != &mounts_.holding(parentOf(second.path)))
    refuse(EXDEV);
}

Location Writes::folderOf(const Location &name) const {
  const std::string path = parentOf(name.path);
  return {shadow_.locate(path), path, S_IFDIR};
}

std::string Writes::placeForNew(Call &call, const Location &name) {
  if (name.area == Area::Nameless) refuse(ENOENT);
  const Location folder = folderOf(name);
  if (name.area == Area::Scratch || leavesToKernel(call, {folder.area})) return name.actual;
  requireWritable(folder, name.path, true);
  return shadow_.claim(name.path);
}

std::string Writes::placeForChange(Call &call, const Location &file, bool needsPermission,
                                   bool withContent) {
  if (file.area == Area::Scratch || file.area == Area::Copy || leavesToKernel(call, {file.area}))
    return file.actual;
  requireWritable(file, file.path, needsPermission);
  return shadow_.fill(file.path, withContent);
}

void Writes::access(const Request &request) const {
  const Location file = request.file();
  request.guide(file);
  if (!hasOverlays_ || file.area != Area::Original || (request.following(1) & W_OK) == 0 ||
      mounts_.holding(file.path).readOnly)
    return;
  // The kernel looks at the mount only after it has found the permissions to suffice.
  request.call().then([&call = request.call()](long result) {
    if (result == -EROFS) call.answer(0);
  });
}

void Writes::open(const Request &request, int flags) {
  if ((flags & O_PATH) != 0) flags &= O_NOFOLLOW;
  const bool isExclusive = (flags & O_CREAT) != 0 && (flags & O_EXCL) != 0;
  const bool truncates = (flags & O_TRUNC) != 0;
  const Location file =
      request.file(isExclusive || (flags & O_NOFOLLOW) != 0 ? LastLink::Keep : LastLink::Follow);
  if (file.area == Area::Nameless) return request.guide(file);
  if (file.endsInSlash && (flags & O_CREAT) != 0) refuse(EISDIR);
  if (file.type != 0 && isExclusive) refuse(EEXIST);
  if (file.type == 0 && (flags & O_CREAT) != 0)
    return request.redirect(file, placeForNew(request.call(), file));

  const bool writes = (flags & O_ACCMODE) != O_RDONLY || truncates;
  // A pipe's readers need the copy too, or they would wait for its writers for ever.
  if (S_ISFIFO(file.type) && std::ranges::count(pipes_, file.actual) == 0)
    return request.redirect(file, placeForChange(request.call(), file, writes));

  const bool makesNameless = (flags & O_TMPFILE) == O_TMPFILE;
  const bool isWritable =
      makesNameless ? S_ISDIR(file.type) : S_ISREG(file.type) || S_ISBLK(file.type);
  if (!isWritable || !writes || isProcessSetting(file)) return request.guide(file);
  request.redirect(file, placeForChange(request.call(), file, true, !truncates));
}

void Writes::make(const Request &request) {
  const Location name = request.file(LastLink::AlwaysKeep);
  if (name.type != 0) refuse(EEXIST);
  request.redirect(name, placeForNew(request.call(), name));
}

void Writes::remove(const Request &request, int flags) {
  Call &call = request.call();
  const Location name = request.file(LastLink::AlwaysKeep);
  requireName(name);
  // A command that empties the temporary folder must not take the measurements with it.
  if (name.area == Area::Scratch && !shadow_.isScratchRoot(name.path)) return call.answer(0);
  const Location folder = folderOf(name);
  if (name.area != Area::Scratch && leavesToKernel(call, {folder.area})) return request.guide(name);
  requireWritable(folder, name.path, true);
  shadow_.remove(name.path, flags);
  call.answer(0);
}

void Writes::rename(const Request &request) {
  Call &call = request.call();
  const Location from = request.file(LastLink::AlwaysKeep);
  const Location to = request.secondFile();
  requireName(from);
  if (to.type != 0 || to.area == Area::Nameless) requireName(to);
  if (to.endsInSlash && !S_ISDIR(from.type)) refuse(ENOTDIR);
  if ((from.area == Area::Scratch) != (to.area == Area::Scratch)) refuse(EXDEV);
  requireOneMount(from, to);
  const Location source = folderOf(from);
  const Location target = folderOf(to);
  if (from.area == Area::Scratch || leavesToKernel(call, {source.area, target.area})) {
    request.guide(from);
    if (to.differs) request.redirectSecond(to, to.actual);
    return;
  }
  requireWritable(source, from.path, true);
  requireWritable(target, to.path, true);
  shadow_.rename(from.path, to.path, static_cast<unsigned>(request.flags()));
  call.answer(0);
}

void Writes::link(const Request &request) {
  Call &call = request.call();
  const Location file = request.file();
  if (file.type == 0 && file.area != Area::Nameless && !request.isByDescriptor()) refuse(ENOENT);
  const Location name = request.secondFile();
  if (name.type != 0) refuse(EEXIST);
  if (file.area == Area::Nameless) {
    request.guide(file);
    return request.redirectSecond(name, placeForNew(call, name));
  }
  if (name.area == Area::Nameless) refuse(ENOENT);
  if (S_ISDIR(file.type)) refuse(EPERM);
  if ((file.area == Area::Scratch) != (name.area == Area::Scratch)) refuse(EXDEV);
  requireOneMount(file, name);
  const Location folder = folderOf(name);
  const bool isPlain = file.area == Area::Scratch || leavesToKernel(call, {file.area, folder.area});
  if (!isPlain) requireWritable(folder, name.path, true);
  request.redirect(file, isPlain ? file.actual : shadow_.fill(file.path));
  request.redirectSecond(name, isPlain ? name.actual : shadow_.claim(name.path));
}

/// Landlock does not stop these calls. Each is given a path in the scratch folder, or is answered.
void Writes::alter(const Request &request) {
  Call &call = request.call();
  Location file = request.file();
  if (file.area == Area::Nameless) {
    struct stat status{};
    if (::stat(file.actual.c_str(), &status) != 0) refuse(request.isByDescriptor() ? EBADF : errno);
    const bool isOnDisk = S_ISREG(status.st_mode) || S_ISDIR(status.st_mode);
    if (isOnDisk && status.st_nlink > 0 && !hasOverlays_) call.answer(0);
    return request.guide(file);
  }
  if (request.isByDescriptor()) {
    if (file.area == Area::Copy || file.area == Area::Scratch) return;
    if (file.area == Area::Original) {
      // The command has deleted or replaced this file, so nobody can see the change.
      if (shadow_.locate(file.path).origin != file.actual) return call.answer(0);
      file = lookUp(shadow_, call, AT_FDCWD, file.path, LastLink::AlwaysKeep);
    }
  } else if (file.type == 0) {
    refuse(ENOENT);
  }
  // Given such a link's path, the call would follow it out of the shadow.
  if (S_ISLNK(file.type) && request.lastLink() == LastLink::Follow) return call.answer(0);
  const bool truncates = request.shape().kind == Kind::Truncate;
  const bool withContent = !truncates || request.following(1) != 0;
  request.redirect(file, placeForChange(call, file, truncates, withContent));
}

} // namespace oomlint::sandbox
