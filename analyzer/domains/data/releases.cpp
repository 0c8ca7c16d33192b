#include "domains/data/domain.h"

#include "engine/guards.h"

namespace oomlint::data {
namespace {

using Form = FutileRelease::Form;

bool isEverRead(const Frame &frame, Symbol name) {
  const auto reads = [&](const ir::Instruction &each) {
    return each.op == ir::Op::Load && each.name == name;
  };
  return frame.unit->isShared(*frame.function, name) ||
         std::ranges::any_of(frame.function->blocks, [&](const ir::Block &block) {
           return std::ranges::any_of(block.instructions, reads);
         });
}

/// Whether a loop's header binds the variable: that store opens the body.
bool isLoopVariable(const Frame &frame, Symbol name) {
  const auto &stores = frame.unit->outline(*frame.function).stores;
  const auto found = stores.find(name);
  return found != stores.end() && std::ranges::any_of(found->second, [&](const ir::Point &store) {
           return ir::Expression(*frame.unit, *frame.function, store).operand(0).is(ir::Op::Next);
         });
}

} // namespace

Releases::Releases(Domain &domain) : Part(domain) {
  Events &events = engine_.events;
  engine_.effects.handle<&Releases::keep>({effect::kKeep}, this);
  events.binding.listen<&Releases::onBinding>(this);
  events.unbinding.listen<&Releases::onDrop>(this);
  events.settingField.listen(
      [this](State &state, const Register &owner, Symbol name, const Register &source, bool &) {
        if (source.value.isExactly(Kind::Null))
          onDrop(state, {world_.soleObject(owner.value), name});
      });
  events.modelledCall.listen<&Releases::onModelled>(this);
  events.growing.listen([this](State &, ObjectId list, const Register &, Register &item) {
    if (hasWeights(item.value) && engine_.tracksPythonValues() &&
        isGuardedBy(engine_.site(), [](const ir::Expression &) { return true; }))
      filledSometimes_.add(list);
  });
  events.entryEnded.listen<&Releases::expire>(this);
  domain_.autograd.passEnded.listen([this](Value &) { expire(); });
  domain_.autograd.buildingNetwork.listen([this](const State &state) {
    onCollect(state, true);
    recent_.clear();
  });
  events.loopingBack.listen([this](State &) {
    std::erase_if(recent_, [&](const Recent &each) { return each.within != engine_.loop(); });
  });
}

bool Releases::hasWeights(const Value &value) const {
  return std::ranges::any_of(world_.objectsOf(value), [&](ObjectId id) { return hasWeights(id); });
}

bool Releases::isOffloaded(const Value &value) const {
  return std::ranges::any_of(world_.objectsOf(value),
                             [&](ObjectId id) { return offloaded_.contains(id); });
}

void Releases::report(FutileRelease release, Place holder, LoopId within) {
  // Dropping one holder mends all the names that it holds.
  const auto hasSameCause = [&](const Recent &each) {
    const FutileRelease &earlier = domain_.facts.futileReleases[each.release];
    return each.holder == holder && release.collect &&
           earlier.collect.instruction == release.collect.instruction;
  };
  if (std::ranges::any_of(recent_, hasSameCause))
    return engine_.silence(kReleaseTopic, Reason::SameCause, release.path.site());
  if (holder) recent_.push_back({domain_.facts.futileReleases.size(), holder, within});
  domain_.facts.futileReleases.push_back(std::move(release));
}

void Releases::onAskedToFree(const State &state, const Call &call) {
  const Frame &frame = *engine_.frame;
  if (!frame.expression().isDiscarded()) return;
  for (const Argument &argument : call.arguments) {
    frame.site(argument.definition).expression().any([&](const ir::Expression &part) {
      if (!part.is(ir::Op::Load) ||
          !(part.instruction() == argument.definition || part.user().is(ir::Op::Make)))
        return false;
      const Place place = engine_.names.variable(*part.instruction());
      const Value value = engine_.memory.read(state, place);
      const bool isLarge = value[kBuffer] != 0 || hasWeights(value);
      if (!isLarge || isOffloaded(value)) return false;
      report({.form = Form::Passed,
              .path = engine_.pathTo(frame.context, frame.site()),
              .name = {{}, place.field.str()}},
             place);
      return true;
    });
  }
}

bool Releases::shadowsAttribute(Symbol name) const {
  const Frame &frame = *engine_.frame;
  const ir::Function *type = frame.unit->parent(*frame.function);
  return type && type->kind == ir::FunctionKind::Class &&
         std::ranges::any_of(frame.unit->outline(*type).children, [&](ir::FunctionId method) {
           return !frame.unit->fieldStores(frame.unit->function(method), name).empty();
         });
}

std::optional<Value> Releases::networkIn(const State &state, const Value &list) const {
  const Shared<Fields> items = engine_.memory.fields(state, world_.soleObject(list));
  for (const auto &[key, item] : *items)
    if (field::isElement(key) && key != field::kElements && hasWeights(item) && !isOffloaded(item))
      return item;
  return std::nullopt;
}

void Releases::onDrop(const State &state, Place place) {
  const Frame &frame = *engine_.frame;
  if (!engine_.tracksPythonValues() || frame.at->span.empty() || !place) return;
  for (const Recent &each : recent_)
    domain_.facts.futileReleases[each.release].isBrief |= each.holder == place;
  for (Drop &earlier : pending_) earlier.isBrief |= earlier.container == place;
  Drop drop{place, engine_.memory.read(state, place), {}, frame.context};
  const ir::Variable *variable =
      place.object == frame.scope ? frame.function->variable(place.field) : nullptr;
  drop.isParameter = variable && variable->kind != ir::VariableKind::Local;
  // A function that deletes a global takes back what it had published there.
  if (frame.function->isCallable() && frame.at->op == ir::Op::Unbind &&
      object(place.object).kind == ObjectKind::Module)
    return engine_.silence(kReleaseTopic, Reason::NoIntent, frame.site());
  // Its device memory is free already, whoever holds it.
  if (hasWeights(drop.value) && isOffloaded(drop.value)) return;
  if (world_.find(drop.value, ObjectKind::Container) != 0 && !drop.isParameter)
    drop.member = networkIn(state, drop.value);
  const bool isTracked = drop.value[kBuffer] != 0 || hasWeights(drop.value) || drop.member;
  if (variable && frame.function->isCallable() && !drop.value.isSet() &&
      shadowsAttribute(place.field) && !isEverRead(frame, place.field))
    drop.certain = Form::WrongName;
  // A special method has the parameters that its protocol prescribes, used or not.
  else if (drop.isParameter && !frame.function->name.view().starts_with("__") &&
           (frame.isEntry || !isTracked) && !isEverRead(frame, place.field))
    drop.certain = Form::Parameter;
  else if (variable && frame.at->op == ir::Op::Unbind &&
           frame.function->blocks[frame.block].instructions.size() == 3 &&
           frame.at != frame.function->blocks[frame.block].instructions.data() &&
           frame.at[-1].op == ir::Op::Store && frame.at[-1].name == place.field &&
           frame.at[1].op == ir::Op::Jump && isLoopVariable(frame, place.field))
    drop.certain = Form::LoopVariable;
  else if (!isTracked)
    return engine_.silence(kReleaseTopic, Reason::SizeUnknown, frame.site());
  drop.path = engine_.pathTo(frame.context, frame.site());
  // The store before the `del` takes its value from the loop's iterable.
  if (drop.certain == Form::LoopVariable)
    if (const ir::Expression iterable = frame.site(frame.at - 1).expression().operand(0).operand(0);
        iterable.is(ir::Op::Load))
      drop.container = engine_.names.variable(*iterable.instruction());
  if (drop.certain == Form::LoopVariable && isTracked)
    report({Form::LoopVariable,
            drop.path,
            {{}, place.field.str()},
            {},
            world_.loops[engine_.loop()].site},
           drop.container, engine_.loop());
  else
    pending_.push_back(std::move(drop));
}

void Releases::onBinding(State &state, Place variable, const Register &source) {
  const bool isEmpty = source.definition && source.definition->op == ir::Op::Make &&
                       source.definition->operands.empty() &&
                       source.definition + 1 == engine_.frame->at;
  // An empty list in place of a network starts the next one's layers.
  if (source.value.isExactly(Kind::Null) ||
      (isEmpty && !isNetwork(engine_.memory.read(state, variable))))
    onDrop(state, variable);
}

Value Releases::keep(State &state, const model::Model &model, Call &call, ObjectId callee) {
  const Value keeper = model.variant ? engine_.calls.unknown(state, callee, call)
                                     : engine_.effects.inert(state, call, callee);
  onKept(state, world_.soleObject(keeper), call);
  return keeper;
}

void Releases::onModelled(State &state, const ModelledCall &done, Value &) {
  if (!engine_.tracksPythonValues()) return;
  if (done.model.effect == effect::kCollect) onCollect(state, false);
  if (done.model.effect == effect::kCollect && done.model.variant)
    onAskedToFree(state, done.call.dropping(done.call.onReceiver ? 1 : 0));
  // A tokenizer is loaded in the same way, but is never moved.
  if (done.model.effect == effect::kConvert)
    for (const ObjectId id : world_.objectsOf(done.call.value(0)))
      if (const ir::Instruction *maker = object(id).made.instruction;
          maker && maker->op == ir::Op::CallMethod && names("loading-weights").has(maker->name))
        loaded_.add(id);
  if (done.model.effect == effect::kConvert || done.model.effect == effect::kCut)
    onMoved(done.model, done.name, done.call);
}

void Releases::onMoved(const model::Model &model, std::string_view name, const Call &call) {
  const Frame &frame = *engine_.frame;
  const model::Words &moving = names("moving");
  const auto toHost = [&](const Argument &argument) {
    return argument.value.asString() && moving.has(argument.value.text);
  };
  if (!call.onReceiver || !frame.at || frame.at->op != ir::Op::CallMethod ||
      !(moving.has(name) || std::ranges::any_of(call.arguments, toHost)))
    return;
  // A network moves in place, so the receiver must surely be a tensor, and none of its parameters.
  const Argument &tensor = call.arguments[0];
  offloaded_.add(world_.objectsOf(tensor.value));
  const bool isOutput = domain_.buffers[tensor.value[kBuffer]].origin == Buffer::Origin::Network;
  const bool hasHistory =
      model.effect == effect::kCut && domain_.autograd.graphs.mayMatter(tensor.value[kGraphs]);
  if (!(tensor.value.kind == Kind::Tensor || isOutput || hasHistory) || tensor.value[kOwner] != 0 ||
      !tensor.definition ||
      (tensor.definition->op != ir::Op::Load && tensor.definition->op != ir::Op::GetField))
    return;
  FutileRelease release{.form = Form::Discarded,
                        .name = engine_.quote(tensor),
                        .ofHistory = model.effect == effect::kCut};
  Site site = frame.site();
  if (!site.expression().isDiscarded()) {
    const ir::Instruction &store = frame.at[1];
    const ir::Variable *variable = frame.function->variable(store.name);
    if (store.op != ir::Op::Store || !variable || tensor.origin != Place{frame.scope, store.name} ||
        frame.unit->isShared(*frame.function, store.name) ||
        frame.unit->controlFlow(*frame.function).isLive(store.name, frame.block, &store + 1) ||
        (variable->kind == ir::VariableKind::Local && !isLoopVariable(frame, store.name)))
      return;
    release.form = Form::Rebound;
    site = frame.site(&store);

  } else if (engine_.summaries.uses(*frame.unit, *frame.function, names("timing"),
                                    Summaries::Match::Called)) {
    // A copy to the host waits for the device.
    return engine_.silence(kReleaseTopic, Reason::Intended, site);
  }
  release.path = engine_.pathTo(frame.context, site);
  domain_.facts.futileReleases.push_back(std::move(release));
}

void Releases::onKept(const State &state, ObjectId keeper, const Call &call) {
  SetId networks = 0;
  for (const Argument &argument : call.arguments) {
    engine_.memory.walk(state, argument.value, [&](const Value &inner) {
      if (inner[kOwner] != 0) networks = world_.sets.with(networks, inner[kOwner]);
      for (const ObjectId id : world_.objectsOf(inner)) {
        if (hasWeights(id)) networks = world_.sets.with(networks, id);
        if (const auto other = kept_.find(id); other != kept_.end())
          networks = world_.sets.unite(networks, other->second);
      }
    });
  }
  kept_[keeper] = networks;
}

bool Releases::holds(const State &state, const Value &holder, const Drop &drop) const {
  const Value dropped = drop.member.value_or(drop.value);
  // What holds it only on some paths, such as the best model so far, is meant to.
  if (holder.inexact || world_.find(holder, ObjectKind::Function) != 0 ||
      (world_.objectsOf(holder).size() > 1 && holder.objects != dropped.objects))
    return false;
  const ObjectId target = world_.soleObject(dropped);
  const BufferId block = drop.value[kBuffer];
  const bool byIdentity = hasWeights(dropped);
  // Where paths have met, it must keep the network of each.
  const auto keepsAll = [&](SetId kept) {
    return world_.sets.unite(kept, dropped.objects) == kept;
  };
  bool found = false;
  bool doubtful = false;
  engine_.memory.walk(state, holder, [&](const Value &inner) {
    found |=
        block != 0 && (inner[kBuffer] == block || domain_.buffers[inner[kBuffer]].base == block);
    found |= byIdentity && inner.objects == dropped.objects;
    for (const ObjectId id : world_.objectsOf(inner)) {
      const auto keeper = kept_.find(id);
      found |= byIdentity && (id == target || (keeper != kept_.end() && keepsAll(keeper->second)));
      doubtful |= domain_.insertions.isEverEmptied(id) || filledSometimes_.contains(id);
    }
  });
  return found && !doubtful;
}

bool Releases::findHolder(const State &state, const Drop &drop) {
  for (const Frame *frame = engine_.frame; frame; frame = frame->caller) {
    const Shared<Fields> variables = engine_.memory.fields(state, frame->scope);
    // A condition on what a container has shows that the author knows when it holds the value.
    const auto isAskedAbout = [&](Symbol name) {
      return isGuardedBy(drop.path.site(), [&](const ir::Expression &part) {
        return (part.is(ir::Op::Binary, "in") || part.is(ir::Op::Binary, "not in")) &&
               part.operand(1).is(ir::Op::Load, name.view());
      });
    };
    // The object that a method works on, and collected results that are used later, are there to
    // stay.
    const auto isNeeded = [&](Symbol name, const Value &value) {
      const bool collects =
          drop.value[kBuffer] != 0 && frame->at && world_.find(value, ObjectKind::Container) != 0 &&
          frame->unit->controlFlow(*frame->function).isLive(name, frame->block, frame->at);
      const bool isUsed = drop.member && frame->at && frame->scope != drop.place.object;
      return collects || isUsed || isGuardedByNullTest(drop.path.site(), name) ||
             (object(object(frame->scope).parent).kind == ObjectKind::Class &&
              name == frame->function->variables[0].name);
    };
    std::vector<Symbol> names;
    for (const auto &[name, value] : *variables)
      if (name.view().find('@') == std::string_view::npos && holds(state, value, drop) &&
          !isNeeded(name, value))
        names.push_back(name);
    // What its callers hold under the same name is the result of an earlier call.
    if (names.empty() && frame->scope == drop.place.object && !drop.isParameter &&
        drop.value[kBuffer] != 0)
      return false;
    if (names.empty()) continue;
    if (std::ranges::any_of(names, isAskedAbout)) return false;
    // What is passed to a later call is still in use, so the drop was mere tidiness.
    if (frame->context != drop.context && world_.contextEncloses(drop.context, frame->context))
      return false;
    const Symbol name = std::ranges::min(names, {}, &Symbol::view);
    const auto &stores = frame->unit->outline(*frame->function).stores;
    const auto bound = stores.find(name);
    report({drop.isParameter && frame->scope != drop.place.object ? Form::Parameter : Form::Held,
            drop.path,
            {{}, drop.place.field.str()},
            name.str(),
            bound == stores.end() ? Site{} : frame->site(bound->second.front().instruction),
            engine_.site()},
           {frame->scope, name});
    return true;
  }
  return false;
}

void Releases::expire() {
  recent_.clear();
  for (const Drop &drop : std::exchange(pending_, {}))
    engine_.silence(kReleaseTopic, Reason::NoIntent, drop.path.site());
}

void Releases::onCollect(const State &state, bool networksOnly) {

  if (!engine_.tracksPythonValues()) return;
  std::erase_if(pending_, [&](const Drop &drop) {
    if (networksOnly && (drop.certain || drop.isParameter || !isNetwork(drop.value))) return false;
    // A function that only discards a parameter which it has no use for collects nothing.
    if (drop.certain == Form::Parameter &&
        !world_.contextEncloses(drop.context, engine_.frame->context))
      return false;
    // It is still bound if the path that dropped it has been joined with another.
    const Value now = engine_.memory.read(state, drop.place);

    if (drop.certain)
      domain_.facts.futileReleases.push_back({*drop.certain,
                                              drop.path,
                                              {{}, drop.place.field.str()},
                                              {},
                                              {},
                                              engine_.site(),
                                              drop.isBrief});
    else if (now[kBuffer] != 0 || (now.objects != 0 && now.objects == drop.value.objects) ||
             priors("loss-names").occurIn(drop.place.field) || !findHolder(state, drop))
      engine_.silence(kReleaseTopic, Reason::NoHolder, drop.path.site());
    return true;
  });
}

} // namespace oomlint::data
