// Who holds a resource, and when it leaves the analysis' sight.

#include "domains/ownership/domain.h"

namespace oomlint::ownership {

void Ownership::listen() {
  Events &events = engine_.events;
  events.keepsApart.listen([](const State &a, const State &b) { return !holdTheSame(a, b); });
  events.dependsOnStatus.listen([](const State &state) { return !state[kPath].held.empty(); });
  events.joining.listen([this](State &into, const State &from, bool &) { join(into, from); });
  events.lost.listen([this](State &state, const Value &value, Escape) { escape(state, value); });
  events.untracked.listen<&Ownership::escape>(this);
  events.appending.listen<&Ownership::onAppend>(this);
  events.storing.listen([this](State &state, Place place, const Value &, Register &source, bool) {
    onStore(state, place, source.value);
  });
  events.placedInLiteral.listen(
      [this](State &state, const Value &value) { onStore(state, {}, value); });
  events.copyConstructed.listen<&Ownership::onCopy>(this);
  events.unknownCall.listen(
      [this](State &state, ObjectId callee, const Call &call, Escape, Value &result) {
        if (const std::optional<Value> block = allocateByName(state, callee, call))
          result = *block;
        else
          onUnknownCall(state, callee, call, world_.soleObject(result));
      });
  events.inertCall.listen<&Ownership::onBorrow>(this);
  events.modelledCall.listen([this](State &state, const ModelledCall &done, Value &) {
    if (done.model.variant &&
        (done.model.effect == effect::kInert || done.model.effect == effect::kSame))
      onBytesCopied(state, done.call);
  });
  events.assumed.listen<&Ownership::onAssume>(this);
  events.testedOpaquely.listen<&Ownership::onComparedOrComputed>(this);
  events.branchTaken.listen<&Ownership::onBranch>(this);
  events.branching.listen([this](State &state) {
    if (!engine_.frame->isEntry) return;
    state.edit(kPath).lastBranch = engine_.frame->at;
    state.edit(kPath).isCleaningUp = false;
  });
  events.jumping.listen<&Ownership::onJump>(this);
  events.loopingBack.listen<&Ownership::onBackEdge>(this);
  // An exception that nothing throws explicitly accuses nobody.
  events.throwImplied.listen([](State &state) { state.edit(kPath).held = {}; });
  events.exiting.listen([this](State &state, const Value &returned, Exit exit) {
    const Leak::Loss normal = exit == Exit::End ? Leak::Loss::End : Leak::Loss::Return;
    onExit(state, returned, exit == Exit::Throw ? Leak::Loss::Throw : normal);
  });
  events.returned.listen<&Ownership::onReturn>(this);
  events.pathLost.listen([this] { pathLost_ = true; });
  events.entryEnded.listen<&Ownership::finishEntry>(this);
  events.read.listen([this](const Register &member) {
    if (engine_.frame->at->op == ir::Op::GetField || engine_.frame->at->number == ir::kGlobalScope)
      domain_.members.onRead(member.origin);
  });
  events.blockTyped.listen<&Members::onRecord>(&domain_.members);
}

bool Ownership::holdTheSame(const State &a, const State &b) {
  return std::ranges::equal(a[kPath].held, b[kPath].held,
                            [](const auto &x, const auto &y) { return x.first == y.first; });
}

void Ownership::join(State &into, const State &from) {
  if (into.shares(kPath, from)) return;
  PathState &ours = into.edit(kPath);
  const PathState &theirs = from[kPath];
  ours.given = world_.sets.unite(ours.given, theirs.given);
  if (ours.lastBranch != theirs.lastBranch) ours.lastBranch = nullptr;
  ours.isCleaningUp &= theirs.isCleaningUp;
  if (!holdTheSame(into, from)) {
    SortedMap<ObjectId, Held> kept;
    const auto keep = [&](const PathState &side, const PathState &other) {
      for (auto [id, held] : side.held) {
        if (!other.held.find(id)) {
          Resource &resource = resources_[resources_[id].current];
          if (world_.sets.contains(ours.given, resource.current) || resource.current != id ||
              resource.counted != 0 || held.failedToGrow != 0) {
            resource.forgotten = true;
            continue;
          }
          // Where the call failed the pointer is null, which any later test of it allows for.
          const bool isNull =
              world_.sets.contains(other.failed, id) &&
              (isCounted(*resource.model) || resource.model->argument == model::Model::kResult);
          held.isUncertain |= !isNull;
        }
        kept[id] = held;
      }
    };
    keep(theirs, ours);
    keep(ours, theirs);
    ours.held = std::move(kept);
  }
  ours.failed = world_.sets.unite(ours.failed, theirs.failed);
  ours.held.editEach([&](ObjectId id, Held &held) {
    const Held *other = theirs.held.find(id);
    if (!other) return;
    const Held own = held;
    if (!held.jump) held = *other;
    held.wrapped = own.wrapped || other->wrapped;
    held.fresh = own.fresh && other->fresh;
    held.isLent = own.isLent || other->isLent;
    held.isUncertain = own.isUncertain || other->isUncertain;
  });
}

void Ownership::give(State &state, ObjectId resource) {
  if (!state[kPath].held.find(resource)) return;
  state.edit(kPath).held.erase(resource);
  const ObjectId current = resources_[resource].current;
  state.edit(kPath).given = world_.sets.with(state[kPath].given, current);
  resources_[current].given = true;
}

std::vector<ObjectId> Ownership::claimsOn(const State &state, ObjectId id) const {
  std::vector<ObjectId> claims;
  for (const auto &[other, held] : state[kPath].held)
    if (id != 0 && resources_.at(other).counted == id) claims.push_back(other);
  if (state[kPath].held.find(id)) claims.push_back(id);
  return claims;
}

void Ownership::noteTakenByCallee(Resource &resource) const {
  for (const Frame *frame = engine_.frame->caller; frame; frame = frame->caller)
    if (frame->isEntry) resource.takenBy = frame->at;
}

void Ownership::giveAll(State &state, ObjectId id) {
  for (const ObjectId claim : claimsOn(state, id)) {
    noteTakenByCallee(resources_[resources_[claim].current]);
    resources_[resources_[claim].current].isHandedOn = true;
    give(state, claim);
  }
}

void Ownership::escape(State &state, const Value &value) {
  if (value.objects == 0) return;
  engine_.memory.walk(state, value, [&](const Value &inner) {
    for (const ObjectId id : world_.objectsOf(inner)) {
      const Object &gone = object(id);
      giveAll(state, id);
      escaped_.insert(id);
      domain_.members.onExposed(id);
      domain_.arrays.onExposed(id);
      if (const auto array = resources_.find(id); array != resources_.end())
        give(state, array->second.block);
      // Whoever has the address of a field can get back to the block around it.
      if (gone.kind == ObjectKind::Address && state[kPath].held.find(gone.parent)) {
        give(state, gone.parent);
        escape(state, world_.reference(gone.parent));
      }
      if (gone.kind != ObjectKind::Function) continue;
      // A scope guard is made before the resource that it releases.
      for (const ir::FreeVariable &free : gone.unit->outline(*gone.function).freeVariables)
        exposed_.insert(world_.soleObject(engine_.containers.addressOf(
            {engine_.names.enclosingScope(id, free.scope), free.name})));
    }
  });
}

void Ownership::passOn(State &state, const Value &value) {
  for (const ObjectId id : world_.objectsOf(value)) {
    const std::vector<ObjectId> claims = claimsOn(state, id);
    if (claims.empty() || !isCounted(*resources_[claims[0]].model)) {
      escape(state, world_.reference(id));
      continue;
    }
    resources_[resources_[claims[0]].current].isHandedOn = true;
    give(state, claims[0]);
    if (claims.size() == 1) escaped_.insert(id);
  }
}

bool Ownership::keepsInVariable(State &state, Place variable, const Value &value) {
  const Object &scope = object(variable.object);
  if (scope.lazy) return false; // it belongs to the function around a lambda
  if (scope.function == engine_.entry.function) {
    for (const ObjectId id : world_.objectsOf(value)) {
      if (state[kPath].held.find(id) && resources_[id].name.empty())
        resources_[id].name = variable.field.str();
      domain_.arrays.onNamed(id, variable.field);
    }
  }
  return std::ranges::count(scope.function->lostNames, variable.field) == 0 &&
         (exposed_.empty() ||
          !exposed_.contains(world_.soleObject(engine_.containers.addressOf(variable))));
}

bool Ownership::replacesMissingBuffer(const State &state, Place variable) const {
  const ObjectId passed = world_.soleObject(engine_.memory.read(state, variable));
  const bool *isSet = state.assumed.find(passed);
  const Object &home = object(object(passed).parent);
  const ir::Variable *own = engine_.frame->function->variable(variable.field);
  const bool isOptional = own && own->kind == ir::VariableKind::Parameter && !own->reference;
  return isSet && !*isSet && !engine_.frame->isEntry &&
         (isOptional ||
          (home.kind == ObjectKind::Frame && home.function == engine_.entry.function));
}

bool Ownership::keepsInRecord(State &state, Place place, ObjectId id) {
  const Object &holder = object(place.object);
  Resource &resource = resources_[id];
  const bool hasDestructor =
      engine_.attributes.classMember(holder.type, ir::protocol::kExit).isSet();
  const bool isPlainRecord = holder.kind == ObjectKind::Instance && !holder.lazy &&
                             !engine_.attributes.hasForeignBase(holder.type) && !hasDestructor;
  const bool isBlock = state[kPath].held.find(place.object) &&
                       !isCounted(*resources_[place.object].model) && !hasDestructor;
  if ((!isPlainRecord && !isBlock && holder.kind != ObjectKind::Container) ||
      escaped_.contains(place.object) || escaped_.contains(id))
    return false;
  if (resource.loop == 0 && engine_.loop() == 0 && !field::isElement(place.field)) {
    if (resource.name.empty()) resource.name = place.field.str();
    return resource.inRecord = true;
  }
  // One place stands for many, so paths cannot be told apart from here on.
  resource.isSettled = true;
  domain_.arrays.onFilled(place, id, resource.acquisition, resource.model);
  giveAll(state, id);
  return true;
}

bool Ownership::belongsToCaller(ObjectId id) const {
  while (id != 0 && object(object(id).parent).kind != ObjectKind::Frame) id = object(id).parent;
  const ir::Function &entry = *engine_.entry.function;
  const ir::Variable *root = entry.variable(object(id).name);
  if (id == 0 || object(object(id).parent).function != &entry || !root) return false;
  return root->kind == ir::VariableKind::Parameter &&
         !(domain_.members.isReceiver(id) &&
           engine_.attributes.classMember(object(id).type, ir::protocol::kExit).isSet());
}

void Ownership::onStore(State &state, Place place, const Value &value) {
  const Object &owner = object(place.object);
  if (owner.kind == ObjectKind::Frame) {
    if (place.object == engine_.frame->scope && engine_.frame->isEntry)
      onOverwrite(state, place, value);
    if (value.objects != 0 &&
        (!keepsInVariable(state, place, value) || replacesMissingBuffer(state, place)))
      escape(state, value);
    return;
  }
  const ObjectId id = world_.soleObject(value);
  domain_.members.onWritten(place);
  // Setting a field of an array that wraps a block may make it the owner.
  if (const auto array = resources_.find(place.object); array != resources_.end())
    give(state, array->second.block);
  if (const std::vector<ObjectId> claims = claimsOn(state, id); place && !claims.empty()) {
    const Resource &resource = resources_[claims.back()];
    concernsCallers_ |= belongsToCaller(place.object);
    domain_.members.onFilled(state, place, id, resource.acquisition, resource.model);
    if (claims.back() == id && keepsInRecord(state, place, id)) return;
    domain_.members.onStored(id);
    escape(state, value);
  } else if (place || object(id).kind != ObjectKind::Address) {
    escape(state, value); // a table of kernel arguments escapes only if the table does
  }
}

void Ownership::onAppend(State &state, const Register &target, const Value &item) {
  const ObjectId list = world_.soleObject(target.value);
  const ObjectId id = world_.soleObject(item);
  const bool isPlainList = object(list).kind == ObjectKind::Container ||
                           model::is(object(object(list).type).model, effect::kList);
  // A list of wrapper objects may make one from a counted reference without being told to.
  if (isPlainList && names("plain-appends").has(engine_.frame->at->name) &&
      state[kPath].held.find(id) && !isCounted(*resources_[id].model))
    onStore(state, {list, field::kElements}, item);
  else
    escape(state, item);
}

void Ownership::onCopy(State &state, const Value &value) {
  for (const ObjectId id : world_.objectsOf(value)) {
    const std::vector<ObjectId> claims = claimsOn(state, id);
    // Handles are of named types too, and come through out-parameters.
    const auto isPointer = [&](ObjectId claim) {
      const model::Model &model = *resources_[claim].model;
      return isCounted(model) || model.argument == model::Model::kResult;
    };
    if (object(id).kind == ObjectKind::Function || std::ranges::any_of(claims, isPointer))
      escape(state, world_.reference(id));
  }
}

const Ownership::Status *Ownership::statusIn(ObjectId id) const {
  const auto found = statuses_.find(object(id).kind == ObjectKind::Test ? object(id).parent : id);
  return found == statuses_.end() ? nullptr : &found->second;
}

void Ownership::deriveStatus(const Call &call, ObjectId result) {
  for (const Argument &argument : call.arguments)
    if (const Status *status = statusIn(world_.soleObject(argument.value)))
      statuses_[result] = {status->resource, false};
}

void Ownership::onBorrow(State &state, const Call &call, ObjectId result) {
  for (const Argument &argument : call.arguments) {
    const ObjectId address = world_.find(argument.value, ObjectKind::Address);
    const Place written{object(address).parent, object(address).name};
    const Value before = address != 0 ? engine_.memory.read(state, written) : Value{};
    if (address != 0 && (before.kind != Kind::Object || world_.find(before, ObjectKind::Name) != 0))
      engine_.memory.write(state, written, {});
  }
  latest_ = 0;
  deriveStatus(call, result);
}

void Ownership::onBytesCopied(State &state, const Call &call) {
  for (const Argument &argument : call.arguments) {
    for (const ObjectId id : world_.objectsOf(argument.value)) {
      for (const ObjectId claim : claimsOn(state, id))
        resources_[claim].isUsed |= resources_[claim].model->effect == effect::kRegister;
      if (object(id).kind == ObjectKind::Address)
        escape(state, engine_.memory.read(state, {object(id).parent, object(id).name}));
      const Shared<Fields> contents = engine_.memory.fields(state, id);
      for (const auto &[name, value] : *contents) escape(state, value);
    }
  }
}

void Ownership::onAssume(State &state, ObjectId subject, bool truth) {
  const Status *status = statusIn(subject);
  const ObjectId resource = status ? status->resource : subject;
  if (status ? !truth && status->exact : truth) return;
  const bool failed = state[kPath].held.find(resource) != nullptr;
  for (const ObjectId claim : claimsOn(state, resource)) state.edit(kPath).held.erase(claim);
  if (!failed) return;
  state.edit(kPath).failed = world_.sets.with(state[kPath].failed, resource);
  onFailedReallocation(state, resource);
}

void Ownership::onComparedOrComputed(State &state, const Value &value) {
  const ObjectId id = value.inexact ? 0 : world_.soleObject(value);
  if (!state[kPath].held.find(id)) return onUntrackedTest(state, value);
  const ir::Expression operation = engine_.frame->expression();
  const std::string_view name = operation->name.view();
  const bool isWithNumber = operation.operand(0).integer() || operation.operand(1).integer();
  // Neither printing a pointer nor finding its place in a range says whether there is a block.
  if (name == "<<" || ((name.starts_with('<') || name.starts_with('>')) && !isWithNumber)) return;
  // What it is compared with may be a marker that stands in its place.
  resources_[id].isSettled |= name == "==" || name == "!=";
  if ((name == "==" || name == "!=") && operation.user().is(ir::Op::Branch))
    compared_.emplace(operation.instruction(), id);
  else
    onUntrackedTest(state, value);
}

void Ownership::onBranch(State &state, const Value &condition, bool truth) {
  if (!compared_.empty()) {
    // Where it equals another pointer, that is a marker of failure or has an owner of its own.
    const ir::Expression test = engine_.frame->expression().operand(0);
    for (const auto &[comparison, id] : compared_)
      if (comparison == test.instruction() && truth == (test->name == "=="))
        state.edit(kPath).held.erase(id);
  }
  if (condition.inexact || world_.soleObject(condition) == 0)
    onInexactTest(state, condition, truth);
}

void Ownership::onUntrackedTest(State &state, const Value &value) {
  if (state[kPath].held.empty()) return;
  for (const ObjectId id : world_.objectsOf(value)) {
    const Status *status = statusIn(id);
    giveAll(state, status ? status->resource
                          : (object(id).kind == ObjectKind::Test ? object(id).parent : id));
  }
}

void Ownership::onInexactTest(State &state, const Value &value, bool truth) {
  for (const ObjectId id : world_.objectsOf(value))
    if (!truth || object(id).kind != ObjectKind::Block)
      onUntrackedTest(state, world_.reference(id));
}

} // namespace oomlint::ownership
