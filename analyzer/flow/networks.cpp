#include "flow/machine.h"

namespace oomlint::flow {
namespace {

using model::Effect;

/// Whether a method of the class makes a call with this effect on a network, which `accepts`.
bool classCalls(const model::Library &library, const ir::Unit &unit, const ir::Function &type,
                Effect effect, const auto &accepts) {
  const std::vector<std::string> names = library.methodsWith(model::Receiver::Network, effect);
  for (const ir::FunctionId id : unit.outline(type).children) {
    const ir::Function &method = unit.function(id);
    if (!model::mentions(unit.text(method.span), names)) continue;
    for (const ir::Block &block : unit.withBody(method).blocks)
      for (const ir::Instruction &call : block.instructions)
        if (call.op == ir::Op::CallMethod && call.operands.size() > 1 &&
            model::isAnyOf(call.name.view(), names) && accepts(ir::Point{&block, &call}))
          return true;
  }
  return false;
}

} // namespace

bool Networks::isNetwork(const Value &value) const {
  return std::ranges::any_of(world_.objectsOf(value),
                             [&](ObjectId id) { return object(id).network; });
}

SetId Networks::networksIn(const State &state, const Value &value) const {
  SetId all = 0;
  for (const Value &part :
       machine_.containers.exactElements(state, value).value_or(std::vector{value}))
    all = world_.sets.unite(all, part.objects);
  return world_.sets.filter(all, [&](ObjectId id) { return object(id).network; });
}

ObjectId Networks::standInFor(const Value &value) {
  for (const ObjectId id : world_.objectsOf(value)) {
    if (!object(id).network) continue;
    const ObjectId standIn = machine_.memory.child(id, Symbol("$any"));
    object(standIn).network = object(standIn).opaque = true;
    return standIn;
  }
  return 0;
}

void Networks::markNetwork(const Value &value) {
  if (!machine_.autograd.enabled()) return;
  for (const ObjectId id : world_.objectsOf(value)) {
    Object &found = object(id);
    if (found.kind == ObjectKind::Open && !found.network && !found.stateless &&
        object(found.type).kind != ObjectKind::Class)
      found.network = found.opaque = true;
  }
  // What returns a network is a class or a factory, whatever its annotation says.
  if (const auto makers = world_.sets[value.graphs]; makers.size() == 1 && isNetwork(value))
    if (Node &maker = machine_.autograd.node(makers[0]); maker.kind == Node::Kind::Forward)
      maker.frozen = true;
}

void Networks::inferFromClass(ObjectId instance) {
  const ObjectId type = object(instance).type;
  if (object(instance).network || !machine_.attributes.hasForeignBase(type) ||
      !machine_.autograd.enabled())
    return;
  if (machine_.attributes.classMember(type, kForward).isSet())
    object(instance).network = object(instance).opaque = true;
}

bool Networks::contains(ObjectId outer, ObjectId inner) const {
  while (inner != 0 && inner != outer) inner = object(inner).parent;
  return inner != 0;
}

void Networks::adopt(ObjectId owner, ObjectId member) {
  Object &part = object(member);
  const bool free = part.parent == 0 || object(part.parent).kind == ObjectKind::Frame;
  if (object(owner).network && free &&
      (part.kind == ObjectKind::Open || part.kind == ObjectKind::Instance) &&
      !contains(member, owner))
    part.parent = owner;
}

Value Networks::inherited(const State &state, ObjectId network, Symbol field) const {
  for (ObjectId id = network; id != 0; id = object(id).parent)
    if (const Value value = machine_.memory.read(state, {id, field}); value.isSet()) return value;
  return Value::unset();
}

bool Networks::isEvaluating(const State &state, ObjectId network) const {
  return inherited(state, network, field::kEvalMode).asNumber().has_value();
}

bool Networks::isBuffer(Place place) {
  const auto namesIt = [&](ir::Point call) {
    const ir::Instruction *name = ir::definitionOf(call.instruction->operands[1].reg, call);
    return name && name->op == ir::Op::String && name->name == place.field;
  };
  return std::ranges::any_of(object(object(place.object).type).ancestry, [&](ObjectId base) {
    return object(base).kind == ObjectKind::Class &&
           classCalls(machine_.library, *object(base).unit, *object(base).function, Effect::Buffer,
                      namesIt);
  });
}

bool Networks::hasUnseenHooks(const State &state, const ir::Unit *unit, const ir::Function *type) {
  if (state.hooks != 0 || !type || type->kind != ir::FunctionKind::Class) return false;
  const auto [known, isNew] = setsHooks_.try_emplace(type);
  if (isNew)
    known->second = classCalls(machine_.library, *unit, *type, Effect::ForwardHook,
                               [](ir::Point) { return true; });
  return known->second;
}

bool Networks::isInferenceName(Symbol name) const {
  return std::ranges::count(machine_.library.hints.inference, name.view()) > 0;
}

int Networks::plainLayersOf(const model::Model &model, ObjectId type, const Call &call,
                            SizeId size) const {
  constexpr double kWideLayerBytes = 16e6;
  const std::string_view name = lastPartOf(object(type).name);
  const model::Hints &hints = machine_.library.hints;
  if (model.effect == Effect::Stateless) return 0;
  if (model::isAnyOf(name, hints.plainLayers))
    return machine_.sizes[size].bytes < kWideLayerBytes ? 1 : Object::kManyLayers;
  if (!model::isAnyOf(name, hints.layerChains) || call.arguments.empty())
    return Object::kManyLayers;
  int layers = 0;
  for (const Argument &part : call.arguments)
    layers += part.spread == ir::Spread::No ? object(world_.soleObject(part.value)).layers
                                            : Object::kManyLayers;
  return std::min(layers, Object::kManyLayers);
}

void Networks::setMode(State &state, const Value &network, bool evaluating) {
  const std::pair call(machine_.site(), machine_.frame->context);
  const auto same = [&](const auto &known) {
    return known.first.instruction == call.first.instruction && known.second == call.second;
  };
  const auto index = std::ranges::find_if(evalCalls_, same) - evalCalls_.begin();
  if (static_cast<std::size_t>(index) == evalCalls_.size()) evalCalls_.push_back(call);
  for (const ObjectId id : world_.objectsOf(network))
    machine_.memory.write(state, {id, field::kEvalMode},
                          evaluating ? Value::of(static_cast<double>(index)) : Value{});
}

void Networks::afterOwnMethod(State &state, ObjectId network, const model::Model *model,
                              Call &call) {
  if (object(network).network && state.alive &&
      (model::is(model, Effect::EvalMode) || model::is(model, Effect::TrainMode)))
    apply(state, *model, call, 0);
}

Value Networks::members(State &state, const model::Model &model, const Value &network) {
  const ObjectId owner = world_.objectsOf(network).empty() ? 0 : world_.objectsOf(network).back();
  Value member{.kind = Kind::Tensor,
               .leaf = object(owner).network && !isFrozen(state, owner) && !mayBeFrozen(owner),
               .owner = owner};
  if (model.effect == Effect::Children) {
    const ObjectId child = machine_.memory.child(owner, field::kElements);
    object(child).network = object(child).opaque = object(owner).network;
    member = world_.reference(child);
  }
  if (model.variant)
    member = machine_.containers.make(state, container::kTuple,
                                      Call().add({.kind = Kind::String}).add(member));
  return machine_.containers.makeOf(state, container::kStream, member, true);
}

Value Networks::create(State &state, const model::Model &model, const Call &call, ObjectId type) {
  const ObjectId id = machine_.create(ObjectKind::Instance);
  state.heap.erase(id);
  Object &made = object(id);
  made.type = type;
  made.stateless = model.effect == Effect::Stateless;
  made.network = !made.stateless;
  made.opaque = !model.tensor;
  // What is made a layer came from a class or a factory, whatever its annotation says.
  if (model::isAnyOf(lastPartOf(object(type).name), machine_.library.hints.layerChains))
    for (const NodeId maker : world_.sets[machine_.autograd.graphsIn(state, call)])
      if (Node &node = machine_.autograd.node(maker);
          node.kind == Node::Kind::Forward && object(node.callee).kind == ObjectKind::Open)
        node.frozen = true;
  if (const Argument *trainable = call.keyword(model.keyword);
      model.variant && !model.keyword.empty() && (!trainable || trainable->value.asBool() == false))
    machine_.memory.write(state, {id, field::kFrozen}, Value::of(1));
  // A container of layers is as frozen as they are.
  for (const Argument &argument : call.arguments) {
    for (const ObjectId layer : world_.objectsOf(argument.value)) {
      if (object(layer).network && isFrozen(state, layer))
        machine_.memory.write(state, {id, field::kFrozen}, {});
      if (object(layer).network) adopt(id, layer);
    }
  }
  Value network = world_.reference(id);
  if (made.network) {
    machine_.releases.onCollect(state, true);
    network.size = machine_.sizes.ofNetwork(model, type, call);
  }
  made.layers = plainLayersOf(model, type, call, network.size);
  return network;
}

Value Networks::apply(State &state, const model::Model &model, Call &call, ObjectId callee) {
  const Value first = call.arguments.empty() ? Value{} : call.arguments[0].value;
  const Effect effect = model.effect;
  if (effect == Effect::Network || effect == Effect::Stateless)
    return create(state, model, call, callee);
  if (effect == Effect::SameAll) {
    Call parts = call.dropping(call.onReceiver ? 1 : 0);
    std::erase_if(parts.arguments, [](const Argument &part) { return !part.keyword.empty(); });
    return parts.positionalCount() == 1 ? parts.value(0)
                                        : machine_.containers.make(state, container::kTuple, parts);
  }
  // `trainer.train(data)` and `frame.eval(text)` are not the methods that we mean.
  const bool isModeCall = effect == Effect::EvalMode || effect == Effect::TrainMode;
  if (isModeCall && !isNetwork(first) && call.arguments.size() > 1 &&
      (effect == Effect::EvalMode || call.value(1).kind != Kind::Number))
    return machine_.calls.unknown(state, 0, call);
  const bool callsMember = effect == Effect::Forward && call.method != kForward;
  if (effect != Effect::RemoveHook && effect != Effect::Forward) markNetwork(first);
  // A trainer weighs as much as its network, but its `train()` returns a report, not itself.
  if (isModeCall && std::ranges::any_of(world_.objectsOf(first), [&](ObjectId id) {
        return model::mentions(object(object(id).type).name.view(),
                               machine_.library.hints.drivers) &&
               !object(object(id).type).network;
      }))
    return {};

  switch (effect) {
  case Effect::WrapNetwork:
    if (world_.find(first, ObjectKind::GradScope) != 0 ||
        (first.kind != Kind::Object && callee != 0) || !call.positional(0))
      return call.keyword(model.keyword) ? first : world_.reference(callee);
    return first;
  case Effect::Forward: {
    ObjectId network = world_.objectsOf(first).empty() ? 0 : world_.objectsOf(first).back();
    if (!callsMember) markNetwork(first);
    if (callsMember && object(network).kind == ObjectKind::Instance) {
      // What the member is known to be comes before the convention.
      const Value member = machine_.attributes.get(state, call.arguments[0], call.method).value;
      if (object(world_.soleObject(member)).kind == ObjectKind::Instance)
        return machine_.calls.call(state, member, call.dropping(1));
    }
    if (callsMember && object(network).network)
      markNetwork(world_.reference(network = machine_.memory.child(network, call.method)));
    if (object(network).stateless)
      return machine_.autograd.differentiable(state, call.dropping(1), true);
    if (!object(network).network) return machine_.calls.unknown(state, 0, call);
    // `super().forward(x)` in a class whose base is a library's.
    const Frame &frame = *machine_.frame;
    const bool inOwnForward =
        pass_ && frame.function->name == kForward && !frame.function->variables.empty() &&
        first == machine_.names.load(state, {frame.scope, frame.function->variables[0].name});
    if (inOwnForward)
      return machine_.calls.unknown(state, machine_.memory.child(network, kForward),
                                    call.dropping(1));
    return forward(state, network, call.dropping(1));
  }
  case Effect::EvalMode:
  case Effect::TrainMode:
    setMode(state, first,
            effect == Effect::EvalMode ||
                (call.arguments.size() > 1 && call.arguments[1].value.asBool() == false));
    return first;
  case Effect::ClearGradients: machine_.autograd.onGradientsCleared(true); return Value::null();
  case Effect::Parameters:
  case Effect::Children: return members(state, model, first);
  case Effect::Buffer:
    if (const auto name = call.value(1).asString(); name && call.arguments.size() > 2)
      machine_.attributes.set(state, call.arguments[0], *name, call.arguments[2]);
    else
      machine_.memory.lose(state, call.value(2));
    return call.value(2);
  case Effect::ForwardHook: {
    machine_.registries.onHook(model, first);
    const ObjectId hook = machine_.create(ObjectKind::Hook);
    object(hook).parent = world_.soleObject(first);
    object(hook).target = call.value(1);
    state.hooks = world_.sets.with(state.hooks, hook);
    return world_.reference(hook);
  }
  case Effect::RemoveHook:
    state.hooks = world_.sets.filter(
        state.hooks, [&](ObjectId hook) { return !world_.sets.contains(first.objects, hook); });
    return Value::null();
  default: return {};
  }
}

} // namespace oomlint::flow
