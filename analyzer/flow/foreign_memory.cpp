#include "flow/machine.h"

#include "flow/guards.h"

namespace oomlint::flow {

using model::Effect;

Value ForeignMemory::apply(State &state, const model::Model &model, const Call &call,
                           ObjectId callee) {
  if (model.effect == Effect::Release) {
    const Argument *subject = model.variant ? call.positional(0) : call.subject(model);
    const auto block =
        blocks_.find(subject ? world_.find(subject->value, ObjectKind::Resource) : 0);
    if (block == blocks_.end())
      blindReleases_.push_back(&model);
    else
      escape(state, subject->value);
    return {};
  }
  // Shared memory is acquired only by the process that creates it.
  const Argument *flag = call.subject(model);
  if (machine_.lazyDepth > 0 || (!model.keyword.empty() && (!flag || flag->value.asBool() != true)))
    return machine_.effects.inert(state, call, callee);
  const ObjectId id = machine_.create(ObjectKind::Resource);
  object(id).type = callee;
  const ContextId context = machine_.frame->context;
  blocks_.try_emplace(id, Block{&model, machine_.site(), context, context, machine_.loop()});
  return model.variant ? machine_.containers.make(state, container::kTuple,
                                                  Call().add({}).add(world_.reference(id)))
                       : world_.reference(id);
}

void ForeignMemory::escape(const State &state, const Value &value) {
  if (blocks_.empty()) return;
  machine_.memory.walk(state, value, [&](const Value &inner) {
    for (const ObjectId id : world_.objectsOf(inner))
      for (const ObjectId each : {id, object(id).parent}) // its name or address stands for it
        if (const auto block = blocks_.find(each); block != blocks_.end())
          block->second.accountedFor = true;
  });
}

void ForeignMemory::onStore(const State &state, Place place, const Value &value) {
  if (blocks_.empty() || !place) return;
  const Frame &frame = *machine_.frame;
  if (place.object != frame.scope || frame.unit->isShared(*frame.function, place.field))
    escape(state, value);
  else if (const auto block = blocks_.find(world_.soleObject(value));
           block != blocks_.end() && block->second.owner == frame.context &&
           block->second.name.empty())
    block->second.name = place.field.str();
}

void ForeignMemory::onUnknownCall(const State &state, const Call &call) {
  if (blocks_.empty()) return;
  // A list of addresses is how engines take their inputs. Given alone, one may get an owner.
  for (const Argument &argument : call.dropping(call.onReceiver ? 1 : 0).arguments)
    if (world_.find(argument.value, ObjectKind::Container) == 0) escape(state, argument.value);
}

void ForeignMemory::onReturn(const State &state, const Value &value) {
  if (blocks_.empty()) return;
  const Frame &frame = *machine_.frame;
  if (frame.isEntry || frame.function->kind == ir::FunctionKind::Generator) {
    escape(state, value);
    return;
  }
  machine_.memory.walk(state, value, [&](const Value &inner) {
    for (auto &[id, block] : blocks_) {
      if (block.owner != frame.context || !world_.sets.contains(inner.objects, id)) continue;
      block.owner = frame.caller->context;
      block.name.clear();
    }
  });
}

void ForeignMemory::conclude() {
  for (const auto &[id, block] : blocks_) {
    const auto releases = [&](const model::Model *release) {
      return release->releases(*block.model);
    };
    Path path = machine_.pathTo(block.context, block.site, block.owner);
    // A guard outside the loop, such as a script's test of `__name__`, does not stop it repeating.
    const std::size_t first =
        machine_
            .pathTo(block.context, block.site,
                    block.loop != 0 ? world_.loops[block.loop].context : block.owner)
            .blamed;
    if (block.accountedFor || std::ranges::any_of(blindReleases_, releases) ||
        isGuardedToRunOnce(path, first, world_.loops[block.loop].site))
      continue;
    // Shared memory outlives even the process.
    const bool once =
        block.loop == 0 && !path.entry.function->isCallable() && block.model->keyword.empty();
    machine_.facts.leaks.push_back({.acquisition = std::move(path),
                                    .model = block.model,
                                    .name = block.name,
                                    .loop = world_.loops[block.loop].site,
                                    .onEveryPath = true,
                                    .runsOnce = once});
  }
}

} // namespace oomlint::flow
