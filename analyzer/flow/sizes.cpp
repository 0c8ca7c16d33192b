#include "flow/machine.h"

#include <numeric>

namespace oomlint::flow {
namespace {

using model::Effect;

constexpr int kWidestFloat = 8;
constexpr const char *kOnDisk = "bytes on disk";

double product(const std::vector<double> &shape) {
  return std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies<>());
}

} // namespace

SizeId Sizes::add(Shape shape, int elementBytes, std::string elementType) {
  const double bytes = shape.extents.empty() ? 0 : product(shape.extents) * elementBytes;
  // The bytes are part of the key: a loop may bring one instruction different sizes.
  const SizeId id =
      entries_.obtain(machine_.here({}, static_cast<Id>(std::hash<double>()(bytes)))).first;
  entries_[id] = {{bytes, std::move(shape.extents), elementBytes, std::move(elementType),
                   machine_.site(), shape.presumed},
                  machine_.loop()};
  return id;
}

SizeId Sizes::converted(SizeId id, const model::Model &elementType) {
  if (id == 0 || (*this)[id].bytes == 0 || (*this)[id].elementType == kOnDisk) return id;
  return add({(*this)[id].shape, (*this)[id].presumed}, elementType.elementBytes,
             elementType.elementType);
}

SizeId Sizes::resized(SizeId id, std::vector<double> shape) {
  const Size &whole = (*this)[id];
  return add({std::move(shape), whole.presumed}, whole.elementBytes, whole.elementType);
}

SizeId Sizes::ofNetwork(const model::Model &model, ObjectId maker, const Call &call) {
  const auto rows = call.value(0).presumedNumber();
  const auto columns = call.value(1).presumedNumber();
  if (model.elementBytes > 0 && rows && columns && *rows > 0 && *columns > 0)
    return add({{*rows, *columns}, !call.value(0).constant || !call.value(1).constant},
               model.elementBytes, model.elementType);
  const std::string_view name =
      call.value(0).asString() ? call.value(0).text.view() : lastPartOf(object(maker).name);
  const model::Model *known = machine_.library.exactFunction(
      Symbol("pretrained." + std::string(name.substr(name.rfind('/') + 1))));
  // A narrower type may be asked for, and then the number of bytes is not known.
  const bool isRetyped = std::ranges::any_of(call.arguments, [](const Argument &argument) {
    return argument.keyword.view().ends_with("dtype") ||
           argument.keyword.view().starts_with("load_in");
  });
  return known && !isRetyped ? add({known->shape}, known->elementBytes, known->elementType) : 0;
}

SizeId Sizes::ofFile(const model::Model &model, const Call &call) {
  const auto path = call.value(0).asString();
  const double bytes =
      path ? machine_.program.sizeOfFile(machine_.frame->unit->source().path(), path->view()) : 0;
  // Options may pick a part of the file.
  if (bytes > 0 && call.arguments.size() == 1) return add({{bytes}}, 1, kOnDisk);
  return model.variant ? 0 : add({}, 0, "a whole data file");
}

Value Sizes::dataSet(State &state, const model::Model &model, const Call &call) {
  const Argument *wholeSet = call.subject(model);
  const ObjectId id = machine_.create(ObjectKind::Open);
  constexpr double kThumbnailElements = 4096;
  if (!model.shape.empty() && product(model.shape) <= kThumbnailElements * model.shape[0])
    machine_.examples.onSmallExamples(id);
  if (wholeSet && wholeSet->value.asBool() != true) return world_.reference(id);
  const Value data{.kind = model.tensor ? Kind::Tensor : Kind::Array,
                   .size = add({model.shape}, model.elementBytes, model.elementType)};
  const auto paired = [&](const Value &first, const char *detail) {
    return machine_.containers.make(state, container::kTuple, Call().add(first).add({}),
                                    Symbol(detail));
  };
  if (model.variant) return paired(paired(data, "split"), "splits");
  if (call.keyword(Symbol("return_X_y"))) return paired(data, "split");
  machine_.memory.write(state, {id, Symbol("data")}, data);
  Value whole = world_.reference(id);
  whole.size = data.size;
  return whole;
}

void Sizes::addOption(const Call &call) {
  const Argument *fallback = call.keyword(Symbol("default"));
  std::string name;
  for (const Argument &argument : call.arguments)
    if (const auto text = argument.value.asString();
        text && (argument.keyword == "dest" ||
                 (argument.keyword.empty() && name.empty() && text->view().starts_with("--"))))
      name =
          text->view().substr(std::min(text->view().find_first_not_of('-'), text->view().size()));
  std::ranges::replace(name, '-', '_');
  if (fallback && fallback->value.asNumber() > 1.0 && !name.empty())
    options_[Symbol(name)] = fallback->value.number;
}

std::optional<Value> Sizes::option(Symbol name) const {
  const auto found = options_.find(name);
  if (found == options_.end()) return std::nullopt;
  return Value{.kind = Kind::Number, .number = found->second};
}

