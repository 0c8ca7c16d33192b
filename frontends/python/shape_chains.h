#pragma once

#include "python/syntax.h"

#include <functional>

namespace oomlint::python {

/// Appends the tree of a shape, or nothing if it has an error.
using AppendTree = std::function<void(std::string_view shape, std::vector<Node> &out)>;

/// Puts a line's tree together from those of its chains, such as `x.x[1].x()`, and of the line with
/// an `x` in the place of each. None if it has no chain, or one where a name would be read
/// otherwise.
std::vector<Node> parseAroundChains(std::string_view line, const AppendTree &appendTree);

} // namespace oomlint::python
