#pragma once

#include "check/project_state.h"

namespace oomlint {

/// Gives each finding the first of its proposals that is proved, as a safe fix, or else the first
/// that is not refuted, as an unsafe one.
void chooseFixes(std::vector<Finding> &findings, ProjectState &state, const CheckOptions &options);

} // namespace oomlint
