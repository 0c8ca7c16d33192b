// What each instruction does to a state.

#include "flow/machine.h"

#include <cstdlib>

namespace oomlint::flow {

using ir::Op;

Call Interpreter::arguments(const State &state, const ir::Instruction &instruction,
                            std::size_t skip) {
  Call call;
  call.arguments.reserve(instruction.operands.size());
  for (std::size_t i = skip; i < instruction.operands.size(); ++i) {
    const ir::Operand &operand = instruction.operands[i];
    call.arguments.push_back({state.registers[operand.reg], operand.keyword, operand.spread});
  }
  return call;
}

void Interpreter::storeVariable(State &state, const ir::Instruction &store, Slot source) {
  const Place place = machine_.names.variable(store);
  if (world_.find(source.value, ObjectKind::Open) != 0 ||
      world_.find(source.value, ObjectKind::Resource) != 0)
    if (const ir::Variable *declared = object(place.object).function->variable(store.name))
      machine_.names.applyType(source.value, place.object, declared->type);
  if (source.value.graphs != 0) machine_.autograd.onBind(store.name, source.value);
  if (std::ranges::count(machine_.frame->function->lostNames, store.name) > 0)
    machine_.autograd.escape(source.value.graphs, Escape::Skipped);
  machine_.leftovers.onBind(state, place, source.value);
  const bool isEmpty = source.definition && source.definition->op == Op::Make &&
                       source.definition->operands.empty() && source.definition + 1 == &store;
  // An empty list in place of a network starts the next one's layers.
  if (source.value.isExactly(Kind::Null) ||
      (isEmpty && !machine_.networks.isNetwork(machine_.memory.read(state, place))))
    machine_.releases.onDrop(state, place);
  machine_.memory.store(state, place, source);
}

Value Interpreter::update(State &state, Symbol operation, const Slot &target, const Slot &source) {
  const ObjectId list = world_.find(target.value, ObjectKind::Container);
  if (list != 0 && machine_.frame->unit->isPython() && operation == "+" &&
      object(list).name != container::kTuple) {
    machine_.containers.append(
        state, target, {machine_.containers.element(state, source.value), {}, source.definition});
    return target.value;
  }
  Value result = machine_.conditions.binary(state, operation, target, source);
  // `n += 1` counts the rounds. A field could be the position in a ring.
  if (operation == "+" && result.kind == Kind::Number && source.value.asNumber() &&
      machine_.loop() != 0 && target.origin.object == machine_.frame->scope &&
      machine_.frame->unit->isPython())
    result.counter = true;
  // In place, a tensor keeps the history that it had even while gradients are off.
  if (result.kind != Kind::Array)
    result.graphs = world_.sets.unite(result.graphs, target.value.graphs);
  // The same tensor may be known under another name, through which a backward pass could reach it.
  if (target.value.kind == Kind::Tensor && target.origin &&
      machine_.frame->function->variable(target.origin.field) &&
      machine_.frame->function->variable(target.origin.field)->kind != ir::VariableKind::Local)
    machine_.autograd.escape(source.value.graphs, Escape::Unseen);
  return result;
}

Value Interpreter::closure(State &state, const ir::Instruction &instruction) {
  const Frame &frame = *machine_.frame;
  const ir::Function &function = frame.unit->function(instruction.number);
  const ir::Function *home = frame.unit->parent(function);
  // In C++ any function may name any other, not only the ones that it encloses.
  const ObjectId scope =
      home == frame.function ? frame.scope : machine_.names.lazyScope(*frame.unit, *home);
  const ObjectId id = world_.objects.obtain({&function, scope, function.name}).first;
  object(id) = {.kind = ObjectKind::Function,
                .lazy = object(id).lazy || machine_.lazyDepth > 0,
                .name = function.name,
                .parent = scope,
                .unit = frame.unit,
                .function = &function};
  for (const ir::Operand &fallback : instruction.operands)
    machine_.memory.write(state, {id, fallback.keyword}, state.registers[fallback.reg].value);
  return world_.reference(id);
}

Slot Interpreter::execute(State &state, const ir::Instruction &instruction,
                          Vector<Outcome> *forks) {
  Machine &m = machine_;
  // By value: calls move the registers away while the callee runs.
  const auto operand = [&](std::size_t index) {
    return state.registers[instruction.operands[index].reg];
  };
  const Symbol name = instruction.name;
  const auto identified = [&](Slot loaded) {
    m.conditions.identify(state, loaded);
    m.histories.onRead(loaded.value.graphs);
    return loaded;
  };
  switch (instruction.op) {
  case Op::Null: return {Value::null()};
  case Op::Int: return {Value::of(static_cast<double>(instruction.number))};
  case Op::Float:
    return {name.view().ends_with('j') ? Value{}
                                       : Value::of(std::strtod(name.str().c_str(), nullptr))};
  case Op::String: return {Value::of(name)};
  case Op::Opaque: return {};
  case Op::Lost:
    for (const Argument &argument : arguments(state, instruction).arguments)
      m.memory.lose(state, argument.value, Escape::Skipped);
    return {};
  case Op::Import:
    return {m.names.import(m.names.enclosingScope(m.frame->scope, ir::kGlobalScope), name)};
  case Op::Extern: return {m.effects.nameValue(m.names.unqualified(name))};

  case Op::Load: {
    const Place place = m.names.variable(instruction);
    return identified({m.names.load(state, place), place});
  }
  case Op::Store: storeVariable(state, instruction, operand(0)); return {};
  case Op::Unbind: {
    const Place place = m.names.variable(instruction);
    m.holds.onDropped(state, m.memory.read(state, place));
    m.releases.onDrop(state, place);
    m.memory.edit(state, place.object).erase(place.field);
    return {};
  }
  case Op::AddressOf: return {m.containers.addressOf(m.names.variable(instruction))};

  case Op::GetField: {
    const Slot member = m.attributes.get(state, operand(0), name);
    if (!m.frame->unit->isPython()) m.members.onRead(member.origin);
    return identified(member);
  }
  case Op::SetField:
    if (operand(1).value.isExactly(Kind::Null))
      m.releases.onDrop(state, {world_.soleObject(operand(0).value), name});
    m.attributes.set(state, operand(0), name, operand(1));
    return {};
  case Op::DeleteField:
    m.releases.onDrop(state, {world_.soleObject(operand(0).value), name});
    m.containers.deleteItem(state, operand(0).value, Value::of(name));
    return {};
  case Op::FieldAddress: return {m.containers.address(operand(0).value, name)};
  case Op::GetItem: return m.containers.getItem(state, operand(0), operand(1).value);
  case Op::SetItem:
    m.containers.setItem(state, operand(0), operand(1).value, operand(2));
    return {};
  case Op::DeleteItem:
    m.containers.deleteItem(state, operand(0).value, operand(1).value);
    return {};
  case Op::ItemAddress:
    return {m.containers.address(operand(0).value, Containers::fieldFor(operand(1).value))};

  case Op::Unary: return {m.conditions.unary(state, name, operand(0).value)};
  case Op::Binary: return {m.conditions.binary(state, name, operand(0), operand(1))};
  case Op::Update: return {update(state, name, operand(0), operand(1))};
  case Op::Alias:
  case Op::Move: return {operand(0).value, operand(0).origin};
  case Op::Copy:
    m.ownership.onCopy(state, operand(0).value);
    return {operand(0).value}; // a copied handle shares what it refers to

  case Op::Make: return {m.containers.make(state, name, arguments(state, instruction))};
  case Op::Append:
    if (instruction.operands.size() > 2)
      m.containers.setItem(state, operand(0), operand(2).value, operand(1));
    else
      m.containers.append(state, operand(0), operand(1));
    return {};
  case Op::Unpack:
    return {m.containers.unpack(state, operand(0).value, instruction.number, !name.empty())};

  case Op::Closure: return {closure(state, instruction)};
  case Op::Class:
    return {m.attributes.defineClass(m.frame->unit->function(instruction.number),
                                     arguments(state, instruction))};
  case Op::Decorate: return {m.calls.decorate(state, operand(0), operand(1).value)};
  case Op::Call: {
    Call call = arguments(state, instruction, 1);
    call.forks = forks;
    return {m.calls.call(state, operand(0).value, std::move(call))};
  }
  case Op::CallMethod: {
    Call call = arguments(state, instruction);
    call.method = name;
    call.onReceiver = true;
    call.forks = forks;
    return m.attributes.callMethod(state, call);
  }
  case Op::Launch: return {}; // a kernel borrows its arguments

  case Op::Enter: return {m.scopes.enter(state, operand(0))};
  case Op::Exit: m.scopes.exit(state, operand(0).value); return {};
  case Op::Yield: {
    const bool delegates = instruction.operands[0].spread == ir::Spread::Items;
    const Value value =
        delegates ? m.containers.element(state, operand(0).value) : operand(0).value;
    m.frame->yielded = joined(m.frame->yielded, value);
    m.foreignMemory.escape(state, value);
    m.frame->gradAtYield = join(m.frame->gradAtYield.value_or(state.grad), state.grad);
    return {};
  }
  case Op::Catch: state.speculative = false; return {};
  default: return {};
  }
}

} // namespace oomlint::flow
