#include "flow/machine.h"

#include <cmath>

namespace oomlint::flow {

using model::Effect;

Value Effects::nameValue(ObjectId name) {
  return model::is(object(name).model, Effect::Success) ? Value::of(0) : world_.reference(name);
}

Value Effects::inert(State &state, const Call &call, ObjectId callee) {
  const ObjectId id = machine_.create(ObjectKind::Open);
  // What a library's object returns is named after the method, as for a call without a model.
  const ObjectId owner = call.onReceiver ? object(world_.soleObject(call.value(0))).type : 0;
  if (callee == 0 && object(owner).kind == ObjectKind::Name && machine_.frame->unit->isPython())
    if (const ObjectId chained = machine_.names.externalMember(owner, call.method);
        object(chained).model &&
        (object(chained).model->effect != Effect::Inert || object(chained).model->keepsSize))
      callee = chained;
  if (object(id).type == 0) object(id).type = callee;
  state.assumed.erase(id);
  machine_.ownership.onBorrow(state, call, id);
  return world_.reference(id);
}

Value Effects::copy(State &state, const Value &original) {
  const ObjectId source = world_.soleObject(original);
  if (original.kind != Kind::Object)
    return {.kind = original.kind, .size = original.size, .decoded = original.decoded};
  if (source == 0) return original;
  const ObjectKind kind = object(source).kind;
  if (kind != ObjectKind::Container && kind != ObjectKind::Instance && kind != ObjectKind::Open)
    return original;
  const ObjectId id = machine_.create(kind);
  Object duplicate = object(source);
  duplicate.parent = 0;
  object(id) = std::move(duplicate);
  Shared<Fields> fields = machine_.memory.fields(state, source);
  state.heap[id] = std::move(fields);
  Value result = original;
  result.objects = world_.sets.single(id);
  return result;
}

Value Effects::choose(State &state, const Call &call) {
  Value chosen = Value::unset();
  for (const Argument &argument : call.arguments)
    if (argument.keyword.empty())
      chosen = joined(chosen, call.positionalCount() == 1
                                  ? machine_.containers.element(state, argument.value)
                                  : argument.value);
  // The result is one of the arguments, not built on all of them.
  chosen.graphs = machine_.holds.withoutHolds(chosen.graphs);
  return chosen.isSet() ? chosen.loosened() : Value{};
}

Value Effects::typeTest(const State &state, const Call &call) {
  if (call.arguments.empty()) return {};
  if (!call.positional(1)) return machine_.conditions.typeTest(call.arguments[0], true);
  const Value asked = call.value(1);
  if (const auto member = asked.asString())
    return machine_.library.method(model::Receiver::Tensor, *member)
               ? machine_.conditions.typeTest(call.arguments[0], true)
               : Value{};
  bool tensor = false;
  bool other = false;
  bool container = false;
  machine_.memory.walk(state, asked, [&](const Value &type) {
    for (const ObjectId id : world_.objectsOf(type)) {
      if (object(id).kind == ObjectKind::Container) continue;
      const bool isName = object(id).kind == ObjectKind::Name;
      const bool isTensor =
          isName && model::mentions(object(id).name.view(), machine_.library.hints.tensorTypes);
      tensor |= isTensor;
      const model::Model *maker = object(id).model;
      other |= !isTensor && (model::is(maker, Effect::Number) ||
                             model::is(maker, Effect::ToArray) || model::is(maker, Effect::Inert));
      container |= model::is(maker, Effect::List) || model::is(maker, Effect::Dict);
    }
  });

  return tensor || (other && !container) ? machine_.conditions.typeTest(call.arguments[0], tensor)
                                         : Value{};
}

Value Effects::attribute(State &state, const model::Model &model, const Call &call) {
  if (call.positionalCount() < 2) return {};
  const Slot &owner = call.arguments[0];
  const auto name = call.value(1).asString();
  if (model.effect == Effect::GetAttribute) {
    if (!name) return machine_.calls.unknown(state, 0, call);
    const Value found = machine_.attributes.get(state, owner, *name).value;
    return call.positional(2) ? joined(found, call.value(2)).loosened() : found;
  }
  const Argument *source = call.positional(2);
  if (name && source)
    machine_.attributes.set(state, owner, *name, *source);
  else
    machine_.memory.lose(state, call.value(2));
  return Value::null();
}

Value Effects::super() {
  const Frame &frame = *machine_.frame;
  const ObjectId type = object(frame.scope).parent;
  if (object(type).kind != ObjectKind::Class || frame.function->variables.empty()) return {};
  const ObjectId id = machine_.create(ObjectKind::Super);
  object(id).parent = type;
  return world_.reference(id);
}

Value Effects::apply(State &state, const model::Model &model, Call &call, ObjectId callee) {
  Value result = dispatch(state, model, call, callee);
  if (!machine_.followsData() || !state.alive) return result;
  const std::string_view name = lastPartOf(callee != 0 ? object(callee).name : call.method);
  machine_.buffers.onModelled(model, name, call, result);
  machine_.dataSets.onModelled(state, model, name, call, result);
  machine_.examples.onModelled(state, model, name, call, result);
  if (model.effect == Effect::Convert || model.effect == Effect::Cut)
    machine_.releases.onModelled(model, name, call);
  return result;
}

Value Effects::dispatch(State &state, const model::Model &model, Call &call, ObjectId callee) {
  Machine &m = machine_;
  const Effect effect = model.effect;
  if (effect >= Effect::Acquire)
    return m.frame->unit->isPython() ? m.foreignMemory.apply(state, model, call, callee)
                                     : m.ownership.apply(state, model, call);
  if (effect >= Effect::GraphOp) return m.registries.apply(state, model, call, callee);
  if (effect >= Effect::Listing) return m.dataSets.apply(state, model, call, callee);
  if (effect >= Effect::Ship) return m.shipping.apply(state, model, call, callee);
  if (effect >= Effect::Allocate) return m.sizes.apply(state, model, call, callee);
  if (effect >= Effect::Network) return m.networks.apply(state, model, call, callee);
  if (effect >= Effect::Differentiable) return m.autograd.apply(state, model, call);
  if (effect >= Effect::List) return m.containers.apply(state, model, call);

  switch (effect) {
  case Effect::Number:
    m.autograd.onCut(call.value(0).graphs);
    m.foreignMemory.escape(state, call.value(0));
    if (const auto number = call.value(0).asNumber();
        number && std::trunc(*number) == *number && model.keepsSize)
      return Value::of(*number);
    return {.kind = Kind::Number,
            .counter = call.value(0).counter,
            .number = model.keepsSize ? std::trunc(call.value(0).presumedNumber().value_or(0)) : 0};
  case Effect::Exit: state.alive = false; return {};
  case Effect::Same:
    if (model.variant) m.ownership.onBytesCopied(state, call);
    if (call.arguments.empty() || (!call.positional(0) && callee != 0))
      return callee != 0 ? world_.reference(callee) : Value{};   // @decorator(options)
    return call.value(static_cast<std::size_t>(model.argument)); // here a receiver counts
  case Effect::Copy: return copy(state, call.value(0));
  case Effect::Choose: return choose(state, call);
  case Effect::GetAttribute:
  case Effect::SetAttribute: return attribute(state, model, call);
  case Effect::TypeTest: return typeTest(state, call);
  case Effect::Super: {
    const Value proxy = super();
    if (const ObjectId id = world_.soleObject(proxy))
      object(id).target =
          m.names.load(state, {m.frame->scope, m.frame->function->variables[0].name});
    return proxy;
  }
  case Effect::Partial: {
    const ObjectId id = m.create(ObjectKind::Bound);
    object(id).target = call.value(0);
    object(id).arguments = call.dropping(1).arguments;
    return world_.reference(id);
  }
  case Effect::Property:
  case Effect::StaticMethod:
  case Effect::ClassMethod:
  case Effect::ContextManager: return m.calls.wrap(&model, call.value(0));
  case Effect::EnterContext:
    return call.subject(model) ? m.scopes.enter(state, *call.subject(model)) : Value{};
  case Effect::Invoke: {
    const std::size_t index =
        model.variant ? call.arguments.size() - 1
                      : static_cast<std::size_t>(model.argument) + (call.onReceiver ? 1 : 0);
    if (world_.find(call.value(index), ObjectKind::Open) != 0 ||
        call.value(index).kind != Kind::Object)
      return m.calls.unknown(state, 0, call);
    return m.calls.call(state, call.value(index), call.dropping(index + 1));
  }
  case Effect::Repeat:
    for (const Argument &argument : call.arguments)
      if (m.lazyDepth == 0 && (world_.find(argument.value, ObjectKind::Function) != 0 ||
                               world_.find(argument.value, ObjectKind::Bound) != 0))
        m.interpreter.callRepeatedly(state, argument.value);
    return inert(state, call, callee);
  case Effect::Keep: {
    const Value keeper =
        model.variant ? m.calls.unknown(state, callee, call) : inert(state, call, callee);
    m.releases.onKept(state, world_.soleObject(keeper), call);
    return keeper;
  }
  case Effect::Collect: m.releases.onCollect(state, false); return {};
  case Effect::Save: m.pins.onSaved(state, call.value(0)); return {};
  case Effect::Slice: return {.kind = Kind::Array};
  default:
    if (model.variant) m.ownership.onBytesCopied(state, call);
    return inert(state, call, callee);
  }
}

} // namespace oomlint::flow
