// Entering and leaving a project function.

#include "engine/engine.h"

namespace oomlint::engine {

using ir::VariableKind;

std::vector<Argument> Calls::expand(State &state, const Call &call) {
  std::vector<Argument> expanded;
  expanded.reserve(call.arguments.size());
  for (const Argument &argument : call.arguments) {
    const ObjectId dict = argument.spread == ir::Spread::Keywords && !argument.value.inexact
                              ? world_.soleObject(argument.value)
                              : 0;
    const auto items = argument.spread == ir::Spread::Items
                           ? engine_.containers.exactElements(state, argument.value)
                           : std::nullopt;
    if (items) {
      for (const Value &item : *items) expanded.push_back({{item}});
    } else if (object(dict).kind == ObjectKind::Container) {
      const Shared<Fields> entries = engine_.memory.fields(state, dict);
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
  const ir::Variables &variables = frame.function->variables;
  Fields bound;
  bound.reserve(variables.size());
  Call extraItems;
  Call extraKeywords;
  Value unplaced = Value::unset(); // the arguments whose parameter cannot be told
  bool uncertain = false;
  std::size_t next = 0;
  for (const Argument &argument : expand(state, call)) {
    const ir::Variable *named =
        argument.keyword.empty() ? nullptr : frame.function->variable(argument.keyword);
    if (argument.spread != ir::Spread::No || (uncertain && argument.keyword.empty())) {
      uncertain = true;
      unplaced = joined(unplaced, argument.value);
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
      engine_.events.untracked(state, argument.value);
    }
  }

  for (const ir::Variable &parameter : variables) {
    if (parameter.kind == VariableKind::Local) break;
    Value value = bound.find(parameter.name) ? bound[parameter.name] : Value::unset();
    if (parameter.kind == VariableKind::ExtraItems)
      value = engine_.containers.make(state, container::kTuple, extraItems, parameter.name);
    if (parameter.kind == VariableKind::ExtraKeywords)
      value = engine_.containers.make(state, container::kDict, extraKeywords, parameter.name);
    if (!value.isSet() && !uncertain)
      value = engine_.memory.read(state, {function, parameter.name});
    if (!value.isSet() || (value.kind == Kind::Unknown && frame.unit->isPython())) {
      const ObjectId open = engine_.memory.child(frame.scope, parameter.name);
      const Value passed = value;
      value = world_.reference(open);
      value.counter = passed.counter;
      value.flags = passed.flags;
      value.tags = passed.tags;
      if (!passed.isSet() && unplaced.isSet())
        engine_.events.projected(state, unplaced, {Projection::Form::Anywhere}, value);
      state.assumed.erase(open);
      if (frame.isEntry) engine_.events.entryParameter(frame, parameter, value);
    }
    engine_.names.applyType(value, frame.scope, parameter.type);
    bound[parameter.name] = value;
    if (std::ranges::count(frame.function->lostNames, parameter.name) > 0)
      engine_.memory.lose(state, value, Escape::Skipped);
  }
  state.heap[frame.scope] = {};
  engine_.memory.edit(state, frame.scope) = std::move(bound);
}

Value Calls::interpret(State &state, ObjectId function, Call &call, Inlining::Choice choice,
                       Value *yielded) {
  Frame &caller = *engine_.frame;
  const Object &callee = object(function);
  const ir::Function &code = *callee.function;
  // The frame that starts an entry point is no part of the program.
  const bool fromEntry = caller.at == nullptr;
  const ContextId context = fromEntry && &code == engine_.entry.function
                                ? engine_.entryContext
                                : world_.contexts.obtain(engine_.here({}, function)).first;
  if (context != engine_.entryContext)
    world_.contexts[context] = {.parent = caller.context,
                                .call = fromEntry ? Site{} : caller.site(),
                                .callee = {callee.unit, &code, nullptr, code.span}};
  static const Symbol kFrame("$frame");
  const ObjectId scope = world_.objects.obtain({&code, context, kFrame}).first;
  object(scope) = {.kind = ObjectKind::Frame,
                   .lazy = engine_.lazyDepth > 0,
                   .parent = callee.parent,
                   .stamp = engine_.steps,
                   .unit = callee.unit,
                   .function = &code};
  Frame frame{.caller = &caller,
              .unit = callee.unit,
              .function = &code,
              .scope = scope,
              .context = context,
              .isEntry = &code == engine_.entry.function && engine_.lazyDepth == 0};
  Inlining::place(frame, choice);
  enteredEntry |= frame.isEntry;
  engine_.events.entering(state, frame, call);

  std::vector<Register> registers = std::exchange(state.registers, {});
  State entry = state;
  bindParameters(entry, function, frame, call);

  const std::uint32_t spentBefore = engine_.inlining.spent();
  engine_.interpreter.run(frame, std::move(entry));
  engine_.inlining.account(frame, choice);
  caller.complete &= frame.complete;
  if (!frame.isEntry && engine_.lazyDepth == 0 && !engine_.entryIsTest && !engine_.abandoned) {
    // One that had nearly all the steps would get no further as an entry point of its own.
    if (frame.complete || spentBefore < engine_.inlining.spent() / 16)
      followed_.insert({{&code, 0}, {&code, object(world_.soleObject(call.value(0))).type}});
    engine_.events.followed(state, frame);
  }
  if (yielded && frame.yielded.isSet()) *yielded = frame.yielded;
  // A Python function that only raises is an abstract method; an endless generator still yields.
  if (frame.returns.empty()) state.registers = registers;
  if (frame.returns.empty() && (callee.unit->isPython() || engine_.abandoned))
    return unknown(state, function, call);
  return leave(state, frame, call, std::move(registers));
}

Value Calls::leave(State &state, Frame &frame, const Call &call, std::vector<Register> registers) {
  const bool hasClosures = !frame.unit->outline(*frame.function).children.empty();
  const auto restore = [&](State &after) {
    const bool isLast = !frame.returns.empty() && &after == &frame.returns.back().state;
    after.registers = isLast ? std::exchange(registers, {}) : registers;
    for (std::size_t i = 0; i < call.arguments.size() && i < frame.function->variables.size();
         ++i) {
      const ir::Variable &parameter = frame.function->variables[i];
      if (!parameter.reference || parameter.kind != VariableKind::Parameter || frame.isEntry)
        continue;
      const Value last = engine_.memory.read(after, {frame.scope, parameter.name});
      if (!call.arguments[i].origin)
        engine_.events.untracked(after, last);
      else if (last.isSet() && last != call.arguments[i].value)
        engine_.memory.store(after, call.arguments[i].origin, {last});
    }
    if (!hasClosures) after.heap.erase(frame.scope);
  };
  if (!frame.unit->isPython()) {
    for (State &thrown : frame.thrown) {
      restore(thrown);
      engine_.events.returned(thrown, state, Value::null());
      engine_.frame->raised.push_back(std::move(thrown));
    }
  }
  std::vector<Outcome> outcomes;
  for (Outcome &outcome : frame.returns) {
    restore(outcome.state);
    engine_.events.returned(outcome.state, state, outcome.value);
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
      engine_.memory.join(outcomes[0].state, outcomes.back().state);
      outcomes[0].value = joined(outcomes[0].value, outcomes.back().value);
    }
  }
  state = std::move(outcomes[0].state);
  return outcomes[0].value;
}

} // namespace oomlint::engine
