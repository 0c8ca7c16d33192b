#include "project/files/discovery.h"

#include "project/config/config.h"
#include "project/files/ignore_rules.h"
#include "project/files/paths.h"
#include "support/input_error.h"
#include "support/scoped_value.h"
#include "support/text.h"
#include "system/system.h"

#include <algorithm>
#include <functional>
#include <ranges>
#include <set>

namespace oomlint {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMaxIgnoreFileBytes = 10'000'000;

/// What a project has at its top.
constexpr std::string_view kSignsOfTop[] = {
    ".gitignore", ".gitattributes", ".github",          "pyproject.toml",  "setup.py",
    "setup.cfg",  "PKG-INFO",       "requirements.txt", "environment.yml", "CMakeLists.txt",
    "LICENSE",    "LICENSE.md",     "LICENSE.txt"};

std::string_view extensionOf(std::string_view path) {
  const std::string_view name = nameOf(path);
  const std::size_t dot = name.rfind('.');
  return dot == 0 || dot == std::string_view::npos ? "" : name.substr(dot);
}

bool exists(const fs::path &path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

bool holds(const system::Listing &listing, std::string_view name) {
  return std::ranges::count(listing.entries, name, &system::Listing::Entry::name) > 0;
}

bool mayHoldConfig(const system::Listing &listing) {
  return listing.error || std::ranges::any_of(listing.entries, [](const auto &entry) {
           return entry.name.ends_with(".toml");
         });
}

bool isToolFolder(std::string_view name) {
  static const std::set<std::string_view> kNames{
      ".git",           ".hg",          ".svn",
      ".tox",           ".nox",         ".venv",
      "venv",           ".eggs",        ".ipynb_checkpoints",
      ".mypy_cache",    ".ruff_cache",  "__pycache__",
      "__pypackages__", "node_modules", "site-packages"};
  return kNames.contains(name);
}

bool isEnvironment(const std::string &folder, const system::Listing &listing) {
  const auto has = [&](const char *name) {
    return listing.error ? oomlint::exists(below(folder, name)) : holds(listing, name);
  };
  return has("pyvenv.cfg") || has("conda-meta");
}

/// Those of the folder's config file, or without a folder those of the command line.
void addExcludes(IgnoreRules &rules, const ConfigChoice &choice, const fs::path &folder) {
  const fs::path base = folder.empty() ? fs::path(system::realPath(".")) : folder;
  if (folder.empty())
    for (const std::string &pattern : choice.exclude)
      rules.addSetting(base.generic_string(), pattern);
  const fs::path file = folder.empty() ? choice.file : choice.fileFor(folder);
  if (!file.empty() && folder.empty() != choice.file.empty())
    for (const std::string &pattern : readConfig(file).exclude)
      rules.addSetting(base.generic_string(), pattern);
}

} // namespace

class Discovery::Walk {
public:
  /// `enters` says which folders to go into.
  Walk(Discovery &discovery, std::vector<Problem> &problems,
       std::function<bool(const std::string &)> enters)
      : discovery_(discovery), problems_(problems), enters_(std::move(enters)) {
    addExcludes(rules_, discovery.choice_, {});
  }

  std::vector<std::string> run(const fs::path &start) && {
    // The folders above, up to the repository's top, have their say too.
    std::vector<fs::path> above;
    for (fs::path folder = start; !oomlint::exists(folder / ".git") && folder.has_relative_path();)
      above.push_back(folder = folder.parent_path());
    const bool inRepository = above.empty() || oomlint::exists(above.back() / ".git");
    const std::string tree = inRepository ? "" : discovery_.treeAround(start.generic_string());
    for (const fs::path &folder : above | std::views::reverse) {
      if (inRepository || (!tree.empty() && folder.generic_string().starts_with(tree)))
        readGitRules(folder);
      addExcludes(rules_, discovery_.choice_, folder);
    }
    // What the user names is checked even if it is ignored, so then those rules cannot apply.
    for (fs::path folder = start; !above.empty() && folder != above.back();
         folder = folder.parent_path()) {
      if (ignores(folder.generic_string(), true)) rules_.truncate(0);
      if (byGit_ && byGit_->contains(folder.generic_string())) byGit_ = nullptr;
    }
    visit(start.generic_string());
    std::ranges::sort(files_);
    return std::move(files_);
  }

private:
  bool ignores(const std::string &path, bool isFolder) const {
    return rules_.verdictOn(path, isFolder).value_or(byGit_ && byGit_->contains(path));
  }

