#include "flow/machine.h"

#include "flow/guards.h"

#include <set>

namespace oomlint::flow {

using Origin = Buffer::Origin;

Pin Pins::describe(Pin::Form form, BufferId id, Path path) const {
  const Buffer &view = machine_.buffers[id];
  const Buffer &base = machine_.buffers[view.base];
  return {.form = form,
          .path = std::move(path),
          .view = machine_.buffers.isView(id) ? view.site : Site{},
          .base = base.site,
          .size = machine_.sizes[base.size],
          .isTensor = view.tensor,
          .isTable = base.table,
          .isReader = view.origin == Origin::Message};
}

bool Pins::isReader(const Value &value) const {
  return machine_.buffers[value.buffer].origin == Origin::Message &&
         machine_.buffers.isStructured(value);
}

void Pins::onItem(const State &state, const Value &item) {
  const Frame &frame = *machine_.frame;
  if (frame.function->name != "__getitem__" || !machine_.followsData()) return;
  // A cache keeps the block anyway.
  std::set<BufferId> cached;
  machine_.memory.walk(state, machine_.memory.read(state, {frame.scope, Symbol("self")}),
                       [&](const Value &inner) { cached.insert(inner.buffer); });
  machine_.memory.walk(state, item, [&](const Value &inner) {
    const BufferId base = machine_.buffers[inner.buffer].base;
    if (base != 0 && !cached.contains(base) &&
        world_.contextEncloses(frame.context, machine_.buffers[base].context))
      items_.emplace_back(machine_.pathTo(frame.context, frame.site()), inner);
  });
}

void Pins::onSaved(const State &state, const Value &value) {
  if (!machine_.followsData()) return;
  machine_.memory.walk(state, value, [&](const Value &inner) {
    const Buffer &view = machine_.buffers[inner.buffer];
    if (machine_.buffers.isView(inner.buffer) && view.tensor && inner.kind != Kind::Array &&
        (view.small || (view.part && world_.loopEncloses(machine_.loop(), view.loop))))
      machine_.facts.pins.push_back(
          describe(Pin::Form::Saved, inner.buffer,
                   machine_.pathTo(machine_.frame->context, machine_.site())));
  });
}

void Pins::conclude() {
  const Buffers &buffers = machine_.buffers;
  for (auto &[path, item] : items_) {
    const Buffer &view = buffers[item.buffer];
    if (isReader(item) || (view.origin == Origin::File && (view.small || view.part)))
      machine_.facts.pins.push_back(describe(Pin::Form::Item, item.buffer, std::move(path)));
  }

  std::set<BufferId> covered; // blocks that are kept whole anyway, or that have a finding
  for (const Insertions::Insertion &insertion : machine_.insertions.all())
    for (const Value &item : insertion.items)
      if (!buffers.isView(item.buffer) && buffers[item.buffer].origin != Origin::Message)
        covered.insert(item.buffer);
  for (const Insertions::Insertion &insertion : machine_.insertions.all()) {
    for (const Value &item : insertion.items) {
      const Buffer &view = buffers[item.buffer];
      const LoopId madeIn = buffers[view.base].loop;
      // An inner loop that takes views may well keep all of the block, piece by piece.
      const bool isField = isReader(item) && object(world_.soleObject(item)).parent != 0;
      const bool pins = (view.small || isField) && insertion.loop == madeIn;
      const LoopId loop =
          pins && insertion.array == 0 ? machine_.insertions.growsOver(insertion, madeIn) : 0;
      if (loop == 0 || !covered.insert(view.base).second) continue;
      Pin pin = describe(Pin::Form::Collection, item.buffer,
                         machine_.pathTo(insertion.context, insertion.site, view.context));
      pin.loop = world_.loops[loop].site;
      pin.holder = insertion.holder;
      pin.seldom = isGuardedByRound(insertion.site);
      machine_.facts.pins.push_back(std::move(pin));
    }
  }
}

} // namespace oomlint::flow
