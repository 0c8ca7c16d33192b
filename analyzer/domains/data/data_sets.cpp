#include "domains/data/domain.h"

#include "engine/guards.h"

#include <set>

namespace oomlint::data {

namespace {

const EffectGroup kReadsFiles{
    {effect::kListing, effect::kDecode, effect::kStream, effect::kCollect, effect::kCycle},
    EffectGroup::Notable};

} // namespace

DataSets::DataSets(Domain &domain) : Part(domain) {
  Events &events = engine_.events;
  engine_.effects.handle<&DataSets::apply>({effect::kListing, effect::kDecode, effect::kCycle},
                                           this);
  engine_.effects.handle<&DataSets::openStream>({effect::kStream}, this);
  events.computed.listen<&DataSets::onResult>(this);
  events.modelledCall.listen<&DataSets::onModelled>(this);
  events.projected.listen<&DataSets::onProjected>(this);
  events.growing.listen([this](State &, ObjectId list, const Register &target, Register &item) {
    object(list).fixed &= !item.value[kListed];
    if (item.value[kListed] && isBatch(target)) item.value[kListed] = false;
  });
  events.unknownCall.listen([this](State &state, ObjectId, const Call &call, Escape, Value &) {
    onConsumed(state, call);
  });
  events.exiting.listen(
      [this](State &state, const Value &result, Exit) { onPassedOn(state, result); });
  events.settingField.listen([this](State &state, const Register &, Symbol, const Register &source,
                                    bool &) { onPassedOn(state, source.value); });
  events.tracks.listen(
      [](const State &, const Value &argument, bool) { return argument[kDecoded] != 0; });
  events.fileEnded.listen<&DataSets::conclude>(this);
}

bool DataSets::isBatch(const Register &list) const {
  if (engine_.loop() == 0 || !list.definition || list.definition->op != ir::Op::Load) return false;
  const auto startsAnew = [&](ir::Expression value) {
    if (value.is(ir::Op::Unpack))
      value = value.operand(0).operand(static_cast<std::size_t>(value->number));
    return value.is(ir::Op::Make) && value->operands.empty() &&
           isInBody(world_.loops[engine_.loop()], value);
  };
  return std::ranges::any_of(engine_.frame->site(list.definition).expression().assignedValues(),
                             startsAnew);
}

void DataSets::onPassedOn(const State &state, const Value &value) {
  if (decodes_.size() == 1 || engine_.lazyDepth > 0) return;
  // A helper that reads one file passes on only that.
  engine_.memory.walk(state, value, [&](const Value &inner) {
    Decode &source = decodes_[inner[kDecoded]];
    source.isPassedOn |= inner[kDecoded] != 0 && !world_.loopEncloses(source.loop, engine_.loop());
  });
}

void DataSets::onConsumed(const State &state, const Call &call) {
  if (decodes_.size() == 1 || !engine_.tracksPythonValues()) return;
  const model::Words &batching = names("batching");
  const bool takesBatches =
      call.keyword(batching) || batching.has(engine_.frame->expression().callee().foreignName());
  for (const Argument &argument : call.arguments)
    engine_.memory.walk(state, argument.value, [&](const Value &inner) {
      if (inner[kDecoded] != 0) decodes_[inner[kDecoded]].isServed |= takesBatches;
    });
}

Value DataSets::openStream(State &state, const model::Model &model, const Call &call,
                           ObjectId callee) {
  const Argument *name = call.subject(model);
  const bool isLarge = name && name->value.asString() && !model.variant &&
                       std::ranges::any_of(names("large-data-sets").all, [&](Symbol known) {
                         return name->value.text.view().starts_with(known.view());
                       });
  const Value stream = engine_.effects.inert(state, call, callee);
  if (!isLarge && !model.variant) return stream;
  // A split may be cut down, as in "train[:1%]".
  const bool isCut = std::ranges::any_of(call.arguments, [](const Argument &argument) {
    return argument.value.asString() && argument.value.text.view().ends_with(']');
  });
  const DecodeId id = decodes_.obtain(engine_.here()).first;
  decodes_[id] = {.site = engine_.site(), .isStream = true, .isLarge = isLarge && !isCut};
  return stream.with(kDecoded, id);
}

void DataSets::onStreamMethod(const ir::Instruction &call, const Value &stream, Value &result) {
  if (names("keeps-stream").has(call.name)) result[kDecoded] = stream[kDecoded];
  // With a file's name, the cache is on disk.
  if (!names("caching").has(call.name) || call.operands.size() > 1) return;
  if (isPreloading(engine_.site()))
    return engine_.silence(kDecodeTopic, Reason::Intended, engine_.site());
  const Decode &source = decodes_[stream[kDecoded]];
  domain_.facts.eagerLoads.push_back(
      {.form = EagerLoad::Form::Cache,
       .path = engine_.pathTo(engine_.frame->context, engine_.site()),
       .decode = source.site,
       .mayFit = !source.isLarge});
}

bool DataSets::servesItem() const {
  for (const Frame *frame = engine_.frame; frame; frame = frame->caller)
    if (frame->function->kind == ir::FunctionKind::Generator ||
        frame->function->name == "__getitem__" || frame->function->name == "__next__")
      return true;
  return false;
}

bool DataSets::buildsDataSet() const {
  for (const Frame *frame = engine_.frame; frame; frame = frame->caller) {
    const ObjectId type = object(frame->scope).parent;
    if (frame->function->name == ir::protocol::kConstruct &&
        object(type).kind == ObjectKind::Class &&
        engine_.attributes.classMember(type, Symbol("__getitem__")).isSet())
      return true;
  }
  return false;
}

DecodeId DataSets::decode(const model::Model &model, const Call &call) {
  if (engine_.loop() == 0 || call.arguments.empty() || call.keyword(names("mapping"))) return 0;
  const bool isOneItem = call.arguments[0].value.constant || servesItem();
  if (isOneItem || !(call.arguments[0].value[kListed] || buildsDataSet())) {
    engine_.silence(kDecodeTopic, isOneItem ? Reason::OneItem : Reason::NotKnownAsListing,
                    engine_.site());
    return 0;
  }
  const auto [id, isNew] = decodes_.obtain(engine_.here());
  if (isNew)
    decodes_[id] = {.site = engine_.site(),
                    .loop = engine_.loop(),
                    .ofBytes = model.integral,
                    .isServed = buildsDataSet()};
  return id;
}

void DataSets::onCycle(const Call &call) {
  const ir::Instruction *read = call.arguments.empty() ? nullptr : call.arguments[0].definition;
  if (!read || engine_.lazyDepth > 0) return;
  const model::Words &loaders = priors("loaders");
  const Object &source = object(world_.soleObject(call.value(0)));
  const auto isLoader = [&](ObjectId id) { return loaders.occurIn(object(object(id).type).name); };
  const auto endsName = [&](Symbol word) {
    return read->name.view().substr(0, read->name.view().find('@')).ends_with(word.view());
  };
  if (std::ranges::any_of(world_.objectsOf(call.value(0)), isLoader) ||
      (source.kind == ObjectKind::Open && source.type == 0 && read->op != ir::Op::Call &&
       std::ranges::any_of(loaders.all, endsName)))
    domain_.facts.eagerLoads.push_back(
        {.form = EagerLoad::Form::Cycle,
         .path = engine_.pathTo(engine_.frame->context, engine_.site()),
         .holder = engine_.quote(call.arguments[0])});
}

Value DataSets::apply(State &state, const model::Model &model, Call &call, ObjectId callee) {
  switch (model.effect) {
  case effect::kListing:
    if (!model.variant)
      return engine_.containers.makeOf(state, container::kList, Value().with(kListed));
    break;
  case effect::kDecode:
    if (!model.variant)
      return Value{.kind = model.tensor ? Kind::Tensor : Kind::Array}.with(kDecoded,
                                                                           decode(model, call));
    break;
  default: onCycle(call); return call.value(0);
  }
  Value result = engine_.effects.inert(state, call, callee);
  result[kListed] = model.effect == effect::kListing;
  if (model.effect == effect::kDecode) result[kDecoded] = decode(model, call);
  return result;
}

DecodeId DataSets::decodedIn(const State &state, const Value &value) const {
  const ObjectId list = world_.find(value, ObjectKind::Container);
  return list != 0 ? engine_.memory.read(state, {list, field::kElements})[kDecoded]
                   : value[kDecoded];
}

bool DataSets::mayBeListing(const State &state, const Value &value) const {
  const ObjectId list = world_.find(value, ObjectKind::Container);
  return value[kListed] ||
         (list != 0 && engine_.memory.read(state, {list, field::kElements})[kListed]);
}

void DataSets::onProjected(State &state, const Value &whole, const Projection &how,
                           Value &part) const {
  if (how.form == Projection::Form::Element) part[kListed] |= whole[kListed];
  // The pieces that a picture is cut into are as large as it is, all told.
  if (how.form == Projection::Form::Element && whole[kDecoded] != 0 && whole.kind == Kind::Object &&
      !decodes_[whole[kDecoded]].isStream)
    part[kDecoded] = whole[kDecoded];
  if (how.form != Projection::Form::Slice) return;
  for (const Symbol bound : {field::kStop, field::kStep}) // a batch or a sample
    part[kListed] &= !engine_.memory.read(state, {world_.soleObject(how.key), bound}).isSet();
}

void DataSets::onListMade(State &state, const Call &call, ObjectId list) {
  Value item = engine_.memory.read(state, {list, field::kElements});
  // With a count, it takes a sample.
  const bool isListed = (item[kListed] || call.value(0)[kListed]) && call.positionalCount() == 1 &&
                        !call.keyword(sampling_);
  if (item.isSet() && std::exchange(item[kListed], isListed) != isListed)
    engine_.memory.write(state, {list, field::kElements}, item);
}

void DataSets::onModelled(State &state, const ModelledCall &done, Value &result) {
  const auto &[model, name, call] = done;
  if (model.effect == effect::kList && !model.variant)
    onListMade(state, call, world_.soleObject(result));
  if (model.effect == effect::kCopy) result[kDecoded] = call.value(0)[kDecoded];
  if (model.effect == effect::kLoadFile)
    result[kListed] = model.variant; // a table may well list files
  if (!engine_.tracksPythonValues()) return;
  if (model.effect == effect::kLoadFile && !model.variant) result[kDecoded] = decode(model, call);
  onConsumed(state, call);
  const DecodeId source = decodes_.size() > 1 ? decodedIn(state, call.value(0)) : 0;
  if (source == 0 || result.kind == Kind::Number ||
      world_.find(result, ObjectKind::Container) != 0 ||
      !(model.keepsSize || model.effect == effect::kConvert || model.effect == effect::kReshape ||
        model.effect == effect::kConcatenate || names("keeps-data").has(name)))
    return;
  result[kDecoded] = source;
  if (world_.find(call.value(0), ObjectKind::Container) != 0)
    decodes_[source].isJoined |= !world_.loopEncloses(decodes_[source].loop, engine_.loop());
  else
    decodes_[source].isReadLater |= call.value(0).kind == Kind::Object &&
                                    !world_.loopEncloses(decodes_[source].loop, engine_.loop());
  if (result.kind != Kind::Tensor)
    result =
        Value{.kind = Kind::Array, .flags = result.flags, .tags = result.tags}.with(kGraphs, 0);
  const model::Model *type = domain_.sizes.elementTypeIn(call.dropping(1));
  if (!type) return;
  const bool wasBytes = !type->integral && std::exchange(decodes_[source].ofBytes, false);
  if (type->elementBytes != sizeof(double))
    decodes_[source].widened = {};
  else if (wasBytes)
    decodes_[source].widened = engine_.site();
}

void DataSets::onIndex(const State &state, const Value &whole, const Value &key,
                       Value &result) const {
  const auto takesAll = [&] {
    bool all = true;
    engine_.memory.walk(state, key, [&](const Value &part) {
      const ObjectId id = world_.soleObject(part);
      all &= !engine_.memory.read(state, {id, field::kStop}).isSet() &&
             (id != 0 || part.asNumber() == -1.0 || part.kind == Kind::Unknown);
    });
    return all;
  };
  if (whole.kind == Kind::Array && world_.find(key, ObjectKind::Container) != 0)
    result[kDecoded] = takesAll() ? whole[kDecoded] : 0;

  const ObjectId source = world_.soleObject(whole);
  const ObjectId slice =
      object(world_.soleObject(key)).name == container::kSlice ? world_.soleObject(result) : 0;
  // One entry that is looked up is not the whole table.
  if (object(source).name == container::kDict && !key.constant && !key[kListed])
    result[kDecoded] = 0;
  // Only a loop over all positions, or all keys, reaches every file.
  const bool reachesAll = key[kListed] || (key.counter && world_.loops[engine_.loop()].spansData);
  if (slice == 0 && (object(source).name == container::kList ||
                     (object(source).name == container::kDict && !key.constant)))
    result[kListed] &= reachesAll;
  else if (object(source).kind != ObjectKind::Container)
    result[kListed] |=
        whole[kListed] && (key.constant || reachesAll ||
                           (world_.find(key, ObjectKind::Container) != 0 && takesAll()));
}

void DataSets::onResult(const State &state, const ir::Instruction &instruction, Value &result) {
  const auto operand = [&](std::size_t index) -> const Value & {
    return state.registers[instruction.operands[index].reg].value;
  };
  switch (instruction.op) {
  case ir::Op::GetItem:
    // `if len(files) > most: files = files[:most]` caps the list on both paths.
    if (const ObjectId slice = world_.soleObject(operand(1));
        operand(0).objects != 0 && object(slice).name == container::kSlice &&
        engine_.memory.read(state, {slice, field::kStop}).isSet() &&
        mayBeListing(state, operand(0)) &&
        isGuardedBy(engine_.site(), [&](const ir::Expression &part) {
          return part.value().isCall() && names("length").has(part.value().callee().foreignName());
        }))
      capped_.add(world_.objectsOf(operand(0)));
    if (decodes_[operand(0)[kDecoded]].isStream) result[kDecoded] = operand(0)[kDecoded];
    onIndex(state, operand(0), operand(1), result);
    return;
  case ir::Op::Unpack:
    if (instruction.number == 0 &&
        (operand(0).kind == Kind::Array || decodes_[operand(0)[kDecoded]].isStream))
      result[kDecoded] = operand(0)[kDecoded];
    break;
  case ir::Op::Binary:
  case ir::Op::Update:
    if (operand(0)[kDecoded] == 0 || operand(0).kind == Kind::Object ||
        instruction.name.view().find_first_of("+-*/") == std::string_view::npos)
      break;
    result[kDecoded] = operand(0)[kDecoded];
    if (instruction.name == "/" && operand(0).kind == Kind::Array &&
        decodes_[result[kDecoded]].ofBytes)
      decodes_[result[kDecoded]].widened = engine_.site();
    break;
  case ir::Op::Call:
  case ir::Op::CallMethod:
    if (sampling_.has(instruction.name)) return;
    if (instruction.op == ir::Op::CallMethod && operand(0)[kDecoded] != 0 &&
        operand(0).kind == Kind::Object) {
      if (decodes_[operand(0)[kDecoded]].isStream)
        return onStreamMethod(instruction, operand(0), result);
      // With arguments, it reads a window or a band.
      if (instruction.operands.size() == 1 && names("reading-pixels").has(instruction.name))
        result = Value{.kind = Kind::Array}.with(kDecoded, operand(0)[kDecoded]);
    }
    // A transform that is out of sight returns the same picture.
    if (instruction.operands.size() >= 2 && operand(1)[kDecoded] != 0 && result[kDecoded] == 0 &&
        world_.find(result, ObjectKind::Open) != 0) {
      const auto isTransform = [&](const ir::Expression &part) {
        return priors("cutting").occurIn(part.identifier()) ||
               (instruction.operands.size() == 2 &&
                priors("transforms").occurIn(part.identifier()));
      };
      if (engine_.frame->expression().callee().anyInChain(isTransform))
        result[kDecoded] = operand(1)[kDecoded];
    }
    break;
  case ir::Op::Make:
    if (instruction.name != container::kString) return;
    break;
  case ir::Op::Next:
    if (capped_.empty() || std::ranges::none_of(world_.objectsOf(operand(0)),
                                                [&](ObjectId id) { return capped_.contains(id); }))
      break;
    result[kListed] = false;
    return;
  case ir::Op::GetField: break;
  default: return;
  }
  for (std::size_t index = 0; index < instruction.operands.size(); ++index)
    result[kListed] |= operand(index)[kListed];
}

bool DataSets::isPreloading(const Site &site) const {
  return isGuardedBy(site, [&](const ir::Expression &part) {
    // A string names an option if it is a key. Compared with one, it must be the word itself.
    if (part.is(ir::Op::String) && part.user().is(ir::Op::Binary))
      return priors("preloading").has(part->name);
    return priors("preloading").occurIn(part.is(ir::Op::String) ? part->name : part.identifier());
  });
}

void DataSets::conclude() {
  constexpr double kFewFiles = 100;
  std::set<DecodeId> reported;
  std::set<std::pair<ContextId, LoopId>> loaders; // pictures and their labels are one data set
  for (const Insertions::Insertion &insertion : domain_.insertions.all()) {
    for (const Value &item : insertion.items) {
      const Decode &source = decodes_[item[kDecoded]];
      // A picture that was only opened has no pixels yet.
      const bool isHandle =
          model::is(object(object(world_.soleObject(item)).type).model, effect::kDecode);
      const bool isOpenOnly =
          isHandle && !source.isServed && !source.isReadLater && !source.isJoined;
      const LoopId id =
          isOpenOnly || source.isStream ? 0 : domain_.insertions.growsOver(insertion, source.loop);
      const auto drops = [&](Reason reason, bool applies) {
        if (applies && item[kDecoded] != 0) engine_.silence(kDecodeTopic, reason, insertion.site);
        return applies;
      };
      if (drops(isOpenOnly ? Reason::SizeUnknown : Reason::NotAccumulated, id == 0)) continue;
      // A holder that an outer loop makes anew has one item, such as the frames of a clip.
      LoopId outer = world_.loops[id].parent;
      while (outer != 0 && (world_.loops[outer].structural ||
                            domain_.insertions.growsOver(insertion, outer) != 0))
        outer = world_.loops[outer].parent;
      // This caller shows that better than the function can on its own.
      if (outer != 0 && !engine_.pathTo(insertion.context, insertion.site).inTest)
        engine_.facts.callers.resolved.push_back(keyOf(insertion.site, insertion.site));
      const Loop &loop = world_.loops[id];
      if (drops(Reason::OneItem,
                outer != 0 || (loop.trips > 0 && loop.trips < kFewFiles && loop.parent == 0) ||
                    loop.mayBreak) ||
          drops(Reason::Intended, engine_.summaries.uses(*source.site.unit, *source.site.function,
                                                         names("animating")) ||
                                      isPreloading(source.site) || isPreloading(insertion.site)) ||
          drops(
              Reason::SameCause,
              !reported.insert(item[kDecoded]).second ||
                  !loaders.emplace(loop.context, loop.site.function->isCallable() ? 0 : id).second))
        continue;
      // Blown up eightfold, or only ever needed a batch at a time, it is worth mending either way.
      const bool isWasteful =
          source.widened || (source.isServed && (!isHandle || source.isPassedOn));
      const bool isLocal =
          !source.isPassedOn && loop.site.function->isCallable() &&
          (!insertion.holder.code || insertion.holder.code.instruction->op == ir::Op::Load);
      domain_.facts.eagerLoads.push_back(
          {.path = engine_.pathTo(insertion.context, insertion.site),
           .holder = insertion.holder,
           .decode = source.site,
           .loop = loop.site,
           .widened = source.widened,
           .isUsedWhole = !isWasteful && (source.isJoined || insertion.array != 0),
           .isLocal = !isWasteful && isLocal});
    }
  }
}

} // namespace oomlint::data
