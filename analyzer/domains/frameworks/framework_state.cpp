#include "domains/frameworks/domain.h"

#include "domains/frameworks/settings.h"
#include "engine/guards.h"

namespace oomlint::frameworks {

using Kept = Registration::Kind;

constexpr double kManySteps = 20;
constexpr double kLongRun = 1000;
const EffectGroup kBuildsState{{effect::kGraphOp, effect::kRunGraph, effect::kNewGraph,
                                effect::kAddHook, effect::kOpenFigure, effect::kCloseFigure,
                                effect::kCompileBySize},
                               EffectGroup::Central};

FrameworkState::FrameworkState(Domain &domain) : Part(domain) {
  Events &events = engine_.events;
  engine_.effects.handle<&FrameworkState::apply>(
      {effect::kGraphOp, effect::kRunGraph, effect::kNewGraph, effect::kOpenSession,
       effect::kCloseSession, effect::kFitModel, effect::kAddHook, effect::kOpenFigure,
       effect::kCloseFigure},
      this);
  events.modelledCall.listen([this](State &, const ModelledCall &done, Value &) {
    onShowing(done.name);
    if (done.model.effect == effect::kForwardHook) onHook(done.model, done.call.value(0));
    if (done.model.effect == effect::kRemoveHook && done.call.arguments.size() == 1)
      log(done.model);
  });
  events.unknownCall.listen([this](State &state, ObjectId, const Call &call, Escape, Value &) {
    onHandedOn(state, call);
  });
  events.callingObject.listen([this](State &, ObjectId callee, Call &) {
    if (!graphFunctions_.empty() && graphFunctions_.contains(callee))
      log(*object(engine_.names.externalMember(object(callee).type, ir::protocol::kCall)).model,
          callee);
    return std::optional<Value>();
  });
  events.entryPlanned.listen([this](State &, EntryPoint &entry) { onEntry(entry); });
  events.appending.listen(
      [this](State &state, const Register &, const Value &item) { onAppended(state, item); });
  events.settingField.listen<&FrameworkState::onSetting>(this);
  events.fileEnded.listen<&FrameworkState::conclude>(this);
}

bool FrameworkState::usesGraphMode() {
  const ir::Unit &unit = *engine_.frame->unit;
  const auto [known, isNew] = usesGraphMode_.try_emplace(&unit);
  if (isNew) known->second = usesLibraryName(unit, names("graph-frameworks"), names("graph-mode"));
  return known->second;
}

bool FrameworkState::dependsOnEagerMode() const {
  const auto asks = [&](const ir::Expression &part) {
    return part.isCall() && names("eager-tests").occurIn(part.callee().identifier());
  };
  for (const Frame *frame = engine_.frame; frame && frame->at; frame = frame->caller)
    if (isGuardedBy(frame->site(), asks)) return true;
  return false;
}

bool FrameworkState::isLoopOfSteps(const Loop &loop) const {
  if (loop.implicit) return priors("stepping").occurIn(loop.site.function->name);
  return !loop.iterates || anyInHeader(loop, [&](const ir::Expression &part) {
    return priors("stepping").occurIn(part.identifier());
  });
}

void FrameworkState::log(const model::Model &model, ObjectId subject) {
  const Frame &frame = *engine_.frame;
  if (engine_.lazyDepth == 0 && frame.at && logged_.emplace(frame.at, frame.context).second)
    events_.push_back({&model, frame.site(), frame.context, engine_.loop(), subject});
}

void FrameworkState::onHook(const model::Model &model, const Value &receiver) {
  // A hook on an intermediate tensor goes with that tensor.
  const ObjectId owner = receiver[kLeaf] ? receiver[kOwner] : world_.soleObject(receiver);
  if (owner != 0 && (receiver[kLeaf] || !model.variant)) log(model, owner);
}

void FrameworkState::onHandedOn(const State &state, const Call &call) {
  if (figures_.empty()) return;
  for (const Argument &argument : call.dropping(call.onReceiver ? 1 : 0).arguments)
    engine_.memory.walk(state, argument.value,
                        [&](const Value &inner) { handedOn_.add(world_.objectsOf(inner)); });
}

void FrameworkState::onShowing(std::string_view callee) {
  if (!figures_.empty() && names("showing").has(callee)) showingEntries_.add(engine_.entryContext);
}

void FrameworkState::onAppended(const State &state, const Value &item) {
  if (events_.empty()) return;
  collected_.add(world_.objectsOf(item));
  for (const Value &member :
       engine_.containers.exactElements(state, item).value_or(std::vector<Value>{}))
    collected_.add(world_.objectsOf(member));
}

void FrameworkState::onSetting(State &, const Register &owner, Symbol name, const Register &source,
                               bool &) {
  if (const ObjectId settings = world_.find(owner.value, ObjectKind::Name);
      settings != 0 && source.value.asBool() == false && engine_.lazyDepth == 0 &&
      model::is(object(engine_.names.externalMember(settings, name)).model,
                effect::kFreeIntermediates))
    report(Kept::Intermediates, engine_.site(), engine_.frame->context, 0);
}

void FrameworkState::onEntry(EntryPoint &entry) {
  const Site &function = engine_.entry;
  const ir::Function &home = *function.unit->parent(*function.function);
  const auto &stores = function.unit->outline(home).stores;
  const auto found = stores.find(function.function->name);
  if (!function.unit->isPython() || found == stores.end()) return;
  // The application is often imported from afar, so the path in the decorator is the evidence.
  for (const ir::Point &store : found->second) {
    bool isRouted = false;
    ir::Expression value = ir::Expression(*function.unit, home, store).operand(0);
    for (; value.is(ir::Op::Decorate); value = value.operand(1)) {
      const ir::Expression decorator = value.operand(0);
      isRouted |= decorator.is(ir::Op::CallMethod) && names("routes").has(decorator->name) &&
                  decorator.operand(1).is(ir::Op::String) &&
                  decorator.operand(1)->name.view().starts_with('/');
    }
    if (!isRouted || !value.is(ir::Op::Closure) ||
        &function.unit->function(value->number) != function.function)
      continue;
    entry.repeats = true;
    handlers_.insert(function.function);
  }
}

void FrameworkState::onTrace(Trace trace, ObjectId compiled) {
  trace.site = engine_.site();
  trace.context = engine_.frame->context;
  trace.loop = engine_.loop();
  while (world_.loops[trace.loop].structural) trace.loop = world_.loops[trace.loop].parent;
  // One that is made in the loop is dropped there, with its traces.
  if (trace.loop != 0 && !world_.isMadeIn(trace.loop, compiled) &&
      logged_.emplace(trace.site.instruction, trace.context).second)
    traces_.push_back(std::move(trace));
}

Value FrameworkState::apply(State &state, const model::Model &model, Call &call, ObjectId callee) {
  const model::Words &sessions = priors("sessions");
  const ObjectId receiver = call.onReceiver ? world_.soleObject(call.value(0)) : 0;
  switch (model.effect) {
  case effect::kGraphOp:
  case effect::kRunGraph: {
    // On a receiver of unknown type, the method's name says little by itself.
    const bool byNameAlone =
        call.onReceiver && (object(object(receiver).type).kind != ObjectKind::Name ||
                            library_.function(Symbol(object(object(receiver).type).name.str() +
                                                     '.' + call.method.str())) != &model);
    // What is handed a session runs ops that exist.
    const bool isRun = model.effect == effect::kGraphOp &&
                       std::ranges::any_of(call.arguments, [&](const Argument &argument) {
                         return sessions.occurIn(argument.keyword);
                       });
    if (isRun || dependsOnEagerMode()) break;
    const auto isSession = [&](const ir::Expression &part) {
      return sessions.occurIn(part.identifier());
    };
    const bool isCertain = !byNameAlone || (model.effect == effect::kGraphOp && usesGraphMode());
    const bool mayRun = !isCertain && model.effect == effect::kRunGraph &&
                        engine_.frame->expression().any(isSession);
    const std::size_t before = events_.size();
    if (isCertain || mayRun)
      log(model, world_.soleObject(call.value(call.positionalCount() > 1 ? 1 : 0)));
    if (mayRun && !usesGraphMode()) {
      if (events_.size() > before) events_.back().doubtfulSession = std::max(receiver, ObjectId{1});
      engine_.memory.walk(state, call.value(1), [&](const Value &fetched) {
        if (model::is(object(object(world_.soleObject(fetched)).type).model, effect::kGraphOp))
          sessions_.add(receiver);
      });
    }
    if (!events_.empty() && events_.back().site.instruction == engine_.frame->at)
      events_.back().embedsArray |= std::ranges::any_of(call.arguments, [](const Argument &each) {
        return each.value[kSize] != 0 || each.value.kind == Kind::Array;
      });
    if (model.shipper) domain_.captures.embed(state, *model.shipper, call);
    const Value op = engine_.calls.unknown(state, callee, call);
    if (model.variant) assignments_.add(world_.objectsOf(op));
    if (const ObjectId type = object(world_.soleObject(op)).type;
        object(type).kind == ObjectKind::Name &&
        model::is(library_.exactFunction(
                      Symbol(object(type).name.str() + '.' + ir::protocol::kCall.str())),
                  effect::kRunGraph))
      graphFunctions_.add(world_.objectsOf(op));
    return op;
  }
  case effect::kAddHook: onHook(model, call.value(0)); break;
  case effect::kOpenFigure: {
    // A figure with a fixed name or number is reused.
    const Argument *name = call.subject(model);
    Value figure = engine_.effects.inert(state, call, callee);
    if (!name || !name->value.constant) log(model, world_.soleObject(figure));
    figures_.add(world_.objectsOf(figure));
    return model.variant
               ? engine_.containers.make(state, container::kTuple, Call().add(figure).add({}))
               : figure;
  }
  case effect::kCloseFigure:
    if (const Argument *closes = model.keyword.empty() ? nullptr : call.subject(model);
        !closes || closes->value.asBool() != false)
      log(model);
    return {};
  default: log(model, receiver);
  }
  return engine_.calls.unknown(state, callee, call);
}

const FrameworkState::Logged *FrameworkState::findIn(LoopId loop, model::Effect effect) const {
  const auto found = std::ranges::find_if(events_, [&](const Logged &event) {
    return event.model->effect == effect && world_.loopEncloses(loop, event.loop);
  });
  return found == events_.end() ? nullptr : &*found;
}

Registration *FrameworkState::report(Kept kind, const Site &site, ContextId context, LoopId id) {
  const Loop &loop = world_.loops[id];
  Path path = engine_.pathTo(context, site, id != 0 ? loop.context : context);
  // Where a library holds the loop, the function that it is given is the loop's body.
  if (loop.site.instruction == path.site().instruction && path.blamed + 1 < path.steps.size())
    ++path.blamed;
  const auto drops = [&](Reason reason, bool applies) {
    if (applies) engine_.silence(kRegistrationTopic, reason, site);
    return applies;
  };
  const ir::Instruction *step = path.site().instruction;
  if (drops(Reason::RunsOnce, kind != Kept::Intermediates &&
                                  isGuardedToRunOnce(path, path.blamed, loop.site, library_)) ||
      // A loop resumes its generator, and does not run it from the start each time.
      drops(Reason::NoLoopOfSteps, step && step->op == ir::Op::Next) ||
      // One change mends a whole loop, so only its first statement is reported.
      drops(Reason::SameCause, id != 0 && !reported_.emplace(kind, id).second))
    return nullptr;
  if (kind == Kept::Hook) path.blamed = path.steps.size() - 1;
  return &domain_.facts.registrations.emplace_back(
      Registration{.kind = kind, .path = std::move(path), .loop = loop.site});
}

const FrameworkState::Logged *FrameworkState::findWork(LoopId id) const {
  const Loop &loop = world_.loops[id];
  const bool isLong = loop.trips >= kManySteps || isLoopOfSteps(loop);
  const auto found = std::ranges::find_if(events_, [&](const Logged &run) {
    // A generator that feeds the loop has a graph of its own.
    return run.model->effect == effect::kRunGraph && world_.loopEncloses(id, run.loop) &&
           run.site.function->kind != ir::FunctionKind::Generator &&
           (isLong || !assignments_.contains(run.subject));
  });
  return found == events_.end() || loop.structural ? nullptr : &*found;
}

bool FrameworkState::holdsLoopOfSteps(LoopId loop) const {
  return std::ranges::any_of(events_, [&](const Logged &step) {
    return step.model->effect == effect::kRunGraph && step.loop != loop &&
           world_.loopEncloses(loop, step.loop);
  });
}

bool FrameworkState::addsLittle(LoopId loop) const {
  constexpr double kFewOps = 500;
  constexpr double kUsualEpochs = 100;
  double ops = 0;
  for (const Logged &op : events_) {
    if (op.model->effect != effect::kGraphOp || !world_.loopEncloses(loop, op.loop)) continue;
    const auto isWeighty = [&](const ir::Expression &part) {
      return names("weighty").occurIn(part.qualifiedName()) ||
             names("weighty").occurIn(part.foreignName());
    };
    if (op.model->shipper || op.embedsArray || op.site.expression().any(isWeighty)) return false;
    double times = 1;
    for (LoopId id = op.loop; id != 0; id = world_.loops[id].parent) {
      const Loop &around = world_.loops[id];
      if (around.trips > 0)
        times *= around.trips;
      else if (around.counts && holdsLoopOfSteps(id))
        times *= kUsualEpochs;
      else if (!around.structural || world_.loopEncloses(loop, id))
        return false; // an inner loop may set each of the weights
    }
    ops += times;
  }
  return ops <= kFewOps;
}

void FrameworkState::resolve(const Logged &call) {
  if (!engine_.pathTo(call.context, call.site).inTest)
    engine_.facts.callers.resolved.push_back(keyOf(call.site, call.site));
}

void FrameworkState::concludeTrace(const Trace &trace) {
  for (LoopId id = trace.loop; id != 0; id = world_.loops[id].parent)
    if (findIn(id, effect::kNewGraph))
      return engine_.silence(kRegistrationTopic, Reason::Released, trace.site);
  Registration *made = report(Kept::Trace, trace.site, trace.context, trace.loop);
  if (!made) return;
  // A static argument is mended where it is passed, and data are padded where they come from.
  if (!trace.bySize) made->path.blamed = made->path.steps.size() - 1;
  made->name = trace.argument;
  made->declaration = trace.declaration;
  made->bySize = trace.bySize;
}

bool FrameworkState::isThrownAway(const Logged &op) const {
  const ir::Expression user = op.site.expression().user();
  const bool isLocal = (user.is(ir::Op::Store) && user->number == 0) || user.is(ir::Op::Call);
  const auto isKept = [&](const ir::Expression &each) {
    const ir::Expression reader = each.is(ir::Op::Load, user->name.view()) ? each.user() : user;
    return user.is(ir::Op::Store) && reader.instruction() != user.instruction() &&
           !reader.is(ir::Op::Call);
  };
  const auto runsIt = [&](const Logged &run) {
    return run.context == op.context && graphFunctions_.contains(run.subject) &&
           object(run.subject).made.instruction == op.site.instruction;
  };
  return isLocal && std::ranges::any_of(events_, runsIt) &&
         !ir::anyExpression(*op.site.unit, *op.site.function, isKept);
}

void FrameworkState::concludeOp(const Logged &op) {
  for (LoopId id = op.loop; id != 0; id = world_.loops[id].parent) {
    if (findIn(id, effect::kNewGraph)) return drop(op, Reason::Released);
    const Logged *run = findWork(id);
    if (!run) continue;
    if (Registration *made = report(Kept::Op, op.site, op.context, id)) {
      const Loop &loop = world_.loops[id];
      made->use = run->site;
      const bool runsBriefly = loop.trips > 0 && loop.trips < kManySteps && loop.parent == 0 &&
                               run->loop == id && !op.model->variant &&
                               !loop.site.function->isCallable();
      made->few = runsBriefly || addsLittle(id);
      const bool isLong =
          loop.trips > 0 ? loop.trips >= kLongRun : !loop.counts || isLoopOfSteps(loop);
      made->byName = loop.trips == 0 && loop.counts;
      made->everyStep = isLong && !holdsLoopOfSteps(op.loop) &&
                        !isGuardedByPeriod(made->path.site()) && !isGuardedByPeriod(op.site);
    }
    // This loop shows it better than the function can on its own.
    resolve(op);
    return;
  }
  const auto fetchesIt = [&](const Logged &run) {
    return run.model->effect == effect::kRunGraph && run.context == op.context &&
           run.site.span.contains(op.site.span);
  };
  if (op.model->variant || isThrownAway(op) ||
      (op.loop == 0 && std::ranges::any_of(events_, fetchesIt)))
    concludeSetter(op);
  else
    drop(op, Reason::NoLoopOfSteps);
}

void FrameworkState::concludeSetter(const Logged &op) {
  const ir::Function &function = *op.site.function;
  const auto inSameCall = [&](model::Effect effect) {
    return std::ranges::find_if(events_, [&](const Logged &other) {
      return other.model->effect == effect && other.context == op.context;
    });
  };
  const auto run = inSameCall(effect::kRunGraph);
  if (!function.isCallable() || priors("set-up").occurIn(function.name) ||
      op.site.unit->parent(function)->kind != ir::FunctionKind::Class || run == events_.end() ||
      inSameCall(effect::kNewGraph) != events_.end())
    return drop(op, Reason::NoLoopOfSteps);
  // A method that answers a query in this way pays for each one.
  const bool isQuery = isThrownAway(op) && !priors("stepping").occurIn(function.name);
  // A method that holds the loop of steps is the training itself, and runs once.
  if (!isQuery && std::ranges::any_of(events_, [&](const Logged &step) {
        return step.model->effect == effect::kRunGraph && step.loop != op.loop && step.loop != 0 &&
               world_.loops[step.loop].context == op.context &&
               !world_.loopEncloses(step.loop, op.loop) && !assignments_.contains(step.subject);
      }))
    return drop(op, Reason::NoLoopOfSteps);
  // With no loop in sight, it must be a part of training or have several callers.
  const ir::Unit &unit = *op.site.unit;
  int callers = 0;
  for (const ir::FunctionId method : unit.outline(*unit.parent(function)).children)
    ir::forEachExpression(unit, unit.function(method), [&](const ir::Expression &call) {
      callers +=
          call.is(ir::Op::CallMethod, function.name.view()) && call.operand(0).isSelf() ? 1 : 0;
    });
  const bool repeats =
      isQuery || callers > 1 ||
      std::ranges::any_of(engine_.pathTo(op.context, op.site).steps, [&](const Site &step) {
        return priors("stepping").occurIn(step.function->name);
      });
  if (!repeats) return drop(op, Reason::NoLoopOfSteps);
  if (setters_.insert(&function).second)
    if (Registration *made = report(Kept::Op, op.site, op.context, 0)) made->use = run->site;
}

void FrameworkState::concludeReset(const Logged &reset) {
  const Logged *session = reset.loop != 0 ? findIn(reset.loop, effect::kOpenSession) : nullptr;
  if (reset.model->variant && session && !findIn(reset.loop, effect::kCloseSession))
    domain_.data.facts.futileReleases.push_back({.form = FutileRelease::Form::OpenSession,
                                                 .path = engine_.pathTo(reset.context, reset.site),
                                                 .holder = session->site});
}

void FrameworkState::concludeFit(const Logged &fit) {
  const Object &model = object(fit.subject);
  LoopId id = model.loop;
  while (id != 0 && world_.loops[id].structural) id = world_.loops[id].parent;
  if (id == 0 || !world_.loopEncloses(id, fit.loop)) return drop(fit, Reason::NoLoopOfSteps);
  // The members of an ensemble are meant to stay.
  if (collected_.contains(fit.subject)) return drop(fit, Reason::Intended);
  if (choosesSetting(*fit.site.unit, names("other-backends"), &names("backend-setting")))
    return drop(fit, Reason::Released);
  constexpr double kManyModels = 10;
  double count = 1;
  for (LoopId outer = model.loop; outer != 0; outer = world_.loops[outer].parent)
    count *= world_.loops[outer].trips > 0 ? world_.loops[outer].trips : kManyModels;
  if (Registration *made = report(Kept::Model, model.made, model.context, id)) {
    made->use = fit.site;
    made->few =
        count < kManyModels && !engine_.summaries.usesInFile(*model.made.unit, names("deep-layers"),
                                                             Summaries::Match::Part);
    if (const Logged *clear = findIn(id, effect::kNewGraph)) made->cleanup = clear->site;
  }
}

bool FrameworkState::mayRemove(const Logged &hook) {
  // A list's method of that name takes an argument.
  const auto removes = [&](const ir::Expression &call) {
    return call.is(ir::Op::CallMethod) && call->operands.size() == 1 &&
           model::is(library_.method(receiver::kUnknown, call->name), effect::kRemoveHook);
  };
  const auto removesIn = [&](const Site &step) {
    const ir::Function *home = step.unit->parent(*step.function);
    std::vector work{home && home->kind != ir::FunctionKind::Module ? home : step.function};
    while (!work.empty()) {
      const ir::Function &function = *work.back();
      work.pop_back();
      if (ir::anyExpression(*step.unit, function, removes)) return true;
      for (const ir::FunctionId child : step.unit->outline(function).children)
        work.push_back(&step.unit->function(child));
    }
    return false;
  };
  const auto removesInLoop = [&](const Logged &other) {
    return other.model->effect == effect::kRemoveHook && world_.loopEncloses(hook.loop, other.loop);
  };
  return !hook.site.expression().isDiscarded() &&
         (std::ranges::any_of(events_, removesInLoop) ||
          std::ranges::any_of(engine_.pathTo(hook.context, hook.site).steps, removesIn));
}

void FrameworkState::concludeHook(const Logged &hook) {
  if (mayRemove(hook)) return drop(hook, Reason::MayBeReleased);
  for (LoopId id = hook.loop; id != 0 && !world_.isMadeIn(id, hook.subject);
       id = world_.loops[id].parent) {
    // A loop that runs no pass is one over the layers.
    const Loop &loop = world_.loops[id];
    if (loop.structural || !(domain_.autograd.networks.runsPass(id) || loop.implicit ||
                             domain_.autograd.graphs.isTrainingLoop(id)))
      continue;
    // Each call of a free function may be given another layer.
    if (loop.implicit && !handlers_.contains(loop.site.function) &&
        loop.site.unit->parent(*loop.site.function)->kind != ir::FunctionKind::Class)
      break;
    report(Kept::Hook, hook.site, hook.context, id);
    return;
  }
  drop(hook, Reason::NoLoopOfSteps);
}

bool FrameworkState::returnsPicture(const Logged &figure) {
  const ir::Unit &unit = *figure.site.unit;
  const ir::Function &function = *figure.site.function;
  const ir::Expression user = figure.site.expression().user();
  const auto returns = [&](bool theFigure) {
    return ir::anyExpression(unit, function, [&](const ir::Expression &each) {
      if (!each.is(ir::Op::Return) || each->operands.empty() || each.operand(0).is(ir::Op::Null))
        return false;
      const auto isFigure = [&](const ir::Expression &part) {
        const ir::Expression value = part.value();
        return (value.is(ir::Op::Unpack) ? value.operand(0) : value).instruction() ==
               figure.site.instruction;
      };
      const ir::Expression result = each.operand(0);
      return !theFigure || isFigure(result) || (result.is(ir::Op::Make) && result.any(isFigure));
    });
  };
  const auto closes = [](const Logged &call) { return call.model->effect == effect::kCloseFigure; };
  return engine_.summaries.uses(unit, function, names("rendering-to-memory")) &&
         !user.is(ir::Op::SetField) && returns(false) && !returns(true) &&
         std::ranges::none_of(events_, closes);
}

void FrameworkState::concludeFigure(const Logged &figure) {
  constexpr double kManyFigures = 20; // where pyplot begins to warn
  // Figures that will be shown, as those that are never saved must be, are meant to stay open.
  Summaries &summaries = engine_.summaries;
  const model::Words &showing = names("showing");
  const model::Words &rendering = names("rendering");
  const bool savesOnly =
      summaries.uses(*figure.site.unit, *figure.site.function, rendering) &&
      !summaries.uses(*figure.site.unit, *figure.site.function, showing, Summaries::Match::Called);
  const auto shows = [&](const Site &site) {
    return summaries.uses(*site.unit, savesOnly ? *site.function : site.unit->function(0), showing,
                          Summaries::Match::Called);
  };
  const auto isCategory = [&](const ir::Expression &part) {
    return priors("categories").occurIn(part.identifier());
  };
  // Each caller in sight judges the function for itself.
  if (world_.contexts[figure.context].call && (figure.loop != 0 || !returnsPicture(figure)))
    resolve(figure);
  if (handedOn_.contains(figure.subject)) return drop(figure, Reason::HandedOn);
  const bool isShownLater =
      !savesOnly && showingEntries_.contains(world_.lineage(figure.context).front());
  if (isShownLater || collected_.contains(figure.subject) || shows(figure.site) ||
      !summaries.usesInFile(*figure.site.unit, rendering))
    return drop(figure, Reason::Intended);
  LoopId repeating = 0;
  bool onlyCategories = true;
  double count = 1;
  for (LoopId id = figure.loop; id != 0; id = world_.loops[id].parent) {
    const Loop &loop = world_.loops[id];
    if (findIn(id, effect::kCloseFigure)) return drop(figure, Reason::Released);
    if (shows(loop.site)) return drop(figure, Reason::Intended);
    if (!loop.structural) count *= loop.trips > 0 ? loop.trips : kManyFigures;
    onlyCategories &= loop.structural || anyInHeader(loop, isCategory);
    if (repeating == 0 && count >= kManyFigures) repeating = id;
  }
  if (repeating == 0 && !returnsPicture(figure)) return drop(figure, Reason::NoLoopOfSteps);
  // A picture is made to be logged or served, again and again.
  if (repeating == 0) {
    report(Kept::Figure, figure.site, figure.context, 0);
    return;
  }
  // A notebook closes its figures at the end of each cell.
  if (Registration *made = report(Kept::Figure, figure.site, figure.context, repeating))
    made->few = onlyCategories || made->loop.unit->path().ends_with(".ipynb");
}

void FrameworkState::conclude() {
  std::erase_if(events_, [&](const Logged &run) {
    return run.doubtfulSession != 0 && !sessions_.contains(run.doubtfulSession);
  });
  for (const Trace &trace : traces_) concludeTrace(trace);
  for (const Logged &event : events_) {
    switch (event.model->effect) {
    case effect::kGraphOp: concludeOp(event); break;
    case effect::kNewGraph: concludeReset(event); break;
    case effect::kFitModel: concludeFit(event); break;
    case effect::kAddHook:
    case effect::kForwardHook: concludeHook(event); break;
    case effect::kOpenFigure: concludeFigure(event); break;
    default: break;
    }
  }
}

} // namespace oomlint::frameworks
