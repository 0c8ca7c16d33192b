#pragma once

#include "sandbox/job.h"

#include <memory>

namespace oomlint::sandbox {

/// A private copy of the whole file system, made piece by piece as the command changes it.
///
/// It is a tree of real files in the scratch folder, laid out as the command sees them. A name in
/// it is either the command's own, or a *stand-in*: an empty file or folder whose content is still
/// at its *origin*. A folder learns its origin's names one at a time, or all at once when it is
/// listed. So renaming or deleting copies nothing, and the kernel does most of the checking.
///
/// Paths are absolute and have no links. Failures throw std::system_error.
class Shadow {
public:
  enum class Area : std::uint8_t {
    Original, ///< The user's, and not to be changed.
    Copy,     ///< In this tree.
    Scratch,  ///< Elsewhere in the scratch folder.
    System,   ///< /proc, /sys and devices.
    Nameless, ///< A pipe or a deleted file, which only a descriptor leads to.
  };

  struct Spot {
    std::string actual; ///< Where the content is, or would be.
    std::string origin; ///< Empty for the command's own files.
    Area area = Area::Original;
  };

  explicit Shadow(const Job &job);

  bool isEmpty() const;
  Spot locate(const std::string &path) const;
  /// What the command calls the file that the kernel knows by this path.
  std::string pathOf(const std::string &actual) const;
  bool isStoreRoot(const std::string &actual) const;
  bool isScratchRoot(const std::string &path) const;
  const std::string &scratch() const { return scratch_; }

  /// Makes this tree decide whether the name exists, and returns where it is kept.
  std::string claim(const std::string &path);
  /// Claims it, and replaces a stand-in with a copy.
  std::string fill(const std::string &path, bool withContent = true);
  /// Fills a folder, and gives it all its origin's names.
  std::string complete(const std::string &folder);
  /// From now on, the command finds the other file's content there.
  void substitute(const std::string &path, const std::string &other);
  /// These take the flags of `unlinkat` and `renameat2`.
  void remove(const std::string &path, int flags);
  void rename(const std::string &from, const std::string &to, unsigned flags);

private:
  struct Node {
    std::string origin;
    bool isStandIn = false;
    bool isComplete = true;
    std::map<std::string, std::unique_ptr<Node>, std::less<>> children;
  };
  /// Shared memory has its own, so that it stays in memory.
  struct Store {
    std::string top;
    std::string folder;
    Node node;
  };

  std::size_t storeOf(const std::string &path) const;
  std::string storedAt(const std::string &path) const;
  Node &claimed(const std::string &path);
  Node &filled(const std::string &path, bool withContent = true);
  static std::unique_ptr<Node> standInFor(const std::string &origin, const std::string &stored);
  void noteMoves(const Node &node, const std::string &path);

  std::string scratch_;
  std::string memoryFolder_;
  std::vector<Store> stores_;
  std::map<std::string, std::string> moved_; ///< The present path, by origin.
};

} // namespace oomlint::sandbox
