#include "index/summaries.h"

#include "support/input_error.h"

#include <numeric>

namespace oomlint::index {

void Summaries::Entry::set(Summary summary) {
  std::unique_ptr<Summary> &slot = summary.isComplete ? complete : outline;
  slot = std::make_unique<Summary>(std::move(summary));
  best = slot.get();
}

FileId Summaries::find(std::string_view path) const {
  if (path.empty()) return kNoFile;
  const auto found = std::ranges::lower_bound(paths_, path);
  return found != paths_.end() && *found == path ? static_cast<FileId>(found - paths_.begin())
                                                 : kNoFile;
}

FileId Summaries::resolve(FileId file, std::string_view module) const {
  return find(workspace_.findModule(paths_[file], module));
}

Name Summaries::moduleName(FileId file) const {
  std::string_view path = paths_[file];
  path = path.substr(0, path.rfind(isPackage(file) ? '/' : '.'));
  return nameOf(path.substr(path.rfind('/') + 1));
}

const Summary &Summaries::obtain(FileId file, Detail detail, bool keepUnit) {
  Entry &entry = entries_[file];
  if (entry.has(detail)) return *entry.best;
  const std::scoped_lock lock(entry.mutex);
  if (!entry.best)
    if (std::optional<Summary> saved = workspace_.savedSummary(paths_[file]))
      entry.set(std::move(*saved));
  if (entry.has(detail)) return *entry.best;
  try {
    Summary summary = summarize(*workspace_.lower(paths_[file], keepUnit), file, detail, known_,
                                [&](std::string_view module) { return resolve(file, module); });
    workspace_.saveSummary(paths_[file], summary);
    entry.set(std::move(summary));
    return *entry.best;
  } catch (const InputError &error) {
    entry.error = error.what();
  } catch (const std::bad_alloc &) {
    entry.error = kOutOfMemory;
  }
  entry.set({.definitions = {{.end = ir::kNone}}, .isComplete = true});
  return *entry.best;
}

std::string Summaries::error(FileId file) {
  of(file);
  const std::scoped_lock lock(entries_[file].mutex);
  return entries_[file].error;
}

void Summaries::obtainAll(std::vector<FileId> files, Detail detail, bool keepUnits) {
  std::erase_if(files, [&](FileId file) { return entries_[file].has(detail); });
  workspace_.forEach(files.size(), [&](std::size_t at) { obtain(files[at], detail, keepUnits); });
}

void Summaries::outlineAll() {
  std::vector<FileId> files(size());
  std::iota(files.begin(), files.end(), 0);
  obtainAll(std::move(files), Detail::Outline, false);
}

std::optional<Summary> Summaries::forget(FileId file) {
  Entry &entry = entries_[file];
  std::optional<Summary> last;
  if (entry.best) last = std::move(entry.complete ? *entry.complete : *entry.outline);
  entry.best = nullptr;
  entry.outline.reset();
  entry.complete.reset();
  entry.error.clear();
  return last;
}

} // namespace oomlint::index
