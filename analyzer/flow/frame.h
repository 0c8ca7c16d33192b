#pragma once

#include "flow/world.h"

namespace oomlint::flow {

/// A function that is being interpreted.
struct Frame {
  Frame *caller = nullptr;
  const ir::Unit *unit = nullptr;
  const ir::Function *function = nullptr;
  ObjectId scope = 0; ///< The object that holds its variables.
  ContextId context = 0;
  std::uint32_t depth = 0;

  ir::BlockId block = 0;
  const ir::Instruction *at = nullptr;

  Vector<Outcome> returns;
  Vector<State> raised; ///< Exceptions on their way to the current block's handler.
  Vector<State> thrown; ///< Exceptions that left the function.
  Value yielded = Value::unset();
  std::optional<GradMode> gradAtYield;
  bool isEntry = false;
  bool complete = true; ///< No call that mattered was left out, here or below.

  Site site() const { return {unit, function, at, at ? at->span : function->span}; }
  Site site(const ir::Instruction *instruction) const {
    return instruction ? Site{unit, function, instruction, instruction->span} : Site{};
  }
};

/// The base of the engine's parts, which reach one another through their Machine.
struct Machine;
class Part {
public:
  Part(Machine &machine, World &world) : machine_(machine), world_(world) {}

protected:
  Object &object(ObjectId id) const { return world_.objects[id]; }
  Value joined(const Value &a, const Value &b) const { return world_.join(a, b); }

  Machine &machine_;
  World &world_;
};

} // namespace oomlint::flow
