#include "ir/unit.h"

#include "source/source_file.h"

#include <algorithm>

namespace oomlint::ir {
namespace {

void addFree(Outline &outline, const FreeVariable &free) {
  constexpr std::size_t kMostScanned = 64;
  std::vector<FreeVariable> &known = outline.freeVariables;
  if (known.size() < kMostScanned || !outline.freeNames.insert(free.name).second) {
    const auto same = [&](const FreeVariable &each) {
      return each.name == free.name && each.scope == free.scope;
    };
    if (std::ranges::any_of(known, same)) return;
  }
  known.push_back(free);
  if (known.size() == kMostScanned)
    for (const FreeVariable &each : known) outline.freeNames.insert(each.name);
}

void noteFirstUses(Block &block) {
  std::unordered_map<Register, Instruction *> waiting;
  for (Instruction &each : block.instructions) {
    for (const Operand &operand : each.operands)
      if (const auto made = waiting.extract(operand.reg))
        made.mapped()->toFirstUse = static_cast<std::uint32_t>(&each - made.mapped());
    each.toFirstUse = kNone;
    if (each.result != kNone) waiting[each.result] = &each;
  }
}

} // namespace

const Instruction *definitionOf(Register reg, Point user) {
  for (const Instruction *at = user.instruction; at != user.block->instructions.data();)
    if ((--at)->result == reg) return at;
  return nullptr;
}

Unit::Unit(Module module, std::vector<std::shared_ptr<const SourceFile>> sources)
    : module_(std::move(module)), sources_(std::move(sources)), outlines_(module_.functions.size()),
      bodies_(module_.deferred.size()), controlFlows_(module_.functions.size()),
      notes_(module_.functions.size()) {
  for (const auto &source : sources_) paths_.push_back(source->path());
  for (const Function &function : module_.functions) outlineFunction(function);
}

bool Unit::isOutermost(const Function &function) const {
  for (const Function *outer = parent(function); outer; outer = parent(*outer))
    if (outer->isCallable()) return false;
  return function.isCallable();
}

const Function &Unit::withBody(const Function &function) const {
  if (function.deferred != kNone)
    std::call_once(bodies_[function.deferred].lowered, [&] { lowerBody(function.deferred); });
  return module_.functions[index(function)];
}

void Unit::lowerBody(std::size_t deferred) const {
  const DeferredBody &body = module_.deferred[deferred];
  const std::span<Function> slots(&module_.functions[body.function], body.nested + 1);
  Module lowered = module_.lowerBody(slots[0], body);
  bodies_[deferred].gaps = std::move(lowered.gaps);
  slots[0].damaged = lowered.functions.empty() || lowered.functions[0].damaged;
  if (lowered.functions.empty()) lowered.functions.push_back({.blocks = {{.instructions = {{}}}}});
  // Other threads may be reading its name and place.
  Function &own = lowered.functions[0];
  slots[0].variables = std::move(own.variables);
  slots[0].statements = std::move(own.statements);
  slots[0].blocks = std::move(own.blocks);
  slots[0].registerCount = own.registerCount;
  std::move(lowered.functions.begin() + 1, lowered.functions.end(), slots.begin() + 1);
  for (const Function &function : slots) outlineFunction(function);
}

std::vector<const Function *>
Unit::functions(const std::function<bool(const Function &)> &wanted) const {
  std::vector<const Function *> found;
  for (std::vector work{&function(0)}; !work.empty();) {
    const Function *next = work.back();
    work.pop_back();
    if (isOutermost(*next) && !wanted(*next)) continue;
    found.push_back(next);
    for (const FunctionId child : outline(*next).children) work.push_back(&function(child));
  }
  std::ranges::sort(found);
  return found;
}

std::vector<Gap> Unit::gapsIn(const std::vector<const Function *> &functions) const {
  std::vector<Gap> gaps = module_.gaps;
  for (const Function *function : functions)
    if (function->deferred != kNone)
      std::ranges::copy(bodies_[withBody(*function).deferred].gaps, std::back_inserter(gaps));
  return gaps;
}

bool Unit::isShared(const Function &function, Symbol name) const {
  if (outline(function).sharedVariables.contains(name)) return true;
  if (function.kind != FunctionKind::Module) return false;
  std::call_once(globalsCollected_, [&] {
    for (const Function *each : allFunctions())
      for (const FreeVariable &free : outline(*each).freeVariables)
        if (free.scope == kGlobalScope) usedGlobals_.insert(free.name);
  });
  return usedGlobals_.contains(name);
}

std::span<const Unit::Occurrence> Unit::occurrencesOf(Symbol name) const {
  std::call_once(occurrencesCollected_, [&] {
    for (const Function *each : allFunctions())
      for (const Block &block : each->blocks)
        for (const Instruction &at : block.instructions)
          if (const Symbol own = at.op == Op::Closure ? function(at.number).name : at.name;
              !own.empty())
            occurrences_[own].push_back({each, {&block, &at}});
  });
  const auto found = occurrences_.find(name);
  return found == occurrences_.end() ? std::span<const Occurrence>() : found->second;
}

std::span<const Point> Unit::fieldStores(const Function &method, Symbol field) const {
  if (method.deferred != kNone &&
      std::ranges::count(module_.deferred[method.deferred].setFields, field) == 0)
    return {};
  const auto &stores = outline(method).fieldStores;
  const auto found = stores.find(field);
  return found == stores.end() ? std::span<const Point>() : found->second;
}

const ControlFlow &Unit::controlFlow(const Function &function) const {
  LazyControlFlow &lazy = controlFlows_[index(withBody(function))];
  std::call_once(lazy.computed, [&] { lazy.value = std::make_unique<ControlFlow>(function); });
  return *lazy.value;
}

void Unit::outlineFunction(const Function &function) const {
  Outline &outline = outlines_[index(function)];
  const Function *owner = parent(function);
  if (owner && (function.deferred == kNone || function.blocks.empty()))
    outlines_[function.parent].children.push_back(static_cast<FunctionId>(index(function)));
  const bool isMethod = owner && owner->kind == FunctionKind::Class && !function.variables.empty();

  const auto isOnSelf = [&](Point point) {
    const Instruction *base = definitionOf(point.instruction->operands[0].reg, point);
    return base && base->op == Op::Load && base->name == function.variables[0].name;
  };
  for (Block &block : module_.functions[index(function)].blocks) {
    if (block.instructions.size() > ControlFlow::kLongestScanned) noteFirstUses(block);
    for (const Instruction &instruction : block.instructions) {
      const Point point{&block, &instruction};
      const bool onVariable = instruction.op >= Op::Load && instruction.op <= Op::AddressOf;
      if (onVariable && instruction.number != 0) {
        noteOuterUse(function, instruction);
      } else if (instruction.op == Op::Store) {
        outline.stores[instruction.name].push_back(point);
      } else if (instruction.op == Op::Unbind) {
        outline.deletedVariables.insert(instruction.name);
      } else if (instruction.op == Op::SetField && isMethod && isOnSelf(point)) {
        outline.fieldStores[instruction.name].push_back(point);
      } else if (instruction.op == Op::CallMethod && isMethod && isOnSelf(point)) {
        outline.selfCalls.insert(instruction.name);
      } else if (instruction.op == Op::CallMethod && isMethod && instruction.operands.size() == 2) {
        const Instruction *receiver = definitionOf(instruction.operands[0].reg, point);
        if (receiver && receiver->op == Op::GetField && isOnSelf({&block, receiver}))
          outline.fieldCalls[receiver->name].push_back(point);
      }
    }
  }
}

void Unit::noteOuterUse(const Function &user, const Instruction &use) const {
  const Function *scope = &user;
  for (std::int64_t depth = use.number; depth != 0 && scope->parent != kNone;
       scope = parent(*scope)) {
    if (use.op != Op::Unbind) addFree(outlines_[index(*scope)], {use.name, depth, &user, &use});
    if (depth == kGlobalScope && use.op == Op::Load && isOutermost(*scope)) return;
    if (depth != kGlobalScope) --depth;
  }
  Outline &home = outlines_[index(*scope)];
  home.sharedVariables.insert(use.name);
  if (use.op != Op::Load) home.reassignedVariables.insert(use.name);
}

const Instruction *firstUseOf(const Instruction &definition) {
  if (definition.toFirstUse != 0)
    return definition.toFirstUse == kNone ? nullptr : &definition + definition.toFirstUse;
  for (const Instruction *at = &definition; !at->isTerminator();) {
    if (std::ranges::count((++at)->operands, definition.result, &Operand::reg) > 0) return at;
    if (at->result == definition.result) break;
  }
  return nullptr;
}

} // namespace oomlint::ir
