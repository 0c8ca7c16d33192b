#pragma once

#include "python/shadow.h"
#include "python/syntax.h"

#include <optional>
#include <span>

namespace oomlint::python {

/// The tree that `parse(text)` gives, put together from the trees of its lines. tree-sitter sees
/// each distinct line once in a process, and in a Digest few lines are distinct.
/// Nothing if the text has a syntax error or a `match`: those take a parse of the whole.
std::optional<SyntaxTree> assembleFromLines(std::string_view text, std::span<const Line> lines);

} // namespace oomlint::python
