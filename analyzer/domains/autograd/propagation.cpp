#include "domains/autograd/domain.h"

namespace oomlint::autograd {

Propagation::Propagation(Domain &domain) : Part(domain) {
  Events &events = engine_.events;
  Graphs &graphs = domain_.graphs;
  events.projected.listen<&Propagation::onProjected>(this);
  events.updatedInPlace.listen<&Propagation::onUpdated>(this);
  events.settingField.listen<&Propagation::onSettingField>(this);
  events.settingItem.listen<&Propagation::onSettingItem>(this);
  events.overwritingItem.listen<&Propagation::onOverwritingItem>(this);
  events.binding.listen<&Propagation::onBinding>(this);
  events.tracks.listen<&Propagation::tracks>(this);
  events.joining.listen<&Propagation::join>(this);
  events.operated.listen(
      [&graphs](State &state, Symbol, const Value &left, const Value &right, Value &result) {
        if (result.kind != Kind::Array && result.kind != Kind::Number)
          result[kGraphs] = graphs.differentiable(state, Call().add(left).add(right))[kGraphs];
      });
  events.blurred.listen([&graphs](bool isFirst, Value &value) {
    value[kGraphs] = graphs.part(value[kGraphs], isFirst);
  });
  events.actsAsArray.listen([&graphs](const Value &value, bool likely) {
    return likely ? graphs.mayMatter(value[kGraphs]) : value[kGraphs] != 0;
  });
  events.isNews.listen([&graphs](const Value &before, const Value &after) {
    return before[kGraphs] != after[kGraphs] && graphs.mayMatter(after[kGraphs]);
  });
  events.lost.listen([&graphs](State &state, const Value &value, Escape how) {
    graphs.escape(graphs.graphsIn(state, value), how);
  });
  events.exposed.listen([&graphs](const State &state, const Value &value) {
    graphs.escape(graphs.graphsIn(state, value), Escape::Unseen);
  });
  events.unknownCall.listen(
      [&graphs](State &state, ObjectId callee, const Call &call, Escape how, Value &result) {
        result[kGraphs] = graphs.unknownCall(state, callee, call, how);
      });
  events.mayConsume.listen([this](ObjectId function) {
    return engine_.summaries.mayHave(kDifferentiates, *object(function).unit,
                                     *object(function).function);
  });
  // A library's base class keeps what its constructor is given.
  events.foreignBaseConstructed.listen([this](State &state, ObjectId self, const Call &call) {
    if (const SetId given = isNetwork(self) ? 0 : domain_.graphs.graphsIn(state, call))
      engine_.memory.write(state, {self, kUnseenField}, withGraphs(given));
  });
  events.unseenFieldRead.listen([this](State &state, ObjectId owner, Symbol, Value &value) {
    if (value.kind == Kind::Object)
      value[kGraphs] =
          domain_.graphs.part(engine_.memory.read(state, {owner, kUnseenField})[kGraphs], false);
  });
  events.watched.listen([&graphs](const State &state, Value &value) {
    value[kGraphs] = graphs.graphsIn(state, value);
  });
}

void Propagation::onProjected(State &state, const Value &whole, const Projection &how,
                              Value &part) {
  using Form = Projection::Form;
  Graphs &graphs = domain_.graphs;
  if (how.form == Form::Index && how.key.kind != Kind::String) {
    part[kGraphs] =
        state[kPath].grad == GradMode::Off ? whole[kGraphs] : graphs.historyOf(state, whole);
    return;
  }
  const SetId history = how.form == Form::Anywhere ? graphs.graphsIn(state, whole) : whole[kGraphs];
  if (history == 0) return;
  const bool isOutput =
      how.form == Form::Item &&
      (how.key.asNumber() == 0.0 ||
       (how.key.asString() &&
        model::is(library_.attribute(receiver::kUnknown, how.key.text), effect::kOutput)));
  const SetId own = graphs.part(history, isOutput || how.isModelled);
  const bool isAny =
      how.form == Form::Member || (how.form == Form::Item && how.key.kind == Kind::Unknown);
  for (const NodeId id : world_.sets[isAny ? own : 0]) graphs.node(id).anyMember = true;
  part[kGraphs] = world_.sets.unite(part[kGraphs], own);
}

void Propagation::onUpdated(const Register &target, const Register &source, Value &result) {
  // In place, a tensor keeps the history that it had even while gradients are off.
  if (result.kind != Kind::Array)
    result[kGraphs] = world_.sets.unite(result[kGraphs], target.value[kGraphs]);
  // The caller knows the same tensor under another name, by which a backward pass could reach it.
  const ir::Variable *variable = target.value.kind == Kind::Tensor && target.origin
                                     ? engine_.frame->function->variable(target.origin.field)
                                     : nullptr;
  if (variable && variable->kind != ir::VariableKind::Local)
    domain_.graphs.escape(source.value[kGraphs], Escape::Unseen);
}

void Propagation::onSettingField(State &state, const Register &owner, Symbol name,
                                 const Register &source, bool &isDone) {
  const model::Model *model = library_.attribute(receiver::kTensor, name);
  if (model::is(model, effect::kRequireGrad)) {
    // On a network this is a plain attribute, which freezes nothing.
    if (!isNetwork(owner.value)) domain_.freezing.requireGrad(state, owner, source.value);
    isDone = true;
  } else if (model::is(model, effect::kCut)) {
    domain_.graphs.onGradientsCleared(); // `p.grad = None`
    isDone |= owner.value.objects == 0;
  }
}

void Propagation::onSettingItem(State &state, const Register &owner, const Value &key,
                                Register &source, bool &isDone) {
  // A store into a slice copies the elements.
  const bool fillsBuffer = owner.value.objects != 0 && source.value[kGraphs] != 0 &&
                           world_.find(key, ObjectKind::Container) != 0 &&
                           world_.find(owner.value, ObjectKind::Container) == 0 &&
                           domain_.networks.isBuffer(owner.origin);
  if (fillsBuffer || (owner.value.objects == 0 && owner.value.kind == Kind::Tensor))
    domain_.graphs.updateInPlace(state, owner, source);
  isDone |= fillsBuffer;
}

void Propagation::onOverwritingItem(State &state, ObjectId container, const Value &owner,
                                    const Value &item) {
  Graphs &graphs = domain_.graphs;
  if (item.kind == Kind::Object || item[kGraphs] != 0) return;
  // `d[k] = d[k].item()` in a loop over the keys may well have replaced every entry.
  domain_.accumulations.onEmptied(state, container);
  engine_.memory.edit(state, container).editEach([&](Symbol, Value &value) {
    graphs.escape(std::exchange(value[kGraphs], 0), Escape::Unseen);
  });
  // So may those of a network's result, whose history belongs to the whole.
  if (object(container).kind != ObjectKind::Container)
    for (const NodeId whole : world_.sets[owner[kGraphs]]) graphs.node(whole).denied = true;
}

void Propagation::onBinding(State &, Place variable, const Register &source) {
  if (source.value[kGraphs] == 0) return;
  domain_.graphs.onBind(variable.field, source.value);
  if (std::ranges::count(engine_.frame->function->lostNames, variable.field) > 0)
    domain_.graphs.escape(source.value[kGraphs], Escape::Skipped);
}

bool Propagation::tracks(const State &state, const Value &argument, bool calleeIsSmall) {
  Graphs &graphs = domain_.graphs;
  const SetId history = domain_.accumulations.withoutMarkers(graphs.graphsIn(state, argument));
  return graphs.mayMatter(history) ||
         (history != 0 && calleeIsSmall && graphs.trains(engine_.entryContext));
}

void Propagation::join(State &into, const State &from, bool &changed) {
  if (into.shares(kPath, from)) return;
  const PathState ours = into[kPath];
  const PathState &theirs = from[kPath];
  const PathState both{
      autograd::join(ours.grad, theirs.grad), world_.sets.unite(ours.unfreed, theirs.unfreed),
      world_.sets.unite(ours.skipped, theirs.skipped), world_.sets.unite(ours.hooks, theirs.hooks)};
  changed |= both.grad != ours.grad || both.unfreed != ours.unfreed || both.hooks != ours.hooks;
  if (both != ours) into.edit(kPath) = both;
}

} // namespace oomlint::autograd
