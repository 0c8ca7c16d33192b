#include "flow/ranges.h"

#include "ir/unit.h"

#include <algorithm>

namespace oomlint::flow {

bool countsData(const ir::Function &function, const ir::Instruction &range, ir::Span expression,
                const model::Hints &hints) {
  using ir::Op;
  const auto block = std::ranges::find_if(function.blocks, [&](const ir::Block &each) {
    return std::less_equal()(each.instructions.data(), &range) &&
           std::less_equal()(&range, &each.instructions.back());
  });
  if (block == function.blocks.end()) return false;
  return std::ranges::any_of(block->instructions, [&](const ir::Instruction &each) {
    if (each.span.empty() || !expression.contains(each.span)) return false;
    if (each.op == Op::Load || each.op == Op::GetField) {
      const ir::Instruction *user = ir::firstUseOf(each);
      return each.name == "len" ||
             (user && user->op == Op::Call && model::mentions(each.name.view(), hints.batchCounts));
    }
    // The callee, a start, a stop and a step.
    const bool hasStep =
        each.op == Op::Call && each.operands.size() >= 4 && each.operands[3].keyword.empty();
    const ir::Instruction *step =
        hasStep ? ir::definitionOf(each.operands[3].reg, {&*block, &each}) : nullptr;
    return hasStep && !(step && ((step->op == Op::Int && std::abs(step->number) == 1) ||
                                 step->op == Op::Unary));
  });
}

} // namespace oomlint::flow
