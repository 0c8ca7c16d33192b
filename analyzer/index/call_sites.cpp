#include "index/call_sites.h"

#include <algorithm>
#include <set>

namespace oomlint::index {
namespace {

using ir::Op;

auto parameterCount(const ir::Function &function) {
  return std::ranges::count(function.variables, ir::VariableKind::Parameter, &ir::Variable::kind);
}

CallSite siteOf(const ir::Unit::Occurrence &use) {
  return {use.function, static_cast<ir::BlockId>(use.point.block - use.function->blocks.data()),
          use.point.instruction};
}

/// The Python calls of a variable or a method of that name.
std::vector<CallSite> callsNamed(const ir::Unit &unit, Symbol name) {
  std::vector<CallSite> found;
  for (const auto &[caller, point] : unit.occurrencesOf(name)) {
    if (point.instruction->op == Op::CallMethod)
      found.push_back(siteOf({caller, point}));
    else if (point.instruction->op != Op::Closure && isCalled(*point.instruction))
      found.push_back(siteOf({caller, {point.block, ir::firstUseOf(*point.instruction)}}));
  }
  return found;
}

/// The calls of variables whose type is the class.
std::vector<CallSite> callsOfFunctor(const ir::Unit &unit, Symbol type) {
  std::vector<CallSite> found;
  for (const ir::Function *caller : unit.allFunctions()) {
    if (!caller->isCallable() ||
        std::ranges::count(caller->variables, type, &ir::Variable::type) == 0)
      continue;
    for (const ir::Block &block : caller->blocks)
      for (const ir::Instruction &use : block.instructions)
        if (const ir::Variable *functor = use.op == Op::Load ? caller->variable(use.name) : nullptr;
            functor && functor->type == type && isCalled(use))
          found.push_back(siteOf({caller, {&block, &use}}));
  }
  return found;
}

/// `net.forward(x)` is not the extension's `forward`: that is called on a global.
bool isOnGlobal(const CallSite &site) {
  const ir::Instruction *owner = ir::definitionOf(
      site.instruction->operands[0].reg, {&site.caller->blocks[site.block], site.instruction});
  return owner && owner->op == Op::Load &&
         (!site.caller->isCallable() || owner->number == ir::kGlobalScope);
}

} // namespace

bool isSameFunction(const ir::Unit &unit, const ir::Function &function, const ir::Unit &otherUnit,
                    const ir::Function &other) {
  return function.name == other.name && other.isCallable() &&
         unit.parent(function)->name == otherUnit.parent(other)->name &&
         parameterCount(function) == parameterCount(other);
}

bool isCalled(const ir::Instruction &value) {
  const ir::Instruction *use = ir::firstUseOf(value);
  return use && use->op == Op::Call && use->operands[0].reg == value.result;
}

std::vector<CallSite> nativeCallsOf(const ir::Unit &home, const ir::Function &callee,
                                    const ir::Unit &user) {
  const ir::Function &owner = *home.parent(callee);
  const bool isMethod = owner.kind == ir::FunctionKind::Class;
  const bool isImplicit =
      callee.name == ir::protocol::kConstruct || callee.name == ir::protocol::kExit;
  std::vector<CallSite> found;
  if (callee.name == ir::protocol::kCall) found = callsOfFunctor(user, owner.name);
  if (isImplicit)
    for (const ir::Unit::Occurrence &use : user.occurrencesOf(owner.name))
      if (use.function->isCallable() && use.point.instruction->op == Op::Load)
        found.push_back(siteOf(use));
  for (const ir::Unit::Occurrence &each : user.occurrencesOf(callee.name)) {
    const ir::Instruction &use = *each.point.instruction;
    const bool isUse =
        use.op == Op::Closure
            ? &user.function(use.number) == &callee ||
                  (&user != &home && isSameFunction(home, callee, user, user.function(use.number)))
            : use.op == Op::CallMethod && isMethod && !isImplicit &&
                  callee.name != ir::protocol::kCall;
    if (isUse && each.function->isCallable()) found.push_back(siteOf(each));
  }
  return found;
}

CallChain callsOfImported(const ir::Unit &unit, Symbol function) {

  // A bare call of this name goes to the file's own function, not to the imported one.
  const bool isShadowed =
      std::ranges::any_of(unit.outline(unit.function(0)).children, [&](ir::FunctionId child) {
        return unit.function(child).name == function;
      });
  std::vector<CallSite> calls = callsNamed(unit, function);
  std::erase_if(calls, [&](const CallSite &site) {
    return (isShadowed && site.instruction->op == Op::Call) || !isOnGlobal(site);
  });
  CallChain chain;
  for (std::size_t next = 0; next < calls.size() && !chain.inLoop; ++next) {
    const CallSite site = calls[next];
    if (unit.controlFlow(*site.caller).inLoop(site.block)) {
      chain.inLoop = site.instruction->span;
    } else if (site.caller->isCallable() &&
               std::ranges::count(chain.wrappers, site.caller->name) == 0) {
      chain.wrappers.push_back(site.caller->name);
      std::ranges::copy(callsNamed(unit, site.caller->name), std::back_inserter(calls));
    }
  }
  return chain;
}

} // namespace oomlint::index
