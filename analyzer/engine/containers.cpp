#include "engine/engine.h"

#include <cmath>

namespace oomlint::engine {

Symbol Containers::fieldFor(const Value &key) {
  if (const auto text = key.asString()) return text->empty() ? field::kElements : *text;
  const auto number = key.asNumber();
  return number && std::abs(*number) < 1e9 ? field::index(static_cast<std::int64_t>(*number))
                                           : field::kElements;
}

ObjectId Containers::allocate(State &state, Symbol type, bool fixed, Symbol detail) {
  const ObjectId id = engine_.create(ObjectKind::Container, detail.empty() ? type : detail);
  object(id).name = type;
  object(id).fixed = fixed;
  engine_.memory.reset(state, id);
  return id;
}

Value Containers::make(State &state, Symbol type, const Call &parts, Symbol detail) {
  if (type == container::kString) {
    const bool varies = std::ranges::any_of(
        parts.arguments, [](const Argument &part) { return part.value.counter; });
    return {.kind = Kind::String, .counter = varies};
  }
  Fields built;
  std::vector<Value> merged;
  std::int64_t length = 0;
  bool exact = true;
  const auto put = [&](Symbol name, const Value &value) {
    const Value *present = name == field::kElements ? built.find(name) : nullptr;
    const Value both = present ? joined(*present, value) : value;
    built[name] = both;
  };
  for (std::size_t i = 0; i < parts.arguments.size(); ++i) {
    const Argument &part = parts.arguments[i];
    engine_.events.placedInLiteral(state, part.value);
    if (part.spread == ir::Spread::Keywords)
      merged.push_back(part.value);
    else if (!part.keyword.empty())
      put(part.keyword, part.value);
    else if (type == container::kDict && i + 1 < parts.arguments.size())
      put(fieldFor(part.value), parts.arguments[++i].value);
    else if (part.spread == ir::Spread::Items)
      put(field::kElements, element(state, part.value));
    else
      put(exact ? field::index(length++) : field::kElements, part.value);
    exact &= part.spread == ir::Spread::No;
  }
  if (exact && type != container::kDict)
    built[field::kLength] = Value::of(static_cast<double>(length));
  const ObjectId id = allocate(
      state, type, !parts.arguments.empty() && (exact || type == container::kDict), detail);
  engine_.memory.edit(state, id) = std::move(built);
  for (const Value &other : merged) merge(state, id, other);
  return world_.reference(id);
}

Value Containers::makeOf(State &state, Symbol type, const Value &element, bool fixed,
                         Symbol detail) {
  const ObjectId id = allocate(state, type, fixed, detail);
  if (element.isSet()) engine_.memory.write(state, {id, field::kElements}, element);
  return world_.reference(id);
}

Value Containers::contents(const State &state, ObjectId id) const {
  Value all = Value::unset();
  const Shared<Fields> fields = engine_.memory.fields(state, id);
  for (const auto &[name, value] : *fields)
    if (!field::isInternal(name)) all = joined(all, value);
  return all;
}

Value Containers::project(State &state, const Value &whole, Projection::Form form) {
  Value part;
  engine_.events.projected(state, whole, {form}, part);
  return part;
}

Value Containers::itemOf(State &state, ObjectId id, const Value &key) {
  Memory &memory = engine_.memory;
  const Object &base = object(id);
  if (base.kind == ObjectKind::Address) {
    const Place target{base.parent, base.name};
    if (object(base.parent).kind == ObjectKind::Frame ||
        object(base.parent).kind == ObjectKind::Module)
      return engine_.names.load(state, target);
    return memory.read(state, target).isSet()
               ? memory.read(state, target)
               : world_.reference(memory.child(base.parent, base.name));
  }
  if (base.kind == ObjectKind::Name || base.kind == ObjectKind::Class)
    return world_.reference(id); // Generic[T]
  const bool isContainer = base.kind == ObjectKind::Container;
  if (const ObjectId slice = world_.soleObject(key);
      isContainer && object(slice).name == container::kSlice) {
    Value some = contents(state, id);
    engine_.events.projected(state, world_.reference(id), {Projection::Form::Slice, key}, some);
    return makeOf(state, container::kList, some, base.fixed);
  }

  Symbol name = fieldFor(key);
  if (const auto index = key.asNumber(); index && *index < 0 && base.name != container::kDict) {
    const auto length = memory.read(state, {id, field::kLength}).asNumber();
    name = length ? fieldFor(Value::of(*length + *index)) : field::kElements;
  }
  Value item = name == field::kElements && isContainer ? contents(state, id)
                                                       : memory.read(state, {id, name});
  if (Value other = memory.read(state, {id, field::kElements});
      name != field::kElements && other.isSet()) {
    // Entries with different names are of different natures: "accuracy" is not "loss".
    if (key.kind == Kind::String) engine_.events.blurred(false, other);
    item = joined(item, other);
  }
  if (item.isSet())
    return name == field::kElements && item.kind != Kind::Object ? item.loosened() : item;

  if (const Value factory = memory.read(state, {id, field::kFactory}); factory.isSet()) {
    item = engine_.calls.call(state, factory, {});
    memory.write(state, {id, name}, item);
    return item;
  }
  item = world_.reference(memory.child(id, name));
  // A named tuple, or a class with items of its own, may hand out any of its fields.
  if (base.kind == ObjectKind::Instance && !base.isRecognized())
    engine_.events.projected(state, world_.reference(id), {Projection::Form::Anywhere}, item);
  return item;
}

Register Containers::getItem(State &state, const Register &base, const Value &key) {
  const Value &from = base.value;
  const bool slices = world_.find(key, ObjectKind::Container) != 0;
  const bool holdsItems = world_.find(from, ObjectKind::Container) != 0;
  if (from.kind != Kind::Object ||
      (slices && !holdsItems && engine_.events.actsAsArray(from, false))) {
    // An element of an array is a view of it: writing to the one changes the other.
    const Kind kind =
        from.kind == Kind::Tensor || from.kind == Kind::Array ? from.kind : Kind::Unknown;
    Value item{.kind = kind};
    engine_.events.projected(state, from, {Projection::Form::Index, key}, item);
    return {item, base.origin};
  }
  Value item = Value::unset();
  for (const ObjectId id : world_.objectsOf(from)) item = joined(item, itemOf(state, id, key));

  const ObjectId sole = world_.soleObject(from);
  const bool written = sole != 0 && !from.inexact && object(sole).kind == ObjectKind::Open &&
                       engine_.memory.read(state, {sole, fieldFor(key)}).isSet();
  if (!written) engine_.events.projected(state, from, {Projection::Form::Item, key}, item);
  if (from.inexact && item.kind != Kind::Object) item = item.loosened();
  if (object(sole).kind == ObjectKind::Address)
    return {item, {object(sole).parent, object(sole).name}};
  return {item, sole != 0 ? Place{sole, fieldFor(key)} : Place{}};
}

void Containers::setItem(State &state, const Register &base, const Value &key,
                         const Register &source) {
  Memory &memory = engine_.memory;
  const auto targets = world_.objectsOf(base.value);
  Register item = source;
  bool isDone = false;
  engine_.events.settingItem(state, base, key, item, isDone);
  if (isDone) return;
  if (targets.empty()) {
    if (base.value.kind == Kind::Tensor || base.value.kind == Kind::Array)
      engine_.events.untracked(state, source.value);
    else
      memory.lose(state, source.value);
    return;
  }
  const Symbol name = fieldFor(key);
  for (const ObjectId id : targets) {
    const Object &target = object(id);
    if (target.kind == ObjectKind::Address) {
      memory.store(state, {target.parent, target.name}, source, targets.size() > 1);
      continue;
    }
    Register stored = item;
    const bool isContainer = target.kind == ObjectKind::Container;
    if (!isContainer) engine_.events.exposed(state, source.value);
    if (name == field::kElements && key.counter && isContainer) {
      engine_.events.growing(state, id, base, stored);
      object(id).fixed = false;
    } else if (name == field::kElements) {
      engine_.events.overwritingItem(state, id, base.value, source.value);
    }
    if (name == field::kElements)
      memory.edit(state, id).editEach([](Symbol other, Value &value) {
        if (!field::isInternal(other) && value.kind != Kind::Object) value = value.loosened();
      });
    memory.store(state, {id, name}, stored, targets.size() > 1 || name == field::kElements);
  }
}

void Containers::deleteItem(State &state, const Value &base, const Value &key) {
  engine_.events.removing(base);
  const ObjectId slice = world_.find(key, ObjectKind::Container);
  const bool everything = slice != 0 && !contents(state, slice).isSet();
  for (const ObjectId id : world_.objectsOf(base)) {
    if (everything) {
      engine_.memory.reset(state, id);
      continue;
    }
    engine_.events.emptying(state, id);
    engine_.memory.edit(state, id).erase(field::kLength);
    if (key.kind == Kind::String && key.constant)
      engine_.memory.edit(state, id).erase(fieldFor(key));
  }
}

Value Containers::addressOf(Place place) {
  const auto [id, isNew] = world_.objects.obtain({this, place.object, place.field});
  if (isNew)
    object(id) = {.kind = ObjectKind::Address, .name = place.field, .parent = place.object};
  Value address = world_.reference(id);
  address.truthy = true;
  return address;
}

Value Containers::address(const Value &base, Symbol field) {
  const ObjectId id = world_.soleObject(base);
  if (id == 0) return base.kind == Kind::Object ? base : Value{};
  // A pointer into a block stands for the block.
  const bool isElement = field::isElement(field);
  if (object(id).kind == ObjectKind::Address || (object(id).kind == ObjectKind::Block && isElement))
    return base;
  return addressOf({id, field});
}

Value Containers::element(State &state, const Value &iterable) {
  if (iterable.kind != Kind::Object) return getItem(state, {iterable}, {}).value;
  Value any = Value::unset();
  for (const ObjectId id : world_.objectsOf(iterable)) {
    const Object &source = object(id);
    if (source.kind == ObjectKind::Generator)
      any = joined(any, engine_.calls.resume(state, id));
    else if (source.kind == ObjectKind::Container && source.name == container::kDict)
      any = joined(any, Value{});
    else if (source.kind == ObjectKind::Container)
      any = joined(any, contents(state, id));
    else if (source.kind != ObjectKind::Name)
      any = joined(any, itemOf(state, id, {}));
    if (source.kind == ObjectKind::Instance) engine_.memory.lose(state, world_.reference(id));
  }
  if (!any.isSet()) any = world_.reference(engine_.create(ObjectKind::Open, field::kElements));
  engine_.events.projected(state, iterable, {Projection::Form::Element}, any);
  return any.kind == Kind::Object ? any : any.loosened();
}

Value Containers::unpack(State &state, const Value &sequence, std::int64_t index, bool rest) {
  if (rest) return makeOf(state, container::kList, element(state, sequence), true);
  if (world_.find(sequence, ObjectKind::Generator) != 0) return element(state, sequence);
  Value item = getItem(state, {sequence}, Value::of(static_cast<double>(index))).value;
  // The parts of a tuple differ in nature, so one whose positions were lost says little of each.
  const ObjectId whole = world_.find(sequence, ObjectKind::Container);
  if (whole != 0 && index >= 0 && !engine_.memory.read(state, {whole, field::index(index)}).isSet())
    engine_.events.blurred(index == 0, item);
  return item;
}

std::optional<std::vector<Value>> Containers::exactElements(const State &state,
                                                            const Value &sequence) const {
  const ObjectId id = world_.soleObject(sequence);
  const auto length = engine_.memory.read(state, {id, field::kLength}).asNumber();
  if (!length || sequence.inexact) return std::nullopt;
  std::vector<Value> items;
  items.reserve(static_cast<std::size_t>(*length));
  for (std::int64_t i = 0; i < static_cast<std::int64_t>(*length); ++i)
    items.push_back(engine_.memory.read(state, {id, field::index(i)}));
  return items;
}

bool Containers::isFixed(const Value &iterable) const {
  return std::ranges::any_of(world_.objectsOf(iterable), [&](ObjectId id) {
    return object(id).fixed || object(id).isRecognized();
  });
}

void Containers::append(State &state, const Register &target, Register item) {
  const auto targets = world_.objectsOf(target.value);
  engine_.events.appending(state, target, item.value);
  if (targets.empty()) engine_.memory.lose(state, item.value);
  for (const ObjectId id : targets) {
    for (const ObjectId member : world_.objectsOf(item.value)) engine_.events.attached(id, member);
    const LoopId loop = engine_.loop();
    // A comprehension over a range is at most as long as that.
    const bool isComprehension = target.definition && target.definition->op == ir::Op::Make &&
                                 object(id).loop == world_.loops[loop].parent;
    object(id).count = isComprehension ? world_.loops[loop].trips : 0;
    if (loop != 0 && !world_.loops[loop].structural)
      object(id).fixed = false;
    else if (loop != 0 && object(id).stamp > 0 && !contents(state, id).isSet())
      object(id).fixed = true;
    engine_.events.growing(state, id, target, item);
    const Value elements = joined(engine_.memory.read(state, {id, field::kElements}), item.value);
    Fields &fields = engine_.memory.edit(state, id);
    fields.erase(field::kLength);
    fields[field::kElements] = elements;
  }
}

Value Containers::concatenate(State &state, const Register &left, const Register &right) {
  const auto first = exactElements(state, left.value);
  const auto second = exactElements(state, right.value);
  constexpr std::size_t kMostKeptApart = 256;
  if (first && second && engine_.loops.empty() &&
      first->size() + second->size() <= kMostKeptApart) {
    Call parts;
    for (const Value &item : *first) parts.add(item);
    for (const Value &item : *second) parts.add(item);
    return make(state, container::kTuple, parts);
  }
  Fields carried; // what the domains keep on the list itself
  Value kept = Value::unset();
  for (const ObjectId id : world_.objectsOf(left.value)) {
    const Shared<Fields> old = engine_.memory.fields(state, id);
    for (const auto &[name, value] : *old)
      if (field::isInternal(name) && name != field::kLength && value.isTagged())
        world_.uniteTags(carried[name], value);
    kept = joined(kept, contents(state, id));
  }
  world_.uniteTags(kept, left.value);
  const Value added = element(state, right.value);
  // Not allocate(): the previous iteration's result is being extended here, not dropped.
  const ObjectId id = engine_.create(ObjectKind::Container);
  object(id).name = container::kList;
  Fields &fields = engine_.memory.edit(state, id) = std::move(carried);
  if (kept.isSet()) fields[field::kElements] = kept;

  append(state, {world_.reference(id), {}, left.definition}, {added, {}, right.definition});
  return world_.reference(id);
}

void Containers::merge(State &state, ObjectId into, const Value &from) {
  Memory &memory = engine_.memory;
  const auto addUnnamed = [&](const Value &value) {
    memory.write(state, {into, field::kElements},
                 joined(memory.read(state, {into, field::kElements}), value));
  };
  if (const Value unseen = project(state, from, Projection::Form::Member); unseen.isTagged())
    addUnnamed(unseen);
  for (const ObjectId id : world_.objectsOf(from)) {
    if (object(id).kind == ObjectKind::Generator ||
        (object(id).kind == ObjectKind::Container && object(id).name != container::kDict)) {
      addUnnamed(unpack(state, element(state, world_.reference(id)), 1, false));
      continue;
    }
    const Shared<Fields> source = memory.fields(state, id);
    for (const auto &[name, value] : *source) {
      if (name == field::kElements)
        addUnnamed(value);
      else if (!field::isInternal(name))
        memory.write(
            state, {into, name},
            world_.soleObject(from) != 0 ? value : joined(value, memory.read(state, {into, name})));
    }
    if (object(id).kind != ObjectKind::Container) addUnnamed({});
  }
}

} // namespace oomlint::engine
