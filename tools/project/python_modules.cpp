#include "project/python_modules.h"

#include "python/frontend.h"
#include "source/input_error.h"
#include "source/text.h"

#include <algorithm>
#include <utility>

namespace oomlint {
namespace {

namespace fs = std::filesystem;

/// A superset of what the top level binds, give or take unpacking; "*" stands for a wildcard
/// import.
std::vector<std::string_view> boundNames(std::string_view text) {
  std::vector<std::string_view> names;
  if (hasText(text, "import *")) names.emplace_back("*");
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t first = names.size();
    for (const auto *at = line.begin();
         (at = std::find_if(at, line.end(), isWordByte)) != line.end();) {
      const auto *begin = std::exchange(at, std::find_if_not(at, line.end(), isWordByte));
      names.emplace_back(begin, at);
      const std::string_view lead = names[first];
      const bool defines = lead == "def" || lead == "class" || lead == "async";
      const bool lists = lead == "from" || lead == "import" || !hasText(line, "(");
      if (defines ? at != line.end() && *at != ' ' : !lists || hasText(line, "=")) break;
    }
  }
  return names;
}

} // namespace

const PythonModules::Listing &PythonModules::list(const fs::path &folder) {
  const std::scoped_lock lock(mutex_);
  const auto [known, isNew] = listings_.try_emplace(folder.string());
  std::error_code error;
  for (auto entry = isNew ? fs::directory_iterator(folder, error) : fs::directory_iterator();
       !error && entry != fs::directory_iterator(); entry.increment(error)) {
    std::error_code ignored;
    if (entry->is_directory(ignored))
      known->second.folders.insert(entry->path().filename().string());
    else if (entry->path().extension() == ".py")
      known->second.modules.insert(entry->path().stem().string());
  }
  return known->second;
}

std::string PythonModules::findIn(const fs::path &start, std::string_view dotted) {
  fs::path folder = start;
  const std::vector<std::string_view> parts = split(dotted, '.');
  for (const std::string_view &part : parts) {
    const Listing &listing = list(folder);
    const bool isFolder = listing.folders.contains(part);
    // A package wins over a module of the same name, and a module over a plain folder.
    if (&part == &parts.back() && listing.modules.contains(part) &&
        !(isFolder && isPackage(folder / part)))
      return (folder / part).string() + ".py";
    if (!isFolder) return "";
    folder /= part;
  }
  if (isPackage(folder)) return (folder / "__init__.py").string();
  return list(folder).modules.empty() && !parts.empty() ? "" : folder.string();
}

std::vector<fs::path> PythonModules::searchPath(const fs::path &folder) {
  // Which folder a script is started from is unknown, so try each likely one, nearest first.
  std::vector<fs::path> outsidePackages;
  std::vector<fs::path> packages;
  for (fs::path level = folder;; level = level.parent_path()) {
    (isPackage(level) ? packages : outsidePackages).push_back(level);
    if (level == root_ || !level.has_relative_path()) break;
  }
  for (const char *layout : {"src", "python", "lib"})
    if (list(root_).folders.contains(layout)) outsidePackages.push_back(root_ / layout);
  outsidePackages.insert(outsidePackages.end(), packages.begin(), packages.end());
  return outsidePackages;
}

std::string PythonModules::findModule(const std::string &importer, std::string_view name) {
  const std::string folderName = importer.substr(0, importer.rfind('/') + 1);
  const std::string key = folderName + '\0' + std::string(name);
  {
    const std::scoped_lock lock(mutex_);
    if (const auto known = found_.find(key); known != found_.end()) return known->second;
  }
  fs::path folder = fs::path(importer).parent_path();
  std::string path;
  if (name.starts_with('.')) {
    for (name.remove_prefix(1); name.starts_with('.'); name.remove_prefix(1))
      folder = folder.parent_path();
    path = findIn(folder, name);
  } else {
    for (const fs::path &base : searchPath(folder))
      if (path.empty() || path == importer) path = findIn(base, name);
    // The root may itself be a package, which imports itself by name.
    if (path.empty() && isPackage(root_) &&
        name.substr(0, name.find('.')) == root_.filename().string())
      path = findIn(root_.parent_path(), name);
  }
  const std::scoped_lock lock(mutex_);
  return found_[key] = path;
}

std::string PythonModules::findSubmodule(const std::string &package, std::string_view name) {
  if (package.ends_with("/__init__.py")) return findIn(fs::path(package).parent_path(), name);
  return package.ends_with(".py") ? "" : findIn(package, name);
}

std::vector<std::string> PythonModules::foldersListed() {
  const std::scoped_lock lock(mutex_);
  std::vector<std::string> folders;
  folders.reserve(listings_.size());
  for (const auto &[folder, listing] : listings_) folders.push_back(folder);
  return folders;
}

std::vector<fs::path> PythonModules::placesOfData(const std::string &user,
                                                  std::string_view path) const {
  // A script runs from its own folder or from the project's.
  return {fs::path(user).parent_path() / path, root_ / path};
}

double PythonModules::sizeOfFile(const std::string &user, std::string_view path) {
  for (const fs::path &file : placesOfData(user, path)) {
    std::error_code error;
    if (const std::uintmax_t bytes = fs::file_size(file, error); !error)
      return static_cast<double>(bytes);
  }
  return 0;
}

bool PythonModules::mayDefine(const std::string &module, std::string_view name) {
  std::unique_lock lock(mutex_);
  if (!words_.contains(module)) {
    lock.unlock();
    NameSet words;
    try {
      words = NameSet(boundNames(sources_.read(module)->text()));
    } catch (const InputError &) { // NOLINT(bugprone-empty-catch): then it defines nothing
    }
    lock.lock();
    words_.try_emplace(module, std::move(words));
  }
  return words_[module].contains(name) || words_[module].contains("*");
}

std::shared_ptr<const ir::Unit> PythonModules::lower(const std::string &path, bool keep) {
  {
    const std::scoped_lock lock(mutex_);
    if (auto known = units_.find(path)) return known;
  }
  // Two threads may lower the same file at once. That costs less than making one wait.
  const std::shared_ptr<const SourceFile> source = sources_.read(path);
  auto unit = std::make_shared<const ir::Unit>(python::lowerOnDemand(*source), std::vector{source});
  const std::scoped_lock lock(mutex_);
  if (keep && !units_.find(path)) units_.keep(path, unit, source->text().size());
  return unit;
}

void PythonModules::forget(const std::string &path) {
  const std::scoped_lock lock(mutex_);
  words_.erase(path);
  units_.forget(path);
}

std::shared_ptr<const ir::Unit> PythonModules::load(const std::string &module) {
  try {
    return module.ends_with(".py") ? lower(module, true) : nullptr;
  } catch (const InputError &) {
    return nullptr; // it is reported if it is among the files to check
  }
}

} // namespace oomlint
