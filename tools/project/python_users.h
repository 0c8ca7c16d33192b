#pragma once

#include "project/python_survey.h"

namespace oomlint {

struct UsedFile {
  std::size_t file = 0;
  std::string_view module; ///< The last part of the name under which it is imported.
};

/// The files whose analysis may run code of the `used` ones: these themselves, and those of their
/// direct and indirect importers that mention a name which leads there. It errs towards use.
std::vector<std::size_t> findUsers(const std::vector<SurveyedFile> &files,
                                   const std::vector<UsedFile> &used);

} // namespace oomlint
