#include "check/fix_choice.h"

#include "system/system.h"

#include <algorithm>

namespace oomlint {

void chooseFixes(std::vector<Finding> &findings, ProjectState &state, const CheckOptions &options) {
  std::map<std::string, std::vector<const Fix *>> byFile;
  for (const Finding &finding : findings)
    for (const Fix &proposal : finding.proposals)
      byFile[proposal.file().path()].push_back(&proposal);

  const std::vector<std::pair<std::string, std::vector<const Fix *>>> jobs(byFile.begin(),
                                                                           byFile.end());
  std::vector<std::vector<proof::Verdict>> answers(jobs.size());
  system::parallelFor(jobs.size(), options.threads, [&](std::size_t job) {
    if (options.cancelled && options.cancelled()) throw system::Cancelled();
    std::vector<proof::Claim> claims;
    for (const Fix *proposal : jobs[job].second) claims.push_back(proposal->claim);
    answers[job] = state.judge(jobs[job].first, std::move(claims));
  });
  std::unordered_map<const Fix *, proof::Verdict> verdicts;
  for (std::size_t job = 0; job < jobs.size(); ++job)
    for (std::size_t index = 0; index < answers[job].size(); ++index)
      verdicts[jobs[job].second[index]] = answers[job][index];

  for (Finding &finding : findings) {
    const auto verdictOn = [&](const Fix &proposal) { return verdicts.at(&proposal); };
    const auto best = std::ranges::max_element(finding.proposals, {}, verdictOn);
    if (best == finding.proposals.end() || verdictOn(*best) == proof::Verdict::Refuted) continue;
    finding.fix = *best;
    finding.fix->safe = verdictOn(*best) == proof::Verdict::Proved;
  }
}

} // namespace oomlint
