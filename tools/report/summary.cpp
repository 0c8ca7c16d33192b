#include "report/report.h"

#include "project/native/native_files.h"

#include <fmt/core.h>

#include <algorithm>

namespace oomlint::report {

std::string counted(std::size_t count, std::string_view singular, std::string_view plural) {
  if (count == 1) return fmt::format("1 {}", singular);
  return plural.empty() ? fmt::format("{} {}s", count, singular)
                        : fmt::format("{} {}", count, plural);
}

std::string problems(const CheckResult &result) {
  std::string out;
  for (const Problem &notebook : result.skipped)
    out += fmt::format("note: {}: skipped: {}\n", printable(displayPath(notebook.path)),
                       printable(notebook.cause));
  for (const Problem &problem : result.problems) {
    const std::string path = printable(displayPath(problem.path));
    if (problem.row == 0)
      out += fmt::format("warning: {}: not fully analysed: {}\n", path, printable(problem.cause));
    else
      out +=
          fmt::format("warning: {}: analysed only in part: {}\n",
                      placeOf(problem.path, problem.cell, problem.row), printable(problem.cause));
  }
  if (result.leftOut.empty()) return out;
  out += fmt::format(
      "warning: {} left out: {}\n",
      counted(result.leftOut.size(), "C, C++ or CUDA file was", "C, C++ or CUDA files were"),
      printable(NativeFiles::whyNoFrontend()));
  for (const std::string &path : result.leftOut)
    out += fmt::format("  {}\n", printable(displayPath(path)));
  return out;
}

std::vector<Problem> allProblems(const CheckResult &result) {
  std::vector<Problem> all = result.problems;
  for (const std::string &path : result.leftOut)
    all.push_back({path, NativeFiles::whyNoFrontend()});
  return all;
}

std::vector<std::pair<std::string_view, std::size_t>>
countByRule(std::span<const Finding> findings) {
  std::map<std::string_view, std::size_t> counts;
  for (const Finding &finding : findings) ++counts[finding.rule];
  std::vector<std::pair<std::string_view, std::size_t>> sorted(counts.begin(), counts.end());
  std::ranges::stable_sort(sorted, std::greater(), [](const auto &entry) { return entry.second; });
  return sorted;
}

std::string statistics(std::span<const Finding> findings) {
  std::string out;
  for (const auto &[rule, count] : countByRule(findings))
    out += fmt::format("{:>5}  {}\n", count, rule);
  return out;
}

std::string summary(const CheckResult &result) {
  std::string tally;
  for (const Severity severity : {Severity::Error, Severity::Warning, Severity::Note})
    if (const auto count = std::ranges::count(result.findings, severity, &Finding::severity);
        count > 0)
      tally += (tally.empty() ? "" : ", ") +
               counted(static_cast<std::size_t>(count), spelling(severity));
  const std::size_t checked =
      result.files.size() - std::min(result.files.size(), result.skipped.size());
  std::string out = tally.empty() ? fmt::format("No findings in {}.", counted(checked, "file"))
                                  : fmt::format("Found {} in {}.", tally, counted(checked, "file"));
  if (checked == 0) out = "Nothing was checked.";
  if (!result.skipped.empty())
    out += fmt::format(" {} skipped.",
                       counted(result.skipped.size(), "notebook in another language was",
                               "notebooks in other languages were"));

  std::set<std::string> incomplete(result.leftOut.begin(), result.leftOut.end());
  for (const Problem &problem : result.problems) incomplete.insert(problem.path);
  if (!incomplete.empty())
    out += fmt::format(" {} not analysed, or only in part.",
                       counted(incomplete.size(), "file was", "files were"));

  if (result.baselined > 0) out += fmt::format(" {} in the baseline.", result.baselined);

  std::size_t safe = 0;
  std::size_t unsafe = 0;
  for (const Finding &finding : result.findings)
    if (finding.fix) ++(finding.fix->safe ? safe : unsafe);
  if (safe > 0)
    out += fmt::format("\n{} fixable with --fix{}.", safe,
                       unsafe > 0 ? fmt::format(", {} more with --unsafe-fixes", unsafe) : "");
  else if (unsafe > 0)
    out += fmt::format("\n{} fixable with --fix --unsafe-fixes.", unsafe);
  return out + '\n';
}

} // namespace oomlint::report
