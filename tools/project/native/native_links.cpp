#include "project/native/native_links.h"

#include "ir/expression.h"

#include <algorithm>
#include <unordered_set>

namespace oomlint {

void NativeLinks::add(const ir::Unit &unit, const engine::Facts &facts) {
  std::unordered_set<const ir::Function *> closed;
  for (const engine::Site &each : facts.selfContained) closed.insert(each.function);
  for (const ir::Function *function : unit.allFunctions()) {
    if (!function->isCallable() || function->isDeclaration() || function->span.file != 0) continue;
    (closed.contains(function) ? selfContained : sharing)
        .push_back(engine::LinkName::of(unit, *function));
    ir::forEachExpression(unit, *function, [&](const ir::Expression &each) {
      if (each.is(ir::Op::Closure) && unit.function(each->number).isDeclaration() &&
          unit.controlFlow(*function).inLoop(each.block()))
        calledInLoops.push_back(engine::LinkName::of(unit, unit.function(each->number)));
    });
  }
}

bool NativeLinks::isSelfContained(const engine::LinkName &function) const {
  // A scan of the tokens does not see the class around a method that is defined inside it.
  const auto isMeant = [&](const engine::LinkName &other) {
    return other.name == function.name && (function.owner.empty() || other.owner == function.owner);
  };
  return std::ranges::any_of(selfContained, isMeant) && std::ranges::none_of(sharing, isMeant);
}

} // namespace oomlint
