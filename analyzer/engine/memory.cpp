#include "engine/engine.h"

namespace oomlint::engine {

Fields &Memory::edit(State &state, ObjectId id) {
  const auto [own, isNew] = state.heap.obtain(id);
  if (const Shared<Fields> *initial = isNew ? published(id) : nullptr) own = *initial;
  Fields &fields = own.edit();
  world_.effort += fields.runCount();
  return fields;
}

void Memory::store(State &state, Place place, Register source, bool weak) {
  const Value old = read(state, place);
  engine_.events.storing(state, place, old, source, weak);
  write(state, place, weak ? joined(old, source.value) : source.value);
}

void Memory::reset(State &state, ObjectId id) {
  engine_.events.emptying(state, id);
  state.heap[id] = {};
}

ObjectId Memory::child(ObjectId parent, Symbol field) {
  const auto [id, isNew] = world_.objects.obtain({nullptr, parent, field});
  Object &found = object(id);
  if (isNew) {
    found.parent = parent;
    found.name = field;
  }
  found.stamp = std::max(found.stamp, object(parent).stamp);
  return id;
}

void Memory::publish(const State &scratch) {
  scratch.heap.forEach([&](ObjectId id, const Fields &built) {
    const Object &made = object(id);
    if (!made.lazy || made.kind == ObjectKind::Module) return;
    if (id >= published_.size()) published_.resize(2 * std::size_t{id});
    Fields &shared = published_[id].edit() = built;
    if (made.kind == ObjectKind::Function || made.kind == ObjectKind::Token ||
        made.name == container::kTuple)
      return;
    // Statements that were not run may have changed it since.
    shared.eraseIf([](const auto &entry) {
      return entry.first == field::kLength || entry.second.kind == Kind::Null;
    });
    shared.editEach([](Symbol name, Value &value) {
      if (!field::isInternal(name) && value.kind != Kind::Object) value = value.loosened();
    });
    object(id).fixed &= !shared.empty();
  });
}

void Memory::walk(const State &state, const Value &value,
                  const std::function<void(const Value &)> &visit) const {
  constexpr std::size_t kUsualCount = 16;
  std::vector<ObjectId> seen;
  if (value.objects != 0) seen.reserve(kUsualCount);
  walk(state, value, limit::kHeapDepth, seen, visit);
}

void Memory::walk(const State &state, const Value &value, int depth, std::vector<ObjectId> &seen,
                  const std::function<void(const Value &)> &visit) const {
  visit(value);
  if (depth == 0) return;
  for (const ObjectId id : world_.objectsOf(value)) {
    const Object &inner = object(id);
    if (inner.kind == ObjectKind::Name || inner.kind == ObjectKind::Module ||
        inner.kind == ObjectKind::Class)
      continue;
    const Shared<Fields> held = fields(state, id);
    if ((inner.kind == ObjectKind::Open && held->empty()) ||
        std::ranges::find(seen, id) != seen.end())
      continue;
    seen.push_back(id);
    const auto descend = [&](const Value &next) { walk(state, next, depth - 1, seen, visit); };
    for (const auto &[name, next] : *held) descend(next);
    for (const Argument &argument : inner.arguments) descend(argument.value);
    if (inner.target.kind == Kind::Object) descend(inner.target);
    if (inner.kind == ObjectKind::Address) descend(read(state, {inner.parent, inner.name}));
    if (inner.kind != ObjectKind::Function) continue;
    // Such a function sees only globals, so it holds nothing until some are written.
    if (inner.function->deferred != ir::kNone &&
        !find(state, engine_.names.enclosingScope(id, ir::kGlobalScope)))
      continue;
    for (const ir::FreeVariable &free : inner.unit->outline(*inner.function).freeVariables)
      descend(read(state, {engine_.names.enclosingScope(id, free.scope), free.name}));
  }
}

void Memory::lose(State &state, const Value &value, Escape escape) {
  engine_.events.lost(state, value, escape);
}

bool Memory::joinFields(ObjectId id, Shared<Fields> &into, const Fields &from) {
  constexpr std::uint64_t kEffortOfJoin = 8;
  // A variable that one side lacks is unbound there. A field that it lacks holds something unseen.
  const bool isFrame = object(id).kind == ObjectKind::Frame;
  const bool isModule = object(id).kind == ObjectKind::Module;
  const auto alone = [&](const std::pair<Symbol, Value> &entry) {
    const bool complete = isFrame || (entry.second.kind == Kind::Object &&
                                      (isModule || entry.first == field::kElements));
    return complete ? entry.second : entry.second.loosened();
  };
  bool changed = false;
  const Shared<Fields> before = into;
  auto theirs = from.begin();
  auto ours = before->begin();
  while (theirs != from.end() || ours != before->end()) {
    world_.effort += kEffortOfJoin;
    if (ours == theirs) {
      ours.skipRun();
      theirs.skipRun();
      continue;
    }
    if (ours != before->end() && theirs != from.end() && *ours == *theirs) {
      ++ours;
      ++theirs;
      continue;
    }
    if (ours == before->end() || (theirs != from.end() && theirs->first < ours->first)) {
      into.edit()[theirs->first] = alone(*theirs);
      changed |= theirs->second.isTagged() && engine_.events.isNews({}, theirs->second);
      ++theirs;
      continue;
    }
    const bool onBoth = theirs != from.end() && theirs->first == ours->first;
    const Value both = onBoth ? joined(ours->second, (theirs++)->second) : alone(*ours);
    if (both != ours->second) {
      into.edit()[ours->first] = both;
      changed |=
          ours->second.asBool().has_value() || ours->second.constant ||
          (both.tags != ours->second.tags && engine_.events.isNews(ours->second, both)) ||
          (both.objects != ours->second.objects && world_.find(both, ObjectKind::Container) != 0);
    }
    ++ours;
  }
  return changed;
}

bool Memory::joinBucket(Shared<Heap::Bucket> &into, const Heap::Bucket &from) {
  bool changed = false;
  const Shared<Fields> none;
  const auto joinObject = [&](ObjectId id, const Shared<Fields> *ours,
                              const Shared<Fields> *theirs) {
    const Shared<Fields> *initial = published(id);
    const Shared<Fields> &unwritten = initial ? *initial : none;
    const Shared<Fields> &other = theirs ? *theirs : unwritten;
    if ((ours ? *ours : unwritten).sameAs(other)) return;
    Shared<Fields> mine = ours ? *ours : unwritten;
    const ObjectKind kind = object(id).kind;
    if (kind == ObjectKind::Open || kind == ObjectKind::Module || initial || (ours && theirs))
      changed |= joinFields(id, mine, *other);
    else if (theirs)
      mine = other;
    if (!ours || !ours->sameAs(mine)) into.edit()[id] = std::move(mine);
  };
  const Shared<Heap::Bucket> before = into;
  auto ours = before->begin();
  for (auto next = from.begin(); next != from.end();) {
    // Nearly all are untouched since the paths parted.
    if (ours == next) {
      ours.skipRun();
      next.skipRun();
      continue;
    }
    const auto &[id, theirs] = *next++;
    if (ours != before->end() && ours->first == id && ours->second.sameAs(theirs)) {
      ++ours;
      continue;
    }
    for (; ours != before->end() && ours->first < id; ++ours)
      joinObject(ours->first, &ours->second, nullptr);
    joinObject(id, ours != before->end() && ours->first == id ? &(ours++)->second : nullptr,
               &theirs);
  }
  for (; ours != before->end(); ++ours) joinObject(ours->first, &ours->second, nullptr);
  return changed;
}

bool Memory::join(State &into, const State &from) {
  bool changed = false;
  const bool isSameHeap = into.heap.buckets.sameAs(from.heap.buckets);
  for (std::size_t index = 0; index < Heap::kBuckets && !isSameHeap; ++index)
    if (const auto &theirs = (*from.heap.buckets)[index];
        !(*into.heap.buckets)[index].sameAs(theirs))
      changed |= joinBucket(into.heap.buckets.edit()[index], *theirs);

  into.registers.resize(std::max(into.registers.size(), from.registers.size()));
  for (std::size_t i = 0; i < from.registers.size(); ++i) {
    Register &slot = into.registers[i];
    if (slot.value != from.registers[i].value)
      slot.value = joined(slot.value, from.registers[i].value);
    if (slot.origin != from.registers[i].origin) slot.origin = {};
  }

  const std::size_t assumptions = into.assumed.size();
  into.assumed.eraseIf([&](const auto &entry) {
    return !from.assumed.find(entry.first) || *from.assumed.find(entry.first) != entry.second;
  });
  engine_.events.joining(into, from, changed);
  into.speculative &= from.speculative;
  return changed || assumptions != into.assumed.size();
}

void Memory::add(std::vector<State> &states, State state) {
  if (!state.alive) return;
  auto twin = std::ranges::find_if(
      states, [&](const State &other) { return !engine_.events.keepsApart(other, state); });
  if (twin == states.end() && states.size() == limit::kPaths) --twin;
  if (twin == states.end())
    states.push_back(std::move(state));
  else
    join(*twin, state);
}

} // namespace oomlint::engine
