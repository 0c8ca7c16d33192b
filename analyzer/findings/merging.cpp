#include "findings/merging.h"

#include "support/text.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

namespace oomlint {
namespace {

constexpr std::size_t kMostCallersShown = 12;

auto position(const Location &location) {
  return std::tie(location.file->path(), location.begin, location.end);
}

auto cause(const Finding &finding) {
  return std::tuple_cat(position(finding.location), std::tie(finding.rule));
}

bool isExit(const TraceStep &step) { return step.role == Role::Exit || step.role == Role::Cleanup; }

/// How many resources each exit loses.
class ExitCounts {
public:
  explicit ExitCounts(const std::vector<Finding> &findings) {
    for (const Finding &finding : findings)
      if (const std::optional<Exit> exit = exitOf(finding))
        lost_[*exit].insert(finding.location.begin);
  }

  std::size_t of(const Finding &finding) const {
    const std::optional<Exit> exit = exitOf(finding);
    return exit ? lost_.at(*exit).size() : 0;
  }

private:
  using Exit = std::tuple<std::string_view, std::string, std::uint32_t>;

  static std::optional<Exit> exitOf(const Finding &finding) {
    const auto exit = std::ranges::find_if(finding.trace, isExit);
    if (finding.jointConsequence.empty() || exit == finding.trace.end()) return std::nullopt;
    return Exit{finding.rule, exit->location.file->path(), exit->location.begin};
  }

  std::map<Exit, std::set<std::uint32_t>> lost_;
};

/// A total order, so that the result does not depend on which file was analysed first.
bool comesFirst(const Finding &a, const Finding &b, const ExitCounts &exits) {
  if (cause(a) != cause(b)) return cause(a) < cause(b);
  if (a.severity != b.severity) return a.severity > b.severity;
  // Of the exits that lose a resource, the one that loses the most others explains the most.
  if (exits.of(a) != exits.of(b)) return exits.of(a) > exits.of(b);
  if (a.trace.size() != b.trace.size()) return a.trace.size() < b.trace.size();
  if (a.message != b.message) return a.message < b.message;
  return std::ranges::lexicographical_compare(a.trace, b.trace,
                                              [](const TraceStep &x, const TraceStep &y) {
                                                return position(x.location) < position(y.location);
                                              });
}

void merge(Finding &into, const Finding &other) {
  if (other.severity == Severity::Note && into.severity != Severity::Note) return;
  for (const TraceStep &step : other.trace) {
    const auto same = [&](const TraceStep &known) {
      return position(known.location) == position(step.location);
    };
    if (step.role == Role::Caller && std::ranges::none_of(into.trace, same) &&
        static_cast<std::size_t>(std::ranges::count(into.trace, Role::Caller, &TraceStep::role)) <
            kMostCallersShown)
      into.trace.push_back(step);
  }
}

std::string hexadecimal(std::uint64_t value) {
  std::string digits(16, '0');
  for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit, value /= 16)
    *digit = "0123456789abcdef"[value % 16];
  return digits;
}

/// "'a', 'b' and 2 more".
std::string listSubjects(const std::vector<Finding> &parts) {
  constexpr std::size_t kMostNamed = 3;
  std::vector<std::string> items;
  for (const Finding &part : parts)
    if (const std::string quoted = '\'' + part.subject + '\'';
        !part.subject.empty() && items.size() < kMostNamed &&
        std::ranges::count(items, quoted) == 0)
      items.push_back(quoted);
  if (items.size() < parts.size())
    items.push_back(std::to_string(parts.size() - items.size()) +
                    (items.empty() ? " resources" : " more"));
  std::string list = items.front();
  for (std::size_t index = 1; index < items.size(); ++index)
    list += (index + 1 == items.size() ? " and " : ", ") + items[index];
  return list;
}

/// All the parts' edits, if each part has a fix.
std::optional<Fix> jointFix(const std::vector<Finding> &parts) {
  if (!std::ranges::all_of(parts, [](const Finding &part) { return part.fix.has_value(); }))
    return std::nullopt;
  std::optional<Fix> joint;
  for (const Finding &part : parts) {
    if (!part.fix) continue;
    if (!joint) {
      joint = part.fix;
      continue;
    }
    joint->message += "; " + part.fix->message;
    joint->safe &= part.fix->safe;
    // The first part's braces, if the exit needs any, hold all the calls.
    const std::string &call = part.fix->edits.front().content;
    joint->edits.front().content += call.substr(call.starts_with("{ ") ? 2 : 0);
  }
  return joint;
}

Finding gathered(std::vector<Finding> parts) {
  Finding whole = parts.front();
  whole.message = listSubjects(parts) + ' ' + whole.jointConsequence;
  whole.fix = jointFix(parts);
  std::vector<TraceStep> others;
  for (const Finding &part : parts | std::views::drop(1)) {
    others.push_back({Role::Origin, part.location, part.message});
    for (const Reason reason : part.reasons.all) whole.reasons.add(reason);
    // An exit that comes to lose one more thing is news.
    whole.fingerprint = hexadecimal(stableHash(whole.fingerprint + part.fingerprint));
    if (part.help != parts.front().help) whole.help = "release each of them, or give it an owner";
  }
  // A step in a helper keeps the finding visible when only the helper's file is named.
  for (const Finding &part : parts | std::views::drop(1))
    for (const TraceStep &step : part.trace) {
      const auto isInFile = [&](const TraceStep &known) {
        return known.location.file->path() == step.location.file->path();
      };
      if (std::ranges::none_of(whole.trace, isInFile) && std::ranges::none_of(others, isInFile))
        others.push_back(step);
    }
  const auto afterOrigin = std::ranges::find_if(
      whole.trace, [](const TraceStep &step) { return step.role == Role::Branch || isExit(step); });
  whole.trace.insert(afterOrigin, others.begin(), others.end());
  whole.parts = std::move(parts);
  return whole;
}

} // namespace

