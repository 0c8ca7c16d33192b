#include "check/project_check.h"

#include "check/python_callers.h"
#include "check/shared_holders.h"
#include "engine/test_files.h"
#include "findings/callers.h"
#include "findings/merging.h"
#include "support/input_error.h"
#include "system/system.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <ranges>
#include <unordered_set>

namespace oomlint {
namespace {

namespace fs = std::filesystem;

using Results = std::map<std::string, std::shared_ptr<const FileResult>>;

/// A function in which an analysis began: the file that was analysed, and its name.
using Entry = std::pair<std::string, Symbol>;

class ProjectCheck {
public:
  ProjectCheck(ProjectState &state, const std::set<std::string> &named, const CheckOptions &options)
      : state_(state), project_(state.project()), named_(named), options_(options),
        modules_(state.modules()), native_(state.native()), index_(state.index()) {}

  std::vector<Finding> run(CheckResult &result) && {
    givenByName_ = result.givenByName;
    // The named files come first, so that the index describes each while it is in memory.
    analyzeAll(startingFiles());
    // A finding in a named file can start in any file that uses it.
    analyzeRelatedNativeFiles();
    analyzeAll(index_.withUsers(named_));
    // Whether a finding stands can depend on the callers of where it lies.
    while (analyzeAll(filesThatMayRefute())) {
    }

    addProblems(result);
    std::vector<Finding> findings;
    std::vector<Finding> echoes;
    for (Finding &candidate : resolvedCandidates()) {
      if (!candidate.sharedName.empty() && !candidate.isDropped() && touchesNamedFile(candidate))
        candidate.because(Reason::MayBeEmptied, isUsedElsewhere(candidate, state_));
      if (!candidate.unseenMethod.empty() && !candidate.isDropped() && touchesNamedFile(candidate))
        candidate.because(Reason::GradModeUnknown, !leavesGradientsOn(candidate));
      if (!candidate.isDropped())
        findings.push_back(std::move(candidate));
      else if (options_.explains)
        result.dropped.push_back(std::move(candidate));
      else if (options_.withEchoes && candidate.isEcho())
        echoes.push_back(std::move(candidate));
    }
    const auto projectPath = [&](const std::string &path) {
      return fs::path(path).lexically_relative(project_.root).generic_string();
    };
    findings = mergeByCause(std::move(findings), projectPath);
    std::ranges::move(mergeByCause(std::move(echoes), projectPath), std::back_inserter(findings));
    addPythonCallers(findings);
    std::erase_if(findings, [&](const Finding &finding) { return !touchesNamedFile(finding); });
    demoteUnused(findings);

    return findings;
  }

private:
  /// Those of the named files, and of the files that they need.
  void addProblems(CheckResult &result) const {
    std::map<std::string, Problem> ofImports;
    for (const std::string &path : index_.unreadableImports(named_))
      ofImports.try_emplace(path, Problem{path, index_.error(path)});
    for (const auto &[path, file] : results_) {
      result.internalError |= file->internalError;
      if (!named_.contains(path) && !file->internalError) continue;
      for (const Problem &problem : file->problems)
        if (problem.path == path)
          result.problems.push_back(problem);
        else
          ofImports.try_emplace(problem.path, problem);
    }
    for (const Problem &own : result.problems) ofImports.erase(own.path);
    std::ranges::copy(std::views::values(ofImports), std::back_inserter(result.problems));
  }

  std::vector<Finding> resolvedCandidates() const {
    Callers callers;
    for (const auto &[path, file] : results_) callers.add(path, file->callers);
    addRefutedThroughCallers(callers);
    std::vector<Finding> candidates;
    for (const auto &[path, file] : results_) {
      std::map<std::string, bool> connected;
      const auto isConnected = [&, &own = path](const std::string &other) {
        const auto [known, isNew] = connected.try_emplace(other);
        if (isNew) known->second = index_.areConnected(own, other);
        return known->second;
      };
      for (const Finding &finding : file->findings)
        callers.resolve(candidates.emplace_back(finding), isConnected);
    }
    return candidates;
  }

  bool leavesGradientsOn(const Finding &finding) const {
    std::vector<index::Name> switches;
    for (const Symbol word : project_.library.names("grad-scopes").all)
      switches.push_back(index::nameOf(word.view()));
    return index_.definesMethodsWithout(finding.location.file->path(),
                                        index::nameOf(finding.unseenMethod.view()), switches);
  }

