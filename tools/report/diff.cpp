#include "report/report.h"

#include <fmt/core.h>

#include <algorithm>

namespace oomlint::report {
namespace {

constexpr std::size_t kContext = 3;

std::vector<std::string_view> linesOf(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1));
    text.remove_prefix(lines.back().size());
  }
  return lines;
}

struct Line {
  char mark;
  std::string_view text;
  std::size_t oldRow;
  std::size_t newRow;
};

/// Fixes are small and local, so after each difference the nearest common line is the right one.
std::vector<Line> align(const std::vector<std::string_view> &a,
                        const std::vector<std::string_view> &b) {
  std::vector<Line> lines;
  std::size_t i = 0;
  std::size_t j = 0;
  const auto nextMatch = [&]() -> std::pair<std::size_t, std::size_t> {
    for (std::size_t distance = 0; distance < a.size() - i + b.size() - j; ++distance)
      for (std::size_t x = 0; x <= distance; ++x)
        if (i + x < a.size() && j + distance - x < b.size() && a[i + x] == b[j + distance - x])
          return {i + x, j + distance - x};
    return {a.size(), b.size()};
  };
  while (i < a.size() || j < b.size()) {
    const auto [oldMatch, newMatch] = nextMatch();
    for (; i < oldMatch; ++i) lines.push_back({'-', a[i], i + 1, j + 1});
    for (; j < newMatch; ++j) lines.push_back({'+', b[j], i + 1, j + 1});
    if (i == a.size()) break;
    lines.push_back({' ', a[i], i + 1, j + 1});
    ++i;
    ++j;
  }
  return lines;
}

std::string hunk(std::span<const Line> lines) {
  const auto without = [&](char mark) {
    return std::ranges::count_if(lines, [&](const Line &line) { return line.mark != mark; });
  };
  std::string out = fmt::format("@@ -{},{} +{},{} @@\n", lines[0].oldRow, without('+'),
                                lines[0].newRow, without('-'));
  for (const Line &line : lines)
    out += fmt::format("{}{}{}", line.mark, line.text,
                       line.text.ends_with('\n') ? "" : "\n\\ No newline at end of file\n");
  return out;
}

} // namespace

std::string unifiedDiff(const std::string &path, std::string_view before, std::string_view after) {
  const std::vector<Line> lines = align(linesOf(before), linesOf(after));
  std::string name = printable(displayPath(path));
  if (name.find(' ') != std::string::npos) name += '\t'; // or `patch` ends it at the blank
  std::string out = fmt::format("--- {0}\n+++ {0}\n", name);
  for (std::size_t first = 0; first < lines.size(); ++first) {
    if (lines[first].mark == ' ') continue;
    std::size_t last = first;
    for (std::size_t next = first; next < lines.size() && next <= last + 2 * kContext + 1; ++next)
      if (lines[next].mark != ' ') last = next;
    const std::size_t begin = first - std::min(first, kContext);
    out +=
        hunk(std::span(lines).subspan(begin, std::min(lines.size(), last + kContext + 1) - begin));
    first = last;
  }
  return out;
}

} // namespace oomlint::report
