#include "flow/machine.h"

namespace oomlint::flow {

void Insertions::onInsert(const State &state, const Slot &target, const Value &item) {
  const Frame &frame = *machine_.frame;
  if (machine_.loop() == 0 || !machine_.followsData() ||
      object(world_.soleObject(target.value)).name == container::kStream)
    return;
  std::vector<Value> items;
  machine_.memory.walk(state, item, [&](const Value &inner) {
    if (inner.buffer != 0 || inner.decoded != 0) items.push_back(inner);
  });
  if (items.empty()) return;
  ++count;
  const auto [known, isNew] = positions_.try_emplace({frame.at, frame.context}, insertions_.size());
  if (isNew) {
    const ir::Instruction *read = target.definition;
    insertions_.push_back(
        {.site = frame.site(),
         .context = frame.context,
         .loop = machine_.loop(),
         .array = target.value.buffer,
         .holder =
             std::string(read && read->op != ir::Op::Make ? frame.unit->text(read->span) : "")});
  }
  Insertion &insertion = insertions_[known->second];
  insertion.containers = world_.sets.unite(insertion.containers, target.value.objects);
  for (const Value &each : items)
    if (std::ranges::count(insertion.items, each) == 0) insertion.items.push_back(each);
}

void Insertions::onRemoved(const Value &container) {
  for (const ObjectId id : world_.objectsOf(container)) emptied_.emplace(id, machine_.loop());
}

LoopId Insertions::growsOver(const Insertion &insertion, LoopId madeIn) const {
  for (LoopId id = madeIn; id != 0; id = world_.loops[id].parent) {
    const auto isRenewed = [&](ObjectId container) {
      const auto [begin, end] = emptied_.equal_range(container);
      return object(container).bounded || world_.isMadeIn(id, container) ||
             std::any_of(begin, end,
                         [&](const auto &at) { return world_.loopEncloses(id, at.second); });
    };
    if (std::ranges::any_of(world_.sets[insertion.containers], isRenewed) ||
        world_.loopEncloses(id, machine_.buffers[insertion.array].loop))
      return 0;
    const Loop &loop = world_.loops[id];
    if (!loop.structural && !loop.implicit && world_.loopEncloses(id, insertion.loop)) return id;
  }
  return 0;
}

} // namespace oomlint::flow
