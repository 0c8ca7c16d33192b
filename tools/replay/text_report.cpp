// A replay's report for the terminal, and as JSON.

#include "replay/replay.h"

#include "report/report.h"

#include <fmt/ranges.h>

namespace oomlint::replay {
namespace {

/// The probe reports growth only once it has lasted for this long.
constexpr std::uint64_t kStepsToSeeGrowth = 6;

std::string sparkline(const std::vector<double> &series) {
  constexpr std::array kBars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  constexpr std::size_t kWidest = 24;
  if (series.size() < 2) return "";
  const double top = std::max(1.0, std::ranges::max(series));
  const std::size_t width = std::min(series.size(), kWidest);
  std::string line;
  for (std::size_t at = 0; at < width; ++at) {
    const double value = series[at * (series.size() - 1) / (width - 1)];
    line += kBars.at(static_cast<std::size_t>(std::lround(std::max(0.0, value) / top * 7)));
  }
  return line;
}

std::string describe(const Measurement &measured, double capacity, std::string_view label,
                     bool colour) {
  constexpr std::array<std::string_view, 4> kStyles{"2", "1;33", "1;32", "1;31"};
  const auto index = static_cast<std::size_t>(measured.verdict);
  std::string text =
      fmt::format("  {}{}: {}\n", label, report::paint(kVerdicts[index], kStyles[index], colour),
                  report::printable(measured.reason));
  const std::string bars = sparkline(measured.series);
  const std::string figures = figuresOf(measured, capacity);
  if (!bars.empty() || !figures.empty())
    text += fmt::format("    {}{}{}\n", bars, bars.empty() || figures.empty() ? "" : "  ", figures);
  return text;
}

} // namespace

std::string inWords(double bytes) {
  for (const auto &[unit, scale] : {std::pair("GB", 1e9), {"MB", 1e6}, {"kB", 1e3}})
    if (bytes >= scale) return fmt::format("{:.1f} {}", bytes / scale, unit);
  return fmt::format("{:.0f} bytes", bytes);
}

std::string figuresOf(const Measurement &measured, double capacity) {
  if (!measured.bytesPerIteration) return "";
  const bool isPeak = !measured.grows && *measured.bytesPerIteration > 0;
  std::string text =
      fmt::format("{}{} per step", measured.grows ? "+" : "", inWords(*measured.bytesPerIteration));
  if (!measured.stepsLeft || isPeak) return text;
  std::string steps = fmt::format("{:.0f}", *measured.stepsLeft);
  for (std::size_t at = steps.size(); at > 3;) steps.insert(at -= 3, ",");
  return text + fmt::format("; a GPU of {} is full after {} steps", inWords(capacity), steps);
}

std::string summary(const Report &report) {
  std::string text;
  for (const std::string &remark : report.remarks) text += report::printable(remark) + '\n';
  std::vector<std::string> counts;
  for (std::size_t index = kVerdicts.size(); index-- > 0;)
    if (const auto count =
            std::ranges::count(report.subjects, static_cast<Verdict>(index),
                               [](const Subject &each) { return each.measured.verdict; }))
      counts.push_back(fmt::format("{} {}", count, kVerdicts[index]));
  if (!counts.empty()) text += fmt::format("{}.\n", fmt::join(counts, ", "));
  if (report.steps == 0)
    return text + "Nothing could be measured: replay saw no step, neither at a finding nor in a "
                  "loop of this project.\n";
  const std::string steps = report::counted(report.steps, "step");
  if (!report.isComplete)
    return text +
           fmt::format("The replay is incomplete after {}, so it rules nothing out.\n", steps);
  if (!counts.empty()) return text;
  return text + (report.steps < kStepsToSeeGrowth
                     ? fmt::format("No findings, but it takes more than {} to see growth.\n", steps)
                     : "No findings, and no growth was seen.\n");
}

std::string terminalReport(const Report &report, bool colour) {
  std::string text;
  for (const Subject &subject : report.subjects) {
    const std::string place = fmt::format(
        "{}:{}", report::placeOf(subject.place.path, 0, subject.place.row), subject.place.column);
    text += fmt::format("{}: [{}] {}\n", report::paint(place, "1", colour),
                        report::printable(subject.code), report::printable(subject.message));
    text += describe(subject.measured, report.capacity, "", colour);
    if (subject.afterFixes)
      text += describe(*subject.afterFixes, report.capacity, "after the fixes, ", colour);
    text += '\n';
  }
  return text + summary(report);
}

std::string jsonReport(const Report &report) {
  Json all = Json::array();
  for (const Subject &subject : report.subjects) all.push_back(subject.toJson());
  return all.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

} // namespace oomlint::replay
