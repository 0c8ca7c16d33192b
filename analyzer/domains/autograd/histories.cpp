#include "domains/autograd/domain.h"

#include "engine/guards.h"

#include <set>

namespace oomlint::autograd {

Histories::Histories(Domain &domain) : Part(domain) {
  engine_.events.read.listen([this](const Register &loaded) { onRead(loaded.value[kGraphs]); });
  engine_.events.describe.listen<&Histories::observe>(this);
}

void Histories::observe(const Value &value) {
  Observed &seen = domain_.facts.observed;
  seen.isNetwork = isNetwork(value);
  seen.isLeaf = value[kLeaf];
  seen.lacksHistory = value.isExactly(Kind::Number) || value.isExactly(Kind::Array) ||
                      (value.isExactly(Kind::Tensor) && value[kGraphs] == 0);
  for (const auto &[id, certain] : sourcesOf(value[kGraphs])) {
    const Node &node = domain_.graphs.node(id);
    if (std::ranges::none_of(seen.graphs, [&](const Observed::Graph &known) {
          return known.origin.unit == node.site.unit &&
                 known.origin.span.begin == node.site.span.begin;
        }))
      seen.graphs.push_back({node.site, certain, node.backwarded()});
  }
}

std::optional<Reason> Histories::whyNoForwardPass(NodeId id) {
  const Node &node = domain_.graphs.node(id);
  const bool callsNetwork =
      node.kind == Node::Kind::Candidate &&
      ((node.plainCall && isNetwork(node.callee)) || domain_.purposes.isGuessed(node));
  if (node.grad == GradMode::Off) return Reason::GradientsOff;
  if (node.frozen) return Reason::Frozen;
  if (node.kind == Node::Kind::Forward ? !node.likely : !callsNetwork)
    return Reason::NotKnownAsNetwork;
  if (node.grad == GradMode::Unknown && !node.backwarded()) return Reason::GradModeUnknown;
  return std::nullopt;
}

bool Histories::hasNetworkInput(NodeId id, bool unbackwardedOnly) {
  std::unordered_set<NodeId> seen{id};
  for (std::vector work{id}; !work.empty();) {
    const SetId inputs = domain_.graphs.node(work.back()).inputs;
    work.pop_back();
    for (const NodeId input : world_.sets[inputs]) {
      const Node &node = domain_.graphs.node(input);
      if (node.kind == Node::Kind::Marker || !seen.insert(input).second) continue;
      // Only earlier nodes count, or two passes that feed each other would each defer to the other.
      if (unbackwardedOnly ? input < id && isForwardPass(input) && !node.backwarded()
                           : node.plainCall || node.kind == Node::Kind::Forward)
        return true;
      work.push_back(input);
    }
  }
  return false;
}

bool Histories::isNamedLikeLoss(ObjectId callee) const {
  const model::Model *type = object(object(callee).type).model;
  return lossNames_.occurIn(object(callee).name) &&
         !(model::is(type, effect::kNetwork) && type->tensor);
}

bool Histories::isShallow(NodeId id) {
  std::unordered_set<NodeId> seen{id};
  for (std::vector work{id}; !work.empty();) {
    const NodeId next = work.back();
    work.pop_back();
    const Node &node = domain_.graphs.node(next);
    if (isForwardPass(next) && (node.layers == 0 || node.layers >= kManyLayers || node.evalMode))
      return false;
    for (const NodeId input : world_.sets[node.inputs])
      if (seen.insert(input).second) work.push_back(input);
  }
  return true;
}

void Histories::inferNetworks() {
  Graphs &autograd = domain_.graphs;
  // An object whose result is the loss, or goes straight into it, with no other such call before.
  std::set<std::pair<NodeId, int>> seen;
  const auto consider = [&](auto &self, NodeId id, int steps) -> void {
    if (!seen.emplace(id, steps).second) return;
    const Node &node = autograd.node(id);
    const bool isLoss = isNamedLikeLoss(node.callee);
    const Object &type = object(object(node.callee).type);
    const bool isTransform =
        model::is(type.model, effect::kInert) && priors("transforms").occurIn(type.name);
    if (node.plainCall && !isLoss && !isTransform && !hasNetworkInput(id, false))
      object(node.callee).family = receiver::kNetwork;
    const int left = node.kind == Node::Kind::Projection ? steps : steps - 1;
    if (node.kind != Node::Kind::Forward && left >= 0)
      for (const NodeId input : world_.sets[node.inputs])
        // What was made before the loop is no part of this step's pass.
        if (input < id && world_.loopEncloses(node.loop, autograd.node(input).loop))
          self(self, input, left);
  };
  for (const SetId proved : autograd.provedSets())
    for (const NodeId id : world_.sets[proved]) consider(consider, id, 1);
}

void Histories::collect(SetId graphs, bool certain, bool proved, std::vector<Source> &sources,
                        std::unordered_set<NodeId> &seen) {
  for (const NodeId id : world_.sets[graphs]) {
    const Node &node = domain_.graphs.node(id);
    if (node.kind == Node::Kind::Marker || node.denied || !node.site || !seen.insert(id).second)
      continue;
    const auto hasLossPart = [&](NodeId whole) { return domain_.graphs.node(whole).hasLossPart; };
    // Which entry of a mapping is the loss is not followed, so that is less than certain.
    const bool mayBeLoss =
        node.anyMember && std::ranges::any_of(world_.sets[node.inputs], hasLossPart);
    const bool isProved = proved || node.proved || mayBeLoss || (node.hinted && node.backwarded());
    const bool recording =
        node.grad != GradMode::Off && (node.grad != GradMode::Unknown || node.backwarded());
    if (node.kind == Node::Kind::Projection) {
      if (isProved || node.likely || node.backwarded() || node.hinted)
        collect(node.inputs, certain && !mayBeLoss && (isProved || node.likely), isProved, sources,
                seen);
    } else if (isProved || isForwardPass(id) ||
               (recording &&
                (node.kind == Node::Kind::Parameter || node.kind == Node::Kind::Input))) {
      sources.push_back({id, certain && (isProved || !domain_.purposes.isGuessed(node))});
    } else if (node.hinted && recording) {
      collect(node.inputs, false, false, sources, seen);
    }
  }
}

std::vector<Histories::Source> Histories::sourcesOf(SetId graphs) {
  std::vector<Source> sources;
  std::unordered_set<NodeId> seen;
  collect(graphs, true, false, sources, seen);
  if (!sources.empty()) return sources;
  for (const SetId proved : domain_.graphs.provedSetsIn(graphs)) {
    if (!sources.empty()) break;
    seen.clear();
    collect(proved, true, true, sources, seen);
  }
  return sources;
}

std::size_t Histories::blame(NodeId id, const Path &path) {
  const Node &node = domain_.graphs.node(id);
  std::vector<ContextId> frames = world_.lineage(node.context);
  frames.erase(frames.begin(), frames.end() - static_cast<std::ptrdiff_t>(path.steps.size()));
  // The function that evaluates: the one that calls eval(), or a deeper one that has the loop.
  std::size_t blamed = frames.size() - 1;
  while (node.evalMode && blamed > 0 && frames[blamed] != node.evalContext &&
         frames[blamed] != world_.loops[node.loop].context)
    --blamed;
  // Not a step that training goes through too, and not the inside of a network.
  const auto insideNetwork = [&](std::size_t step) {
    return domain_.networks.isInside(frames[step]) && frames[step] != node.evalContext;
  };
  while (blamed > 0 &&
         (trainingCalls_.contains(path.steps[blamed].instruction) || insideNetwork(blamed)))
    --blamed;
  return blamed;
}

bool Histories::isOnlyMeasured(NodeId id, bool inLoop) {
  const Node &pass = domain_.graphs.node(id);
  const Site &call = pass.site;
  if (!call.instruction || call.instruction->isTerminator()) return false;
  if (call.expression().isDiscarded())
    // A network that calls itself for nothing fills fields of its own.
    return !inLoop || domain_.networks.isInside(pass.context) ||
           engine_.summaries.uses(*call.unit, *call.function, names("profiling"),
                                  Summaries::Match::Called);
  const ir::Instruction &next = call.instruction[1];
  if (next.op == ir::Op::GetField || next.op == ir::Op::CallMethod)
    return next.operands[0].reg == call.instruction->result && shapeMembers_.has(next.name);
  return next.op == ir::Op::Store && !pass.valuesRead &&
         (pass.shapeRead || (!inLoop && pass.escape == Escape::No));
}

bool Histories::mayBeFrozen(const Node &pass) const {
  // A module that only calls what it was given may be a metric or a decoder, with no weights.
  return pass.mayBeFrozen || (pass.kind == Node::Kind::Forward && !pass.sawWeights &&
                              pass.layers > 0 && !pass.evalMode);
}

bool Histories::asksForGradients(const Site &pass) {
  const auto [known, isNew] = askingForGradients_.try_emplace(pass.function);
  if (!isNew) return known->second;
  const model::Words &flags = names("requires-grad");
  known->second = ir::anyExpression(*pass.unit, *pass.function, [&](const ir::Expression &each) {
    if (each.is(ir::Op::SetField) || each.is(ir::Op::CallMethod))
      if (flags.occurIn(each->name))
        return each->operands.size() < 2 || each.operand(1).integer() == 1;
    for (std::size_t index = 0; each.isCall() && index < each->operands.size(); ++index)
      if (flags.has(each->operands[index].keyword) && each.operand(index).integer() == 1)
        return true;
    return false;
  });
  return known->second;
}

ForwardPass Histories::describe(NodeId id) {
  const Node &node = domain_.graphs.node(id);
  ForwardPass pass{.path = engine_.pathTo(node.context, node.site),
                   .evalMode = node.evalMode,
                   .evaluation = domain_.purposes.evaluationAround(node),
                   .unseenMethod = domain_.purposes.isPassByMethod(node) ? node.method : Symbol(),
                   .escape = node.escape,
                   .backwarded = node.backwarded(),
                   .networkByName = domain_.purposes.isNetworkByName(node),

                   .gradAssumed = node.grad == GradMode::Assumed,
                   .mayBeFrozen = mayBeFrozen(node),
                   .inputNeedsGrad = node.inputNeedsGrad,
                   .oneExample = node.oneExample && (!node.evalMode || node.hasFewLayers),
                   .evaluatorTrains = domain_.graphs.trains(
                       node.evalMode ? node.evalContext : world_.lineage(node.context).front()),
                   .continuesAnother = hasNetworkInput(id, true),
                   .id = id};
  pass.path.blamed = blame(id, pass.path);
  // Training goes through each of its calls, so there is no place to turn gradients off.
  pass.backwarded |= trainingCalls_.contains(pass.path.site().instruction);
  LoopId loop = node.loop;
  // A loop over networks calls each of them once, and one over a literal a few times.
  while (loop != 0 && (world_.loops[loop].implicit || world_.loops[loop].trips == 1 ||
                       world_.loops[loop].structural))
    loop = world_.loops[loop].parent;
  pass.loop = world_.loops[loop].site;
  pass.oneExample |= domain_.batches.takesOneInput(loop) || domain_.batches.hasTinyBatches(loop);
  for (LoopId outer = loop; outer != 0; outer = world_.loops[outer].parent) {
    pass.overData |= !world_.loops[outer].structural && world_.loops[outer].isOverData();
    pass.inTraining |= domain_.graphs.isTrainingLoop(outer);
    pass.oneExample |= domain_.batches.takesOneInput(outer) && !pass.overData;
  }
  pass.kept = keptCalls_.contains(node.site.instruction);
  pass.pinned = pinnedPasses_.contains(id);
  // A loop of its own over data is an evaluation, whose batches can be of any size.
  const bool evaluates = world_.loops[loop].iterates && !world_.sets.contains(trainingLoops_, loop);
  pass.shallow = !evaluates && isShallow(id);
  const bool isTrained = trainedNetworks_.contains(node.callee);
  const auto fitsInTrainingBatch = [&](double times) {
    return std::ranges::any_of(world_.sets[trainingLoops_], [&](LoopId other) {
      return domain_.batches.fitsIn(loop, times, other);
    });
  };
  pass.trainedHere = isTrained && (!evaluates || !pass.overData || fitsInTrainingBatch(1));
  pass.oneExample |= isTrained && domain_.batches.hasBatchesOfOne(loop) && fitsInTrainingBatch(2);
  // A single pass on made-up numbers is a smoke test or a warm-up.
  pass.onlyMeasured = isOnlyMeasured(id, loop != 0) || (node.madeUpInput && loop == 0);
  // Unseen code may differentiate by an input that was asked to have a gradient.
  pass.inputNeedsGrad |= node.escape != Escape::No && asksForGradients(node.site);
  if (!node.backwarded() && domain_.entryPoints.startBelowTests(pass.path, node.evalMode)) {
    pass.gradAssumed = true;
    if (pass.loop && engine_.isUnitTest(pass.loop)) pass.loop = {};
  }
  return pass;
}

void Histories::onRead(SetId graphs) {
  if (graphs == 0 || engine_.inOperation) return;
  auto &[site, seen] = reads_[Key{engine_.frame->at}];
  if (!seen.empty() && seen.back() == graphs) return;
  site = engine_.site();
  seen.push_back(graphs);
  const ir::Instruction *user = ir::firstUseOf(*engine_.frame->at);
  const bool forShape = user && (user->op == ir::Op::GetField || user->op == ir::Op::CallMethod) &&
                        shapeMembers_.has(user->name);
  for (const NodeId id : world_.sets[graphs]) {
    Node &node = domain_.graphs.node(id);
    (forShape ? node.shapeRead : node.valuesRead) = true;
  }
}

bool Histories::startsInTest(const Node &node) const {
  return engine_.isUnitTest(world_.contexts[world_.lineage(node.context).front()].callee);
}

void Histories::resolveCallees(const Node &pass) {
  if (startsInTest(pass)) return;
  const std::vector<ContextId> frames = world_.lineage(pass.context);
  for (const ContextId frame : frames)
    if (world_.contexts[frame].callee.function != world_.contexts[frames.front()].callee.function)
      engine_.facts.callers.resolved.push_back(keyOf(world_.contexts[frame].callee, pass.site));
}

void Histories::conclude() {
  inferNetworks();
  Graphs &autograd = domain_.graphs;
  std::vector<Site> &training = domain_.facts.trainingSites;
  const auto isBackwarded = [&](const Source &source) {
    return autograd.node(source.node).backwarded();
  };
  for (Id id = 1; id < reads_.size() && autograd.ranBackward(); ++id)
    if (const auto &[site, seen] = reads_[id];
        std::ranges::any_of(sourcesOf(world_.sets.uniteAll(seen)), isBackwarded))
      training.push_back(site);
  std::vector<SetId> loops;
  for (NodeId id = 1; id < autograd.nodeCount(); ++id)
    if (const Node &node = autograd.node(id); node.backwarded() && node.site)
      loops.push_back(node.backwardLoops);
  trainingLoops_ = world_.sets.uniteAll(loops);
  for (NodeId id = 1; id < autograd.nodeCount(); ++id) {
    const Node &node = autograd.node(id);
    if (!node.backwarded() || !node.site) continue;
    if (!node.method.empty() && !startsInTest(node))
      engine_.facts.callers.refutedNames.push_back(node.method);
    training.push_back(node.backward);
    if (isForwardPass(id)) trainedNetworks_.add(node.callee);
    // What an evaluation leaves in a network's fields can seem to reach the next training step.
    const bool isTraining =
        isForwardPass(id) && (!node.evalMode || autograd.trains(node.evalContext));
    for (const Site &step : engine_.pathTo(node.context, node.site).steps) {
      training.push_back(step);
      if (isTraining) trainingCalls_.insert(step.instruction);
    }
  }
}

void Histories::listPasses() {
  for (const Growth &growth : domain_.facts.growths)
    if (!growth.oneSequence) keptCalls_.insert(growth.origin.instruction);
  for (const DeadVariable &dead : domain_.facts.deadVariables)
    if (!dead.replacedInTraining) pinnedPasses_.insert(dead.pinned.id);
  Graphs &autograd = domain_.graphs;
  for (NodeId id = 1; id < autograd.nodeCount(); ++id) {
    const Node &node = autograd.node(id);
    const bool isLoss = isNamedLikeLoss(node.callee);
    if (!node.site.instruction || (node.kind != Node::Kind::Forward && !node.plainCall &&
                                   !domain_.purposes.isPassByMethod(node)))
      continue;
    resolveCallees(node);
    if (const auto reason = whyNoForwardPass(id); reason || isLoss)
      engine_.silence(kPassTopic, reason.value_or(Reason::NamedLikeLoss), node.site);
    else
      domain_.facts.forwardPasses.push_back(describe(id));
  }
}

} // namespace oomlint::autograd
