#pragma once

#include "project/python_survey.h"

namespace oomlint {

/// By file and piece: whether no chain of mentions leads to it from a top level. It goes by names
/// alone, which errs towards use. Empty if the project may use its code in ways out of sight.
std::vector<std::vector<bool>> findUnused(const std::vector<SurveyedFile> &files);

} // namespace oomlint
