#pragma once

#include "ir/ir.h"
#include "model/library.h"

namespace oomlint::flow {

/// Whether a range stands for data: it is as long as they are, or strides through them. `range`
/// gives it, as the last step of `expression`.
bool countsData(const ir::Function &function, const ir::Instruction &range, ir::Span expression,
                const model::Hints &hints);

} // namespace oomlint::flow
