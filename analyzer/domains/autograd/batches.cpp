#include "domains/autograd/domain.h"
#include <numeric>

namespace oomlint::autograd {

namespace {

/// Equal for two expressions that compute the same from the same names.
Symbol signatureOf(const ir::Expression &value) {
  std::string signature;
  value.any([&](const ir::Expression &part) {
    signature.append(part->name.view())
        .append(part.is(ir::Op::Int) ? std::to_string(part->number) : "") += ' ';
    return false;
  });
  return Symbol(signature);
}

} // namespace

Batches::Batches(Domain &domain) : Part(domain) {
  engine_.events.computed.listen<&Batches::onResult>(this);
  engine_.events.modelledCall.listen<&Batches::onModelled>(this);
}

void Batches::onOneInput() {
  for (const ActiveLoop &loop : engine_.loops) ofOneInput_.add(loop.id);
}

Value Batches::firstOf(const State &state, const Value &value) const {
  const auto elements = engine_.containers.exactElements(state, value);
  return elements && !elements->empty() ? elements->front() : value;
}

void Batches::noteLoader(const State &state, const ir::Instruction &call, ObjectId loader) {
  constexpr double kFewExamples = 8;
  const auto size = std::ranges::find_if(call.operands, [&](const ir::Operand &operand) {
    return !operand.keyword.empty() && sizeKeywords_.has(operand.keyword);
  });
  if (size == call.operands.end() || loader == 0) return;
  const Register &given = state.registers[size->reg];
  const auto count = given.value.asNumber();
  if (!count && !given.definition) return;
  loaders_[loader] = {
      .size = count ? Containers::fieldFor(given.value)
                    : signatureOf(engine_.frame->site(given.definition).expression()),
      .count = given.value.presumedNumber().value_or(0),
      .tiny =
          count && *count <= kFewExamples &&
          ofThumbnails_.contains(world_.soleObject(state.registers[call.operands[1].reg].value))};
}

bool Batches::hasTinyBatches(LoopId loop) const {
  return loops_.contains(loop) && loops_.at(loop).tiny;
}

bool Batches::hasBatchesOfOne(LoopId loop) const {
  return loops_.contains(loop) && loops_.at(loop).count == 1;
}

bool Batches::fitsIn(LoopId one, double times, LoopId other) const {
  if (!loops_.contains(one) || !loops_.contains(other)) return false;
  const BatchSize &small = loops_.at(one);
  const BatchSize &large = loops_.at(other);
  if (small.count > 0 && large.count > 0) return times * small.count <= large.count;
  return small.count == 1 || (times == 1 && small.size == large.size);
}

bool Batches::takesOneRow(const State &state, const Value &key) const {
  const ObjectId slice = world_.soleObject(key);
  return object(slice).name == container::kSlice &&
         engine_.memory.read(state, {slice, field::kStop}).asNumber() == 1.0;
}

bool Batches::isMadeForOne(const State &state, const model::Model &model, const Call &call) const {
  if (model.effect != effect::kAllocate || !model.tensor) return false;
  auto extents = engine_.containers.exactElements(state, call.value(0));
  if (!extents) {
    extents.emplace();
    for (std::size_t axis = 0; axis < call.positionalCount(); ++axis)
      extents->push_back(call.value(axis));
  }
  // One row or sequence, with its steps first or second. One picture may be large by itself.
  return (extents->size() == 2 && (*extents)[0].asNumber() == 1.0) ||
         (extents->size() == 3 && !(*extents)[0].constant && (*extents)[1].asNumber() == 1.0 &&
          engine_.frame->expression().any([&](const ir::Expression &part) {
            return part.isCall() && names("length").has(part.callee().foreignName());
          }));
}

void Batches::onResult(const State &state, const ir::Instruction &instruction, Value &result) {
  const auto operand = [&](std::size_t index) -> const Value & {
    return state.registers[instruction.operands[index].reg].value;
  };
  if (instruction.op == ir::Op::Call || instruction.op == ir::Op::CallMethod) {
    noteLoader(state, instruction, world_.soleObject(result));
  } else if (instruction.op == ir::Op::Next) {
    if (const auto known = loaders_.find(world_.soleObject(operand(0))); known != loaders_.end())
      loops_[engine_.loop()] = known->second;
  } else if (instruction.op == ir::Op::Binary || instruction.op == ir::Op::Update) {
    result[kOneExample] = operand(0)[kOneExample];
  } else if (instruction.op == ir::Op::GetItem) {
    const Value key = firstOf(state, operand(1));
    result[kOneExample] |=
        key.isExactly(Kind::Null) || takesOneRow(state, key) ||
        newAxis_.has(object(world_.soleObject(key)).name) ||
        (operand(0)[kOneExample] && world_.find(key, ObjectKind::Container) != 0);
  }
}

bool Batches::addsLeadingAxis(const State &state, const model::Model &model, std::string_view name,
                              const Call &call) const {
  if (call.arguments.size() > 1 && newAxis_.has(name))
    return call.arguments[1].value.asNumber() == 0.0;
  if (call.arguments.size() > 1 && (model.effect == effect::kReshape || reshapes_.has(name)))
    return firstOf(state, call.arguments[1].value).asNumber() == 1.0;
  // As in `tensor([state])`.
  const auto rows = engine_.containers.exactElements(state, call.value(0));
  return (model.effect == effect::kCut || model.effect == effect::kToArray) && rows &&
         rows->size() == 1;
}

void Batches::onModelled(State &state, const ModelledCall &done, Value &result) {
  constexpr double kThumbnailElements = 4096;
  const auto &[model, name, call] = done;
  if (model.effect == effect::kDataSet && !model.shape.empty() &&
      std::accumulate(model.shape.begin() + 1, model.shape.end(), 1.0, std::multiplies<>()) <=
          kThumbnailElements)
    ofThumbnails_.insert(world_.soleObject(result));
  if (!engine_.tracksPythonValues()) return;
  if (!call.onReceiver && asking_.has(name)) onOneInput();
  if (call.arguments.empty()) return;
  if (const auto known = loaders_.find(world_.soleObject(call.value(0)));
      known != loaders_.end() && model.effect == effect::kEnumerate)
    loaders_[world_.soleObject(result)] = known->second;
  const bool keepsAxes =
      model.keepsSize || model.effect == effect::kConvert || model.effect == effect::kCut;
  result[kMadeUp] =
      (model.effect == effect::kAllocate && model.tensor) || (keepsAxes && call.value(0)[kMadeUp]);
  result[kOneExample] |= isMadeForOne(state, model, call) ||
                         addsLeadingAxis(state, model, name, call) ||
                         (keepsAxes && call.value(0)[kOneExample]);
  if (result[kOneExample] && model.effect == effect::kInPlace && call.arguments[0].origin)
    engine_.memory.write(state, call.arguments[0].origin, result);
}

} // namespace oomlint::autograd
