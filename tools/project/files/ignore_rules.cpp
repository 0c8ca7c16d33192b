#include "project/files/ignore_rules.h"

#include "project/files/paths.h"
#include "support/text.h"

#include <ranges>

namespace oomlint {
namespace {

/// In Git, several stars cross folders only if they make up a whole part of the path.
std::string withPlainStars(std::string_view pattern) {
  std::string plain;
  for (std::size_t at = 0; at < pattern.size();) {
    const std::size_t end = skipAll<'*'>(pattern, at);
    if (end > at) {
      const bool isWholePart =
          (at == 0 || pattern[at - 1] == '/') && (end == pattern.size() || pattern[end] == '/');
      plain += end - at > 1 && isWholePart ? "**" : "*";
      at = end;
    } else {
      const std::size_t length = pattern[at] == '\\' ? 2 : 1;
      plain += pattern.substr(at, length);
      at += length;
    }
  }
  return plain;
}

} // namespace

void IgnoreRules::add(std::string_view folder, std::string_view pattern) {
  while (pattern.ends_with('\r') || (pattern.ends_with(' ') && !pattern.ends_with("\\ ")))
    pattern.remove_suffix(1);
  if (pattern.empty() || pattern.starts_with('#')) return;
  Rule rule{.folder = std::string(folder) + (folder.ends_with('/') ? "" : "/"),
            .negated = pattern.starts_with('!'),
            .foldersOnly = pattern.ends_with('/')};
  if (rule.negated) pattern.remove_prefix(1);
  if (rule.foldersOnly) pattern.remove_suffix(1);
  rule.anchored = hasText(pattern, "/");
  if (pattern.starts_with('/')) pattern.remove_prefix(1);
  rule.pattern = withPlainStars(pattern);
  rules_.push_back(std::move(rule));
}

void IgnoreRules::addSetting(std::string_view folder, std::string_view pattern) {
  if (pattern.starts_with("./"))
    pattern.remove_prefix(1);
  else if (pattern.starts_with(std::string(folder) + '/'))
    pattern.remove_prefix(folder.size());
  add(folder, pattern);
}

void IgnoreRules::addLines(std::string_view folder, std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  for (const std::string_view line : split(text, '\n')) add(folder, line);
}

std::optional<bool> IgnoreRules::verdictOn(std::string_view path, bool isFolder) const {
  const std::string_view name = nameOf(path);
  for (const Rule &rule : rules_ | std::views::reverse) {
    if ((rule.foldersOnly && !isFolder) || !path.starts_with(rule.folder)) continue;
    if (matchGlob(rule.pattern, rule.anchored ? path.substr(rule.folder.size()) : name, '/'))
      return !rule.negated;
  }
  return std::nullopt;
}

} // namespace oomlint
