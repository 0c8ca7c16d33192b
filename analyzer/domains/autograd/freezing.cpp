#include "domains/autograd/domain.h"
#include "engine/guards.h"

namespace oomlint::autograd {
namespace {

using ir::Op;

/// From a parameter, through a loop and a helper's argument, to the network.
constexpr int kTraceDepth = 3;

/// Whether a test of a loop's own variable, such as a parameter's name, picks what is frozen.
bool picksSome(const Site &statement, const model::Words &flags) {
  return isGuardedBy(statement, [&](const ir::Expression &part) {
    return part.is(Op::Load) && !flags.has(part.user()->name) &&
           std::ranges::any_of(part.assignedValues(), [](const ir::Expression &value) {
             return value.anyInChain([](const ir::Expression &each) { return each.is(Op::Next); });
           });
  });
}

} // namespace

bool Freezing::isFrozen(const State &state, ObjectId network) const {
  const Value frozen = domain_.networks.inherited(state, network, kFrozenField);
  return frozen.isSet() && frozen.asBool() != false;
}

void Freezing::traceArguments(const ir::Unit &unit, const ir::Expression &parameter, int depth,
                              Accesses &accesses) {
  const ir::Function &helper = parameter.scope();
  const bool isMethod = unit.parent(helper)->kind == ir::FunctionKind::Class;
  // Operand 0 is the callee, or the receiver, which a method also has as its first parameter.
  const auto position =
      static_cast<std::size_t>(helper.variable(parameter->name) - helper.variables.data()) +
      (isMethod ? 0 : 1);
  for (const auto &[caller, point] : unit.occurrencesOf(helper.name)) {
    const ir::Expression named(unit, *caller, point);
    const ir::Expression call = isMethod ? named : named.user();
    if (!call.is(isMethod ? Op::CallMethod : Op::Call) ||
        call.callee().instruction() != point.instruction || named->name != helper.name)
      continue;
    for (std::size_t index = 1; index < call->operands.size(); ++index)
      if (const Symbol keyword = call->operands[index].keyword;
          keyword.empty() ? index == position : keyword == parameter->name)
        trace(unit, call.operand(index), depth, accesses);
  }
}

void Freezing::trace(const ir::Unit &unit, const ir::Expression &value, int depth,
                     Accesses &accesses) {
  const auto add = [&](Access access) { return accesses.insert(access).second; };
  value.any([&](const ir::Expression &part) {
    if (part.is(Op::GetField)) {
      const ir::Expression owner = part.operand(0);
      add({owner.isSelf() ? unit.parent(owner.scope()) : nullptr, part->name});
    } else if (part.isSelf()) {
      if (!part.user().is(Op::GetField)) add({unit.parent(part.scope()), {}});
    } else if (part.is(Op::Load) && part.qualifiedName().empty() &&
               add({&part.scope(), part->name}) && depth > 0) {
      const ir::Variable *declared = part.scope().variable(part->name);
      if (declared && declared->kind != ir::VariableKind::Local)
        traceArguments(unit, part, depth - 1, accesses);
      // What a loop takes is a part of what it goes over, and an alias is the same thing.
      for (const ir::Expression &assigned : part.assignedValues())
        if (assigned.anyInChain([](const ir::Expression &each) { return each.is(Op::Next); }) ||
            assigned.is(Op::Load) || assigned.is(Op::GetField))
          trace(unit, assigned, depth - 1, accesses);
    }
    return false;
  });
}

std::vector<ir::Expression> Freezing::subjectsOf(const ir::Expression &statement) const {
  if (!statement.is(Op::SetField) && !statement.isCall()) return {};
  const model::Model *model = statement.is(Op::SetField)
                                  ? library_.attribute(receiver::kTensor, statement->name)
                                  : library_.method(receiver::kNetwork, statement->name);
  if (model::is(model, effect::kRequireGrad)) {
    const bool thaws =
        statement->operands.size() > 1 ? statement.operand(1).integer() == 1 : !model->variant;
    return thaws ? std::vector<ir::Expression>{} : std::vector{statement.operand(0)};
  }
  std::vector<ir::Expression> subjects;
  // A helper from another file says by its name what it does.
  if (statement.isCall() && freezers_.occurIn(statement.callee()->name))
    for (std::size_t index = statement.is(Op::Call) ? 1 : 0; index < statement->operands.size();
         ++index)
      subjects.push_back(statement.operand(index));
  return subjects;
}

const Freezing::File &Freezing::fileOf(const ir::Unit &unit) {
  const auto [known, isNew] = files_.try_emplace(&unit);
  File &file = known->second;
  if (!isNew) return file;
  bool readsScalarByIndex = false;
  for (const ir::Function *function : unit.allFunctions()) {
    ir::forEachExpression(unit, *function, [&](const ir::Expression &each) {
      for (const ir::Expression &subject : subjectsOf(each)) {
        if (picksSome({&unit, function, each.instruction(), each->span}, names("requires-grad")))
          continue;
        trace(unit, subject, kTraceDepth, file.frozen);
        if (function->name == ir::protocol::kConstruct)
          trace(unit, subject, kTraceDepth, file.frozenByConstructors);
      }
      readsScalarByIndex |= each.is(Op::GetField) && oldScalarFields_.has(each->name) &&
                            each.user().is(Op::GetItem) && each.user().operand(1).integer() == 0;
    });
  }
  for (const Access &access : file.frozen)
    if (access.isField()) file.frozenFields.insert(access.name);
  file.turnsGradOffByInput =
      readsScalarByIndex && engine_.summaries.usesInFile(unit, names("grad-off-by-input"));
  return file;
}

bool Freezing::freezes(const File &file, const Access &used) const {
  if (!used.isField()) return file.frozen.contains(used);
  if (!used.owner) return file.frozenFields.contains(used.name);
  const auto isFrozenIn = [&](const ir::Function *type) {
    return file.frozen.contains({type, used.name}) || file.frozen.contains({type, {}});
  };
  if (isFrozenIn(nullptr) || isFrozenIn(used.owner)) return true;
  const Frame &frame = *engine_.frame;
  if (frame.function->variables.empty()) return false;
  // The class of the current method may inherit the code that freezes.
  return std::ranges::any_of(object(object(frame.scope).parent).ancestry,
                             [&](ObjectId base) { return isFrozenIn(object(base).function); });
}

bool Freezing::mayBeFrozen(ObjectId network) {
  const Frame &frame = *engine_.frame;
  const File &own = fileOf(*frame.unit);
  const File &entry = fileOf(*engine_.entry.unit);
  if (own.turnsGradOffByInput) return true;
  if ((own.frozen.empty() && entry.frozen.empty()) || !frame.at ||
      (object(network).kind == ObjectKind::Instance && !object(network).lazy))
    return false;
  const ir::Expression call = frame.expression();
  Accesses used;
  if (call.is(Op::CallMethod) && call.operand(0).isSelf()) {
    used.insert({frame.unit->parent(call.operand(0).scope()), call->name});
  } else {
    if (call.is(Op::CallMethod)) used.insert({nullptr, call->name});
    trace(*frame.unit, call.operand(0), 0, used);
  }
  // Where the network was found: in a variable of a caller, or in a field.
  if (const Object &home = object(object(network).parent); !object(network).name.empty())
    used.insert({home.kind == ObjectKind::Frame || home.kind == ObjectKind::Module
                     ? home.function
                     : object(home.type).function,
                 object(network).name});
  return std::ranges::any_of(
      used, [&](const Access &each) { return freezes(own, each) || freezes(entry, each); });
}

bool Freezing::isFrozenByConstructor() {
  const Frame &frame = *engine_.frame;
  const File &file = fileOf(*frame.unit);
  if (file.frozenByConstructors.empty() || !frame.at) return false;
  const ir::Expression call = frame.expression();
  if (!call.is(Op::CallMethod) || !call.operand(0).isSelf()) return false;
  const ir::Function *type = frame.unit->parent(call.operand(0).scope());
  return file.frozenByConstructors.contains({type, call->name}) ||
         file.frozenByConstructors.contains({type, {}});
}

Value Freezing::requireGrad(State &state, const Register &target, const Value &flag) {
  const bool on = flag.asBool() == true;
  const Value frozen = flag.asBool() ? Value::of(on ? 0 : 1) : Value{};
  Value result = target.value;
  if (result[kOwner] != 0) {
    // It is one parameter of many, so this never shows that the whole network is thawed.
    if (!on && !picksSome(engine_.site(), names("requires-grad")))
      engine_.memory.write(state, {result[kOwner], kFrozenField}, frozen);
  } else if (!on || isNetwork(result)) {
    for (ObjectId id : world_.objectsOf(result)) {
      // A parameter from an iterable that is out of sight: `for p in helper(net)`.
      engine_.memory.write(state, {id, kFrozenField}, frozen);
      if (id = object(id).parent; isNetwork(id) && !on)
        engine_.memory.write(state, {id, kFrozenField}, {});
    }
  }
  if (isNetwork(result)) return result;
  result[kLeaf] = on;
  if (target.origin && !result.inexact) engine_.memory.write(state, target.origin, result);
  return result;
}

} // namespace oomlint::autograd