void gatherByExit(std::vector<Finding> &findings) {
  using Key =
      std::tuple<std::string_view, Severity, std::string, std::string, std::string, std::uint32_t>;
  std::map<Key, std::size_t> places;
  std::vector<std::vector<Finding>> groups;
  for (Finding &finding : findings) {
    const auto exit = std::ranges::find_if(finding.trace, isExit);
    std::size_t place = groups.size();
    if (!finding.jointConsequence.empty() && exit != finding.trace.end())
      place = places
                  .try_emplace({finding.rule, finding.severity, finding.jointConsequence,
                                finding.location.file->path(), exit->location.file->path(),
                                exit->location.begin},
                               place)
                  .first->second;
    // One variable with two kinds of resource lies on the two sides of a preprocessor switch.
    const auto isAlternative = [&](const Finding &other) {
      return other.subject == finding.subject && other.message != finding.message;
    };
    if (place < groups.size() && std::ranges::any_of(groups[place], isAlternative))
      place = groups.size();
    if (place == groups.size()) groups.emplace_back();
    groups[place].push_back(std::move(finding));
  }
  findings.clear();
  for (std::vector<Finding> &group : groups)
    findings.push_back(group.size() == 1 ? std::move(group.front()) : gathered(std::move(group)));
}

std::vector<Finding>
mergeByCause(std::vector<Finding> findings,
             const std::function<std::string(const std::string &)> &projectPath) {
  const ExitCounts exits(findings);
  std::ranges::sort(findings,
                    [&](const Finding &a, const Finding &b) { return comesFirst(a, b, exits); });

  std::vector<Finding> merged;
  for (Finding &finding : findings) {
    if (!merged.empty() && cause(merged.back()) == cause(finding))
      merge(merged.back(), finding);
    else
      merged.push_back(std::move(finding));
  }

  // No line numbers and no white space, so that it survives edits elsewhere and reformatting.
  std::map<std::string, int> occurrences;
  for (Finding &finding : merged) {
    std::string identity = std::string(finding.rule) + '\0' +
                           projectPath(finding.location.file->path()) + '\0' +
                           finding.function.str() + '\0';
    std::ranges::copy_if(finding.location.text(), std::back_inserter(identity),
                         [](char c) { return static_cast<unsigned char>(c) > ' '; });
    finding.fingerprint =
        hexadecimal(stableHash(identity + '\0' + std::to_string(occurrences[identity]++)));
  }
  return merged;
}

} // namespace oomlint
