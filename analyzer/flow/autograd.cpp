#include "flow/machine.h"

#include <unordered_set>

namespace oomlint::flow {

using model::Effect;

namespace {

/// By Gym's protocol, `step` gives an observation, a reward, one or two flags and a dict.
bool stepsEnvironment(const Site &call) {
  constexpr std::int64_t kFourth = 3;
  if (!call.instruction || call.instruction->op != ir::Op::CallMethod ||
      call.instruction->name != "step")
    return false;
  for (const ir::Instruction *next = call.instruction + 1; !next->isTerminator(); ++next)
    if (next->op == ir::Op::Unpack && next->operands[0].reg == call.instruction->result &&
        next->number == kFourth)
      return true;
  return false;
}

} // namespace

NodeId Autograd::create(const State &state, Node::Kind kind, Symbol detail, Id variant) {
  const auto [id, isNew] =
      nodes_.obtain(machine_.here(detail, variant * 8 + static_cast<Id>(kind)));
  Node &made = nodes_[id];
  if (isNew)
    made = {.kind = kind,
            .grad = state.grad,
            .site = machine_.site(),
            .context = machine_.frame->context,
            .loop = machine_.loop()};
  made.grad = join(made.grad, state.grad);
  return id;
}

void Autograd::addInputs(NodeId id, SetId inputs) {
  nodes_[id].inputs = world_.sets.unite(nodes_[id].inputs, inputs);
  escape(inputs, nodes_[id].escape);
}

bool Autograd::enabled() {
  const auto uses = [&](const ir::Unit *unit) {
    return has(Trait::MayUseAutograd, *unit, machine_.library.hints);
  };
  return machine_.lazyDepth == 0 && machine_.mayUseAutograd &&
         (uses(machine_.entry.unit) || uses(machine_.frame->unit));
}

SetId Autograd::graphsIn(const State &state, const Value &value) {
  if (value.objects == 0 || nodes_.size() == 1) return value.graphs;
  SetId all = 0;
  machine_.memory.walk(state, value,
                       [&](const Value &inner) { all = world_.sets.unite(all, inner.graphs); });
  return all;
}

SetId Autograd::graphsIn(const State &state, const Call &call) {
  SetId all = 0;
  for (const Argument &argument : call.arguments)
    all = world_.sets.unite(all, graphsIn(state, argument.value));
  return all;
}

SetId Autograd::historyOf(State &state, const Value &value) {
  const SetId inherited = graphsIn(state, value);
  if (!value.leaf || machine_.lazyDepth > 0) return inherited;
  if (machine_.networks.inForward())
    return world_.sets.unite(inherited, machine_.networks.record(state, value.owner, inherited));
  return world_.sets.with(inherited, create(state, Node::Kind::Parameter));
}

SetId Autograd::part(SetId graphs, bool likely, bool possible) {
  const SetId history = machine_.holds.withoutHolds(graphs);
  if (history == 0) return 0;
  static const Symbol kLikely("likely");
  static const Symbol kDenied("denied");
  const NodeId id =
      create({}, Node::Kind::Part, possible ? (likely ? kLikely : Symbol()) : kDenied, history);
  nodes_[id].likely = likely;
  nodes_[id].denied = !possible;
  nodes_[id].ofPlainCall = possible && likely && mayBeHistory(history);
  nodes_[id].ofNetwork = possible && mayMatter(history);
  addInputs(id, graphs);
  return world_.sets.with(possible ? machine_.holds.onlyHolds(graphs) : 0, id);
}

bool Autograd::mayMatter(SetId graphs) {
  return std::ranges::any_of(world_.sets[graphs], [&](NodeId id) {
    const Node &found = nodes_[id];
    if (found.kind == Node::Kind::Part)
      return found.backwarded() || found.hinted || found.ofNetwork;
    return found.kind != Node::Kind::Candidate || found.backwarded() || found.hinted;
  });
}

bool Autograd::mayBeHistory(SetId graphs) {
  return mayMatter(graphs) || std::ranges::any_of(world_.sets[graphs], [&](NodeId id) {
           return nodes_[id].plainCall || nodes_[id].ofPlainCall;
         });
}

bool Autograd::mayBeOutput(SetId graphs) {
  constexpr int kDepth = 4;
  if (graphs == 0) return false;
  // Long chains of guesses share most of their inputs, so each node is looked at once.
  const std::uint32_t visit = beginVisit();
  std::vector<SetId> level{graphs};
  for (int depth = 0; depth <= kDepth && !level.empty(); ++depth) {
    for (const SetId set : std::exchange(level, {})) {
      for (const NodeId id : world_.sets[set]) {
        Node &found = nodes_[id];
        if (std::exchange(found.visit, visit) == visit) continue;
        if (found.hinted || found.proved || found.plainCall || found.kind < Node::Kind::Candidate)
          return true;
        if (found.inputs != 0 && (level.empty() || level.back() != found.inputs))
          level.push_back(found.inputs);
      }
    }
  }
  return false;
}

Value Autograd::differentiable(State &state, const Call &call, bool isTensor) {
  Value result;
  for (const Argument &argument : call.arguments) isTensor |= argument.value.kind == Kind::Tensor;
  if (isTensor) result.kind = Kind::Tensor;
  if (state.grad == GradMode::Off) return result;
  for (const Argument &argument : call.arguments)
    result.graphs = world_.sets.unite(result.graphs, historyOf(state, argument.value));
  if (result.graphs == 0) return result;
  // An operand of unknown origin may be the one that brings the history, so it must be in the set.
  for (const Argument &argument : call.arguments) {
    const ObjectId open = argument.value.graphs == 0 && argument.keyword.empty()
                              ? world_.find(argument.value, ObjectKind::Open)
                              : 0;
    if (open != 0 && !machine_.networks.inForward())
      result.graphs = world_.sets.with(
          result.graphs, nodes_.obtain({this, open, {}, machine_.entryContext}).first);
  }
  return result;
}

Value Autograd::updateInPlace(State &state, const Slot &target, const Slot &source) {
  const SetId added = state.grad == GradMode::Off || target.value.kind == Kind::Array
                          ? 0
                          : historyOf(state, source.value);
  if (added == 0) return target.value;
  // Another name for the same tensor could carry the history to a backward pass unseen.
  escape(added, Escape::Unseen);
  Value whole = target.origin ? machine_.memory.read(state, target.origin) : Value::unset();
  if (!whole.isSet()) whole = target.value;
  whole.graphs = world_.sets.unite(whole.graphs, added);
  if (!target.origin) return whole;
  machine_.holds.storeInPlace(state, target, whole, source);
  return machine_.memory.read(state, target.origin);
}

SetId Autograd::unknownCall(State &state, ObjectId callee, const Call &call, Escape how) {
  const SetId inputs = graphsIn(state, call);
  const Symbol name = call.method.empty() ? object(callee).name : call.method;
  if (state.grad == GradMode::Off && machine_.lazyDepth == 0 && !machine_.entryIsTest &&
      !name.empty() && object(callee).kind != ObjectKind::Name)
    machine_.facts.callers.shieldedNames.push_back(name);
  if (state.grad <= GradMode::Assumed && !machine_.entryIsTest &&
      machine_.networks.isInferenceName(name))
    machine_.facts.callers.exposedNames.push_back(name);
  if (machine_.networks.inForward())
    return machine_.networks.unknownInForward(state, callee, call, inputs);
  if (object(callee).kind != ObjectKind::Name) onGradientsCleared();
  // Under no_grad, whatever the callee computes is of no use to a backward pass.
  if (state.grad != GradMode::Off || how == Escape::Skipped) escape(inputs, how);
  if (stepsEnvironment(machine_.site())) {
    for (const ActiveLoop &loop : machine_.loops) world_.loops[loop.id].takesOneInput = true;
    return 0;
  }
  if (state.grad == GradMode::Off || !enabled()) return 0;
  const NodeId id = create(state, Node::Kind::Candidate);
  Node &made = nodes_[id];
  made.callee = callee;
  made.method = object(callee).kind == ObjectKind::Name ? Symbol() : name;
  // `self.net(x)` calls a field, if the class is known and has no such method.
  const bool callsField = object(object(object(callee).parent).type).kind == ObjectKind::Class;
  made.plainCall =
      object(callee).kind == ObjectKind::Open && callee != 0 && (!call.onReceiver || callsField);
  // What is given the number of the step, and no tensor, is a schedule.
  const auto isTensor = [](const Argument &each) { return each.value.kind == Kind::Tensor; };
  made.plainCall &= !call.value(call.onReceiver ? 1 : 0).counter || object(callee).network ||
                    std::ranges::any_of(call.arguments, isTensor);
  made.mayBeFrozen = made.plainCall && machine_.networks.mayBeFrozen(callee);
  addInputs(id, inputs);
  return world_.sets.single(id);
}

SetId Autograd::entryParameter(const Frame &frame, const ir::Variable &parameter) {
  if (!enabled()) return 0;
  const bool isInput =
      machine_.networks.inForward() && &parameter == frame.function->variables.data() + 1;
  const NodeId id = create({}, isInput ? Node::Kind::Input : Node::Kind::Candidate, parameter.name);
  nodes_[id].site = frame.site();
  return world_.sets.single(id);
}

void Autograd::backward(State &state, const Value &loss, bool retain) {
  for (const ContextId context : world_.lineage(machine_.frame->context))
    trainingContexts_ = world_.sets.with(trainingContexts_, context);
  for (const ActiveLoop &loop : machine_.loops)
    trainingLoops_ = world_.sets.with(trainingLoops_, loop.id);
  const SetId reached = graphsIn(state, loss);
  if (const SetId proved = machine_.holds.withoutHolds(reached);
      proved != 0 && std::ranges::count(provedSets_, proved) == 0) {
    provedSets_.push_back(proved);
    if (world_.sets[proved].size() == 1) nodes_[world_.sets[proved][0]].proved = true;
  }
  std::unordered_set<NodeId> seen;
  std::vector<NodeId> work(world_.sets[reached].begin(), world_.sets[reached].end());
  while (!work.empty()) {
    const NodeId id = work.back();
    work.pop_back();
    if (!seen.insert(id).second) continue;
    Node &used = nodes_[id];
    used.retained = retain && (used.retained || !used.backwarded());
    used.backward = machine_.site();
    if (machine_.loop() != 0)
      used.backwardLoops = world_.sets.with(used.backwardLoops, machine_.loop());
    work.insert(work.end(), world_.sets[used.inputs].begin(), world_.sets[used.inputs].end());
  }
  // If no pass is seen to lead here, the way from one of those that wait was lost.
  if (std::ranges::none_of(seen, [&](NodeId id) { return nodes_[id].kind == Node::Kind::Forward; }))
    escape(state.unfreed, Escape::Skipped);
  const auto untouched = [&](NodeId id) { return !seen.contains(id); };
  const SetId freed =
      retain ? 0 : world_.sets.filter(state.unfreed, [&](NodeId id) { return seen.contains(id); });
  state.unfreed = world_.sets.filter(state.unfreed, untouched);
  state.skipped = world_.sets.filter(state.skipped, untouched);
  for (const NodeId id : world_.sets[freed]) machine_.logits.onBackward(state, id);
}

void Autograd::escape(SetId graphs, Escape how) {
  if (graphs == 0 || how == Escape::No) return;
  for (Vector<SetId> work{graphs}; !work.empty();) {
    const SetId next = work.back();
    work.pop_back();
    for (const NodeId id : world_.sets[next]) {
      if (nodes_[id].escape >= how) continue;
      nodes_[id].escape = how;
      work.push_back(nodes_[id].inputs);
    }
  }
}

void Autograd::onCut(SetId graphs) {
  for (const NodeId id : world_.sets[graphs])
    if (!std::exchange(nodes_[id].cut, true)) onCut(nodes_[id].inputs);
}

void Autograd::doubt(SetId graphs) {
  for (const NodeId id : world_.sets[graphs])
    if (Node &node = nodes_[id];
        !std::exchange(node.mayBeFrozen, true) && node.kind == Node::Kind::Part && node.likely)
      doubt(node.inputs);
}

bool Autograd::accumulatesGradients(LoopId loop) const {
  const auto isInside = [&](const auto &clearing) {
    return world_.loopEncloses(loop, clearing.second);
  };
  const auto isBeside = [&](const auto &clearing) {
    return clearing.first == world_.loops[loop].context;
  };
  return std::ranges::none_of(sureClearings_, isInside) &&
         std::ranges::any_of(sureClearings_, isBeside);
}

void Autograd::onGradientsCleared(bool surely) {
  if (surely) sureClearings_.emplace(machine_.frame->context, machine_.loop());
  for (const ActiveLoop &loop : machine_.loops)
    clearingLoops_ = world_.sets.with(clearingLoops_, loop.id);
}

void Autograd::concludeGradients() {
  for (const auto &[id, path] : graphsIntoGradients_) {
    // An outer loop that clears them makes this gradient accumulation, which is bounded.
    bool cleared = world_.loops[id].structural;
    for (LoopId loop = id; loop != 0; loop = world_.loops[loop].parent)
      cleared |= world_.loops[loop].implicit || world_.sets.contains(clearingLoops_, loop);
    if (!cleared) machine_.facts.gradientGrowths.push_back({path, world_.loops[id].site});
  }
}

void Autograd::onBind(Symbol variable, const Value &value) {
  const auto history = world_.sets[machine_.holds.withoutHolds(value.graphs)];
  if (history.size() != 1 || value.kind != Kind::Object) return;
  const auto &names = machine_.library.hints.lossNames;
  nodes_[history[0]].hinted |= std::ranges::any_of(names, [&](const std::string &name) {
    return variable.view().ends_with(name) || variable.view().starts_with(name + '_');
  });
}

Value Autograd::convert(State &state, const model::Model &model, Call &call) {
  const Value &receiver = call.arguments[0].value;
  const model::Model *type =
      model.elementBytes > 0 ? &model : machine_.sizes.elementTypeIn(call.dropping(1));
  // A network moves in place. An unknown object may be one, so it keeps its identity.
  Value result = receiver;
  if (type && type->integral)
    result = {.kind = receiver.kind == Kind::Array ? Kind::Array : Kind::Tensor};
  else if (receiver.leaf)
    result = differentiable(state, Call().add(receiver));
  result.size = type ? machine_.sizes.converted(receiver.size, *type) : receiver.size;
  return result;
}

Value Autograd::gradient(State &state, const model::Model &model, const Call &call) {
  static const Symbol kRetain("retain_graph");
  static const Symbol kCreate("create_graph");
  const auto isOn = [&](Symbol flag) {
    return call.keyword(flag) && call.keyword(flag)->value.asBool() == true;
  };
  const auto mayBeOn = [&](Symbol flag) {
    return call.keyword(flag) && call.keyword(flag)->value.asBool() != false;
  };
  // `loss.backward()`, `accelerator.backward(loss)` and `autograd.backward(losses)` alike.
  const bool isArgumentLikelier =
      mayMatter(call.value(1).graphs) && !mayMatter(call.value(0).graphs);
  const bool onLoss =
      call.onReceiver &&
      (call.positionalCount() == 1 || (mayBeOutput(call.value(0).graphs) && !isArgumentLikelier));
  const std::size_t first = call.onReceiver && !onLoss ? 1 : 0;
  if (first == 1)
    escape(call.value(0).graphs,
           Escape::Skipped); // it may be `output.backward(gradient)` after all
  for (std::size_t i = first; i < call.arguments.size(); ++i) {
    if (i == first)
      backward(state, call.arguments[i].value, isOn(kRetain) || isOn(kCreate));
    else
      machine_.memory.lose(state, call.arguments[i].value, Escape::Skipped);
  }
  if (model.effect == Effect::Backward && isOn(kCreate) && machine_.loop() != 0)
    graphsIntoGradients_.try_emplace(machine_.loop(),
                                     machine_.pathTo(machine_.frame->context, machine_.site()));
  if (model.effect == Effect::Backward) return Value::null();
  return mayBeOn(kCreate) ? differentiable(state, call, true) : Value{.kind = Kind::Tensor};
}

Value Autograd::apply(State &state, const model::Model &model, Call &call) {
  const Slot first = call.arguments.empty() ? Slot{} : call.arguments[0];
  const bool isTensor = model.tensor || first.value.kind == Kind::Tensor;
  const SizeId size = model.keepsSize ? first.value.size : 0;
  static const Symbol kRequiresGrad("requires_grad");
  const bool leaf =
      call.keyword(kRequiresGrad) && call.keyword(kRequiresGrad)->value.asBool() == true;
  switch (model.effect) {
  case Effect::Differentiable: {
    if (first.value.kind == Kind::Array && !model.tensor)
      return {.kind = Kind::Array, .size = size};
    Value result = differentiable(state, call, model.tensor);
    result.size = size;
    return result;
  }
  case Effect::ValuesAndIndices: {
    const Value values = differentiable(state, call, model.tensor);
    // `x.max()` is one tensor, `torch.max(a, b)` too; with a dimension there are two.
    const bool pair = model.variant || call.value(1).kind == Kind::Number ||
                      (call.positionalCount() == 1 && call.arguments.size() > 1);
    if (!pair || first.value.kind == Kind::Array) return values;
    Call parts = Call().add(values).add({.kind = values.kind});
    parts.arguments.push_back({{values}, Symbol("values")});
    return machine_.containers.make(state, container::kTuple, parts);
  }
  case Effect::Cut: {
    onCut(first.value.graphs);
    const Kind kind =
        first.value.kind == Kind::Array && !model.tensor ? Kind::Array : Kind::Unknown;
    return {.kind = isTensor ? Kind::Tensor : kind, .leaf = leaf, .size = size};
  }
  case Effect::ToArray:
    // A tensor with history refuses this, so code that runs has frozen the network somehow.
    if (call.onReceiver && model.variant && call.arguments.size() == 1) doubt(first.value.graphs);
    return {.kind = Kind::Array, .size = size};
  case Effect::InPlace: {
    Slot source = call.arguments.size() == 2 ? call.arguments[1]
                                             : Slot{differentiable(state, call.dropping(1))};
    for (const Argument &argument : call.dropping(1).arguments)
      if (!source.definition && argument.value.graphs != 0) source.definition = argument.definition;
    return updateInPlace(state, first, source);
  }
  case Effect::CutInPlace:
    if (first.origin) machine_.memory.store(state, first.origin, {Value{.kind = Kind::Tensor}});
    return {.kind = Kind::Tensor};
  case Effect::Convert: return call.arguments.empty() ? Value{} : convert(state, model, call);
  case Effect::ElementType: return {.kind = Kind::Number};
  case Effect::Backward:
  case Effect::Gradient: return gradient(state, model, call);
  case Effect::GradOff:
  case Effect::GradOn:
  case Effect::GradSet: {
    const bool onFunction = world_.find(first.value, ObjectKind::Function) != 0;
    const auto flag =
        call.arguments.empty() || onFunction ? std::optional(true) : first.value.asBool();
    GradMode mode = GradMode::Unknown;
    if (flag) mode = *flag == (model.effect == Effect::GradOff) ? GradMode::Off : GradMode::On;
    return onFunction ? machine_.scopes.decorated(mode, first.value)
                      : machine_.scopes.gradScope(state, mode, model.effect == Effect::GradSet);
  }
  case Effect::Parameter: {
    const Argument *flag = call.subject(model);
    return {.kind = Kind::Tensor,
            .leaf = !flag || flag->value.asBool() == true,
            .size = first.value.size};
  }
  case Effect::RequireGrad:
    return machine_.networks.requireGrad(
        state, first,
        call.arguments.size() > 1 ? call.arguments[1].value : Value::of(model.variant ? 0 : 1));
  default: return {};
  }
}

} // namespace oomlint::flow
