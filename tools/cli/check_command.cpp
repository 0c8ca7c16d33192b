#include "check/baseline.h"
#include "check/changed_lines.h"
#include "cli/progress.h"
#include "cli/report_output.h"
#include "report/report.h"
#include "support/input_error.h"
#include "system/system.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

namespace oomlint::cli {
namespace {

namespace fs = std::filesystem;

std::string readInput(const std::string &path) {
  std::string text;
  std::array<char, 65536> buffer{};
  while (std::feof(stdin) == 0 && text.size() <= Sources::limitFor(path)) {
    text.append(buffer.data(), std::fread(buffer.data(), 1, buffer.size(), stdin));
    if (std::ferror(stdin) != 0) throw InputError("cannot read standard input");
  }
  if (text.size() > Sources::limitFor(path)) throw InputError("standard input is too large");
  return text;
}

void validate(const CheckCommand &command) {
  if (command.statistics && !isForPeople(command.format) && command.format != Format::Json)
    throw InputError("--statistics goes with the formats full, concise and json");
  if (languageOf(command.outputFile))
    throw InputError(
        fmt::format("{}: the report would overwrite a source file", command.outputFile));
  const bool dash = std::ranges::count(command.paths, "-") > 0;
  if ((dash || !command.stdinFilename.empty()) && command.paths.size() > (dash ? 1 : 0))
    throw InputError("standard input cannot be checked together with other paths");
}

ExitCode runExplain(const CheckCommand &command) {
  if (!command.paths.empty() || !command.stdinFilename.empty() || command.fix || command.diff ||
      command.statistics || !command.baseline.empty() || !command.writeBaseline.empty() ||
      !command.diffBase.empty())
    throw InputError(
        "--explain takes no paths, and goes with no fixes, baseline, --diff-base or --statistics");
  if (!isForPeople(command.format) && command.format != Format::Json)
    throw InputError("--explain goes with the formats full, concise and json");
  const Explanation explanation = explain(command.explain, command.options, Sources());
  fmt::print(stderr, "{}", report::problems({.problems = explanation.problems}));
  deliver(command,
          command.format == Format::Json ? report::json(explanation) : report::text(explanation));
  return kClean;
}

class CheckRun {
public:
  explicit CheckRun(const CheckCommand &command) : command_(command), paths_(command.paths) {
    if (paths_ == std::vector<std::string>{"-"} || !command.stdinFilename.empty()) {
      input_ = sourcePath(command.stdinFilename.empty() ? "stdin.py" : command.stdinFilename);
      sources_.overlay(input_, readInput(input_));
      paths_ = {input_};
    }
    if (paths_.empty()) paths_ = {"."};
    if (!command.baseline.empty()) baselines_.emplace_back(command.baseline, true);
    if (!command.writeBaseline.empty()) baselines_.emplace_back(command.writeBaseline, false);
    if (command.diffBase.empty()) return;
    const fs::path first = fs::absolute(paths_[0]);
    changes_.emplace(fs::is_directory(first) ? first : first.parent_path(), command.diffBase);
  }

  ExitCode run() {
    FixResult fixes = checkAndFix();
    CheckResult &result = fixes.remaining;
    if (command_.pruneBaseline && baselines_.empty())
      throw InputError("--prune-baseline needs --baseline, or the setting 'baseline'");
    const bool incomplete = !result.problems.empty() || !result.leftOut.empty();
    const bool isFailure =
        result.internalError || result.namedFileLeftOut || (command_.options.strict && incomplete);
    if (result.files.empty() && result.problems.empty() && !result.anyExcluded)
      remark("warning: no Python, C, C++ or CUDA files found\n");
    // The cause of exit code 2 is always given.
    if (isFailure || !command_.silent) fmt::print(stderr, "{}", report::problems(result));

    bool written = true;
    if (command_.diff) {
      std::string patch;
      for (const FixedFile &file : fixes.files)
        patch += report::unifiedDiff(file.path, file.before, file.after);
      deliver(command_, patch);
      remark(fmt::format("Would apply {}.\n", report::counted(fixes.applied, "fix", "fixes")));
    } else {
      written = writeFixes(fixes);
      updateBaseline(result);
      printReport(result);
    }

    if (!written || isFailure) return kFailure;
    const auto fails = [&](const Finding &finding) { return finding.severity >= command_.failOn; };
    const bool failed = (fixes.applied > 0 && (command_.diff || command_.exitNonZeroOnFix)) ||
                        (!command_.diff && std::ranges::any_of(result.findings, fails));
    return failed && !command_.exitZero ? kFindings : kClean;
  }

private:
  void remark(std::string_view text) const {
    if (!command_.quiet) fmt::print(stderr, "{}", text);
  }

