#pragma once

#include <string>
#include <vector>

namespace oomlint::sandbox {

struct Mount {
  std::string point;
  std::string type;
  bool readOnly = false;
};

/// This process's mounts, as they were when it was made.
class MountTable {
public:
  /// Throws InputError.
  MountTable();

  const std::vector<Mount> &all() const { return mounts_; }
  const Mount &holding(const std::string &path) const;
  bool hasMountBelow(const std::string &folder) const;

private:
  std::vector<Mount> mounts_;
};

} // namespace oomlint::sandbox
