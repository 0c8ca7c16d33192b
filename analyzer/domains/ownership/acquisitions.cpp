// The modelled calls that acquire, release, wrap and count.

#include "domains/ownership/domain.h"

namespace oomlint::ownership {

ObjectId Ownership::retire(State &state, ObjectId resource) {
  // The same call acquires again, so the instance that it made before needs an identity of its own.
  const ObjectId older = world_.objects.obtain({this, resource}).first;
  object(older).kind = ObjectKind::Block;
  resources_[older] = resources_[resource];
  for (const Frame *frame = engine_.frame; frame; frame = frame->caller) {
    const Shared<Fields> variables = engine_.memory.fields(state, frame->scope);
    for (auto [name, value] : *variables) {
      if (!world_.sets.contains(value.objects, resource)) continue;
      value.objects = world_.sets.with(
          world_.sets.filter(value.objects, [&](ObjectId id) { return id != resource; }), older);
      engine_.memory.write(state, {frame->scope, name}, value);
    }
  }
  // Further references name their object by identity, which has just changed.
  for (const ObjectId claim : claimsOn(state, resource))
    if (claim != resource) give(state, claim);
  state.edit(kPath).held[older] = {};
  return older;
}

ObjectId Ownership::begin(State &state, const model::Model &model, ObjectId *replaced,
                          Symbol detail) {
  const ObjectId id = engine_.create(ObjectKind::Block, detail);
  if (state[kPath].held.find(id)) {
    const ObjectId older = retire(state, id);
    if (replaced && *replaced == id) *replaced = older;
  }
  Resource &resource = resources_[id];
  if (!resource.model)
    resource = {.acquisition = engine_.pathTo(engine_.frame->context, engine_.site()),
                .model = &model,
                .loop = engine_.loop(),
                .current = id};
  resource.acquisition.blamed = 0;
  state.edit(kPath).held[id] = {};
  state.assumed.erase(id);
  state.edit(kPath).given =
      world_.sets.filter(state[kPath].given, [&](ObjectId other) { return other != id; });
  state.heap.erase(id);
  state.edit(kPath).lastBranch = nullptr;
  return latest_ = id;
}

Value Ownership::statusOf(State &state, ObjectId resource) {
  const ObjectId status = engine_.create(ObjectKind::Open);
  state.assumed.erase(status);
  statuses_[status] = {resource, true};
  return world_.reference(status);
}

Value Ownership::acquire(State &state, const model::Model &model, const Call &call) {
  ObjectId replaced = 0;
  if (model.effect == effect::kReallocate) {
    // That is an overload of the project's own, which updates the pointer in place.
    if (engine_.frame->expression().operand(1).is(ir::Op::AddressOf))
      return engine_.calls.unknown(state, 0, call);
    if (!call.arguments.empty()) domain_.members.onReleased(call.arguments[0]);
    onBytesCopied(state, call);
    replaced = world_.soleObject(call.value(0));
    if (!state[kPath].held.find(replaced)) {
      replaced = 0;
      escape(state, call.value(0));
    }
  }
  const ObjectId id = begin(state, model, &replaced);
  if (replaced != 0) {
    give(state, replaced);
    state.assumed[replaced] = true;
    resources_[id].replaced = replaced;
  }
  if (model.variant) state.assumed[id] = true; // it throws where others return null
  // The call fills a record, and this field of it is what gets released.
  if (!model.keyword.empty())
    engine_.memory.write(state, {id, model.keyword}, world_.reference(id));
  if (model.argument == model::Model::kResult) return world_.reference(id);

  const Argument *out = call.subject(model);
  const ObjectId target = out ? world_.soleObject(out->value) : 0;
  const bool isArray =
      object(target).kind == ObjectKind::Container || object(target).kind == ObjectKind::Block;
  if (out && (isArray || world_.find(out->value, ObjectKind::Address) != 0))
    engine_.containers.setItem(state, *out, isArray ? Value{} : Value::of(0),
                               {world_.reference(id)});
  else
    give(state, id);
  concernsCallers_ |= belongsToCaller(target);
  return statusOf(state, id);
}

Value Ownership::create(State &state, const model::Model &model, const Value &made) {
  const Object &built = object(world_.soleObject(made));
  const ObjectId type = built.type;
  const bool isOwnClass =
      built.kind == ObjectKind::Instance && object(type).kind == ObjectKind::Class;
  // An object of a library may have found an owner while it was constructed.
  if (!isOwnClass && built.kind != ObjectKind::Container &&
      !names("value-types").has(object(type).name))
    return made;
  // Nobody writes `new` as a statement unless the constructor finds an owner.
  if (engine_.frame->expression().isDiscarded()) return made;
  escape(state, made);
  const ObjectId id = begin(state, model);
  state.assumed[id] = true;
  if (isOwnClass) engine_.attributes.setType(id, type);
  return world_.reference(id);
}

void Ownership::release(State &state, const model::Model &model, const Argument &subject) {
  const bool isUnregistering = model.effect == effect::kUnregister;
  if (engine_.frame->isEntry) state.edit(kPath).isCleaningUp = true;
  if (!isUnregistering) {
    domain_.members.onReleased(subject);
    domain_.arrays.onReleased(subject, model);
  }
  for (const ObjectId id : world_.objectsOf(subject.value)) {
    if (object(id).kind == ObjectKind::Address) escape(state, subject.value);
    concernsCallers_ |= !model.families.empty() && belongsToCaller(id);
    std::vector<ObjectId> claims = claimsOn(state, id);
    // A block and its registration each have their own release.
    std::erase_if(claims, [&](ObjectId claim) {
      const model::Model &acquired = *resources_[claim].model;
      return (acquired.effect == effect::kRegister) != isUnregistering;
    });
    // Whatever was done with the pointer out of sight, it still needs its own kind of release.
    const auto known = resources_.find(id);
    const bool isWrongAnyway = !isUnregistering && escaped_.contains(id) &&
                               !subject.value.inexact && known != resources_.end() &&
                               known->second.model && !model.releases(*known->second.model);
    if (claims.empty() && !isWrongAnyway) continue;
    const ObjectId claim = claims.empty() ? id : claims[0];
    Resource &resource = resources_[resources_[claim].current];
    Path path = engine_.pathTo(engine_.frame->context, engine_.site());
    path.blamed = 0;
    if (path.site().instruction == resource.acquisition.site().instruction) {
      // The helper that acquires it cleans up after its own failure.
      state.edit(kPath).held.erase(claim);
    } else if (model.releases(*resource.model)) {
      resource.released = std::move(path);
      if (const Held *held = state[kPath].held.find(claim); held && held->jump)
        releasedAfter_.emplace(held->jump, resource.current);
      if (resource.inRecord) noteTakenByCallee(resource);
      resource.outlivesLoan |= !claims.empty() && state[kPath].held.find(claim)->isLent;
    } else if (world_.soleObject(subject.value) != 0 && !resource.wrongModel) {
      resource.wrongRelease = std::move(path);
      resource.wrongModel = &model;
    }
    give(state, claim);
  }
}

void Ownership::onWrapped(State &state, const Value &block) {
  for (const ObjectId id : world_.objectsOf(block)) {
    if (!state[kPath].held.find(id)) continue;
    state.edit(kPath).held[id].wrapped = true;
    resources_[resources_[id].current].wrapped = engine_.site();
  }
}

void Ownership::leaveToDeleter(State &state, const Value &block, const Value &deleter) {
  const Object &function = object(world_.soleObject(deleter));
  const ObjectId id = world_.soleObject(block);
  // A lambda may release what it has captured.
  const bool isInSight = function.kind == ObjectKind::Function && state[kPath].held.find(id) &&
                         function.unit->outline(*function.function).freeVariables.empty();
  const Fate *fate =
      isInSight ? domain_.fates.ofArgument(*function.unit, *function.function, 0, Reach::Itself)
                : nullptr;
  if (!fate || fate->isHandedOn || fate->isLent) return escape(state, block);
  const auto calls = [](const ir::Expression &each) { return each.isCall(); };
  if (fate->releases.empty() && !function.function->isDeclaration() &&
      !ir::anyExpression(*function.unit, *function.function, calls))
    return onWrapped(state, block);
  Resource &resource = resources_[resources_[id].current];
  const auto isWrong = [&](const Fate::Release &release) {
    return release.model && release.isCertain && !release.model->releases(*resource.model);
  };
  Path path = engine_.pathTo(engine_.frame->context, engine_.site());
  // A callee that also acquired the block answers for it.
  const bool isOurs = path.steps[0].instruction != resource.acquisition.steps[0].instruction;
  if (isOurs && !fate->releases.empty() && std::ranges::all_of(fate->releases, isWrong)) {
    resource.wrongRelease = std::move(path);
    resource.wrongRelease.blamed = 0;
    std::ranges::copy(fate->releases[0].steps, std::back_inserter(resource.wrongRelease.steps));
    resource.wrongModel = fate->releases[0].model;
  }
  escape(state, block);
}

Value Ownership::adopt(State &state, const model::Model &model, const Call &call) {
  // It wraps a block without owning it, unless it is also given a way to free it.
  const auto isDeleter = [&](const Argument &argument) {
    const ObjectId unknown = world_.find(argument.value, ObjectKind::Open);
    return world_.find(argument.value, ObjectKind::Function) != 0 ||
           (unknown != 0 && !names("tensor-options").occurIn(object(object(unknown).type).name)) ||
           model::is(object(world_.soleObject(argument.value)).model, effect::kRelease);
  };
  const std::size_t firstDeleter = model.variant ? 1 : 2;
  const Call rest = call.dropping(firstDeleter);
  if (const auto deleter = std::ranges::find_if(rest.arguments, isDeleter);
      deleter != rest.arguments.end())
    leaveToDeleter(state, call.value(0), deleter->value);
  else
    onWrapped(state, call.value(0));
  if (model.variant) return call.value(0);
  return model.tensor ? Value{.kind = Kind::Tensor} : Value{};
}

void Ownership::stealByFormat(State &state, const model::Model &model, const Call &call) {
  auto next = static_cast<std::size_t>(model.argument);
  const auto format = call.value(next++).asString();
  if (!format || format->view().find('&') != std::string_view::npos) {
    for (; next < call.arguments.size(); ++next) escape(state, call.value(next));
    return;
  }
  for (const char code : format->view()) {
    if (code == 'N') passOn(state, call.value(next));
    if (std::isalpha(static_cast<unsigned char>(code)) != 0 || code == '#') ++next;
  }
}

Value Ownership::newReference(State &state, const model::Model &model, const Call &call) {
  const Argument *subject = call.subject(model);
  if (model.effect == effect::kBuildValue)
    stealByFormat(state, model, call);
  else if (model.variant && subject && world_.find(call.value(2), ObjectKind::Function) != 0)
    leaveToDeleter(state, subject->value, call.value(2));
  else if (model.effect == effect::kNewReference && model.variant && subject)
    passOn(state, subject->value);
  // A pointer or a handle that becomes a number goes wherever that does.
  if (names("pointer-numbers").occurIn(engine_.frame->expression().callee()->name))
    escape(state, call.value(0));
  const ObjectId id = begin(state, model);
  if (model.effect == effect::kWrapData && subject) {
    resources_[id].block = world_.soleObject(subject->value);
    if (resources_[id].block == 0) escape(state, subject->value);
    onWrapped(state, subject->value);
  }
  return world_.reference(id);
}

void Ownership::takeReference(State &state, const model::Model &model, const Argument &subject) {
  // A reference that is taken after a store, or on a field, belongs to that place.
  const ObjectId target = subject.value.inexact ? 0 : world_.soleObject(subject.value);
  const Object &counted = object(target);
  const bool inField = counted.parent != 0 && object(counted.parent).kind != ObjectKind::Frame;
  const bool isOurs = counted.kind == ObjectKind::Block
                          ? state[kPath].held.find(target) != nullptr
                          : counted.kind == ObjectKind::Open && !inField;
  if (target == 0 || !isOurs || escaped_.contains(target) ||
      object(subject.origin.object).kind != ObjectKind::Frame)
    return;
  Resource &reference = resources_[begin(state, model)];
  reference.counted = target;
  reference.name = subject.origin.field.str();
}

Value Ownership::registerBlock(State &state, const model::Model &model, const Argument &subject) {
  const ObjectId block = subject.value.inexact ? 0 : world_.soleObject(subject.value);
  // What a field or a global points to stays within reach of other functions.
  const bool isLocal = object(block).kind == ObjectKind::Block
                           ? state[kPath].held.find(block) != nullptr
                           : object(object(block).parent).kind == ObjectKind::Frame;
  // A callee answers for its own registrations.
  if (!isLocal || !engine_.frame->isEntry ||
      object(subject.origin.object).kind != ObjectKind::Frame)
    return {};
  const ObjectId id = begin(state, model);
  resources_[id].counted = block;
  resources_[id].name = subject.origin.field.str();
  return statusOf(state, id);
}

Value Ownership::apply(State &state, const model::Model &model, const Call &call) {
  if (engine_.lazyDepth > 0) return {};
  const Argument *subject = call.subject(model);
  switch (model.effect) {
  case effect::kAcquire:
  case effect::kReallocate: return acquire(state, model, call);
  case effect::kCreate: return create(state, model, call.value(0));
  case effect::kRegister: return subject ? registerBlock(state, model, *subject) : Value{};
  case effect::kUnregister:
  case effect::kRelease:
    if (subject) release(state, model, *subject);
    break;
  case effect::kAdopt: return adopt(state, model, call);
  case effect::kReleaseAll:
    if (subject) release(state, model, *subject);
    for (const auto &[id, held] : SortedMap(state[kPath].held))
      if (model.releases(*resources_[id].model)) give(state, id);
    for (auto &[id, resource] : resources_) resource.isSettled = true;
    domain_.arrays.clear();
    break;
  case effect::kNewReference:
  case effect::kBuildValue:
  case effect::kWrapData: return newReference(state, model, call);
  case effect::kTakeReference:
    if (subject) takeReference(state, model, *subject);
    return call.value(0);
  case effect::kSteal:
    if (subject) passOn(state, subject->value);
    [[fallthrough]]; // the one stealer that takes an array first gives it a base
  case effect::kOwnData:
    for (const ObjectId id : world_.objectsOf(call.value(0)))
      if (const auto array = resources_.find(id); array != resources_.end())
        give(state, array->second.block);
    break;
  default:
    if (latest_ != 0) return statusOf(state, latest_);
  }
  return {};
}

} // namespace oomlint::ownership
