#pragma once

#include "findings/finding.h"

#include <functional>
#include <span>

namespace oomlint {

/// Drops the findings whose premise a caller, in any file, refutes.
void resolvePremises(std::span<Finding> findings, std::span<const flow::CallerEvidence> evidence);

/// Merges the findings that have one cause, and sorts and fingerprints the rest. `projectPath`
/// gives a path relative to its project root, for the fingerprints.
std::vector<Finding> settle(std::vector<Finding> findings,
                            const std::function<std::string(const std::string &)> &projectPath);

} // namespace oomlint
