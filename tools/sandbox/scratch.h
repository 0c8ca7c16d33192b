#pragma once

#include "sandbox/descriptor.h"

#include <filesystem>

namespace oomlint::sandbox {

/// A folder that only its owner can enter. It is removed however this process ends: by a janitor
/// process if this one is killed, and by the next run if that is killed too.
class Scratch {
public:
  /// Throws InputError if there is no place for it.
  explicit Scratch(bool mustBeOnDisk);
  Scratch(const Scratch &) = delete;
  ~Scratch();

  const std::filesystem::path &path() const { return path_; }
  /// A name in shared memory. Whatever is made under it is removed with the folder.
  std::filesystem::path memoryFolder() const;
  bool isNearlyFull() const;

private:
  void startJanitor();

  std::filesystem::path path_;
  Descriptor lock_;     ///< Held by every process that still needs the folder.
  Descriptor lifeline_; ///< The janitor wakes when the last copy of this is closed.
  int janitor_ = -1;
  std::uintmax_t reserve_ = 0;
};

/// Removes a file or a folder, whatever the permissions in it. It follows no link or mount.
void removeTree(const std::filesystem::path &path);

} // namespace oomlint::sandbox