  /// Only Git knows which files are tracked, and the user's own patterns.
  void readGitRules(const fs::path &folder) {
    if (oomlint::exists(folder / ".git")) byGit_ = discovery_.ignoredIn(folder.generic_string());
    if (byGit_) return;
    for (const char *name : {".git/info/exclude", ".gitignore"}) {
      try {
        if (oomlint::exists(folder / name))
          rules_.addLines(folder.generic_string(),
                          system::readFile(folder / name, kMaxIgnoreFileBytes));
      } catch (const InputError &error) {
        problems_.push_back({(folder / name).generic_string(), error.what()});
      }
    }
  }

  void visit(const std::string &folder) {
    const std::size_t outerRules = rules_.size();
    const ScopedValue outerRepository(byGit_, byGit_);
    const system::Listing &listing = discovery_.list(folder);
    if (holds(listing, ".git") || holds(listing, ".gitignore")) readGitRules(folder);
    if (mayHoldConfig(listing)) addExcludes(rules_, discovery_.choice_, folder);
    for (const auto &[name, isFolder, isLink] : listing.entries) {
      // Links to folders are not followed: they may form a loop, or leave the project.
      if (isFolder ? isLink || isToolFolder(name) : !languageOf(name)) continue;
      std::string path = below(folder, name);
      if (ignores(path, isFolder)) continue;
      if (!isFolder)
        files_.push_back(std::move(path));
      else if (enters_(path) && !isEnvironment(path, discovery_.list(path)))
        visit(path);
    }
    if (listing.error) problems_.push_back({folder, listing.error.message()});
    rules_.truncate(outerRules);
  }

