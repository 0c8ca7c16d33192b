#include "domains/frameworks/settings.h"

namespace oomlint::frameworks {

bool choosesSetting(const ir::Unit &unit, const model::Words &values, const model::Words *keys) {
  const auto chooses = [&](const ir::Expression &use) {
    const auto passes = [&](const model::Words &words) {
      for (std::size_t index = 1; index < use->operands.size(); ++index)
        if (const ir::Expression given = use.operand(index).value();
            given.is(ir::Op::String) && words.has(given->name))
          return true;
      return false;
    };
    if ((!use.isCall() && !use.is(ir::Op::SetItem)) || !passes(values) || (keys && !passes(*keys)))
      return false;
    const std::string target = use.operand(0).qualifiedName();
    return !target.empty() && !target.starts_with("builtins.");
  };
  const auto isString = [](const ir::Expression &each) { return each.is(ir::Op::String); };
  return ir::anyNamed(unit, values.all, isString) &&
         std::ranges::any_of(unit.allFunctions(), [&](const ir::Function *function) {
           return ir::anyExpression(unit, *function, chooses);
         });
}

bool usesLibraryName(const ir::Unit &unit, const model::Words &packages,
                     const model::Words &members) {
  return ir::anyNamed(unit, members.all, [&](const ir::Expression &use) {
    return (use.is(ir::Op::GetField) || use.is(ir::Op::CallMethod)) &&
           packages.occurIn(use.qualifiedName());
  });
}

} // namespace oomlint::frameworks
