// Where a path loses a resource, and which of those losses are beyond doubt.

#include "domains/ownership/conventions.h"
#include "domains/ownership/domain.h"
#include "engine/guards.h"

namespace oomlint::ownership {
namespace {

using ir::Op;

/// Whether each path from the start of their function to `later` goes through `earlier`.
bool dominates(const ir::Expression &earlier, const ir::Expression &later) {
  std::set<ir::BlockId> seen{earlier.block(), ir::kNone};
  for (std::vector<ir::BlockId> work{0}; !work.empty();) {
    const ir::BlockId next = work.back();
    work.pop_back();
    if (!seen.insert(next).second) continue;
    if (next == later.block()) return false;
    const auto &targets = later.function().blocks[next].instructions.back().targets;
    work.insert(work.end(), targets.begin(), targets.end());
  }
  return true;
}

} // namespace

bool Ownership::refersTo(const State &state, const Value &value, ObjectId id) const {
  const Resource &resource = resources_.at(id);
  const ObjectId target = resource.counted != 0 ? resource.counted : id;
  bool found = world_.sets.contains(value.objects, target);
  if (!found && resource.inRecord)
    engine_.memory.walk(state, value, [&](const Value &inner) {
      found |= world_.sets.contains(inner.objects, target);
    });
  // An array may yet be told to own the block that it wraps.
  return found || std::ranges::any_of(world_.objectsOf(value), [&](ObjectId other) {
           const auto array = resource.wrapped ? resources_.find(other) : resources_.end();
           return object(other).kind == ObjectKind::Address
                      ? object(other).parent == id
                      : array != resources_.end() && array->second.block == id;
         });
}

bool Ownership::isReferenced(const State &state, ObjectId resource, const Frame *from,
                             Place except) const {
  for (const Frame *frame = from; frame; frame = frame->caller) {
    const Shared<Fields> variables = engine_.memory.fields(state, frame->scope);
    for (const auto &[name, value] : *variables)
      if (Place{frame->scope, name} != except && refersTo(state, value, resource)) return true;
  }
  return false;
}

void Ownership::onJump(State &state) {
  if (!engine_.frame->isEntry) return;
  state.edit(kPath).held.editEach([&](ObjectId, Held &held) {
    if (!held.jump)
      std::tie(held.jump, held.branch) = std::pair(engine_.frame->at, state[kPath].lastBranch);
  });
}

void Ownership::onOverwrite(const State &state, Place variable, const Value &value) {
  const Frame &frame = *engine_.frame;
  const Value old = engine_.memory.read(state, variable);
  bool loses = false;
  for (const ObjectId id : claimsOn(state, old.inexact ? 0 : world_.soleObject(old))) {
    if (resources_[id].current != id || resources_[id].loop != engine_.loop() ||
        refersTo(state, value, id) || isReferenced(state, id, &frame, variable))
      continue;
    losses_.push_back({id, Leak::Loss::Overwrite, frame.at, frame.site(), {}, false});
    loses = true;
  }
  if (!loses) harmlessStores_.insert(frame.at);
}

void Ownership::onFailedReallocation(State &state, ObjectId resource) {
  const ObjectId replaced = resources_[resource].replaced;
  if (replaced == 0 || !engine_.frame->isEntry || !state.assumed.find(replaced)) return;
  // A callee that made the block and then grew it answers for that itself.
  if (const std::vector<Site> &steps = resources_[resource].acquisition.steps;
      steps.size() > 1 &&
      steps[0].instruction == resources_[replaced].acquisition.steps[0].instruction)
    return;
  state.edit(kPath).held[replaced] = {
      .failedToGrow = isReferenced(state, replaced, engine_.frame) ? 0 : resource};
  state.edit(kPath).given = world_.sets.filter(
      state[kPath].given, [&](ObjectId id) { return id != resources_[replaced].current; });
}

bool Ownership::isKnownEmpty(const State &state, const Resource &resource) const {
  if (isCounted(*resource.model) || resource.acquisition.steps.size() != 1) return false;
  const ir::Expression call = resource.acquisition.site().expression();
  std::vector<ir::Expression> factors;
  for (std::size_t index = 1; index < call->operands.size(); ++index)
    if (call.operand(index).is(Op::Binary, "*")) factors.push_back(call.operand(index));
  while (!factors.empty()) {
    const ir::Expression factor = factors.back();
    factors.pop_back();
    if (factor.is(Op::Binary, "*"))
      factors.insert(factors.end(), {factor.operand(0), factor.operand(1)});
    // A variable that is assigned again may no longer be the size.
    if (!factor.is(Op::Load) || factor->number != 0 || factor.assignedValues().size() > 1) continue;
    const Value count = engine_.memory.read(state, {engine_.frame->scope, factor->name});
    const bool *isSet = state.assumed.find(world_.soleObject(count));
    if (isSet && !*isSet) return true;
  }
  return false;
}

Symbol Ownership::variableOf(const State &state, ObjectId resource) const {
  const Frame &frame = *engine_.frame;
  const Symbol name(resources_.at(resource).name);
  const Value value = engine_.memory.read(state, {frame.scope, name});
  // Arithmetic keeps a pointer in its block, but not at the start of it.
  const auto movesPointer = [&](const ir::Expression &each) {
    return each.is(Op::Store) && each->name == name &&
           (each.operand(0).is(Op::Update) || each.operand(0).is(Op::Binary));
  };
  return !value.inexact && world_.soleObject(value) == resource &&
                 !ir::anyExpression(*frame.unit, *frame.function, movesPointer)
             ? name
             : Symbol();
}

void Ownership::lose(State &state, ObjectId resource, Leak::Loss kind) {
  const Frame &frame = *engine_.frame;
  const Held held = *state[kPath].held.find(resource);
  state.edit(kPath).held.erase(resource);
  if (isKnownEmpty(state, resources_[resource])) {
    resources_[resource].isSettled = true;
    engine_.silence(kBufferTopic, Reason::EmptyBlock, resources_[resource].acquisition.site());
    return;
  }
  const bool jumped = held.jump && kind != Leak::Loss::Return;
  Site site =
      frame.site(held.jump && (jumped || held.jump->op == ir::Op::Jump) ? held.jump : frame.at);
  if (site.span.empty())
    site = kind == Leak::Loss::Iteration
               ? world_.loops[engine_.loop()].site
               : Site{frame.unit, frame.function, nullptr, frame.function->span};
  const bool byGoto = held.jump && held.jump->op == ir::Op::Jump;
  if (byGoto && kind == Leak::Loss::End) kind = Leak::Loss::Return;
  if (held.failedToGrow != 0)
    losses_.push_back({held.failedToGrow, Leak::Loss::Reallocation, frame.at, site, {}, true});
  else
    losses_.push_back({resources_[resource].current, kind, frame.at, site,
                       frame.site(held.jump ? held.branch : state[kPath].lastBranch),
                       jumped || byGoto, held, state[kPath].isCleaningUp,
                       variableOf(state, resource), state[kPath].failed != 0});
}

void Ownership::onBackEdge(State &state) {
  if (!engine_.frame->isEntry || resources_.empty()) return;
  for (const ObjectId id : world_.sets[state[kPath].given]) givenAt_.emplace(engine_.frame->at, id);
  for (const auto &[id, held] : SortedMap(state[kPath].held)) {
    const bool ofThisLoop = resources_[id].loop == engine_.loop();
    if (!isReferenced(state, id, engine_.frame)) {
      if (world_.loopEncloses(engine_.loop(), resources_[id].loop))
        lose(state, id, Leak::Loss::Iteration);
      continue;
    }
    resources_[id].conditional |= ofThisLoop && !held.fresh;
    state.edit(kPath).held[id] = {.fresh = held.fresh && !ofThisLoop,
                                  .wrapped = held.wrapped,
                                  .isLent = held.isLent,
                                  .isUncertain = held.isUncertain};
  }
}

void Ownership::dropCalleesOwn(State &state, const Value &returned) {
  // Before its ways out are joined, so that its own leaks do not use up the cap on paths.
  const Frame &frame = *engine_.frame;
  state.edit(kPath).held.eraseIf([&](const auto &entry) {
    const auto keeps = [&](const ir::Variable &variable) {
      return variable.kind == ir::VariableKind::Parameter &&
             refersTo(state, engine_.memory.read(state, {frame.scope, variable.name}), entry.first);
    };
    return object(entry.first).stamp > object(frame.scope).stamp &&
           !refersTo(state, returned, entry.first) &&
           std::ranges::none_of(frame.function->variables, keeps) &&
           !isReferenced(state, entry.first, frame.caller);
  });
}

void Ownership::onExit(State &state, const Value &returned, Leak::Loss loss) {
  const Frame &frame = *engine_.frame;
  if (!frame.isEntry) {
    dropCalleesOwn(state, returned);
    return;
  }
  ++exitVisits_[frame.at];
  const auto mayHoldResource = [&](const Value &value) {
    return !resources_.empty() && std::ranges::any_of(world_.objectsOf(value), [&](ObjectId id) {
      const ObjectKind kind = object(id).kind;
      return kind == ObjectKind::Block || kind == ObjectKind::Instance ||
             kind == ObjectKind::Container || kind == ObjectKind::Address;
    });
  };
  concernsCallers_ |= mayHoldResource(returned);
  passOn(state, returned);
  for (const ir::Variable &parameter : frame.function->variables) {
    if (!parameter.reference) continue;
    // What the caller passed in is still the caller's; only what was put there is handed on.
    const Value value = engine_.memory.read(state, {frame.scope, parameter.name});
    concernsCallers_ |= mayHoldResource(value);
    if (object(world_.soleObject(value)).parent != frame.scope) escape(state, value);
  }
  if (loss != Leak::Loss::Throw) domain_.arrays.onExit();
  for (const ObjectId id : world_.sets[state[kPath].given]) givenAt_.emplace(frame.at, id);
  while (!state[kPath].held.empty()) lose(state, state[kPath].held.begin()->first, loss);
}

void Ownership::onReturn(State &after, const State &before, const Value &returned) {
  const ObjectId result = world_.soleObject(returned);
  const auto isExtraReference = [&](ObjectId id) {
    const ObjectId counted = resources_[id].counted;
    return counted != 0 && after[kPath].held.find(counted) && !before[kPath].held.find(counted);
  };
  for (const auto &[id, held] : SortedMap(after[kPath].held)) {
    // Which of its paths the callee takes rests on much that is not known here.
    if (before[kPath].held.find(id) && resources_[id].takenBy == engine_.frame->at)
      after.edit(kPath).held[id].isUncertain = true;
    if (before[kPath].held.find(id) || refersTo(after, returned, id)) {
      // The callee answers for a block that it wraps and returns, and for a second reference to
      // what it made.
      if (!before[kPath].held.find(id) && (resources_[id].wrapped || isExtraReference(id)))
        after.edit(kPath).held.erase(id);
      continue;
    }
    // What the callee itself loses is reported when it is the entry point.
    if (!isReferenced(after, id, engine_.frame)) after.edit(kPath).held.erase(id);
    // A result that we cannot read may be how the callee says that it acquired nothing.
    else if (!returned.asBool() && !statusIn(result))
      give(after, id);
  }
}

bool Ownership::isOnNormalPath(const Loss &loss) const {
  if (loss.jumped || (loss.kind != Leak::Loss::End && loss.kind != Leak::Loss::Return))
    return false;
  // That is the last way out which reports no failure.
  const Site &entry = engine_.entry;
  const ir::Instruction *last = nullptr;
  for (const ir::BlockId id : entry.unit->controlFlow(*entry.function).order()) {
    const ir::Block &block = entry.function->blocks[id];
    const ir::Expression exit(*entry.unit, *entry.function, {&block, &block.instructions.back()});
    if (exit.is(Op::Return, "end")) return loss.kind == Leak::Loss::End;
    if (exit.is(Op::Return) && !reportsFailure(exit, library_) &&
        (!last || exit->span.begin > last->span.begin))
      last = exit.instruction();
  }
  return loss.exit == last;
}

bool Ownership::isReleasedUnderUnrelatedCondition(const Loss &loss) const {
  const Resource &resource = resources_.at(loss.resource);
  if (resource.isHandedOn || resource.forgotten || resource.lent || resource.loop != 0 ||
      resource.counted != 0 || resource.acquisition.steps.size() != 1 ||
      resource.released.steps.size() != 1 || !isOnNormalPath(loss))
    return false;
  const Site &release = resource.released.site();
  const ir::Expression acquisition = resource.acquisition.site().expression();
  const ir::Expression exit(*engine_.entry.unit, *engine_.entry.function, loss.exit);
  // A test of the pointer, of its size or of a flag that the function sets may hold whenever it
  // has to. Only a parameter is surely the caller's to choose.
  const auto isRelated = [&](const ir::Expression &part) {
    if (part.isCall()) return true;
    if (!part.is(Op::Load)) return false;
    const ir::Variable *variable = part.scope().variable(part->name);
    return !variable || variable->kind != ir::VariableKind::Parameter ||
           !part.assignedValues().empty();
  };
  const auto decidesRelease = [&](const ir::Expression &part) {
    const ir::Expression size = part.user();
    const bool isSizeTest = (size.is(Op::Branch) || size.operand(1).integer() == 0) &&
                            acquisition.any([&](const ir::Expression &argument) {
                              return argument.is(Op::Load) && argument->name == part->name;
                            });
    return part->span.begin > acquisition->span.begin && (isRelated(part) || isSizeTest);
  };
  return !release.unit->controlFlow(*release.function).inLoop(release.expression().block()) &&
         dominates(acquisition, exit) && !isGuardedBy(release, decidesRelease);
}

bool Ownership::isDoubtful(const Loss &loss) const {
  const Resource &resource = resources_.at(loss.resource);
  // The conditions of the joined paths are lost, which matters only if any of them releases it.
  if (loss.held.isUncertain && resource.given) return true;
  // A call after which only failing paths release it takes it over when it succeeds.
  if (loss.held.isLent && resource.outlivesLoan && isOnNormalPath(loss)) return true;
  // The cleanup code releases it under a condition, which was likely set along with it.
  if (loss.jumped && loss.kind == Leak::Loss::Return && loss.held.jump &&
      loss.held.jump->name != "continue" && givenAt_.contains({loss.exit, loss.resource}) &&
      releasedAfter_.contains({loss.held.jump, loss.resource}))
    return true;
  // An earlier iteration made it, and the loop's own variables may rule this exit out after that.
  if (resource.conditional && !loss.held.fresh) return true;
  // A function that only ever adds a reference to someone else's object means to. So does one that
  // registers a block and makes no use of it.
  if (resource.counted != 0 && !resource.given && !resources_.contains(resource.counted) &&
      !resource.isUsed)
    return true;
  if (loss.kind == Leak::Loss::Overwrite) return harmlessStores_.contains(loss.exit);
  // Some paths to this very exit release it, so its condition may hold in ways that we miss.
  return !loss.jumped && (resource.conditional || (givenAt_.contains({loss.exit, loss.resource}) &&
                                                   !isReleasedUnderUnrelatedCondition(loss)));
}

Leak Ownership::leakFor(const Loss &loss, bool isOnEachPathToExit) const {
  const Resource &resource = resources_.at(loss.resource);
  const bool repeats = loss.kind == Leak::Loss::Iteration || loss.kind == Leak::Loss::Overwrite;
  return {.acquisition = resource.acquisition,
          .model = resource.model,
          .name = resource.name,
          .loss = loss.kind,
          .exit = loss.site,
          .branch = loss.branch,
          .releasedElsewhere = resource.released,
          .wrapped = loss.held.wrapped ? resource.wrapped : Site{},
          .loop = repeats ? world_.loops[resource.loop].site : Site{},
          .lent = loss.held.isLent && !resource.outlivesLoan ? resource.lent : Site{},
          .variable = isOnEachPathToExit && !loss.held.isUncertain ? loss.variable : Symbol(),
          .onEveryPath = loss.kind != Leak::Loss::Reallocation &&
                         (!(resource.given || resource.forgotten || pathLost_) ||
                          (loss.kind == Leak::Loss::Iteration && !loss.jumped)),
          .exitCleansUp = loss.cleansUp,
          .followsFailedAcquisition = loss.followsFailedAcquisition,
          .isExitShared = !loss.jumped && givenAt_.contains({loss.exit, loss.resource})};
}

void Ownership::reportNeverReleased() {
  const Site &entry = engine_.entry;
  // A function that never returns ends with the process.
  if (exitVisits_.empty() && !engine_.abandoned) return;
  const auto resetsDevice = [&](const ir::Expression &each) {
    return each.is(Op::Extern) && model::is(library_.function(each->name), effect::kReleaseAll);
  };
  std::set<const ir::Instruction *> judged;
  for (const Loss &loss : losses_)
    if (!engine_.abandoned && !isDoubtful(loss))
      judged.insert(resources_[loss.resource].acquisition.steps[0].instruction);
  for (auto &[id, resource] : resources_) {
    if (!resource.model || resource.current != id || resource.isSettled || resource.inRecord ||
        resource.counted != 0 || resource.takenBy || resource.wrapped || resource.wrongModel ||
        !resource.released.steps.empty() || !resource.model->keyword.empty())
      continue;
    // Any method of an object may give it away.
    if (resource.model->effect == effect::kCreate) continue;
    const Site &call = resource.acquisition.steps[0];
    const ir::Variable *variable = entry.function->variable(Symbol(resource.name));
    if (!variable || variable->reference || call.function != entry.function ||
        !call.expression().isCall() || !judged.insert(call.instruction).second)
      continue;
    const bool isResult =
        isCounted(*resource.model) || resource.model->argument == model::Model::kResult;
    const Fate fate = domain_.fates.ofLocal(call, variable->name, isResult);
    if (fate.isHandedOn || !fate.releases.empty() || (fate.isCopied && isResult) ||
        (fate.isLent && !fate.loan) ||
        ir::anyExpression(*entry.unit, *entry.function, resetsDevice))
      continue;
    resource.isReported = true;
    domain_.facts.leaks.push_back({.acquisition = resource.acquisition,
                                   .model = resource.model,
                                   .name = resource.name,
                                   .exit = entry,
                                   .lent = fate.loan,
                                   .onEveryPath = true});
  }
}

void Ownership::recordSilences() {
  if (!engine_.options.withSilences) return;
  const auto whyNoLeak = [&](ObjectId id, const Resource &resource) -> std::optional<Reason> {
    if (resource.isReported) return std::nullopt;
    if (engine_.abandoned) return Reason::OverBudget;
    bool isLost = false;
    for (const Loss &loss : losses_) {
      if (resources_.at(loss.resource).current != id) continue;
      if (!isDoubtful(loss)) return std::nullopt;
      isLost = true;
    }
    if (isLost) return Reason::MayBeReleased;
    if (pathLost_) return Reason::NotParsed;
    if (resource.forgotten) return Reason::TooManyPaths;
    return resource.released.steps.empty() ? Reason::HandedOn : Reason::Released;
  };
  for (const auto &[id, resource] : resources_)
    if (const auto reason =
            resource.current == id && resource.model ? whyNoLeak(id, resource) : std::nullopt)
      engine_.silence(isCounted(*resource.model) ? kReferenceTopic : kBufferTopic, *reason,
                      resource.acquisition.site());
}

void Ownership::finishEntry() {
  const bool sound = !engine_.abandoned;
  reportNeverReleased();
  recordSilences();
  std::set<ObjectId> keptOnSomePath;
  for (const Loss &loss : losses_)
    if (givenAt_.contains({loss.exit, loss.resource})) keptOnSomePath.insert(loss.resource);
  std::erase_if(losses_, [&](const Loss &loss) { return !sound || isDoubtful(loss); });
  // One call may acquire a record and its fields, and lose them in several ways. Report only the
  // loss that explains the most. An early exit is not to blame if the normal path loses it too.
  const auto weight = [&](const Loss &loss) {
    return std::tuple(!resources_[loss.resource].inRecord, loss.kind == Leak::Loss::Overwrite,
                      loss.held.wrapped, isOnNormalPath(loss));
  };
  const auto callOf = [&](const Loss &loss) {
    return resources_[loss.resource].acquisition.steps[0].instruction;
  };
  const std::vector<Loss> losses = std::exchange(losses_, {});
  std::map<const ir::Instruction *, decltype(weight(losses[0]))> heaviest;
  std::map<std::pair<const ir::Instruction *, ObjectId>, std::size_t> paths;
  for (const Loss &loss : losses) {
    heaviest[callOf(loss)] = std::max(heaviest[callOf(loss)], weight(loss));
    if (!loss.variable.empty()) ++paths[{loss.exit, loss.resource}];
  }
  for (const Loss &loss : losses)
    if (weight(loss) == heaviest[callOf(loss)])
      domain_.facts.leaks.push_back(
          leakFor(loss, paths[{loss.exit, loss.resource}] == exitVisits_[loss.exit]));
  for (auto &[id, resource] : resources_) {
    // A path that releases it properly suggests a condition that picks the right call. So does a
    // helper that releases it only on some paths.
    if (!resource.wrongModel || !resource.released.steps.empty() || resource.current != id ||
        !sound || pathLost_ ||
        (resource.wrongRelease.steps.size() > 1 && keptOnSomePath.contains(id)))
      continue;
    domain_.facts.mismatches.push_back({resource.wrongRelease, resource.acquisition.steps.back(),
                                        resource.model, resource.wrongModel, resource.name});
  }
  if (sound && !pathLost_) domain_.arrays.conclude();
  if (!std::exchange(concernsCallers_, false) && sound && !pathLost_)
    engine_.facts.selfContained.push_back(engine_.entry);
  domain_.arrays.clear();
  domain_.members.finishEntry();
  resources_.clear();
  statuses_.clear();
  givenAt_.clear();
  releasedAfter_.clear();
  escaped_.clear();
  harmlessStores_.clear();
  exitVisits_.clear();
  compared_.clear();
  latest_ = 0;
  pathLost_ = false;
}

} // namespace oomlint::ownership
