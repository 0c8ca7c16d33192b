#include "index/import_graph.h"

#include <set>
#include <utility>

namespace oomlint::index {

ImportGraph::ImportGraph(Summaries &summaries)
    : summaries_(summaries), importers_(summaries.size()) {
  summaries.outlineAll();
  std::unordered_set<Name> modules;
  for (FileId file = 0; file < summaries.size(); ++file) modules.insert(summaries.moduleName(file));
  for (FileId file = 0; file < summaries.size(); ++file) {
    const Summary &summary = summaries.of(file);
    for (const Import &import : summary.imports)
      if (std::vector<FileId> &known = importers_[import.file];
          known.empty() || known.back() != file)
        known.push_back(file);
    for (const Name name : summary.unresolved)
      if (modules.contains(name)) unresolved_[name].push_back(file);
    if (summary.mayLoadCode) codeLoaders_.push_back(file);
  }
  findPrograms();
}

std::optional<std::vector<FileId>> ImportGraph::withPossibleImporters(FileId file,
                                                                      std::size_t most) const {
  if (codeLoaders_.size() > most) return std::nullopt;
  std::set<FileId> found;
  std::vector<FileId> work;
  const auto add = [&](FileId importer) {
    if (found.insert(importer).second) work.push_back(importer);
  };
  for (add(file); !work.empty() && found.size() <= most;) {
    const FileId imported = work.back();
    work.pop_back();
    std::ranges::for_each(importers_[imported], add);
    const Name name = summaries_.moduleName(imported);
    if (const auto strays = unresolved_.find(name); strays != unresolved_.end())
      std::ranges::for_each(strays->second, add);
    // A module is also an attribute of its package.
    const FileId package =
        summaries_.resolve(imported, summaries_.isPackage(imported) ? ".." : ".");
    if (package == kNoFile) continue;
    for (const FileId user : importers_[package])
      if (found.size() <= most && !found.contains(user) &&
          summaries_.of(user).mentioned.mayHold(name) &&
          summaries_.of(user, Detail::Complete).uses(name))
        add(user);
  }
  found.insert(codeLoaders_.begin(), codeLoaders_.end());
  if (found.size() > most) return std::nullopt;
  return std::vector(found.begin(), found.end());
}

FileId ImportGraph::outermostPackage(FileId file) const {
  FileId outermost = kNoFile;
  for (std::string folder = summaries_.path(file); hasText(folder, "/");) {
    folder.resize(folder.rfind('/'));
    const FileId package = summaries_.find(folder + "/__init__.py");
    if (package == kNoFile) break;
    outermost = package;
  }
  return outermost;
}

void ImportGraph::findPrograms() {
  constexpr std::size_t kUnseen = ~std::size_t{0};
  programIndex_.assign(importers_.size(), kUnseen);
  for (FileId first = 0; first < importers_.size(); ++first) {
    if (programIndex_[first] != kUnseen) continue;
    std::vector<FileId> files;
    const auto add = [&](FileId each) {
      if (std::exchange(programIndex_[each], programs_.size()) == kUnseen) files.push_back(each);
    };
    add(first);
    for (std::size_t next = 0; next < files.size(); ++next) {
      const FileId current = files[next];
      std::ranges::for_each(importers_[current], add);
      std::ranges::for_each(summaries_.of(current).imports, add, &Import::file);
    }
    programs_.push_back(std::move(files));
  }
}

bool ImportGraph::areConnected(FileId one, FileId other) const {
  // Whoever installs a package may put any of its parts together.
  const FileId package = outermostPackage(one);
  if (one == other || (package != kNoFile && package == outermostPackage(other))) return true;
  constexpr std::size_t kMostImporters = 200;
  const auto ours = withPossibleImporters(one, kMostImporters);
  const auto theirs = ours ? withPossibleImporters(other, kMostImporters) : std::nullopt;
  return !ours || !theirs || std::ranges::find_first_of(*ours, *theirs) != ours->end();
}

} // namespace oomlint::index
