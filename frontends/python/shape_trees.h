#pragma once

// The tree of one line of a Digest. Few shapes are distinct, and each is parsed once in a process.

#include "python/syntax.h"

namespace oomlint::python {

/// Of a line that is no statement by itself, such as `else:` or a decorator; else Missing.
Kind clauseKindOf(std::string_view line);

/// With offsets into the line. A header's last node is its empty block. Appends nothing on a syntax
/// error. Safe to call from several threads.
void appendTreeOf(std::string_view line, std::vector<Node> &out);

} // namespace oomlint::python