  std::set<std::string> startingFiles() {
    std::set<std::string> files = named_;
    if (!options_.prefilter) {
      std::ranges::copy_if(
          project_.files, std::inserter(files, files.end()),
          [&](const std::string &file) { return isCheckedAsPython(file) || native_; });
      return files;
    }
    if (!isNativeSourceLeftOut()) return files;
    const PythonCallers callers(native_->index(), index_, modules_);
    for (const std::string &file : named_) {
      try {
        if (isCheckedAsPython(file)) files.merge(callers.nativeFilesOf(file));
      } catch (const InputError &) {
        continue; // its own analysis reports it
      }
    }
    return files;
  }

  bool isNativeSourceLeftOut() const {
    return native_ && std::ranges::any_of(project_.files, [&](const std::string &file) {
             return !isCheckedAsPython(file) && !isHeader(file) && !results_.contains(file) &&
                    !named_.contains(file);
           });
  }

  void analyzeRelatedNativeFiles() {
    if (!isNativeSourceLeftOut()) return;
    for (const std::string &file : named_) {
      if (isCheckedAsPython(file)) continue;
      try {
        native_->index().analyzeRelated(
            file, [&](const std::set<std::string> &files) { analyzeAll(files); },
            [&](const std::string &path) -> const NativeLinks & { return results_[path]->links; });
      } catch (const InputError &) {
        continue; // its own analysis reports it
      }
    }
  }

  void addPythonCallers(std::vector<Finding> &findings) {
    std::optional<std::vector<std::string>> files;
    for (Finding &finding : findings) {
      if (finding.repeats.functions.empty() || finding.severity == Severity::Note || !native_)
        continue;
      if (!files) files = pythonFilesIn(state_.allFiles());
      PythonCallers(native_->index(), index_, modules_).trace(finding, *files);
    }
  }

  /// Whether all callers are in sight. Others call a package, and a few files may be a mere sample.
  bool isInApplication(const fs::path &file) const {
    constexpr std::size_t kFewestFiles = 8;
    std::error_code ignored;
    for (fs::path folder = file; folder != project_.root && folder.has_relative_path();) {
      folder = folder.parent_path();
      for (const char *name : {"setup.py", "setup.cfg", "pyproject.toml", "hubconf.py"})
        if (fs::exists(folder / name, ignored)) return false;
    }
    return index_.sizeOfProgram(file.generic_string()) >= kFewestFiles;
  }

  bool isUnused(const Finding &finding) const {
    const std::string &file = finding.location.file->path();
    return index_.isUnusedInScript(file, finding.location.begin) ||
           (isInApplication(file) && index_.isUnused(file, finding.location.begin));
  }

  void demoteUnused(std::vector<Finding> &findings) const {
    for (Finding &finding : findings) {
      if (finding.severity == Severity::Note || !isUnused(finding)) continue;
      finding.because(Reason::Unused);
      finding.trace.push_back(
          {Role::Detail, finding.location, std::string(infoOn(Reason::Unused).words)});
    }
  }

  bool touchesNamedFile(const Finding &finding) const {
    return named_.contains(finding.location.file->path()) ||
           std::ranges::any_of(finding.trace, [&](const TraceStep &step) {
             return named_.contains(step.location.file->path());
           });
  }

  /// The entry points whose every caller is itself called with gradients off.
  void addRefutedThroughCallers(Callers &all) const {
    std::unordered_map<index::Name, std::vector<const std::string *>> refutedIn;
    for (const auto &[path, file] : results_)
      for (const Symbol name : file->callers.refutedNames)
        refutedIn[index::nameOf(name.view())].push_back(&path);
    for (const auto &[entry, callers] : callersOfEntries_) {
      const auto &[home, name] = entry;
      const auto isRefuted = [&, &own = home](index::Name caller) {
        return std::ranges::any_of(refutedIn[caller], [&](const std::string *path) {
          return index_.areConnected(own, *path);
        });
      };
      if (!callers.empty() && std::ranges::all_of(callers, isRefuted))
        all.add(home, {.refutedNames = {name}});
    }
  }

