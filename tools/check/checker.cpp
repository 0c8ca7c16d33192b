#include "check/checker.h"

#include "check/fix_choice.h"
#include "check/project_check.h"
#include "check/suppression.h"
#include "findings/merging.h"
#include "project/config/setting_values.h"
#include "project/files/ignore_rules.h"
#include "project/files/notebook.h"
#include "project/files/paths.h"
#include "project/native/native_files.h"
#include "support/input_error.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

namespace oomlint {
namespace {

namespace fs = std::filesystem;

using RuleSet = std::set<std::string_view>;

Config settingsFor(const fs::path &root, const CheckOptions &options) {
  const fs::path file = options.config.fileFor(root);
  Config config = file.empty() ? Config{} : readConfig(file);
  for (const std::string &folder : options.includeDirs | std::views::reverse)
    config.includeDirs.insert(config.includeDirs.begin(), system::realPath(folder));
  for (const std::string &define : options.defines)
    checkDefine(config.defines.emplace_back(define));
  if (!options.sizeThreshold.empty()) config.rules.sizeThreshold = parseSize(options.sizeThreshold);
  config.rules.explains = options.explains;
  if (!options.compileCommands.empty())
    config.compileCommands = system::realPath(options.compileCommands);
  if (std::error_code ignored; fs::is_directory(config.compileCommands, ignored))
    config.compileCommands /= "compile_commands.json";
  return config;
}

void subtract(RuleSet &rules, const std::vector<std::string> &selectors) {
  for (const std::string_view rule : expandSelectors(selectors)) rules.erase(rule);
}

RuleSet selectedRules(const Config &config, const CheckOptions &options) {
  RuleSet rules = expandSelectors(config.select.value_or(std::vector<std::string>{"ALL"}));
  rules.merge(expandSelectors(config.extendSelect));
  subtract(rules, config.ignore);
  // As in Ruff, --select starts afresh, so that it can turn on what the config ignores.
  if (options.select) rules = expandSelectors(*options.select);
  rules.merge(expandSelectors(options.extendSelect));
  subtract(rules, options.ignore);
  return rules;
}

/// What is left of the project's rules in one file.
RuleSet rulesFor(const std::string &file, RuleSet rules, const Project &project,
                 const CheckOptions &options) {
  for (const auto &[pattern, selectors] : project.config.perFileIgnores) {
    IgnoreRules matcher;
    matcher.addSetting(options.config.file.empty() ? project.root.generic_string()
                                                   : system::realPath("."),
                       pattern);
    for (fs::path path = file; path.has_relative_path(); path = path.parent_path())
      if (matcher.ignores(path.generic_string(), path != file)) subtract(rules, selectors);
  }
  return rules;
}

std::set<std::string> foldersAmong(const std::vector<std::string> &paths) {
  std::set<std::string> folders;
  for (const std::string &path : paths)
    if (std::error_code ignored; fs::is_directory(path, ignored))
      folders.insert(system::realPath(path));
  return folders;
}

bool isPythonScript(const std::string &path, const Sources &sources) {
  try {
    return hasPythonShebang(sources.readStored(path));
  } catch (const InputError &) {
    return false;
  }
}

void collectFiles(const std::string &argument, Discovery &discovery, const CheckOptions &options,
                  const Sources &sources, CheckResult &result) {
  if (fs::path(system::realPath(argument)).root_name().generic_string().starts_with("//"))
    throw InputError(fmt::format("{}: map this network share to a drive first", argument));
  std::error_code error;
  const fs::file_status status = fs::status(argument, error);
  if (!fs::exists(status) && !sources.hasOverlay(argument))
    throw InputError(
        fmt::format("{}: {}", argument, error ? error.message() : "No such file or directory"));
  if (fs::is_directory(status)) {
    for (std::string &file : discovery.walk(system::realPath(argument), result.problems))
      if (!options.forceExclude || !discovery.isExcluded(file))
        result.files.insert(std::move(file));
    return;
  }
  const fs::path path = sourcePath(argument);
  result.anyExcluded |= options.forceExclude && discovery.isExcluded(path);
  if (options.forceExclude && discovery.isExcluded(path)) return;
  const auto language = languageOf(path.generic_string());
  if (language || isPythonScript(path.generic_string(), sources))
    result.givenByName.insert(*result.files.insert(path.generic_string()).first);
  else
    result.problems.push_back({path.generic_string(), "not a Python, C, C++ or CUDA source file"});
  result.namedFileLeftOut |= language == ir::Language::Cpp && NativeFiles::frontend().empty();
}

/// The notes on unused comments. A file that was not fully analysed may need all of its own.
std::vector<Finding> unusedSuppressions(const Project &project, const std::set<std::string> &files,
                                        Suppressions &suppressions, const Sources &sources,
                                        const CheckResult &result) {
  std::vector<Finding> notes;
  for (const std::string &file : files)
    if (std::ranges::count(result.problems, file, &Problem::path) == 0)
      std::ranges::move(suppressions.unusedIn(sources.read(file), result.rules.at(file)),
                        std::back_inserter(notes));
  return mergeByCause(std::move(notes), [&](const std::string &path) {
    return fs::path(path).lexically_relative(project.root).generic_string();
  });
}

void checkFilesOf(const fs::path &root, const std::set<std::string> &files, Discovery &discovery,
                  const CheckOptions &options, const Sources &sources, CheckResult &result) {
  Config config = settingsFor(root, options);
  std::optional<ProjectState> once;
  ProjectState &state =
      options.projects
          ? options.projects->obtain(root, std::move(config), files, discovery, options, sources)
          : once.emplace(root, std::move(config), discovery.filesOfProject(root), files, options,
                         sources);
  const Project &project = state.project();
  if (!project.config.baseline.empty()) result.baselines.insert(project.config.baseline);
  const RuleSet selected = selectedRules(project.config, options);
  for (const std::string &file : files)
    result.rules[file] = rulesFor(file, selected, project, options);

  Suppressions suppressions;
  const auto report = [&](std::vector<Finding> findings) {
    std::vector<Finding> shown;
    Suppressions ofEchoes; // a comment that hides only an echo is still unused
    for (Finding &finding : findings) {
      const auto severity = project.config.severities.find(finding.rule);
      const bool isOwnNote = finding.rule == "unused-suppression";
      if (severity != project.config.severities.end() &&
          (finding.severity != Severity::Note || isOwnNote))
        finding.because(Reason::Configured).severity = severity->second;
      const bool isEcho = finding.isDropped();
      const bool isSuppressed = (isEcho ? ofEchoes : suppressions).hide(finding);
      const bool isSelected = rulesFor(finding.location.file->path(), selected, project, options)
                                  .contains(finding.rule);
      finding.reasons.add(Reason::Suppressed, isSuppressed).add(Reason::NotSelected, !isSelected);
      if (!isSuppressed && isSelected && finding.severity >= options.minSeverity)
        shown.push_back(std::move(finding));
      else if (options.explains)
        result.dropped.push_back(std::move(finding));
    }
    chooseFixes(shown, state, options);
    for (Finding &finding : shown)
      (finding.isDropped() ? result.echoes : result.findings).push_back(std::move(finding));
  };
  report(checkProject(state, files, options, result));
  state.saveCache();
  if (options.minSeverity == Severity::Note ||
      project.config.severities.contains("unused-suppression"))
    report(unusedSuppressions(project, files, suppressions, sources, result));
}

} // namespace

std::string sourcePath(const std::string &argument) {
  // A link to a file is checked where it stands.
  const fs::path path = fs::absolute(argument);
  if (std::error_code ignored; !fs::is_symlink(path, ignored)) return system::realPath(path);
  return below(system::realPath(path.parent_path()), path.filename().generic_string());
}

CheckResult check(const std::vector<std::string> &paths, const CheckOptions &options,
                  const Sources &sources) {
  selectedRules({}, options); // a misspelt rule is an error even when there is nothing to check

  CheckResult result;
  Discovery discovery(options.config, foldersAmong(paths));
  for (const std::string &path : paths) collectFiles(path, discovery, options, sources, result);

  std::map<std::string, std::set<std::string>> byProject;
  for (const std::string &file : result.files) {
    if (languageOf(file) == ir::Language::Cpp && NativeFiles::frontend().empty())
      result.leftOut.push_back(file);
    else
      byProject[discovery.rootOf(file)].insert(file);
  }
  std::size_t filesDone = 0;
  for (const auto &[root, files] : byProject) {
    CheckOptions forProject = options;
    if (options.progress)
      forProject.progress = [&, count = files.size()](std::size_t done, std::size_t total) {
        options.progress(filesDone + done * count / total, result.files.size());
      };
    checkFilesOf(root, files, discovery, forProject, sources, result);
    filesDone += files.size();
  }
  std::ranges::stable_sort(result.findings, {}, [](const Finding &finding) {
    return std::tie(finding.location.file->path(), finding.location.begin);
  });
  std::ranges::sort(result.problems);
  result.problems.erase(std::unique(result.problems.begin(), result.problems.end()),
                        result.problems.end());
  std::erase_if(result.problems, [&](const Problem &problem) {
    const bool isSkipped = problem.cause.starts_with(Notebook::kOtherLanguage);
    if (isSkipped) result.skipped.push_back(problem);
    return isSkipped;
  });
  if (options.filter) options.filter(result);
  if (!options.explains) gatherByExit(result.findings);
  return result;
}

} // namespace oomlint