SizeId Sizes::elementwise(Symbol operation, const Value &left, const Value &right) {
  if (left.size == 0 && right.size == 0) return 0;
  // Broadcasting can only make the result larger, so this is a lower bound.
  const Size &a = (*this)[left.size];
  const Size &b = (*this)[right.size];
  if (a.bytes == 0 && b.bytes == 0) return std::max(left.size, right.size);
  const Size &longer =
      a.bytes != 0 && (b.bytes == 0 || product(a.shape) >= product(b.shape)) ? a : b;
  const Size &wider = a.elementBytes >= b.elementBytes ? a : b;
  const bool widens = operation == "/" && (left.kind == Kind::Array || right.kind == Kind::Array) &&
                      wider.elementType.find("int") != std::string::npos;
  const Shape shape{longer.shape, longer.presumed};
  return widens ? add(shape, kWidestFloat, "float64")
                : add(shape, wider.elementBytes, wider.elementType);
}

const model::Model *Sizes::elementTypeIn(const Call &call) const {
  for (const Argument &argument : call.arguments) {
    const auto spelled = argument.value.asString();
    const model::Model *named = spelled
                                    ? machine_.library.attribute(model::Receiver::Array, *spelled)
                                    : object(world_.soleObject(argument.value)).model;
    if (model::is(named, Effect::ElementType)) return named;
  }
  return nullptr;
}

std::optional<Sizes::Shape> Sizes::shapeIn(const State &state, const Call &call,
                                           const model::Model &model) const {
  const Argument *first = call.subject(model);
  if (!first) return std::nullopt;
  auto extents = machine_.containers.exactElements(state, first->value);
  if (!extents) {
    extents = {first->value};
    // `rand(3, 4)` spells the shape out; `zeros(3, dtype)` does not.
    for (const Argument *next = first + 1;
         first->keyword.empty() && next != call.arguments.data() + call.arguments.size(); ++next)
      if (next->keyword.empty() && model.variant)
        extents->push_back(next->spread == ir::Spread::No ? next->value : Value{});
  }
  Shape shape;
  for (const Value &extent : *extents) {
    if (!extent.presumedNumber() || extent.number <= 0) return std::nullopt;
    shape.extents.push_back(extent.number);
    shape.presumed |= !extent.constant;
  }
  return shape.extents.empty() ? std::nullopt : std::optional(shape);
}

SizeId Sizes::concatenated(const State &state, const model::Model &model, const Call &call) {
  const auto parts = machine_.containers.exactElements(state, call.value(0));
  if (!parts || parts->empty()) return 0;
  const Size *widest = &(*this)[parts->front().size];
  double elements = 0;
  bool alike = true;
  for (const Value &part : *parts) {
    const Size &size = (*this)[part.size];
    if (size.bytes == 0) return 0;
    elements += product(size.shape);
    alike &= size.shape == widest->shape;
    if (size.elementBytes > widest->elementBytes) widest = &size;
  }
  std::vector<double> shape = alike && model.variant ? widest->shape : std::vector{elements};
  if (alike && model.variant) shape.insert(shape.begin(), static_cast<double>(parts->size()));
  return add({std::move(shape), widest->presumed}, widest->elementBytes, widest->elementType);
}

Value Sizes::apply(State &state, const model::Model &model, const Call &call, ObjectId callee) {
  Value result{.kind = model.tensor ? Kind::Tensor : Kind::Array};
  static const Symbol kDtype("dtype");
  static const Symbol kRequiresGrad("requires_grad");
  switch (model.effect) {
  case Effect::Allocate: {
    const model::Model *type = elementTypeIn(call);
    // An element type that cannot be told is at least one byte wide.
    const bool unknownType = !type && call.keyword(kDtype);
    if (!type) type = &model;
    if (auto shape = shapeIn(state, call, model))
      result.size = add(std::move(*shape), unknownType ? 1 : type->elementBytes,
                        unknownType ? "bytes or more" : type->elementType);
    result.leaf =
        call.keyword(kRequiresGrad) && call.keyword(kRequiresGrad)->value.asBool() == true;
    return result;
  }
  case Effect::LoadFile:
    result.size = ofFile(model, call);
    result.listed = model.variant; // a table may well list files
    return result;
  case Effect::DataSet: return dataSet(state, model, call);
  case Effect::AddOption: addOption(call); return {};
  case Effect::ParseOptions: return machine_.effects.inert(state, call, callee);
  case Effect::Reshape: {
    const Value source = call.value(0);
    if (source.kind != Kind::Array)
      result = machine_.autograd.differentiable(state, Call().add(source), model.tensor);
    result.size = source.size;
    // A literal shape reveals the size of a loaded array, at one byte an element or more.
    if (auto shape = source.size != 0 && (*this)[source.size].bytes == 0
                         ? shapeIn(state, call, model)
                         : std::nullopt)
      result.size = add(std::move(*shape), 1, "bytes or more");
    return result;
  }
  default:
    if (model.tensor) result = machine_.autograd.differentiable(state, call, true);
    result.size = concatenated(state, model, call);
    return result;
  }
}

} // namespace oomlint::flow
