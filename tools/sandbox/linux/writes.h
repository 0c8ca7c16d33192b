#pragma once

#include "sandbox/linux/mount_table.h"
#include "sandbox/linux/request.h"

namespace oomlint::sandbox {

/// Sends the calls that change files to the shadow. Where there are overlays, the kernel has the
/// first try, and the shadow takes only what that cannot do.
class Writes {
public:
  /// `mounts` are those that the user has. `pipes` are the named ones that lead outside.
  Writes(Shadow &shadow, const MountTable &mounts, const Job &job, std::vector<std::string> pipes);

  void handle(const Request &request);
  /// Where the call has to make a name that does not exist yet.
  std::string placeForNew(Call &call, const Location &name);

private:
  void access(const Request &request) const;
  void open(const Request &request, int flags);
  void make(const Request &request);
  void remove(const Request &request, int flags);
  void rename(const Request &request);
  void link(const Request &request);
  void alter(const Request &request);

  /// Where the call has to change a file that exists.
  std::string placeForChange(Call &call, const Location &file, bool needsPermission,
                             bool withContent = true);
  Location folderOf(const Location &name) const;
  /// Whether the kernel may try the call as it is. If it fails for want of an overlay, it is
  /// repeated.
  bool leavesToKernel(Call &call, std::initializer_list<Shadow::Area> areas) const;
  /// Throws what the user would get without a sandbox, or reports a place that has no shadow.
  void requireWritable(const Location &file, const std::string &reported,
                       bool needsPermission) const;
  void requireOneMount(const Location &first, const Location &second) const;

  Shadow &shadow_;
  const MountTable &mounts_;
  std::vector<std::string> pipes_;
  bool hasOverlays_;
  int channel_;
};

} // namespace oomlint::sandbox
