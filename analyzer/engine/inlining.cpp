#include "engine/engine.h"

namespace oomlint::engine {
namespace {

constexpr std::uint32_t kTiny = 20; ///< See Summaries::weightOf.

constexpr std::uint32_t kFrames = 250; ///< Each takes some of our own stack.
constexpr std::uint32_t kOperationDepth = 10;
constexpr std::uint32_t kPlainDepth = 2;
constexpr std::uint32_t kGenerousSteps = 24'000;
/// Two rounds of a loop show what it piles up.
constexpr std::uint32_t kThriftyVisits = 2;
/// Enough for a test to reach an evaluation.
constexpr std::uint32_t kTestSteps = 1'500;

} // namespace

void Inlining::beginEntry() {
  spent_ = 0;
  thriftyVisits_.clear();
}

bool Inlining::isThrifty() const { return spent_ > kGenerousSteps; }

bool Inlining::isTracked(const State &state, const Argument &argument, bool python, bool isSmall) {
  const auto hasIdentity = [&](ObjectId id) {
    const Object &passed = object(id);
    return passed.isRecognized() || passed.kind == ObjectKind::Block ||
           passed.kind == ObjectKind::Address ||
           (!python && object(passed.type).kind == ObjectKind::Class);
  };
  return std::ranges::any_of(world_.objectsOf(argument.value), hasIdentity) ||
         engine_.events.tracks(state, argument.value, isSmall);
}

bool Inlining::isProjectObject(const Value &value) const {
  return std::ranges::any_of(world_.objectsOf(value), [&](ObjectId id) {
    return object(id).kind != ObjectKind::Open && object(id).kind != ObjectKind::Name;
  });
}

bool Inlining::matters(const State &state, ObjectId function, const Call &call) {
  const Object &callee = object(function);
  if (!callee.unit->isPython()) return true;
  const bool isSmall = Summaries::weightOf(*callee.unit, *callee.function) < Summaries::kHeavy;
  const bool isMethod = object(callee.parent).kind == ObjectKind::Class;
  const auto bringsInterest = [&](const Argument &argument) {
    // A trainer or a callback that is passed along will be called further down.
    const Object &passed = object(world_.soleObject(argument.value));
    const Object &type = passed.kind == ObjectKind::Function ? passed : object(passed.type);
    return isTracked(state, argument, true, isSmall) ||
           (type.function && type.kind != ObjectKind::Module &&
            (!isMethod || &argument != call.arguments.data() ||
             engine_.summaries.callsField(*callee.unit, *callee.function)) &&
            engine_.summaries.isCentral(*type.unit, *type.function));
  };
  return std::ranges::any_of(call.arguments, bringsInterest) ||
         // Of a call that is worked out on demand only the result counts, and a summary has that.
         (engine_.lazyDepth == 0 && engine_.summaries.isNotable(*callee.unit, *callee.function));
}

bool Inlining::isConstructorNeeded(const State &state, ObjectId function, const Call &call) {
  const auto bringsSomething = [&](const Argument &argument) {
    return &argument != call.arguments.data() && isTracked(state, argument, true, false);
  };
  // Each constructor is an entry point, and nothing uses the instance after that one ends.
  const bool endsEntry = engine_.lazyDepth == 0 &&
                         engine_.entry.function->name == ir::protocol::kConstruct &&
                         object(function).unit != engine_.entry.unit;
  return !endsEntry || std::ranges::any_of(call.arguments, bringsSomething);
}

bool Inlining::hasRoomFor(const Frame &caller) {
  if (engine_.inOperation && caller.depth >= kOperationDepth) return false;
  if (!isThrifty()) return true;
  return !engine_.inOperation && engine_.steps < limit::kSteps / 4 &&
         thriftyVisits_[caller.at]++ < kThriftyVisits;
}

Inlining::Choice Inlining::choose(const State &state, ObjectId function, const Call &call) {
  const ir::Unit &unit = *object(function).unit;
  const ir::Function &code = *object(function).function;
  Frame &caller = *engine_.frame;
  if (code.isDeclaration()) return {};
  std::uint32_t frames = 0;
  for (const Frame *frame = &caller; frame; frame = frame->caller, ++frames)
    if (frame->function == &code && frame->at) return {};
  if (!caller.at || (&code == engine_.entry.function && engine_.lazyDepth == 0))
    return {.follows = !unit.withBody(code).damaged};
  if (engine_.entryIsTest && engine_.steps > kTestSteps) return {};
  const std::uint32_t weight = Summaries::weightOf(unit, code);
  if (code.damaged && std::ranges::count(engine_.facts.damaged, &unit) == 0)
    engine_.facts.damaged.push_back(&unit);
  // Of a decorator only the wrapper counts. One that makes none registers or documents.
  if (code.damaged || (decorating_ && weight >= Summaries::kHeavy && !unit.hasNested(code)))
    return {};
  if (code.name == ir::protocol::kConstruct && unit.isPython() &&
      !isConstructorNeeded(state, function, call))
    return {.matters = false};
  Choice choice{.matters = matters(state, function, call), .isTiny = weight < kTiny};
  if (!choice.matters) {
    // Leaving out a plain call hides nothing that the function's own analysis would see.
    const auto needsItsArguments = [&] {
      const bool isConstructor = code.name == ir::protocol::kConstruct;
      const bool getsObjects = std::any_of(
          call.arguments.begin() + (isConstructor && !call.arguments.empty() ? 1 : 0),
          call.arguments.end(), [&](const Argument &each) { return isProjectObject(each.value); });
      // The fields of an instance whose constructor is left out are worked out on demand.
      return (isConstructor && (getsObjects || weight < Summaries::kHeavy)) ||
             code.kind == ir::FunctionKind::Generator || decorating_ ||
             (getsObjects && Results::mayReturnArgument(unit, code));
    };
    choice.follows = (choice.isTiny || needsItsArguments()) && frames < kFrames &&
                     caller.plainDepth < kPlainDepth && engine_.steps < limit::kSteps / 4;
    return choice;
  }
  const bool isTooDeep = frames >= kFrames;
  choice.follows = !isTooDeep && hasRoomFor(caller);
  if (choice.follows || engine_.inOperation || engine_.lazyDepth > 0) return choice;
  caller.complete = false;
  engine_.silence({}, Reason::OverBudget, engine_.site());
  // A call that has been followed before, and is now summarised, has shown what it does.
  if (!engine_.entryIsTest && !thriftyVisits_.contains(caller.at))
    engine_.facts.summarized.push_back(engine_.site());
  return choice;
}

void Inlining::place(Frame &callee, Choice choice) {
  const Frame &caller = *callee.caller;
  const std::uint32_t step = choice.isTiny || !caller.at ? 0 : 1;
  callee.depth = caller.depth + step;
  callee.plainDepth = choice.matters ? 0 : caller.plainDepth + step;
}

void Inlining::account(const Frame &frame, Choice choice) {
  if (choice.matters && !frame.isEntry) spent_ += frame.steps;
}

} // namespace oomlint::engine
