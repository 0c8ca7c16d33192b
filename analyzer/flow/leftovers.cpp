#include "flow/machine.h"

#include "flow/guards.h"

#include <unordered_set>

namespace oomlint::flow {

void Leftovers::onBind(const State &state, Place variable, const Value &value) {
  if (state.unfreed == 0 || machine_.networks.inForward() ||
      (value.graphs == 0 && world_.find(value, ObjectKind::Container) == 0))
    return;
  std::vector<Binding> &known = bindings_[{nullptr, variable.object, variable.field}];
  auto binding = std::ranges::find(known, machine_.frame->at,
                                   [](const Binding &each) { return each.site.instruction; });
  if (binding == known.end())
    binding = known.insert(known.end(), {machine_.site(), machine_.frame->context});
  binding->graphs = world_.sets.unite(binding->graphs, machine_.autograd.graphsIn(state, value));
}

void Leftovers::sight(const Binding &binding, Place variable, NodeId pinned, NodeId next,
                      bool skipped) {
  const Id bindingId = bindingIds_.obtain({binding.site.instruction, binding.context}).first;
  Sighting &sighting =
      sightings_.try_emplace({bindingId, pinned}, Sighting{binding, variable, next}).first->second;
  sighting.skipped |= skipped;
  // A later pass in a loop is the one that matters, above all one through the same network.
  const Node &known = machine_.autograd.node(sighting.next);
  const ObjectId network = machine_.autograd.node(pinned).callee;
  if (known.loop == 0 || (known.callee != network && machine_.loop() != 0 &&
                          machine_.autograd.node(next).callee == network))
    sighting.next = next;
}

void Leftovers::onBranch(State &state) {
  if (state.unfreed != 0 && machine_.loop() != 0 && !machine_.networks.inForward() &&
      model::mentions(machine_.site().text(), machine_.library.hints.finiteness) &&
      guardsCallOf(machine_.site(), machine_.library.hints.backward))
    onSkip(state);
}

void Leftovers::onSkip(State &state) {
  const SetId bypassed = world_.sets.filter(
      state.unfreed, [&](NodeId id) { return machine_.autograd.node(id).loop == machine_.loop(); });
  state.skipped = world_.sets.unite(state.skipped, bypassed);
  // A type test before it tends to show that there is no tensor to run a backward pass on.
  if (bypassed == 0 || isGuardedBy(machine_.site(), {"isinstance("})) return;
  const Shared<Fields> variables = machine_.memory.fields(state, machine_.frame->scope);
  for (const auto &[name, value] : *variables)
    for (const NodeId id : world_.sets[passesIn(value.graphs, bypassed)])
      skips_.try_emplace({id, name}, machine_.site());
}

SetId Leftovers::passesIn(SetId graphs, SetId among) {
  SetId found = 0;
  const std::uint32_t visit = machine_.autograd.beginVisit();
  for (std::vector work{graphs}; !work.empty();) {
    const SetId next = work.back();
    work.pop_back();
    for (const NodeId id : world_.sets[next]) {
      if (std::exchange(machine_.autograd.node(id).visit, visit) == visit) continue;
      if (world_.sets.contains(among, id)) found = world_.sets.with(found, id);
      work.push_back(machine_.autograd.node(id).inputs);
    }
  }
  return found;
}

void Leftovers::onForward(State &state, NodeId pass, const Call &call) {
  const SetId skipped = state.skipped;
  state.skipped = world_.sets.filter(state.skipped, [&](NodeId id) { return id != pass; });
  if (state.unfreed == 0 || state.grad == GradMode::Off || !machine_.frame->unit->isPython())
    return;

  SetId inUse = machine_.autograd.graphsIn(state, call);
  std::vector<std::pair<Place, SetId>> dead;
  for (const Frame *frame = machine_.frame; frame && frame->at; frame = frame->caller) {
    const Shared<Fields> variables = machine_.memory.fields(state, frame->scope);
    for (const auto &[name, value] : *variables) {
      if (value.graphs == 0 && world_.find(value, ObjectKind::Container) == 0) continue;
      const SetId graphs = machine_.autograd.graphsIn(state, value);
      const bool live =
          frame->unit->isShared(*frame->function, name) ||
          frame->unit->controlFlow(*frame->function).isLive(name, frame->block, frame->at);
      if (live)
        inUse = world_.sets.unite(inUse, graphs);
      else if (graphs != 0)
        dead.emplace_back(Place{frame->scope, name}, graphs);
    }
  }
  const SetId needed = dead.empty() ? 0 : passesIn(inUse, state.unfreed);
  for (const auto &[variable, graphs] : dead) {
    const std::vector<Binding> &bindings = bindings_[{nullptr, variable.object, variable.field}];
    for (const NodeId pinned : world_.sets[passesIn(graphs, state.unfreed)]) {
      const auto bound =
          std::find_if(bindings.rbegin(), bindings.rend(), [&](const Binding &binding) {
            return passesIn(binding.graphs, world_.sets.single(pinned)) != 0;
          });
      if (!world_.sets.contains(needed, pinned) && bound != bindings.rend())
        sight(*bound, variable, pinned, pass,
              pinned == pass && world_.sets.contains(skipped, pinned) &&
                  skips_.contains({pinned, variable.field}));
    }
  }
}

bool Leftovers::isReplacedInTraining(Place variable, NodeId pinned) {
  const Node &old = machine_.autograd.node(pinned);
  const auto isTwin = [&](NodeId id) {
    const Node &other = machine_.autograd.node(id);
    return other.backwarded() && other.callee == old.callee && other.loop == old.loop;
  };
  return old.loop != 0 && isGuardedBy(old.site, {"%"}) &&
         std::ranges::any_of(bindings_[{nullptr, variable.object, variable.field}],
                             [&](const Binding &binding) {
                               return std::ranges::any_of(world_.sets[binding.graphs], isTwin);
                             });
}

void Leftovers::conclude() {
  for (const auto &[key, sighting] : sightings_) {
    const NodeId pinned = key.second;
    const Node &next = machine_.autograd.node(sighting.next);
    if (!machine_.histories.isForwardPass(pinned) ||
        !machine_.histories.isForwardPass(sighting.next) || next.loop == 0)
      continue;
    if (machine_.autograd.node(pinned).backwarded() && !sighting.skipped) continue;
    // Any part of an unknown result may be the one without history.
    if (std::ranges::none_of(machine_.histories.sourcesOf(sighting.binding.graphs),
                             &Histories::Source::certain))
      continue;
    const Site skip = machine_.autograd.node(pinned).backwarded()
                          ? skips_[{pinned, sighting.variable.field}]
                          : Site{};
    // What is bound below the `continue` comes from an iteration that ran its backward pass.
    if (skip.function == sighting.binding.site.function &&
        skip.span.begin < sighting.binding.site.span.begin)
      continue;
    const ObjectId network = machine_.autograd.node(pinned).callee;
    const bool replaced = !skip && isReplacedInTraining(sighting.variable, pinned);
    machine_.facts.leftovers.push_back(
        {.path = machine_.pathTo(sighting.binding.context, sighting.binding.site),
         .variable = sighting.variable.field,
         .pinned = machine_.histories.describe(pinned),
         .nextForward = machine_.pathTo(next.context, next.site),
         .skip = skip,
         .trainedLater = next.backwarded() && (machine_.networks.contains(next.callee, network) ||
                                               machine_.networks.contains(network, next.callee)),
         .replacedInTraining = replaced});
    machine_.facts.leftovers.back().pinned.pinned = true;
  }
}

} // namespace oomlint::flow
