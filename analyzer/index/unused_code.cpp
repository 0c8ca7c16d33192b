#include "index/unused_code.h"

#include <utility>

namespace oomlint::index {

UnusedCode::UnusedCode(Summaries &summaries, const ImportGraph &graph)
    : summaries_(summaries), graph_(graph), files_(summaries.size()) {
  for (FileId file = 0; file < summaries.size(); ++file) {
    const std::vector<Definition> &definitions = summaries.of(file).definitions;
    files_[file].isUsed.resize(definitions.size());
    for (DefinitionId id = 1; id < definitions.size(); ++id)
      if (definitions[id].owner == kTopLevel)
        bearers_[definitions[id].name].places.push_back({file, id});
  }
}

bool UnusedCode::contains(Place place) {
  // A use is most likely to be near.
  start(place.file);
  if (!std::exchange(files_[place.file].areImportersStarted, true))
    for (const FileId importer : graph_.importersOf(place.file)) start(importer);
  while (!isOutOfSight_ && !files_[place.file].isUsed[place.definition]) {
    if (!ready_.empty()) {
      const Place next = ready_.back();
      ready_.pop_back();
      follow(next);
    } else if (!refill()) {
      return isMostlyUsed(place.file);
    }
  }
  return false;
}

bool UnusedCode::refill() {
  constexpr std::size_t kFilesAtOnce = 8;
  while (ready_.empty() && waiting_.size() < kFilesAtOnce && nextToStart_ < files_.size())
    start(nextToStart_++);
  if (!ready_.empty()) return true;
  std::vector<FileId> files;
  for (; !waiting_.empty() && files.size() < kFilesAtOnce; waiting_.pop_front()) {
    ready_.push_back(waiting_.front());
    if (std::ranges::count(files, ready_.back().file) == 0) files.push_back(ready_.back().file);
  }
  summaries_.obtainAll(std::move(files), Detail::Complete);
  return !ready_.empty();
}

void UnusedCode::start(FileId file) {
  if (std::exchange(files_[file].isStarted, true)) return;
  // A package that gathers names is there for others to call.
  const bool isGathered = std::ranges::any_of(
      graph_.importersOf(file), [&](FileId importer) { return summaries_.isPackage(importer); });
  const std::vector<Definition> &definitions = summaries_.of(file).definitions;
  for (DefinitionId id = 0; id < definitions.size(); ++id)
    if (isGathered || definitions[id].isEntryPoint) use({file, id});
}

void UnusedCode::use(Place place) {
  std::vector<bool> &isUsed = files_[place.file].isUsed;
  if (isUsed[place.definition]) return;
  isUsed[place.definition] = true;
  if (summaries_.of(place.file).isComplete)
    ready_.push_back(place);
  else
    waiting_.push_back(place);
}

void UnusedCode::useAllOf(FileId file) {
  for (DefinitionId id = 0; id < files_[file].isUsed.size(); ++id) use({file, id});
}

/// Uses all that the file has a name for.
void UnusedCode::open(FileId first) {
  for (std::vector files{first}; !files.empty();) {
    const FileId file = files.back();
    files.pop_back();
    if (std::exchange(files_[file].isOpened, true)) continue;
    useAllOf(file);
    for (const Import &import : summaries_.of(file).imports) {
      useAllOf(import.file);
      if (summaries_.of(import.file).hasWildcard) files.push_back(import.file);
    }
  }
}

void UnusedCode::follow(Place from) {
  const Summary &summary = summaries_.of(from.file, Detail::Complete);
  const std::vector<Definition> &definitions = summary.definitions;
  // The file could be read for its outline, and no longer can.
  isOutOfSight_ |= definitions.size() != files_[from.file].isUsed.size();
  if (isOutOfSight_) return;
  const Definition &definition = definitions[from.definition];
  isOutOfSight_ = definition.reflects;
  if (definition.reflectsNearby) open(from.file);
  // A framework may call any method of a class in use.
  if (definition.kind == Definition::Kind::Class)
    for (DefinitionId member = from.definition + 1;
         member < definitions.size() && definitions[member].owner >= from.definition; ++member)
      use({from.file, member});
  for (const Mention mention : summary.mentionsOf(definition))
    if (mention.form != Mention::kLiteral) useName(mention.name, from.file);
  // Another file may import a name under the one that it was given here.
  if (from.definition == kTopLevel)
    for (const Import &import : summary.imports)
      if (import.member != kNoName && import.member != import.local &&
          !graph_.importersOf(from.file).empty())
        useName(import.member, from.file);
}

void UnusedCode::useName(Name name, FileId user) {
  const auto known = bearers_.find(name);
  if (known == bearers_.end()) return;
  Bearers &bearers = known->second;
  for (const Place own : std::ranges::equal_range(bearers.places, user, {}, &Place::file)) use(own);
  if (std::exchange(bearers.areUsedAbroad, true)) return;
  for (const Place bearer : bearers.places)
    if (!graph_.importersOf(bearer.file).empty()) use(bearer);
}

/// Where most code of a program seems unused, it is used in some way that is out of sight.
bool UnusedCode::isMostlyUsed(FileId member) {
  const std::vector<FileId> &program = graph_.programOf(member);
  const auto [known, isNew] = isMostlyUsed_.try_emplace(program.front());
  if (!isNew) return known->second;
  std::ptrdiff_t lead = 0;
  for (const FileId file : program) {
    const std::vector<Definition> &definitions = summaries_.of(file).definitions;
    for (DefinitionId id = 0; id < definitions.size(); ++id)
      if (definitions[id].kind == Definition::Kind::Function)
        lead += files_[file].isUsed[id] ? 1 : -1;
  }
  return known->second = lead > 0;
}

std::vector<bool> leftOutOfScript(const Summary &summary) {
  const std::vector<Definition> &definitions = summary.definitions;
  const auto isCalledAtTop = [&](const Definition &each) {
    return each.isCallable() && each.owner == kTopLevel &&
           summary.uses(definitions[kTopLevel], each.name);
  };
  if (std::ranges::none_of(definitions, isCalledAtTop)) return {};
  // All classes count as used, since a framework may call their methods.
  std::vector<DefinitionId> used;
  std::unordered_multimap<Name, DefinitionId> rest;
  for (DefinitionId id = 0; id < definitions.size(); ++id) {
    const Definition &each = definitions[id];
    if (each.isEntryPoint || !each.isCallable() || each.owner != kTopLevel)
      used.push_back(id);
    else
      rest.emplace(each.name, id);
  }
  for (std::size_t next = 0; next < used.size(); ++next) {
    const Definition &user = definitions[used[next]];
    if (user.reflects || user.reflectsNearby) return {};
    for (const Mention mention : summary.mentionsOf(user)) {
      if (mention.form == Mention::kLiteral) continue;
      const auto [first, end] = rest.equal_range(mention.name);
      for (auto bearer = first; bearer != end; ++bearer) used.push_back(bearer->second);
      rest.erase(first, end);
    }
  }
  const bool isScript = std::ranges::any_of(used, [&](DefinitionId id) {
    return definitions[id].owner == kTopLevel &&
           summary.uses(definitions[id], nameOf("__name__")) &&
           (id == kTopLevel || summary.uses(definitions[kTopLevel], definitions[id].name));
  });
  std::vector<bool> isLeftOut(isScript ? definitions.size() : 0);
  if (isScript)
    for (const auto &[name, id] : rest) isLeftOut[id] = true;
  return isLeftOut;
}

} // namespace oomlint::index
