#pragma once

#include "ir/ir.h"
#include "project/config/config.h"
#include "project/files/git_ignored.h"
#include "project/files/ignore_rules.h"
#include "system/system.h"

#include <filesystem>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

namespace oomlint {

/// A file that was not analysed, or only in part.
struct Problem {
  std::string path;
  std::string cause;
  std::uint32_t row = 0;     ///< 0 if it concerns the whole file.
  std::uint32_t cell = 0;    ///< In a notebook; `row` then counts within it.
  std::uint32_t fileRow = 0; ///< Where that row is in the file.
  bool isDamage = false;     ///< Some text of the checked file itself could not be parsed.

  auto operator<=>(const Problem &) const = default;
};

std::optional<ir::Language> languageOf(std::string_view path);
bool isHeader(std::string_view path);
/// It holds what a header declares, such as the bodies of templates, and is included by that.
bool isHeaderPart(std::string_view path);
inline bool isPython(const std::string &file) {
  return file.ends_with(".py") || file.ends_with(".ipynb");
}
/// Whether the file's first line names a Python interpreter, as `#!/usr/bin/env python3` does.
bool hasPythonShebang(std::string_view text);
/// Of a file that is checked. A script that the user names may have any name.
inline bool isCheckedAsPython(const std::string &file) {
  return languageOf(file) != ir::Language::Cpp;
}
std::vector<std::string> pythonFilesIn(std::vector<std::string> files);

/// Finds source files and the projects that they belong to. Paths are absolute. Each folder is
/// read once, so one object serves one check.
class Discovery {
public:
  /// `namedFolders` are those that the user asks to check.
  explicit Discovery(ConfigChoice choice, std::set<std::string> namedFolders = {});

  /// Whether the settings exclude the file or a folder above it.
  bool isExcluded(const std::filesystem::path &file);

  /// The nearest folder with a config file or .git, else the top of the unpacked tree, else the
  /// topmost package, else the file's own folder.
  std::string rootOf(std::string_view file);
  /// The source files below `folder`, sorted, without what is ignored, excluded or an environment.
  std::vector<std::string> walk(const std::filesystem::path &folder,
                                std::vector<Problem> &problems);

  /// Those that belong to the project at `root`, and not to another one inside it.
  std::vector<std::string> filesOfProject(const std::filesystem::path &root);

private:
  class Walk;

  /// The outermost folders around one that may be the top of a tree without .git.
  struct Tops {
    std::string bySigns; ///< It has a file such as `setup.py` or `LICENSE`.
    std::string byUse;   ///< The user named it, or works in it.
  };

  /// The folders and source files in it, and the files that bear on a walk.
  const system::Listing &list(const std::string &folder);
  bool isMarked(const std::string &folder) const;
  const std::string &markedRoot(const std::string &folder);
  bool hasSignOfTop(const std::string &folder) const;
  const Tops &topsAround(const std::string &folder);
  /// The root of the project that the folder is in. Empty if nothing shows one.
  std::string treeAround(const std::string &folder);
  const IgnoreRules &excludesIn(const std::string &folder);
  /// Null if Git cannot tell.
  const IgnoredPaths *ignoredIn(const std::string &repository);

  ConfigChoice choice_;
  std::set<std::string> namedFolders_;
  std::string workingFolder_;
  std::set<std::string> commonFolders_; ///< Such as the home folder: they hold unrelated things.
  std::unordered_map<std::string, Tops> tops_;
  std::unordered_map<std::string, IgnoreRules> excludes_;
  std::unordered_map<std::string, std::optional<IgnoredPaths>> ignored_;
  std::unordered_map<std::string, system::Listing> listings_;
  std::unordered_map<std::string, std::string> markedRoots_;
};

} // namespace oomlint
