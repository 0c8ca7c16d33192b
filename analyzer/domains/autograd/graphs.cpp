#include "domains/autograd/domain.h"

#include <unordered_set>

namespace oomlint::autograd {

/// By Gym's protocol, a step gives an observation, a reward, one or two flags and a dict.
bool Graphs::stepsEnvironment() const {
  constexpr std::int64_t kFourth = 3;
  const ir::Instruction *call = engine_.frame->at;
  if (!call || call->op != ir::Op::CallMethod || !environmentSteps_.has(call->name) ||
      !ir::firstUseOf(*call))
    return false;
  return ir::anyExpression(*engine_.frame->unit, *engine_.frame->function,
                           [&](const ir::Expression &each) {
                             return each.is(ir::Op::Unpack) && each->number == kFourth &&
                                    each.operand(0).value().instruction() == call;
                           });
}

NodeId Graphs::create(const State &state, Node::Kind kind, Symbol detail, Id variant) {
  const auto [id, isNew] = nodes_.obtain(engine_.here(detail, variant * 8 + static_cast<Id>(kind)));
  Node &made = nodes_[id];
  if (isNew)
    made = {.kind = kind,
            .grad = state[kPath].grad,
            .site = engine_.site(),
            .context = engine_.frame->context,
            .loop = engine_.loop()};
  made.grad = join(made.grad, state[kPath].grad);
  return id;
}

void Graphs::addInputs(NodeId id, SetId inputs) {
  nodes_[id].inputs = world_.sets.unite(nodes_[id].inputs, inputs);
  escape(inputs, nodes_[id].escape);
}

bool Graphs::enabled() {
  const auto uses = [&](const ir::Unit *unit) {
    // A Python file may get its networks from the project's other files, and name no framework.
    return (unit->isPython() && !engine_.summaries.imports(*unit, otherFrameworks_)) ||
           engine_.summaries.imports(*unit, frameworks_);
  };
  return engine_.lazyDepth == 0 && engine_.options.usesFramework &&
         (uses(engine_.entry.unit) || uses(engine_.frame->unit));
}

SetId Graphs::graphsIn(const State &state, const Value &value) {
  if (value.objects == 0 || nodes_.size() == 1) return value[kGraphs];
  SetId all = 0;
  engine_.memory.walk(state, value,
                      [&](const Value &inner) { all = world_.sets.unite(all, inner[kGraphs]); });
  return all;
}

SetId Graphs::graphsIn(const State &state, const Call &call) {
  SetId all = 0;
  for (const Argument &argument : call.arguments)
    all = world_.sets.unite(all, graphsIn(state, argument.value));
  return all;
}

SetId Graphs::historyOf(State &state, const Value &value) {
  const SetId inherited = graphsIn(state, value);
  if (!value[kLeaf] || engine_.lazyDepth > 0) return inherited;
  if (engine_.inOperation)
    return world_.sets.unite(inherited, domain_.networks.record(state, value[kOwner], inherited));
  return world_.sets.with(inherited, create(state, Node::Kind::Parameter));
}

SetId Graphs::part(SetId graphs, bool likely, bool possible) {
  const SetId history = domain_.accumulations.withoutMarkers(graphs);
  if (history == 0) return 0;
  static const Symbol kLikely("likely");
  static const Symbol kDenied("denied");
  const NodeId id = create({}, Node::Kind::Projection,
                           possible ? (likely ? kLikely : Symbol()) : kDenied, history);
  nodes_[id].likely = likely;
  nodes_[id].denied = !possible;
  nodes_[id].ofPlainCall = possible && likely && mayBeHistory(history);
  nodes_[id].ofNetwork = possible && mayMatter(history);
  addInputs(id, graphs);
  return world_.sets.with(possible ? domain_.accumulations.onlyMarkers(graphs) : 0, id);
}

bool Graphs::mayMatter(SetId graphs) {
  return std::ranges::any_of(world_.sets[graphs], [&](NodeId id) {
    const Node &found = nodes_[id];
    if (found.kind == Node::Kind::Projection)
      return found.backwarded() || found.hinted || found.ofNetwork;
    return found.kind != Node::Kind::Candidate || found.backwarded() || found.hinted;
  });
}

bool Graphs::mayBeHistory(SetId graphs) {
  return mayMatter(graphs) || std::ranges::any_of(world_.sets[graphs], [&](NodeId id) {
           return nodes_[id].plainCall || nodes_[id].ofPlainCall;
         });
}

bool Graphs::mayBeOutput(SetId graphs) {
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

Value Graphs::differentiable(State &state, const Call &call, bool isTensor) {
  Value result;
  for (const Argument &argument : call.arguments) isTensor |= argument.value.kind == Kind::Tensor;
  if (isTensor) result.kind = Kind::Tensor;
  if (state[kPath].grad == GradMode::Off) return result;
  for (const Argument &argument : call.arguments)
    result[kGraphs] = world_.sets.unite(result[kGraphs], historyOf(state, argument.value));
  if (result[kGraphs] == 0) return result;
  // An operand of unknown origin may be the one that brings the history, so it must be in the set.
  for (const Argument &argument : call.arguments) {
    const ObjectId open = argument.value[kGraphs] == 0 && argument.keyword.empty()
                              ? world_.find(argument.value, ObjectKind::Open)
                              : 0;
    if (open != 0 && !engine_.inOperation)
      result[kGraphs] = world_.sets.with(
          result[kGraphs], nodes_.obtain({this, open, {}, engine_.entryContext}).first);
  }
  return result;
}

Value Graphs::updateInPlace(State &state, const Register &target, const Register &source) {
  const SetId added = state[kPath].grad == GradMode::Off || target.value.kind == Kind::Array
                          ? 0
                          : historyOf(state, source.value);
  if (added == 0) return target.value;
  // Another name for the same tensor could carry the history to a backward pass unseen.
  escape(added, Escape::Unseen);
  Value whole = target.origin ? engine_.memory.read(state, target.origin) : Value::unset();
  if (!whole.isSet()) whole = target.value;
  whole[kGraphs] = world_.sets.unite(whole[kGraphs], added);
  if (!target.origin) return whole;
  domain_.accumulations.storeInPlace(state, target, whole, source);
  return engine_.memory.read(state, target.origin);
}

bool Graphs::mayBeProjects(ObjectId callee) const {
  const Object &owner = object(object(callee).parent);
  const Object &maker = object(owner.type);
  // A class in sight is run with each of its subclasses. A library's function gives one of the
  // project's objects only if it loads or looks up code.
  const bool isOwnSelf = owner.kind == ObjectKind::Open &&
                         object(owner.parent).kind == ObjectKind::Class &&
                         maker.kind == ObjectKind::Class;
  const bool isLibrarys = maker.kind == ObjectKind::Name && !maker.model &&
                          !model::isAnyOf(lastPartOf(maker.name), library_.hints.reflection);
  return object(callee).kind != ObjectKind::Name &&
         (object(callee).kind != ObjectKind::Open || (!isOwnSelf && !isLibrarys));
}

bool Graphs::takesText(const Call &call) const {
  return std::ranges::any_of(call.arguments, [&](const Argument &each) {
    return !each.keyword.empty() && priors("tokenizing").occurIn(each.keyword);
  });
}

SetId Graphs::unknownCall(State &state, ObjectId callee, const Call &call, Escape how) {
  const SetId inputs = graphsIn(state, call);
  const Symbol name = call.method.empty() ? object(callee).name : call.method;
  if (state[kPath].grad == GradMode::Off && engine_.lazyDepth == 0 && !engine_.entryIsTest &&
      !name.empty() && mayBeProjects(callee))
    engine_.facts.callers.refutedNames.push_back(name);
  if (state[kPath].grad <= GradMode::Assumed && !engine_.entryIsTest &&
      domain_.networks.isInferenceName(name))
    engine_.facts.callers.confirmedNames.push_back(name);
  // What a forward pass calls is part of training, whatever its name.
  if (engine_.inOperation && domain_.networks.isInferenceName(name) && !engine_.entryIsTest &&
      engine_.lazyDepth == 0)
    engine_.facts.callers.refutedNames.push_back(name);
  if (engine_.inOperation) return domain_.networks.unknownInForward(state, callee, call, inputs);
  if (object(callee).kind != ObjectKind::Name) onGradientsCleared();
  if (const Value loss = call.value(call.onReceiver ? 1 : 0);
      loss[kGraphs] != 0 && call.positionalCount() > (call.onReceiver ? 2U : 1U) &&
      engine_.frame->at && steppers_.endWordOf(engine_.frame->expression().callee().identifier()))
    backward(state, loss, false);
  // Under no_grad, whatever the callee computes is of no use to a backward pass.
  if (state[kPath].grad != GradMode::Off || how == Escape::Skipped) escape(inputs, how);
  if (stepsEnvironment()) {
    domain_.batches.onOneInput();
    return 0;
  }
  if (state[kPath].grad == GradMode::Off || !enabled()) return 0;
  const NodeId id = create(state, Node::Kind::Candidate);
  Node &made = nodes_[id];
  made.callee = callee;
  // The rounds that were followed have shown which parts of this result have history.
  made.denied = object(callee).kind == ObjectKind::Function && engine_.inlining.isThrifty();
  made.method = object(callee).kind == ObjectKind::Name ? Symbol() : name;
  // `self.net(x)` calls a field, if the class is known and has no such method.
  const bool callsField = object(object(object(callee).parent).type).kind == ObjectKind::Class;
  made.plainCall =
      object(callee).kind == ObjectKind::Open && callee != 0 && (!call.onReceiver || callsField);
  // What is given the number of the step, and no tensor, is a schedule.
  const auto isTensor = [](const Argument &each) { return each.value.kind == Kind::Tensor; };
  made.plainCall &= !call.value(call.onReceiver ? 1 : 0).counter || isNetwork(callee) ||
                    std::ranges::any_of(call.arguments, isTensor);
  made.plainCall &= !takesText(call);
  made.oneExample = call.value(call.onReceiver ? 1 : 0)[kOneExample];
  made.mayBeFrozen = made.plainCall && domain_.freezing.mayBeFrozen(callee);
  if (const ObjectId owner = object(callee).parent;
      call.onReceiver && call.arguments.size() > 1 && object(callee).kind == ObjectKind::Open &&
      object(owner).kind == ObjectKind::Open && object(owner).type == 0 && !takesText(call)) {
    made.methodCall = true;
    made.frozen = domain_.freezing.isFrozen(state, owner);
    made.mayBeFrozen = domain_.freezing.mayBeFrozen(owner);
    domain_.networks.noteEvalMode(state, owner, id);
  }
  addInputs(id, inputs);
  return world_.sets.single(id);
}

SetId Graphs::entryParameter(const Frame &frame, const ir::Variable &parameter) {
  if (!enabled()) return 0;
  const bool isInput = engine_.inOperation && &parameter == frame.function->variables.data() + 1;
  const NodeId id = create({}, isInput ? Node::Kind::Input : Node::Kind::Candidate, parameter.name);
  nodes_[id].site = frame.site();
  return world_.sets.single(id);
}

std::vector<SetId> Graphs::provedSetsIn(SetId graphs) const {
  std::vector<std::size_t> places;
  for (const NodeId id : world_.sets[graphs])
    for (auto [at, end] = provedByFirst_.equal_range(id); at != end; ++at)
      if (std::ranges::includes(world_.sets[graphs], world_.sets[provedSets_[at->second]]))
        places.push_back(at->second);
  std::ranges::sort(places);
  std::vector<SetId> sets;
  sets.reserve(places.size());
  for (const std::size_t place : places) sets.push_back(provedSets_[place]);
  return sets;
}

void Graphs::backward(State &state, const Value &loss, bool retain) {
  for (const ContextId context : world_.lineage(engine_.frame->context))
    trainingContexts_.insert(context);
  for (const ActiveLoop &loop : engine_.loops) trainingLoops_.insert(loop.id);
  const SetId reached = graphsIn(state, loss);
  if (const SetId proved = domain_.accumulations.withoutMarkers(reached);
      proved != 0 && std::ranges::count(provedSetsIn(proved), proved) == 0) {
    provedByFirst_.emplace(world_.sets[proved][0], provedSets_.size());
    provedSets_.push_back(proved);
    if (world_.sets[proved].size() == 1) {
      Node &whole = nodes_[world_.sets[proved][0]];
      whole.proved = true;
      if (whole.kind == Node::Kind::Projection)
        for (const NodeId id : world_.sets[whole.inputs]) nodes_[id].hasLossPart = true;
    }
  }
  std::unordered_set<NodeId> seen;
  std::vector<NodeId> work(world_.sets[reached].begin(), world_.sets[reached].end());
  while (!work.empty()) {
    const NodeId id = work.back();
    work.pop_back();
    if (!seen.insert(id).second) continue;
    Node &used = nodes_[id];
    used.retained = retain && (used.retained || !used.backwarded());
    used.backward = engine_.frame->at ? engine_.site() : engine_.entry; // a framework runs it
    if (engine_.loop() != 0)
      used.backwardLoops = world_.sets.with(used.backwardLoops, engine_.loop());
    work.insert(work.end(), world_.sets[used.inputs].begin(), world_.sets[used.inputs].end());
  }
  // If no pass is seen to lead here, the way from one of those that wait was lost.
  if (std::ranges::none_of(seen, [&](NodeId id) { return nodes_[id].kind == Node::Kind::Forward; }))
    escape(state[kPath].unfreed, Escape::Skipped);
  const auto untouched = [&](NodeId id) { return !seen.contains(id); };
  const SetId freed = retain ? 0 : world_.sets.filter(state[kPath].unfreed, [&](NodeId id) {
    return seen.contains(id);
  });
  state.edit(kPath).unfreed = world_.sets.filter(state[kPath].unfreed, untouched);
  state.edit(kPath).skipped = world_.sets.filter(state[kPath].skipped, untouched);
  for (const NodeId id : world_.sets[freed]) domain_.logits.onBackward(state, id);
}

void Graphs::escape(SetId graphs, Escape how) {
  if (graphs == 0 || how == Escape::No) return;
  for (std::vector<SetId> work{graphs}; !work.empty();) {
    const SetId next = work.back();
    work.pop_back();
    for (const NodeId id : world_.sets[next]) {
      if (nodes_[id].escape >= how) continue;
      nodes_[id].escape = how;
      work.push_back(nodes_[id].inputs);
    }
  }
}

void Graphs::onCut(SetId graphs) {
  for (const NodeId id : world_.sets[graphs])
    if (!std::exchange(nodes_[id].cut, true)) onCut(nodes_[id].inputs);
}

void Graphs::onReadAsTensor(SetId graphs) {
  for (const NodeId id : world_.sets[graphs])
    if (!std::exchange(nodes_[id].readAsTensor, true)) onReadAsTensor(nodes_[id].inputs);
}

bool Graphs::clearsGradients(ContextId context) const {
  const auto first = sureClearings_.lower_bound({context, 0});
  return first != sureClearings_.end() && first->first == context;
}

void Graphs::doubt(SetId graphs) {
  for (const NodeId id : world_.sets[graphs])
    if (Node &node = nodes_[id]; !std::exchange(node.mayBeFrozen, true) &&
                                 node.kind == Node::Kind::Projection && node.likely)
      doubt(node.inputs);
}

bool Graphs::accumulatesGradients(LoopId loop) const {
  const auto isInside = [&](const auto &clearing) {
    return world_.loopEncloses(loop, clearing.second);
  };
  const auto isBeside = [&](const auto &clearing) {
    return clearing.first == world_.loops[loop].context;
  };
  return std::ranges::none_of(sureClearings_, isInside) &&
         std::ranges::any_of(sureClearings_, isBeside);
}

void Graphs::onGradientsCleared(bool surely) {
  if (surely) sureClearings_.emplace(engine_.frame->context, engine_.loop());
  for (const ActiveLoop &loop : engine_.loops) clearingLoops_.add(loop.id);
}

void Graphs::concludeGradients() {
  for (const auto &[id, path] : graphsIntoGradients_) {
    // An outer loop that clears them makes this gradient accumulation, which is bounded.
    bool cleared = world_.loops[id].structural;
    for (LoopId loop = id; loop != 0; loop = world_.loops[loop].parent)
      cleared |= world_.loops[loop].implicit || clearingLoops_.contains(loop);
    if (!cleared) domain_.facts.gradientGrowths.push_back({path, world_.loops[id].site});
  }
}

void Graphs::onBind(Symbol variable, const Value &value) {
  const auto history = world_.sets[domain_.accumulations.withoutMarkers(value[kGraphs])];
  if (history.size() != 1 || value.kind != Kind::Object) return;
  nodes_[history[0]].hinted |= std::ranges::any_of(lossNames_.all, [&](Symbol word) {
    const std::string_view name = variable.view();
    return name.ends_with(word.view()) ||
           (name.starts_with(word.view()) && name[word.view().size()] == '_');
  });
}

} // namespace oomlint::autograd