  Discovery &discovery_;
  std::vector<Problem> &problems_;
  std::function<bool(const std::string &)> enters_;
  IgnoreRules rules_;
  const IgnoredPaths *byGit_ = nullptr;
  std::vector<std::string> files_;
};

bool isHeaderPart(std::string_view path) {
  return isAnyOf(extensionOf(path), {".inl", ".ipp", ".tcc", ".tpp"});
}

bool isHeader(std::string_view path) {
  return isAnyOf(extensionOf(path), {".h", ".hh", ".hpp", ".hxx", ".cuh"}) || isHeaderPart(path);
}

std::optional<ir::Language> languageOf(std::string_view path) {
  const std::string_view extension = extensionOf(path);
  if (extension == ".py" || extension == ".ipynb") return ir::Language::Python;
  if (isAnyOf(extension, {".c", ".cc", ".cpp", ".cxx", ".cu", ".hip"}) || isHeader(path))
    return ir::Language::Cpp;
  return std::nullopt;
}

bool hasPythonShebang(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  const std::string_view line = text.substr(0, findAny<'\r', '\n'>(text, 0));
  if (!line.starts_with("#!")) return false;
  const std::vector<std::string_view> words = split(line.substr(2), ' ');
  return std::ranges::any_of(words, [&](std::string_view word) {
    const std::string_view program = nameOf(trim(word));
    return program.starts_with("python") || program.starts_with("pypy") ||
           isAnyOf(program, {"ipython", "ipython3", "torchrun"}) ||
           (program == "uv" && hasWord(line, "run"));
  });
}

std::vector<std::string> pythonFilesIn(std::vector<std::string> files) {
  std::erase_if(files, std::not_fn(isCheckedAsPython));
  return files;
}

Discovery::Discovery(ConfigChoice choice, std::set<std::string> namedFolders)
    : choice_(std::move(choice)), namedFolders_(std::move(namedFolders)) {
  std::error_code ignored;
  workingFolder_ = system::realPath(".");
  for (const fs::path &common : {system::homeFolder(), fs::temp_directory_path(ignored)})
    for (std::string folder = common.empty() ? "" : system::realPath(common);
         commonFolders_.insert(folder).second;)
      folder = parentOf(folder);
}

const system::Listing &Discovery::list(const std::string &folder) {
  const auto [known, isNew] = listings_.try_emplace(folder);
  if (!isNew) return known->second;
  known->second = system::listFolder(folder);
  // A data set's file names are not worth keeping.
  std::erase_if(known->second.entries, [](const system::Listing::Entry &entry) {
    return !entry.isFolder && !languageOf(entry.name) && !entry.name.starts_with(".git") &&
           !entry.name.ends_with(".toml") && entry.name != "pyvenv.cfg" &&
           !entry.name.starts_with("README") && std::ranges::count(kSignsOfTop, entry.name) == 0;
  });
  known->second.entries.shrink_to_fit();
  return known->second;
}

bool Discovery::isMarked(const std::string &folder) const {
  // A folder that no walk needs may be huge, and is not listed for this.
  const auto listed = listings_.find(folder);
  if (listed != listings_.end() && !holds(listed->second, ".git") && !mayHoldConfig(listed->second))
    return false;
  return oomlint::exists(below(folder, ".git")) || !configFileIn(folder).empty();
}

const std::string &Discovery::markedRoot(const std::string &folder) {
  if (const auto known = markedRoots_.find(folder); known != markedRoots_.end())
    return known->second;
  if (isMarked(folder)) return markedRoots_[folder] = folder;
  const std::string parent = parentOf(folder);
  std::string above = parent == folder ? "" : markedRoot(parent);
  return markedRoots_[folder] = std::move(above);
}

bool Discovery::hasSignOfTop(const std::string &folder) const {
  const auto listed = listings_.find(folder);
  return std::ranges::any_of(kSignsOfTop, [&](std::string_view name) {
    return listed != listings_.end() ? holds(listed->second, name)
                                     : oomlint::exists(below(folder, name));
  });
}

const Discovery::Tops &Discovery::topsAround(const std::string &folder) {
  if (const auto known = tops_.find(folder); known != tops_.end()) return known->second;
  const std::string parent = parentOf(folder);
  Tops tops = parent == folder ? Tops{} : topsAround(parent);
  const bool isCommon = parent == folder || commonFolders_.contains(folder);
  if (tops.bySigns.empty() && !isCommon && hasSignOfTop(folder)) tops.bySigns = folder;
  if (tops.byUse.empty() &&
      (namedFolders_.contains(folder) || (folder == workingFolder_ && !isCommon)))
    tops.byUse = folder;
  return tops_[folder] = std::move(tops);
}

std::string Discovery::treeAround(const std::string &folder) {
  if (const std::string &marked = markedRoot(folder); !marked.empty()) return marked;
  const auto &[bySigns, byUse] = topsAround(folder);
  if (bySigns.empty()) return byUse;
  if (byUse.empty() || byUse.starts_with(bySigns)) return bySigns;
  // A folder that holds nothing but projects is none itself.
  const bool hasOwnFiles = std::ranges::any_of(list(byUse).entries, [](const auto &entry) {
    return !entry.isFolder && (languageOf(entry.name) || entry.name.starts_with("README"));
  });
  return hasOwnFiles ? byUse : bySigns;
}

const IgnoredPaths *Discovery::ignoredIn(const std::string &repository) {
  const auto [known, isNew] = ignored_.try_emplace(repository);
  std::optional<IgnoredPaths> &paths = known->second;
  if (isNew) paths = ignoredByGit(repository);
  return paths ? &*paths : nullptr;
}

const IgnoreRules &Discovery::excludesIn(const std::string &folder) {
  if (const auto known = excludes_.find(folder); known != excludes_.end()) return known->second;
  IgnoreRules rules;
  // As in a walk, the folders up to the repository's top have their say.
  if (const std::string parent = parentOf(folder);
      parent == folder || oomlint::exists(below(folder, ".git")))
    addExcludes(rules, choice_, {});
  else
    rules = excludesIn(parent);
  addExcludes(rules, choice_, folder);
  return excludes_[folder] = std::move(rules);
}

bool Discovery::isExcluded(const fs::path &file) {
  const IgnoreRules &rules = excludesIn(parentOf(file.generic_string()));
  for (fs::path path = file; path.has_relative_path(); path = path.parent_path())
    if (rules.ignores(path.generic_string(), path != file)) return true;
  return false;
}

std::string Discovery::rootOf(std::string_view file) {
  std::string root = parentOf(file);
  if (const std::string &marked = markedRoot(root); !marked.empty()) return marked;
  if (std::string tree = treeAround(root); !tree.empty()) root = std::move(tree);
  for (fs::path folder = root;
       oomlint::exists(folder / "__init__.py") && folder.has_relative_path();
       folder = folder.parent_path())
    root = folder.generic_string();
  return root;
}

std::vector<std::string> Discovery::walk(const fs::path &folder, std::vector<Problem> &problems) {
  return Walk(*this, problems, [](const std::string &) { return true; }).run(folder);
}

std::vector<std::string> Discovery::filesOfProject(const fs::path &root) {
  // A lone script's folder, such as the home folder, is no project: nothing below it is read.
  const bool isTree =
      !treeAround(root.generic_string()).empty() || oomlint::exists(root / "__init__.py");
  const auto enters = [&](const std::string &folder) {
    if (!isTree && !oomlint::exists(below(folder, "__init__.py"))) return false;
    list(folder);
    // Inside a package, a folder that the user named is no project of its own.
    return markedRoot(folder) != folder &&
           (treeAround(folder) != folder || rootOf(below(folder, "")) == root);
  };
  std::vector<Problem> elsewhere; // these are reported for the folders that the user names
  return Walk(*this, elsewhere, enters).run(root);
}

} // namespace oomlint