  std::set<std::string> filesThatMayRefute() {
    std::set<std::string> involved;
    std::set<Entry> entries;
    for (const auto &[path, file] : results_) {
      for (const Finding &finding : file->findings) {
        if (!isCheckedAsPython(path) || finding.isDropped() ||
            (!touchesNamedFile(finding) && !places_.contains(finding.location.file->path())))
          continue;
        involved.insert({finding.location.file->path(), path});
        if (finding.assumption) entries.emplace(path, finding.assumption->name);
      }
    }
    // Where every Python file is analysed already, only the entries' callers are left to find.
    const bool areAllAnalysed =
        index_.size() ==
        static_cast<std::size_t>(std::ranges::count_if(
            results_, [](const auto &result) { return isCheckedAsPython(result.first); }));
    std::set<std::string> files;
    if (!areAllAnalysed) files = index_.withUsers(std::move(involved));
    std::set<index::Name> names;
    for (const Entry &entry : entries) {
      const auto [callers, isNew] = callersOfEntries_.try_emplace(entry);
      if (!isNew) continue;
      const index::Name name = index::nameOf(entry.second.view());
      callers->second = soleCallersOf(name, entry.first);
      names.insert(name);
      names.insert(callers->second.begin(), callers->second.end());
    }
    if (areAllAnalysed) return files;
    for (const index::Name name : names)
      for (const index::Index::Caller &caller : index_.callersOf(name))
        if (const std::string file(caller.file); index_.usesFramework(file)) files.insert(file);
    return files;
  }

  /// The functions outside tests that may call the name. None if there are many, which are hardly
  /// ever all called with gradients off, or if other code may call it too.
  std::set<index::Name> soleCallersOf(index::Name name, const std::string &home) {
    constexpr std::size_t kMostCallers = 3;
    const std::string root = project_.root.generic_string();
    std::set<index::Name> functions;
    const auto isOneTooMany = [&](const index::Index::Caller &caller) {
      if (caller.name == name || engine::isInTestFolder(caller.file, root) ||
          !index_.areConnected(home, std::string(caller.file)))
        return false;
      functions.insert(caller.name);
      return caller.kind != index::Definition::Kind::Function || functions.size() > kMostCallers;
    };
    if (index_.anyCallerOf(name, isOneTooMany)) functions.clear();
    return functions;
  }

  /// Analyses those that have no result yet. Returns whether there were any.
  bool analyzeAll(const std::set<std::string> &wanted) {
    std::vector<Results::value_type *> jobs;
    for (const std::string &file : wanted)
      if (const auto [entry, isNew] = results_.try_emplace(file); isNew) jobs.push_back(&*entry);
    std::atomic<std::size_t> done = 0;
    const auto run = [&](std::size_t job) {
      auto &[path, result] = *jobs[job];
      const auto start = std::chrono::steady_clock::now();
      if (options_.cancelled && options_.cancelled()) throw system::Cancelled();
      result = state_.analyze(path, named_.contains(path) &&
                                        (options_.strict || givenByName_.contains(path)));
      static const bool timings = std::getenv("OOMLINT_TIMINGS") != nullptr;
      if (timings)
        fmt::print(stderr, "{} ms {}\n",
                   (std::chrono::steady_clock::now() - start) / std::chrono::milliseconds(1), path);
      if (options_.progress) options_.progress(++done, jobs.size());
    };
    // One language after the other, so that the units of both are never in memory together.
    const std::size_t pythonJobs = std::ranges::stable_partition(jobs, [](const auto *job) {
                                     return !isCheckedAsPython(job->first);
                                   }).size();
    const std::size_t nativeJobs = jobs.size() - pythonJobs;
    system::parallelFor(nativeJobs, options_.threads, run);
    if (native_ && pythonJobs > 0 && !options_.projects) native_->dropUnits();
    system::parallelFor(pythonJobs, options_.threads,
                        [&](std::size_t job) { run(nativeJobs + job); });
    for (const auto *job : jobs)
      for (const Finding &finding : job->second->findings)
        if (!finding.isDropped() && touchesNamedFile(finding))
          places_.insert(finding.location.file->path());
    return !jobs.empty();
  }

  ProjectState &state_;
  const Project &project_;
  const std::set<std::string> &named_;
  const CheckOptions &options_;
  PythonModules &modules_;
  NativeFiles *native_;
  index::Index &index_;
  std::set<std::string> givenByName_;
  Results results_;
  std::map<Entry, std::set<index::Name>> callersOfEntries_;
  std::set<std::string> places_; ///< The files in which findings that touch a named file lie.
};

} // namespace

std::vector<Finding> checkProject(ProjectState &state, const std::set<std::string> &named,
                                  const CheckOptions &options, CheckResult &result) {
  // Any question to the index may lower a file, which takes the stack of a worker thread.
  std::vector<Finding> findings;
  system::parallelFor(
      1, 1, [&](std::size_t) { findings = ProjectCheck(state, named, options).run(result); });
  return findings;
}

} // namespace oomlint
