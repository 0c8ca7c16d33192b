#include "check/suppression.h"

#include "rule.h"
#include "support/text.h"

#include <fmt/core.h>

#include <algorithm>

namespace oomlint {

std::vector<Suppressions::Directive> &Suppressions::directivesOf(const SourceFile &file) {
  constexpr std::string_view kMarker = "oomlint:";
  const auto [known, isNew] = byFile_.try_emplace(file.path());
  const std::string_view text = isNew ? file.text() : "";
  for (std::size_t at = text.find(kMarker); at != std::string_view::npos;
       at = text.find(kMarker, at + 1)) {
    const std::string_view before = text.substr(0, text.substr(0, at).find_last_not_of(" \t") + 1);
    std::string_view rest = text.substr(at + kMarker.size());
    rest = trim(rest.substr(0, rest.find_first_of("\r\n")));
    const bool forFile = rest.starts_with("file-ignore");
    const std::string_view verb =
        rest.substr(0, std::string_view(forFile ? "file-ignore" : "ignore").size());
    if (!(before.ends_with('#') || before.ends_with("//") || before.ends_with("/*")) ||
        !verb.ends_with("ignore"))
      continue;
    rest = trim(rest.substr(verb.size()));
    const std::size_t close = rest.find(']');
    if (!rest.starts_with('[') || close == std::string_view::npos) {
      known->second.push_back({"", static_cast<std::uint32_t>(verb.data() - text.data()), 0});
      continue;
    }
    for (const std::string_view item : split(rest.substr(1, close - 1), ',')) {
      const std::string_view name = trim(item);
      if (name.empty()) continue;
      const auto offset = static_cast<std::uint32_t>(name.data() - text.data());
      known->second.push_back({std::string(name), offset, forFile ? 0 : file.position(offset).row});
    }
  }
  return known->second;
}

bool Suppressions::use(const SourceFile &file, std::string_view rule, std::uint32_t first,
                       std::uint32_t last) {
  bool found = false;
  for (Directive &directive : directivesOf(file))
    if (directive.rule == rule && first <= directive.row && directive.row <= last)
      found = directive.used = true;
  return found;
}

bool Suppressions::hide(const Finding &finding) {
  const Location &main = finding.location;
  // No short cuts: every comment that applies counts as used.
  bool hidden = use(*main.file, finding.rule, 0, 0);
  hidden |= use(*main.file, finding.rule, main.start().row, main.file->position(main.end).row);
  for (const TraceStep &step : finding.trace)
    hidden |= use(*step.location.file, finding.rule, step.location.start().row,
                  step.location.start().row);
  return hidden;
}

std::vector<Finding> Suppressions::unusedIn(const std::shared_ptr<const SourceFile> &file,
                                            const std::set<std::string_view> &rulesRun) {
  constexpr std::string_view kRule = "unused-suppression";
  std::vector<std::string_view> names;
  for (const rules::Rule &rule : rules::all()) names.push_back(rule.name);
  const Reasons reasons{{Reason::Housekeeping}};
  std::vector<Finding> notes;
  for (const Directive &directive : directivesOf(*file)) {
    const bool exists = std::ranges::count(names, directive.rule) > 0;
    if (directive.used || directive.rule == kRule || (exists && !rulesRun.contains(directive.rule)))
      continue;
    std::string message = "this comment names no rule, as `ignore[RULE]` does, so it hides nothing";
    if (exists)
      message = fmt::format("this comment hides no '{}' finding", directive.rule);
    else if (!directive.rule.empty())
      message =
          fmt::format("there is no rule '{}'{}", directive.rule, suggestion(directive.rule, names));
    notes.push_back(
        {.rule = kRule,
         .kind = Symbol(exists ? "unused" : "unknown-rule"),
         .subject = directive.rule,
         .reasons = reasons,
         .severity = rank({}, reasons),
         .location = {file, directive.offset,
                      directive.offset + static_cast<std::uint32_t>(directive.rule.size())},
         .message = std::move(message),
         .help = "remove it"});
  }
  return notes;
}

} // namespace oomlint
