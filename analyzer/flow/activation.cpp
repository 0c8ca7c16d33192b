// Entering and leaving a project function.

#include "flow/machine.h"

namespace oomlint::flow {

using ir::VariableKind;

bool Calls::is(Trait trait, ObjectId id) const {
  return has(trait, *object(id).unit, *object(id).function, machine_.library.hints);
}

Calls::Interest Calls::interestIn(const State &state, ObjectId function, const Call &call) {
  const ir::Function &code = *object(function).function;
  const bool python = object(function).unit->isPython();
  const bool isSmall = is(Trait::Small, function);
  // Of a decorator only the wrapper counts. One that makes none registers or documents.
  if (decorating_ && !isSmall && !object(function).unit->hasNested(code)) return Interest::None;
  const auto isTracked = [&](ObjectId id) {
    const Object &passed = object(id);
    return passed.network || passed.kind == ObjectKind::Resource ||
           passed.kind == ObjectKind::Address ||
           (!python && object(passed.type).kind == ObjectKind::Class);
  };
  const auto matters = [&](const Argument &argument) {
    if (std::ranges::any_of(world_.objectsOf(argument.value), isTracked) ||
        argument.value.size != 0 || argument.value.decoded != 0 ||
        machine_.buffers[argument.value.buffer].small ||
        machine_.buffers[argument.value.buffer].origin == Buffer::Origin::Message)
      return true;
    const SetId graphs =
        machine_.holds.withoutHolds(machine_.autograd.graphsIn(state, argument.value));
    return machine_.autograd.mayMatter(graphs) ||
           (graphs != 0 && machine_.autograd.trains(machine_.entryContext) && isSmall);
  };
  // A getter or a one-line helper costs less to follow than to guess at.
  const bool tiny = machine_.frame->depth < 2 && is(Trait::Tiny, function);
  if (tiny || std::ranges::any_of(call.arguments, matters)) return Interest::Tracked;
  // A trainer that is passed along will be called further down.
  const bool isMethod = object(object(function).parent).kind == ObjectKind::Class;
  const auto holdsPromise = [&](const Argument &argument) {
    const ObjectId type = object(world_.soleObject(argument.value)).type;
    return object(type).kind == ObjectKind::Class &&
           !(isMethod && &argument == call.arguments.data()) && is(Trait::Promising, type);
  };
  if (!python || std::ranges::any_of(call.arguments, holdsPromise)) return Interest::Promising;
  return is(Trait::Promising, function) ? Interest::Promising : Interest::Plain;
}

bool Calls::shouldFollow(const State &state, ObjectId function, const Call &call) {
  const ir::Function &code = *object(function).function;
  return !code.isDeclaration() && isWorthFollowing(state, function, call) &&
         !object(function).unit->withBody(code).damaged;
}

bool Calls::isWorthFollowing(const State &state, ObjectId function, const Call &call) {
  const ir::Function &code = *object(function).function;
  Frame &caller = *machine_.frame;
  for (const Frame *frame = &caller; frame; frame = frame->caller)
    if (frame->function == &code && frame->at) return false;
  if (!caller.at || (&code == machine_.entry.function && machine_.lazyDepth == 0)) return true;

  const std::uint32_t budget = machine_.entryIsTest ? limit::kTestSteps : limit::kStepsWithCalls;
  bool follow = machine_.steps < budget && caller.depth < limit::kCallDepth;
  if (follow) {
    const Interest interest = interestIn(state, function, call);
    if (interest == Interest::None) return false;
    if (interest != Interest::Tracked) follow = caller.depth < limit::kPlainCallDepth;
    if (interest == Interest::Promising && object(function).unit->isPython())
      follow &= plainSteps < limit::kPromisingSteps;
    // Leaving out a plain call hides nothing that the function's own analysis would see.
    if (interest == Interest::Plain) return follow && plainSteps < limit::kPlainSteps;
  }
  if (!follow && !machine_.networks.inForward()) caller.complete = false;
  if (!follow) machine_.silence(Silence::Topic::Any, Reason::OverBudget, machine_.site());
  return follow;
}

Vector<Argument> Calls::expand(State &state, const Call &call) {
  Vector<Argument> expanded;
  expanded.reserve(call.arguments.size());
  for (const Argument &argument : call.arguments) {
    const ObjectId dict = argument.spread == ir::Spread::Keywords && !argument.value.inexact
                              ? world_.soleObject(argument.value)
                              : 0;
    const auto items = argument.spread == ir::Spread::Items
                           ? machine_.containers.exactElements(state, argument.value)
                           : std::nullopt;
    if (items) {
      for (const Value &item : *items) expanded.push_back({{item}});
    } else if (object(dict).kind == ObjectKind::Container) {
      const Shared<Fields> entries = machine_.memory.fields(state, dict);
      for (const auto &[name, value] : *entries) {
        if (name == field::kElements)
          expanded.push_back(argument);
        else if (!field::isInternal(name))
          expanded.push_back({{value}, name});
      }
    } else {
      expanded.push_back(argument);
    }
  }
  return expanded;
}

void Calls::bindParameters(State &state, ObjectId function, const Frame &frame, const Call &call) {
  const std::vector<ir::Variable> &variables = frame.function->variables;
  Fields bound;
  bound.reserve(variables.size());
  Call extraItems;
  Call extraKeywords;
  SetId unplaced = 0; // the history in arguments whose parameter cannot be told
  bool uncertain = false;
  std::size_t next = 0;
  for (const Argument &argument : expand(state, call)) {
    const ir::Variable *named =
        argument.keyword.empty() ? nullptr : frame.function->variable(argument.keyword);
    if (argument.spread != ir::Spread::No || (uncertain && argument.keyword.empty())) {
      uncertain = true;
      unplaced = world_.sets.unite(unplaced, machine_.autograd.graphsIn(state, argument.value));
      (argument.spread == ir::Spread::Keywords ? extraKeywords : extraItems)
          .arguments.push_back(argument);
    } else if (named && (named->kind == VariableKind::Parameter ||
                         named->kind == VariableKind::KeywordOnly)) {
      bound[named->name] = argument.value;
    } else if (!argument.keyword.empty()) {
      extraKeywords.arguments.push_back(argument);
    } else if (next < variables.size() && variables[next].kind == VariableKind::Parameter) {
      bound[variables[next++].name] = argument.value;
    } else {
      extraItems.arguments.push_back(argument);
      machine_.ownership.escape(state, argument.value);
    }
  }

  for (const ir::Variable &parameter : variables) {
    if (parameter.kind == VariableKind::Local) break;
    Value value = bound.find(parameter.name) ? bound[parameter.name] : Value::unset();
    if (parameter.kind == VariableKind::ExtraItems)
      value = machine_.containers.make(state, container::kTuple, extraItems, parameter.name);
    if (parameter.kind == VariableKind::ExtraKeywords)
      value = machine_.containers.make(state, container::kDict, extraKeywords, parameter.name);
    if (!value.isSet() && !uncertain)
      value = machine_.memory.read(state, {function, parameter.name});
    if (!value.isSet() || (value.kind == Kind::Unknown && frame.unit->isPython())) {
      const ObjectId open = machine_.memory.child(frame.scope, parameter.name);
      const Value passed = value;
      value = world_.reference(open);
      value.graphs = passed.isSet() ? passed.graphs : machine_.autograd.part(unplaced, false);
      value.size = passed.size;
      value.counter = passed.counter;
      value.listed = passed.listed;
      value.buffer = passed.buffer;
      value.decoded = passed.decoded;
      state.assumed.erase(open);
      if (frame.isEntry) value.graphs = machine_.autograd.entryParameter(frame, parameter);
    }
    machine_.names.applyType(value, frame.scope, parameter.type);
    bound[parameter.name] = value;
    if (std::ranges::count(frame.function->lostNames, parameter.name) > 0)
      machine_.memory.lose(state, value, Escape::Skipped);
  }
  state.heap[frame.scope] = {};
  machine_.memory.edit(state, frame.scope) = std::move(bound);
}

Value Calls::interpret(State &state, ObjectId function, Call &call, Resumed *resumed) {
  Frame &caller = *machine_.frame;
  const Object &callee = object(function);
  const ir::Function &code = *callee.function;
  // The frame that starts an entry point is no part of the program.
  const bool fromEntry = caller.at == nullptr;
  const ContextId context = fromEntry && &code == machine_.entry.function
                                ? machine_.entryContext
                                : world_.contexts.obtain(machine_.here({}, function)).first;
  if (context != machine_.entryContext)
    world_.contexts[context] = {.parent = caller.context,
                                .call = fromEntry ? Site{} : caller.site(),
                                .callee = {callee.unit, &code, nullptr, code.span}};
  const bool isMethod = object(callee.parent).kind == ObjectKind::Class;
  world_.contexts[context].onNetwork =
      machine_.networks.inForward() || (isMethod && machine_.networks.isNetwork(call.value(0)));

  world_.contexts[context].tensorArguments.clear();
  for (const Argument &argument : call.arguments)
    machine_.holds.findTensors(state, argument, world_.contexts[context].tensorArguments);

  static const Symbol kFrame("$frame");
  const ObjectId scope = world_.objects.obtain({&code, context, kFrame}).first;
  object(scope) = {.kind = ObjectKind::Frame,
                   .lazy = machine_.lazyDepth > 0,
                   .parent = callee.parent,
                   .stamp = machine_.steps,
                   .unit = callee.unit,
                   .function = &code};
  Frame frame{.caller = &caller,
              .unit = callee.unit,
              .function = &code,
              .scope = scope,
              .context = context,
              .depth = caller.depth + (fromEntry ? 0 : 1),
              .isEntry = &code == machine_.entry.function && machine_.lazyDepth == 0};
  enteredEntry |= frame.isEntry;

  Vector<Slot> registers = std::exchange(state.registers, {});
  State entry = state;
  bindParameters(entry, function, frame, call);
  const std::uint32_t start = machine_.steps;
  const std::uint32_t plainBefore = plainSteps;
  const std::uint32_t passesBefore = machine_.networks.passCount;
  machine_.interpreter.run(frame, std::move(entry));
  if (!frame.isEntry && machine_.networks.passCount == passesBefore &&
      !machine_.networks.inForward())
    plainSteps = plainBefore + (machine_.steps - start);

  caller.complete &= frame.complete;
  if (!frame.isEntry && machine_.lazyDepth == 0 && !machine_.entryIsTest && !machine_.abandoned) {
    // One that had nearly the whole budget would get no further as an entry point of its own.
    const bool hadAllPlainSteps =
        !caller.function->isCallable() && plainBefore < limit::kPlainSteps / 4;
    const bool hadItsTurn = start < limit::kStepsWithCalls / 16 &&
                            (machine_.steps > limit::kStepsWithCalls || hadAllPlainSteps);
    if (frame.complete || hadItsTurn) followed_.insert(&code);
    if (state.grad >= GradMode::Off && shielded_.insert(&code).second)
      machine_.facts.callers.settled.push_back(keyOf(world_.contexts[context].callee));
    // A private method of that name elsewhere is most likely a subclass's override of this one.
    if (state.grad == GradMode::Off && caller.isEntry && caller.at &&
        code.name.view().starts_with('_') &&
        machine_.site().text().starts_with("self." + code.name.str()))
      machine_.facts.callers.shieldedNames.push_back(code.name);
  }
  if (resumed) *resumed = {frame.yielded.isSet() ? frame.yielded : Value{}, frame.gradAtYield};
  // A Python function that only raises is an abstract method; an endless generator still yields.
  if (frame.returns.empty()) state.registers = registers;
  if (frame.returns.empty() && (callee.unit->isPython() || machine_.abandoned))
    return unknown(state, function, call);
  return leave(state, frame, call, std::move(registers));
}

Value Calls::leave(State &state, Frame &frame, const Call &call, Vector<Slot> registers) {
  const bool hasClosures = !frame.unit->outline(*frame.function).children.empty();
  const auto restore = [&](State &after) {
    const bool isLast = !frame.returns.empty() && &after == &frame.returns.back().state;
    after.registers = isLast ? std::exchange(registers, {}) : registers;
    for (std::size_t i = 0; i < call.arguments.size() && i < frame.function->variables.size();
         ++i) {
      const ir::Variable &parameter = frame.function->variables[i];
      if (!parameter.reference || parameter.kind != VariableKind::Parameter || frame.isEntry)
        continue;
      const Value last = machine_.memory.read(after, {frame.scope, parameter.name});
      if (!call.arguments[i].origin)
        machine_.ownership.escape(after, last);
      else if (last.isSet() && last != call.arguments[i].value)
        machine_.memory.store(after, call.arguments[i].origin, {last});
    }
    if (!hasClosures) after.heap.erase(frame.scope);
  };
  if (!frame.unit->isPython()) {
    for (State &thrown : frame.thrown) {
      restore(thrown);
      machine_.ownership.onReturn(thrown, state, Value::null());
      machine_.frame->raised.push_back(std::move(thrown));
    }
  }
  Vector<Outcome> outcomes;
  for (Outcome &outcome : frame.returns) {
    restore(outcome.state);
    machine_.ownership.onReturn(outcome.state, state, outcome.value);
    addOutcome(outcomes, std::move(outcome));
  }
  if (outcomes.empty()) {
    state.alive = false;
    return {};
  }
  for (; outcomes.size() > 1; outcomes.pop_back()) {
    if (call.forks) {
      call.forks->push_back(std::move(outcomes.back()));
    } else {
      machine_.memory.join(outcomes[0].state, outcomes.back().state);
      outcomes[0].value = joined(outcomes[0].value, outcomes.back().value);
    }
  }
  state = std::move(outcomes[0].state);
  return outcomes[0].value;
}

} // namespace oomlint::flow