  bool updatesBaseline() const { return !command_.writeBaseline.empty() || command_.pruneBaseline; }

  void hideKnown(CheckResult &result) {
    const auto tail = std::ranges::stable_partition(result.findings, [&](const Finding &finding) {
      return finding.severity >= command_.options.minSeverity;
    });
    const std::vector<Finding> unwanted(tail.begin(), tail.end());
    result.findings.erase(tail.begin(), tail.end());
    if (!command_.baseline.empty() || !command_.writeBaseline.empty())
      baselines_.front().hideKnown(result);
    else if (!command_.noBaseline)
      baselines_ = applyConfiguredBaselines(result);
    for (Baseline &baseline : baselines_) baseline.keep(unwanted);
  }

  FixResult checkAndFix() {
    ProgressLine progress(stderr);
    CheckOptions options = command_.options;
    if (system::isTerminal(stderr) && !command_.quiet)
      options.progress = [&](std::size_t done, std::size_t total) { progress.update(done, total); };
    // A finding that is merely below --min-severity is not gone, and keeps its entry.
    if (updatesBaseline()) options.minSeverity = Severity::Note;
    options.filter = [&](CheckResult &result) {
      hideKnown(result);
      if (changes_)
        std::erase_if(result.findings,
                      [&](const Finding &finding) { return !changes_->touch(finding); });
    };
    if (Sources fixed = sources_; command_.fix || command_.diff)
      return fix(paths_, options, fixed, command_.unsafeFixes);
    return {.remaining = check(paths_, options, sources_)};
  }

  /// False if any file could not be written.
  bool writeFixes(const FixResult &fixes) {
    if (command_.fix && !input_.empty()) {
      writeOutput(fixes.files.empty() ? sources_.readStored(input_) : fixes.files[0].after);
      return true;
    }
    bool all = true;
    for (const FixedFile &file : fixes.files) {
      try {
        writeBack(file);
      } catch (const InputError &error) {
        fmt::print(stderr, "error: {}: not fixed: {}\n",
                   report::printable(report::displayPath(file.path)), error.what());
        all = false;
      }
    }
    if (fixes.applied > 0 && all)
      remarks_ += fmt::format("Applied {} to {}.\n", report::counted(fixes.applied, "fix", "fixes"),
                              report::counted(fixes.files.size(), "file"));
    return all;
  }

  void updateBaseline(CheckResult &result) {
    if (!updatesBaseline()) return;
    std::size_t gone = 0;
    for (Baseline &baseline : baselines_) gone += baseline.prune(result);
    if (command_.pruneBaseline) {
      remarks_ += fmt::format("Pruned {} from the baseline.\n", report::counted(gone, "finding"));
    } else {
      Baseline &written = baselines_.front();
      written.record(result);
      result.baselined += std::exchange(result.findings, {}).size();
      remarks_ += fmt::format("Recorded {} in {}.\n", report::counted(written.size(), "finding"),
                              report::printable(command_.writeBaseline));
    }
    for (const Baseline &baseline : baselines_) baseline.save();
  }

  void printReport(const CheckResult &result) const {
    if (command_.silent && command_.outputFile.empty()) return;
    const std::string text = render(command_, result, remarks_);
    // Fixed input has taken standard output.
    if (command_.fix && !input_.empty() && command_.outputFile.empty())
      fmt::print(stderr, "{}", text);
    else
      deliver(command_, text);
    if (!command_.outputFile.empty() ||
        (!isForPeople(command_.format) && !report::allProblems(result).empty()))
      remark(report::summary(result));
  }

  const CheckCommand &command_;
  std::vector<std::string> paths_;
  std::string input_; ///< The path that standard input stands for.
  Sources sources_;
  std::vector<Baseline> baselines_;
  std::optional<ChangedLines> changes_;
  std::string remarks_;
};

} // namespace

ExitCode runCheck(const CheckCommand &command) {
  validate(command);
  return command.explain.empty() ? CheckRun(command).run() : runExplain(command);
}

} // namespace oomlint::cli
