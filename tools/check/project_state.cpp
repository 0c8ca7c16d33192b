#include "check/project_state.h"

#include "check/archive.h"
#include "check/recording_modules.h"
#include "engine/analysis.h"
#include "support/text.h"
#include "system/system.h"

#include <fmt/ranges.h>

#include <ranges>

namespace oomlint {
namespace {

namespace fs = std::filesystem;

std::vector<std::string> united(const std::vector<std::string> &files,
                                const std::set<std::string> &named) {
  std::vector<std::string> all;
  std::ranges::set_union(named, files, std::back_inserter(all));
  return all;
}

void addProblem(FileResult &result, const ir::Unit &unit, ir::Span where, std::string cause,
                bool isDamage) {
  if (where.file != 0) return;
  const NotebookRow at = where == ir::Span{} && !unit.isPython()
                             ? NotebookRow{}
                             : sourceOf(unit).origin(locate(unit, where).start().row);
  result.problems.push_back({unit.path(), std::move(cause), at.row, at.cell, at.fileRow, isDamage});
}

/// One mistake often causes several errors, so only the first is worth naming.
void addDamage(FileResult &result, const ir::Unit &unit, bool isOwn) {
  const std::vector<ir::Gap> gaps = unit.gapsIn(unit.allFunctions());
  if (gaps.empty()) return;
  const std::string more = gaps.size() > 1 ? fmt::format(" (and {} more)", gaps.size() - 1) : "";
  addProblem(result, unit, gaps[0].span, gaps[0].cause + more, isOwn);
}

/// That of the other modules, where it may have cost this analysis something.
void addDamageOfImports(FileResult &result, const ir::Unit &own, const engine::Facts &facts) {
  for (const auto &unit : facts.units)
    if (unit->path() != own.path() &&
        (std::ranges::count(facts.damaged, unit.get()) > 0 || !unit->gapsIn({}).empty()))
      addDamage(result, *unit, false);
}

} // namespace

ProjectState::ProjectState(fs::path root, Config config, std::vector<std::string> files,
                           const std::set<std::string> &named, const CheckOptions &options,
                           const Sources &sources)
    : sources_(sources), options_(options),
      extendedLibrary_(config.models.empty()
                           ? nullptr
                           : std::make_unique<model::Library>(rules::libraryWith(config.models))),
      project_{std::move(root), std::move(config),
               extendedLibrary_ ? *extendedLibrary_ : rules::builtinLibrary(), std::move(files)},
      rootText_(project_.root.generic_string()), allFiles_(united(project_.files, named)),
      modules_(rootText_, sources),
      workspace_(
          modules_, [this] { return pythonCache(); }, options.threads),
      index_(pythonFilesIn(allFiles_), workspace_, project_.library.hints) {
  setUpNative();
}

std::unique_ptr<DiskCache> ProjectState::openCache(std::string_view language,
                                                   const std::vector<std::string> &files) const {
  if (options_.cacheFolder.empty() || files.empty() || system::ownProgram().empty()) return nullptr;
  // With a file more or less, any import or include may lead elsewhere.
  const Config &config = project_.config;
  auto cache = std::make_unique<DiskCache>(
      options_.cacheFolder,
      fmt::format("{} {} {}", language, options_.strict, project_.root.generic_string()),
      fmt::format("{}\n{}\n{}\n{}\n{}\n{}", config.text, config.rules.sizeThreshold,
                  fmt::join(config.includeDirs, "\n"), fmt::join(config.defines, " "),
                  config.compileCommands.generic_string(), fmt::join(files, "\n")),
      sources_);
  cache->watch(files);
  return cache;
}

DiskCache *ProjectState::pythonCache() {
  std::call_once(pythonCacheOpened_,
                 [&] { pythonCache_ = openCache("python", pythonFilesIn(allFiles_)); });
  return pythonCache_.get();
}

DiskCache *ProjectState::cacheFor(const std::string &path) {
  if (isCheckedAsPython(path)) return pythonCache();
  std::call_once(nativeCacheOpened_, [&] {
    std::vector<std::string> files = allFiles_;
    std::erase_if(files, isCheckedAsPython);
    const fs::path &database = project_.config.compileCommands;
    if (!files.empty())
      files.push_back(
          (database.empty() ? findCompileDatabase(project_.root) : database).generic_string());
    nativeCache_ = openCache("native", files);
    std::set<Input> inputs;
    for (const std::string &file : files) inputs.insert({Input::Kind::Content, file});
    if (nativeCache_) nativeCache_->addShared(inputs);
  });
  return nativeCache_.get();
}

void ProjectState::saveCache() {
  if (pythonCache_) {
    std::set<Input> inputs;
    for (const std::string &folder : modules_.foldersListed())
      inputs.insert({Input::Kind::Modules, folder});
    pythonCache_->addShared(inputs);
    pythonCache_->save();
  }
  if (nativeCache_) {
    std::set<Input> inputs;
    for (const std::string &path : native_->inputs()) inputs.insert({Input::Kind::Content, path});
    nativeCache_->addShared(inputs);
    nativeCache_->save();
  }
}

void ProjectState::setUpNative() {
  if (!options_.pythonOnly && !std::ranges::all_of(allFiles_, isCheckedAsPython) &&
      !NativeFiles::frontend().empty())
    native_ = std::make_unique<NativeFiles>(project_.root, project_.config, project_.files,
                                            sources_, project_.library.hints, options_.cancelled);
}

std::shared_ptr<const FileResult> ProjectState::analyze(const std::string &path, bool whole) {
  index_.prepare(path, index::Detail::ForAnalysis);
  Memo memo{.isRelevant = !options_.prefilter || index_.usesFramework(path),
            .whole = whole,
            .mayUseAutograd = index_.mayUseAutograd(path)};
  {
    const std::scoped_lock lock(mutex_);
    const auto known = memos_.find(path);
    if (known != memos_.end() && known->second.isRelevant == memo.isRelevant &&
        known->second.whole >= whole && known->second.mayUseAutograd == memo.mayUseAutograd)
      return known->second.result;
  }
  auto result = std::make_shared<FileResult>();
  const bool isWork = memo.isRelevant || whole || !isCheckedAsPython(path);
  DiskCache *cache = isWork ? cacheFor(path) : nullptr;
  const std::string name =
      fmt::format("{:d}{:d}{:d} {}", whole, memo.mayUseAutograd, memo.isRelevant, path);
  try {
    if (const auto bytes = cache ? cache->find(name) : std::nullopt)
      return std::make_shared<FileResult>(FileResult::decode(*bytes, sources_));
    memo.inputs.insert({Input::Kind::Content, path});
    analyzeInto(*result, path, memo);
    // Clang may have run out of time, which it need not do again.
    if (cache && (isCheckedAsPython(path) || !native_->anyTimedOut()))
      cache->add(name, memo.inputs, result->encode());
  } catch (const InputError &error) {
    modules_.forget(path);
    result->problems.push_back({path, error.what()});
  } catch (const std::bad_alloc &) {
    modules_.forget(path);
    *result = {};
    result->problems.push_back({path, kOutOfMemory});
  } catch (const std::exception &error) {
    result->problems.push_back({path, fmt::format("internal error: {}", error.what())});
    result->internalError = true;
  }
  memo.result = result;
  const std::scoped_lock lock(mutex_);
  if (options_.projects && isWork) memos_[path] = std::move(memo);
  return result;
}

void ProjectState::analyzeInto(FileResult &result, const std::string &path, Memo &memo) {
  const bool python = isCheckedAsPython(path);
  if (const std::string error = index_.error(path); !error.empty()) throw InputError(error);
  const bool relevant =
      memo.isRelevant || (!python && (options_.strict || native_->isRelevant(path)));
  if (!relevant && !memo.whole) return;
  RecordingModules modules(modules_, index_, memo.inputs);
  index_.prepare(path, index::Detail::Complete);
  for (const auto &unit : python ? std::vector{modules_.lower(path, true)} : native_->lower(path)) {
    addDamage(result, *unit, true);
    if (!relevant) continue;
    engine::Facts facts = engine::analyze(
        unit, python ? static_cast<engine::Program &>(modules) : *native_, project_.library,
        {engine::installDomains, !python || memo.mayUseAutograd, project_.config.rules.explains,
         rootText_});
    if (python) addDamageOfImports(result, *unit, facts);
    // Once the file's own budget is spent, all further entry points are given up.
    constexpr std::size_t kMostNamed = 10;
    for (const engine::Site &entry : facts.abandoned | std::views::take(kMostNamed))
      addProblem(result, *unit, entry.span, "too complex to analyse", false);
    if (!facts.summarized.empty() && facts.summarized[0].unit == unit.get())
      addProblem(result, *unit, facts.summarized[0].span, "calls nest too deeply to be followed",
                 false);
    std::ranges::move(rules::check(facts, project_.library, project_.config.rules),
                      std::back_inserter(result.findings));
    if (!python) result.links.add(*unit, facts);
    result.callers = std::move(facts.callers);
    std::vector<std::uint64_t> &resolved = result.callers.resolved;
    std::ranges::sort(resolved);
    resolved = {resolved.begin(), std::unique(resolved.begin(), resolved.end())};
  }
}

std::vector<proof::Verdict> ProjectState::judge(const std::string &path,
                                                std::vector<proof::Claim> claims) {
  // The prover reads only Python.
  if (!isCheckedAsPython(path)) return std::vector(claims.size(), proof::Verdict::Unknown);
  constexpr std::size_t kMostImporters = 100;
  auto importers = index_.possibleImporters(path, kMostImporters);
  Archive question;
  question(claims, importers);
  ProofMemo memo{fmt::format("proof {} {}", stableHash(std::move(question).take()), path)};
  {
    const std::scoped_lock lock(mutex_);
    if (const auto known = proofs_.find(path);
        known != proofs_.end() && known->second.name == memo.name)
      return known->second.verdicts;
  }
  DiskCache *cache = pythonCache();
  if (const auto bytes = cache ? cache->find(memo.name) : std::nullopt) {
    Archive archive(*bytes);
    archive(memo.verdicts);
    return memo.verdicts;
  }
  RecordingModules modules(modules_, index_, memo.inputs);
  try {
    memo.verdicts = proof::judge(path, claims, importers, modules, rules::builtinBehaviours());
  } catch (const std::bad_alloc &) {
    return std::vector(claims.size(), proof::Verdict::Unknown);
  }
  if (cache) {
    Archive answer;
    answer(memo.verdicts);
    cache->add(memo.name, memo.inputs, std::move(answer).take());
  }
  const std::scoped_lock lock(mutex_);
  return (proofs_[path] = std::move(memo)).verdicts;
}

std::optional<engine::Observation> ProjectState::observe(const std::string &path, ir::Span word) {
  std::set<Input> unused;
  RecordingModules modules(modules_, index_, unused);
  if (!isCheckedAsPython(path) && !native_) return std::nullopt;
  const auto unit =
      isCheckedAsPython(path) ? modules_.lower(path, true) : native_->lower(path).front();
  return engine::observe(
      unit, isCheckedAsPython(path) ? static_cast<engine::Program &>(modules) : *native_,
      project_.library,
      {engine::installDomains, !isCheckedAsPython(path) || index_.mayUseAutograd(path), false,
       rootText_},
      Symbol(textOf(*unit, word)), word);
}

void ProjectState::forget(const std::string &path) {
  const bool python = holds(path) ? isCheckedAsPython(path) : isPython(path);
  // Any C++ file may change what the others include, and whom they call.
  std::erase_if(memos_, [&](const auto &memo) {
    return python ? memo.second.inputs.contains({Input::Kind::Content, path})
                  : !isCheckedAsPython(memo.first);
  });
  if (!python) {
    setUpNative();
    return;
  }
  std::erase_if(proofs_, [&](const auto &memo) {
    return memo.second.inputs.contains({Input::Kind::Content, path});
  });
  modules_.forget(path);
  index_.update(path);
}

} // namespace oomlint
