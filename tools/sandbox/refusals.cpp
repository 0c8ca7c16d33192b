#include "sandbox/refusals.h"

#include <fmt/ranges.h>

namespace oomlint::sandbox {
namespace {

std::string someOf(const std::set<std::string> &names) {
  constexpr std::size_t kMost = 3;
  const auto last = std::next(names.begin(), static_cast<long>(std::min(kMost, names.size())));
  return fmt::format("{}{}", fmt::join(names.begin(), last, ", "),
                     last == names.end() ? "" : fmt::format(" and {} more", names.size() - kMost));
}

} // namespace

std::vector<std::string> Refusals::inWords(Policy policy, bool endedWell) const {
  std::vector<std::string> sentences;
  if (!destinations.empty())
    sentences.push_back(fmt::format(
        "It tried to reach {}, but has no network. If it needs one, add --allow-network.",
        someOf(destinations)));
  else if (keptOffline && !policy.allowNetwork)
    sentences.emplace_back("It needs the network, which it gets only with --allow-network.");
  if (unobserved && endedWell) return sentences;

  if (!readOnly.empty())
    sentences.push_back(fmt::format("It {} to change {}, which cannot be overlaid and so is "
                                    "read-only. --allow-writes lets it change everything for real.",
                                    unobserved ? "may have tried" : "tried", someOf(readOnly)));
  if (!unobserved) return sentences;
  sentences.emplace_back(
      "This system does not allow ptrace, so what it tripped over is not known.");
  if (!policy.allowWrites)
    sentences.emplace_back(
        "If it met a read-only place or could not rename a folder, it needs --allow-writes.");
  if (!policy.allowNetwork)
    sentences.emplace_back("If it could not reach a server, it needs --allow-network.");
  return sentences;
}

} // namespace oomlint::sandbox
