#include "domains/data/domain.h"

namespace oomlint::data {
namespace {

using Origin = Buffer::Origin;

constexpr double kSmallShare = 0.1;
constexpr double kSmallestArrayBytes = 1e6;

bool isArray(const Value &value) { return value.kind == Kind::Array || value.kind == Kind::Tensor; }

} // namespace

Buffers::Buffers(Domain &domain) : Part(domain) {
  Events &events = engine_.events;
  events.computed.listen<&Buffers::onResult>(this);
  events.modelledCall.listen<&Buffers::onModelled>(this);
  events.tracks.listen([this](const State &, const Value &argument, bool) {
    return table_[argument[kBuffer]].small || table_[argument[kBuffer]].origin == Origin::Message;
  });
  events.unseenFieldRead.listen([this](State &, ObjectId owner, Symbol name, Value &value) {
    if (const ObjectId schema = object(owner).type;
        model::is(object(schema).model, effect::kSchema))
      object(world_.soleObject(value)).type = engine_.names.externalMember(schema, name);
  });
  domain_.autograd.passEnded.listen(
      [this](Value &output) { output[kBuffer] = allocate(output, Origin::Network); });
}

BufferId Buffers::allocate(const Value &value, Origin origin) {
  const BufferId id = table_.obtain(engine_.here()).first;
  table_[id] = {.site = engine_.site(),
                .context = engine_.frame->context,
                .loop = engine_.loop(),
                .base = id,
                .size = value[kSize],
                .origin = origin,
                .tensor = value.kind == Kind::Tensor || origin == Origin::Network};
  return id;
}

Buffers::Cut Buffers::cutOf(const State &state, const Value &key) const {
  if (key.isExactly(Kind::Number)) return {Cut::Kind::Index, key.asNumber(), key.counter};
  const ObjectId slice = world_.soleObject(key);
  if (object(slice).name != container::kSlice) return {Cut::Kind::Copying};
  const Value start = engine_.memory.read(state, {slice, field::kStart});
  const Value stop = engine_.memory.read(state, {slice, field::kStop});
  if (!start.isSet() && !stop.isSet())
    return {engine_.memory.read(state, {slice, field::kStep}).isSet() ? Cut::Kind::Range
                                                                      : Cut::Kind::Whole};
  const auto from = start.isSet() ? start.asNumber() : 0.0;
  const auto to = stop.isSet() ? stop.asNumber() : 0.0;
  // Both bounds count from the same end: [:k], [j:k] or [-k:].
  if (from && to && *to > *from && (*from >= 0 || *to <= 0))
    return {Cut::Kind::Bounded, *to - *from};
  if (start.isSet() && stop.isSet() && !to)
    return {Cut::Kind::Bounded, std::nullopt, start.counter};
  return {Cut::Kind::Range, std::nullopt, start.counter || stop.counter};
}

bool Buffers::looksSmall(const Buffer &base, const std::vector<Cut> &cuts) const {
  for (std::size_t axis = 0; axis < cuts.size(); ++axis) {
    const Cut &cut = cuts[axis];
    const bool few = cut.kind == Cut::Kind::Bounded && cut.amount;
    // One token of a sequence. Any other index is as likely one of two classes.
    const bool token = cut.kind == Cut::Kind::Index && axis == 1 &&
                       cuts[0].kind == Cut::Kind::Whole &&
                       (cut.amount == 0.0 || cut.amount == -1.0);
    if ((few && (base.origin == Origin::Ranking || (axis == 0 && base.origin != Origin::Plain))) ||
        (few && axis == 0 && domain_.sizes[base.size].bytes >= kSmallestArrayBytes) ||
        (token && base.origin == Origin::Network))
      return true;
  }
  return false;
}

BufferId Buffers::view(const Value &source, const std::vector<Cut> &cuts, Value &result) {
  const Buffer whole = table_[source[kBuffer]];
  Buffer made{.site = engine_.site(),
              .context = engine_.frame->context,
              .loop = engine_.loop(),
              .base = whole.base,
              .origin = whole.origin,
              .tensor = whole.tensor || source.kind == Kind::Tensor,
              .small = whole.small,
              .part = whole.part,
              .contiguous = whole.contiguous};
  const Size &size = domain_.sizes[whole.size];
  bool exact = whole.shaped && size.bytes != 0 && cuts.size() <= size.shape.size();
  std::vector<double> shape;
  double share = 1;
  for (std::size_t axis = 0; axis < std::max(cuts.size(), size.shape.size()); ++axis) {
    const Cut cut = axis < cuts.size() ? cuts[axis] : Cut{};
    const bool isIndex = cut.kind == Cut::Kind::Index;
    made.part |= (isIndex || cut.kind == Cut::Kind::Bounded) && !cut.amount;
    made.growing |= cut.kind == Cut::Kind::Range && cut.varies;
    made.contiguous &=
        cut.kind == Cut::Kind::Whole || axis == 0 ||
        (cuts[axis - 1].kind == Cut::Kind::Index && cuts[0].kind == Cut::Kind::Index);
    exact &= isIndex || cut.kind == Cut::Kind::Whole || cut.amount;
    if (!exact) continue;
    const double extent = size.shape[axis];
    const double taken = isIndex ? 1 : std::min(cut.amount.value_or(extent), extent);
    share *= taken / extent;
    if (!isIndex) shape.push_back(taken);
  }
  // A NumPy scalar is a copy, and without the shape any full index may give one.
  const bool onlyIndices =
      std::ranges::all_of(cuts, [](const Cut &cut) { return cut.kind == Cut::Kind::Index; });
  if (onlyIndices && source.kind == Kind::Array && (!exact || shape.empty())) return 0;
  if (exact) {
    made.small |= share <= kSmallShare && (made.tensor || size.bytes >= kSmallestArrayBytes);
    made.shaped = !shape.empty();
    if (made.shaped) made.size = domain_.sizes.resized(whole.size, std::move(shape));
  } else {
    made.small |= looksSmall(whole, cuts);
  }
  // Such a slice holds nothing, but its length still matters to a compiler.
  if (whole.copiesSlices) {
    made.base = 0;
    made.small = made.part = false;
    made.copiesSlices = true;
  }
  // A tensor is pickled with its whole storage, an array with its own elements.
  result[kSize] = source.kind == Kind::Tensor ? source[kSize] : made.size;
  const BufferId id =
      table_.obtain(engine_.here(Symbol("view"), source[kBuffer] != 0 ? 1 : 0)).first;
  table_[id] = made;
  return id;
}

bool Buffers::isAskedToCopy(const Call &call) const {
  const model::Model *type = domain_.sizes.elementTypeIn(call);
  if (type && type->elementType != domain_.sizes[call.value(0)[kSize]].elementType) return true;
  const Argument *device = call.keyword(names("placing"));
  return device && !(device->value.asString() && names("moving").has(device->value.text));
}

void Buffers::inherit(const Value &whole, Value &part) {
  if (part[kBuffer] != 0 || whole.kind != Kind::Object || part.kind != Kind::Object) return;
  const Buffer source = table_[whole[kBuffer]];
  if (source.origin == Origin::Message) {
    structured_.add(world_.objectsOf(whole));
    part[kBuffer] = whole[kBuffer];
  } else if (source.origin == Origin::Network) {
    // Each field of a network's output is a block of its own, made when the output was.
    part[kBuffer] = allocate(part, Origin::Network);
    table_[part[kBuffer]].site = source.site;
    table_[part[kBuffer]].loop = source.loop;
  }
}

bool Buffers::isStructured(const Value &reader) const {
  return structured_.contains(world_.soleObject(reader));
}

void Buffers::onResult(const State &state, const ir::Instruction &instruction, Value &result) {
  if (instruction.operands.empty()) return;
  const Value &first = state.registers[instruction.operands[0].reg].value;
  switch (instruction.op) {
  case ir::Op::Binary:
    if (isArray(result)) {
      result[kBuffer] = allocate(result, Origin::Plain);
      table_[result[kBuffer]].shaped = table_[first[kBuffer]].shaped;
      table_[result[kBuffer]].copiesSlices = table_[first[kBuffer]].copiesSlices;
    }
    break;
  case ir::Op::Update: result[kBuffer] = first[kBuffer]; break;
  case ir::Op::GetField:
    if (!library_.attribute(receiver::kTensor, instruction.name) ||
        table_[first[kBuffer]].origin == Origin::Message)
      inherit(first, result);
    break;
  case ir::Op::Next:
  case ir::Op::Unpack: inherit(first, result); break;
  case ir::Op::GetItem: {
    if (world_.find(first, ObjectKind::Container) != 0) break;
    const Value &key = state.registers[instruction.operands[1].reg].value;
    const bool isTuple = object(world_.soleObject(key)).name == container::kTuple;
    if (!isArray(first) && !isTuple) {
      inherit(first, result);
      break;
    }
    std::vector<Cut> cuts;
    for (const Value &each : (isTuple ? engine_.containers.exactElements(state, key) : std::nullopt)
                                 .value_or(std::vector{key}))
      cuts.push_back(cutOf(state, each));
    if (std::ranges::count(cuts, Cut::Kind::Copying, &Cut::kind) == 0)
      result[kBuffer] = view(first, cuts, result);
    break;
  }
  default: break;
  }
}

void Buffers::onModelled(State &, const ModelledCall &done, Value &result) {
  const auto &[model, name, call] = done;
  if (model.effect == effect::kSlice) result = {.kind = Kind::Array};
  if (!engine_.tracksPythonValues()) return;
  const Value first = call.value(0);
  const Buffer source = table_[first[kBuffer]];
  switch (model.effect) {
  case effect::kSlice:
    if (call.value(2).asNumber())
      result[kBuffer] = view(first, {{Cut::Kind::Bounded, call.value(2).asNumber()}}, result);
    return;
  case effect::kReadMessage:
    result[kBuffer] = allocate(result, Origin::Message);
    structured_.add(world_.objectsOf(result));
    return;
  case effect::kConvert:
    // It may be a copy or the same block, so it is new only where the old one was.
    result[kBuffer] =
        first[kBuffer] == 0 || isView(first[kBuffer])
            ? 0
            : allocate(result, source.origin == Origin::Network ? Origin::Plain : source.origin);
    if (result[kBuffer] != 0) {
      table_[result[kBuffer]].loop = source.loop;
      table_[result[kBuffer]].shaped = source.shaped;
    }
    return;
  case effect::kDifferentiable:
  case effect::kCut:
  case effect::kToArray:
  case effect::kReshape:
    if ((sharing_.has(name) || (sharingIfContiguous_.has(name) && source.contiguous)) &&
        !model.copiesSlices && (call.onReceiver || !isAskedToCopy(call))) {
      result[kBuffer] = first[kBuffer];
      if (first[kBuffer] == 0) return;
      // The axes may have moved, and a method that only tensors have shows what it is.
      table_[first[kBuffer]].shaped &= model.effect == effect::kCut;
      table_[first[kBuffer]].tensor |= call.onReceiver && names("tensor-only").has(name);
      return;
    }
    [[fallthrough]];
  case effect::kAllocate:
  case effect::kConcatenate:
  case effect::kLoadFile: break;
  default: return;
  }
  Origin origin = ranking_.has(name) ? Origin::Ranking : Origin::Plain;
  if (model.effect == effect::kLoadFile) origin = Origin::File;
  if (!isArray(result) && origin != Origin::Ranking) return;
  if (call.keyword(names("mapping"))) return;
  result[kBuffer] = allocate(result, origin);
  table_[result[kBuffer]].copiesSlices =
      model.copiesSlices || (call.onReceiver && source.copiesSlices);
  table_[result[kBuffer]].table = origin == Origin::File && !model.resource.empty();
  table_[result[kBuffer]].tensor |=
      call.onReceiver && model.effect != effect::kToArray &&
      (source.tensor || call.keyword(names("tensor-only")) != nullptr);
  table_[result[kBuffer]].shaped =
      model.effect == effect::kAllocate || (source.shaped && model.effect != effect::kReshape);
}

} // namespace oomlint::data
