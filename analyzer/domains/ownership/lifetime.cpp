#include "domains/ownership/lifetime.h"

#include "domains/ownership/conventions.h"
#include "domains/ownership/domain.h"
#include "engine/guards.h"
#include "support/text.h"

#include <ranges>

namespace oomlint::ownership {
namespace {

using ir::Op;

/// By the first word of its name: `Forward_gpu`, `runBatch`.
bool runsPerCall(const ir::Function &function, const model::Library &library) {
  const std::string_view name = function.name.view();
  const std::size_t end = findByte(name, 1, [](char c) { return c < 'a' || c > 'z'; });
  return function.name == ir::protocol::kCall ||
         library.priors("per-call").has(std::string_view(lowerCase(name.substr(0, end))));
}

/// A method such as `freeWeights` is for one part, so only a free function may say more than the
/// verb.
bool isNamedTeardown(const Body &body, const model::Library &library) {
  std::string name = lowerCase(lastPartOf(body.function->name));
  std::erase(name, '_');
  const bool isMethod = body.unit->parent(*body.function)->kind == ir::FunctionKind::Class;
  if (!isMethod && library.priors("teardowns").haveWordOf(body.function->name)) return true;
  return std::ranges::any_of(library.priors("teardowns").all, [&](Symbol verb) {
    return isMethod ? verb == name : name.starts_with(verb.view()) || name.ends_with(verb.view());
  });
}

bool comesBefore(const Mention &first, const ir::Expression &second) {
  if (first.code.block() == second.block()) return first.code.instruction() < second.instruction();
  const ir::ControlFlow &flow = first.unit->controlFlow(second.function());
  return flow.position(first.code.block()) < flow.position(second.block());
}

/// The blocks that may run after this one, and itself.
std::set<ir::BlockId> blocksFrom(const ir::Expression &start) {
  std::set<ir::BlockId> seen;
  for (std::vector work{start.block()}; !work.empty();) {
    const ir::BlockId next = work.back();
    work.pop_back();
    if (next == ir::kNone || !seen.insert(next).second) continue;
    const auto &targets = start.function().blocks[next].instructions.back().targets;
    work.insert(work.end(), targets.begin(), targets.end());
  }
  return seen;
}

bool setsToSomething(const ir::Expression &access) {
  if (!access.is(Op::SetField)) return false;
  const ir::Expression value = access.operand(1);
  return !value.is(Op::Null) && !value.integer() && !value.is(Op::Make) && !value.is(Op::Extern);
}

} // namespace

void Lifetime::silence(Reason reason) const {
  engine_.silence(isCounted(*filling_.model) ? kReferenceTopic : kBufferTopic, reason,
                  filling_.acquisition.site());
}

Leak Lifetime::leakAt(Leak::Loss loss, const Site &exit) const {
  return {.acquisition = filling_.acquisition,
          .model = filling_.model,
          .name = member_.spelling(),
          .loss = loss,
          .exit = exit,
          .onEveryPath = true};
}

Fate Lifetime::fateOf(const Member &member, const Filling &filling, bool readsCallees) const {
  const Carrier carrier =
      isGlobal() ? Carrier{Carrier::Kind::Global, member.name}
                 : Carrier{Carrier::Kind::Field, member.name, object(member.owner).function};
  const Reach inside = member.dimensions > 1 ? Reach::Deep : Reach::Holder;
  return domain_.fates.of({carrier, member.isElement() ? inside : Reach::Itself, filling.variables,
                           filling.stores, units_, readsCallees});
}

void Lifetime::addUnit(const ir::Unit *unit) {
  if (unit && std::ranges::count(units_, unit) == 0) units_.push_back(unit);
}

std::vector<const ir::Function *> Lifetime::methodsOf(ObjectId type) const {
  std::vector<const ir::Function *> methods;
  if (object(type).kind == ObjectKind::Class)
    for (const ir::FunctionId id : units_.front()->outline(*object(type).function).children)
      methods.push_back(&units_.front()->function(id));
  return methods;
}

void Lifetime::addFilesOfTeardown() {
  const ir::Function &type = *object(member_.owner).function;
  const std::string &home = units_.front()->path();
  std::map<std::string, std::size_t> fields;
  for (const ir::Variable &field : type.variables)
    for (const std::string &path : engine_.program.findReleasers(home, field.name.view()))
      ++fields[path];
  std::vector<std::string> files = engine_.program.findReleasers(home, lastPartOf(type.name));
  std::ranges::stable_sort(files, std::greater(),
                           [&](const std::string &path) { return fields[path]; });
  for (const std::string &path : files | std::views::take(2)) addUnit(engine_.names.unitAt(path));
}

void Lifetime::searchProject() {
  constexpr std::size_t kMostReleasers = 6; // each takes a run of Clang
  if (std::exchange(isSearched_, true)) return;
  const ir::Unit &home = *units_.front();
  for (const ObjectId type : {member_.owner, filling_.type})
    for (const ir::Function *method : methodsOf(type))
      for (const Body &body : domain_.mentions.bodiesOf(home, *method)) addUnit(body.unit);
  if (!isGlobal() && !destructor()) addFilesOfTeardown();
  std::set<Symbol> asked;
  std::set<std::string> read;
  for (std::size_t before = 0; std::exchange(before, units_.size()) != units_.size();) {
    fate_ = fateOf(member_, filling_, true);
    std::vector<Symbol> carriers{member_.name};
    carriers.insert(carriers.end(), fate_.carriers.begin(), fate_.carriers.end());
    for (const Symbol carrier : carriers) {
      if (fate_.isHandedOn || !asked.insert(carrier).second) continue;
      for (const std::string &path :
           engine_.program.findReleasers(home.path(), lastPartOf(carrier)))
        if (read.size() < kMostReleasers || read.contains(path))
          addUnit(engine_.names.unitAt(*read.insert(path).first));
        else
          hasUnreadReleasers_ = true;
    }
  }
}

bool Lifetime::fills(const ir::Function &function) const {
  return std::ranges::count(filling_.stores, &function, &Site::function) > 0;
}

bool Lifetime::isFinal(const Fate::Release &release) const {
  const ir::Function &function = release.read.code.function();
  const auto follows = [&](const ir::Expression &store) {
    return store && &store.function() == &function && comesBefore(release.read, store);
  };
  if (std::ranges::any_of(filling_.stores, follows, &Site::expression)) return false;
  for (const ir::Expression &access : domain_.mentions.named(*release.read.unit, member_.name))
    if (!member_.isElement() && setsToSomething(access) && follows(access)) return false;
  if (!fills(function)) return true;
  const auto precedes = [&](const Site &store) {
    return store.function == &function &&
           blocksFrom(store.expression()).contains(release.read.code.block());
  };
  const auto exitOf = [&](ir::BlockId id) {
    const ir::Block &block = function.blocks[id];
    return ir::Expression(*release.read.unit, function, {&block, &block.instructions.back()});
  };
  const auto succeeds = [&](ir::BlockId id) {
    return exitOf(id).is(Op::Return) && !reportsFailure(exitOf(id), library_);
  };
  // A variable stands for the member only once it has been stored there.
  return (!release.read.code.is(Op::Load) || std::ranges::any_of(filling_.stores, precedes)) &&
         !reportsFailure(exitOf(release.read.code.block()), library_) &&
         std::ranges::any_of(blocksFrom(release.read.code), succeeds);
}

bool Lifetime::mayBeReleasedInLostCode() const {
  const auto isRelease = [&](Symbol word) { return namesRelease(word, library_); };
  const std::string_view name = member_.name.view();
  const auto isCarrier = [&](Symbol word) { return fate_.carriers.contains(word); };
  return std::ranges::any_of(units_, [&](const ir::Unit *unit) {
    return std::ranges::any_of(unit->module().functions, [&](const ir::Function &function) {
      // `release(member);` reads as a declaration if `release` was taken for a type.
      const auto isRead = [&](const ir::Expression &each) { return each.is(Op::Load, name); };
      const bool isMisread = function.isCallable() && function.variable(member_.name) &&
                             !ir::anyExpression(*unit, function, isRead);
      return (isMisread || std::ranges::any_of(function.lostNames, isCarrier)) &&
             (function.damaged || function.name == ir::protocol::kExit ||
              isRelease(function.name) || std::ranges::any_of(function.lostNames, isRelease));
    });
  });
}

bool Lifetime::takesObject(const Body &body) const {
  const ir::Variables &variables = body.function->variables;
  return !variables.empty() && variables[0].kind == ir::VariableKind::Parameter &&
         !variables[0].type.empty() &&
         (variables[0].type == object(member_.owner).function->name ||
          variables[0].type == object(filling_.type).function->name);
}

bool Lifetime::passesObjectOutOfSight(const Body &body) const {
  const ir::Unit &unit = *body.unit;
  const auto isUndefined = [&](const ir::Function *function) {
    return function->isCallable() && domain_.mentions.bodiesOf(unit, *function).empty();
  };
  return ir::anyExpression(unit, *body.function, [&](const ir::Expression &call) {
    const auto isObject = [&](const ir::Expression &value) {
      return value.is(Op::Load) && value->name == body.function->variables[0].name;
    };
    if (call.is(Op::CallMethod)) {
      // An interface declares the method too, so one definition is enough.
      const auto &methods = domain_.mentions.functionsNamed(unit, call->name);
      return isObject(call.operand(0)) && !methods.empty() &&
             std::ranges::all_of(methods, isUndefined);
    }
    if (!call.is(Op::Call) || !call.callee().is(Op::Closure)) return false;
    for (std::size_t index = 1; index < call->operands.size(); ++index)
      if (isObject(call.operand(index))) return isUndefined(&unit.function(call.callee()->number));
    return false;
  });
}

std::optional<Body> Lifetime::destructor() const {
  for (const ObjectId type : {filling_.type, member_.owner})
    for (const ir::Function *method : methodsOf(type)) {
      if (method->name != ir::protocol::kExit) continue;
      const std::vector<Body> &bodies = domain_.mentions.bodiesOf(*units_.front(), *method);
      return bodies.empty() ? Body{} : bodies.front();
    }
  return std::nullopt;
}

std::optional<Body> Lifetime::teardownFunction() const {
  // A function that releases several of the other members is one, whatever its name.
  std::map<const ir::Function *, std::set<Symbol>> released;
  std::set<const ir::Function *> fillers;
  for (const auto &[member, filling] : domain_.members.fillings()) {
    if (member.owner != member_.owner) continue;
    for (const Site &store : filling.stores) fillers.insert(store.function);
    for (const Fate::Release &release : fateOf(member, filling, false).releases)
      if (release.isCertain) released[&release.read.code.function()].insert(member.name);
  }
  std::optional<Body> best;
  std::size_t bestScore = 0;
  for (const ir::Unit *unit : units_)
    for (const ir::Function &function : unit->module().functions) {
      const Body body{unit, &function};
      if (!function.isCallable() || function.isDeclaration() || fillers.contains(&function))
        continue;
      const std::size_t count = released[&function].size();
      const bool isNamed = (takesObject(body) || count > 0) && isNamedTeardown(body, library_);
      const std::size_t score = count + (isNamed ? 1 : 0);
      if ((isNamed || (count > 1 && !runsPerCall(function, library_))) && score > bestScore)
        std::tie(best, bestScore) = std::pair(body, score);
    }
  return best;
}

std::optional<Reason> Lifetime::judgeEnd(Repetition &repetition) {
  const auto isSettled = [&] {
    return std::ranges::any_of(fate_.releases, [&](const auto &each) { return isFinal(each); });
  };
  if (!isSettled() && !fate_.isHandedOn) searchProject();
  if (isSettled()) return Reason::Released;
  if (fate_.isHandedOn) return Reason::HandedOn;
  if (mayBeReleasedInLostCode()) return Reason::NotParsed;
  // Any file may take a plain struct apart, but a class looks after its own members.
  if (hasUnreadReleasers_ && !filling_.isInReceiver) return Reason::OverBudget;
  const auto isSameAcquisition = [&](const Leak &leak) {
    return leak.acquisition.steps.back().instruction ==
               filling_.acquisition.steps.back().instruction &&
           leak.onEveryPath && leak.name == member_.spelling();
  };
  if (std::ranges::any_of(domain_.facts.leaks, isSameAcquisition)) return Reason::SameCause;

  std::optional<Body> teardown = destructor();
  if (teardown && !teardown->function) return Reason::NoTeardown;
  // Beside a teardown function, a destructor may have nothing to do.
  if (!teardown || !ir::anyExpression(*teardown->unit, *teardown->function,
                                      [](const ir::Expression &each) { return each.isCall(); }))
    if (const std::optional<Body> function = teardownFunction()) teardown = function;
  if (teardown) {
    std::set<Symbol> releasers;
    for (const Fate::Release &release : fate_.releases)
      releasers.insert(release.read.code.function().name);
    if (domain_.mentions.withCallers(releasers, units_).contains(teardown->function->name))
      return Reason::Released;
    if (teardown->function->damaged) return Reason::NotParsed;
    if (!teardown->function->variables.empty() && passesObjectOutOfSight(*teardown))
      return Reason::HandedOn;
    domain_.facts.leaks.push_back(leakAt(Leak::Loss::Teardown, teardown->site()));
    return std::nullopt;
  }

  const std::vector<const ir::Function *> methods = methodsOf(filling_.type);
  const auto isUndefinedRelease = [&](const ir::Function *method) {
    return namesRelease(method->name, library_) &&
           domain_.mentions.bodiesOf(*units_.front(), *method).empty();
  };
  if (!filling_.isInReceiver || isCounted(*filling_.model) ||
      std::ranges::any_of(methods, isUndefinedRelease))
    return Reason::NoTeardown;
  const ir::Function &type = *object(filling_.type).function;
  Leak leak = leakAt(Leak::Loss::NoTeardown, Body{units_.front(), &type}.site());
  repetition.judge(leak);
  const auto marksSingleton = [&](const ir::Function *function) {
    return priors("singletons").haveWordOf(function->name);
  };
  leak.runsOnce |= std::ranges::any_of(methods, marksSingleton);
  leak.loop = {}; // a loop may fill other objects, which are all still in use
  domain_.facts.leaks.push_back(std::move(leak));
  return std::nullopt;
}

void Lifetime::judgeDeallocator() {
  const auto isWrong = [&](const Fate::Release &release) {
    return release.model && !release.model->releases(*filling_.model);
  };
  const auto isSuspect = [&] {
    return std::ranges::any_of(fate_.releases, isWrong) &&
           std::ranges::none_of(fate_.releases, [&](const Fate::Release &release) {
             // A helper that is named for releasing is judged by what it calls.
             return !isWrong(release) &&
                    (release.model || std::ranges::none_of(fate_.releases, [&](const auto &inner) {
                       return inner.model &&
                              inner.read.code.instruction() == release.read.code.instruction();
                     }));
           });
  };
  if (filling_.isMixed || isCounted(*filling_.model) || !isSuspect()) return;
  searchProject();
  if (!isSuspect()) return;
  const Fate::Release *nearest = nullptr;
  for (const Fate::Release &release : fate_.releases) {
    const ir::Unit &unit = *release.read.unit;
    // Another file may fill the member in its own way.
    const auto mayFill = [](const ir::Expression &access) {
      return (setsToSomething(access) || access.is(Op::FieldAddress)) &&
             access.function().span.file == 0;
    };
    if (release.isCertain && isWrong(release) &&
        (!nearest || release.steps.size() < nearest->steps.size()) &&
        (&unit == units_.front() ||
         std::ranges::none_of(domain_.mentions.named(unit, member_.name), mayFill)))
      nearest = &release;
  }
  if (!nearest) return;
  const Site function = Body{nearest->read.unit, &nearest->read.code.function()}.site();
  domain_.facts.mismatches.push_back({{function, nearest->steps, 0, filling_.acquisition.inTest},
                                      filling_.acquisition.steps.back(),
                                      filling_.model,
                                      nearest->model,
                                      member_.spelling()});
}

void Lifetime::judgeAssignments() {
  const auto isInDestructor = [](const Fate::Release &release) {
    return release.read.code.function().name == ir::protocol::kExit && release.isCertain;
  };
  if (member_.isElement() || std::ranges::none_of(fate_.releases, isInDestructor)) return;
  for (const ir::Function *method : methodsOf(member_.owner)) {
    if (method->name != "operator=" || method->isDeclaration() || method->damaged ||
        std::ranges::count(method->lostNames, member_.name) > 0)
      continue;
    const ir::Unit &unit = *units_.front();
    Site overwrite;
    // It may release the old one only if it reads the member, or gives its object to a call.
    const bool mayRelease = ir::anyExpression(unit, *method, [&](const ir::Expression &each) {
      const bool isOwn = each->name == member_.name && each.operand(0).isSelf();
      if (isOwn && setsToSomething(each)) overwrite = Mention{&unit, each}.site();
      if (each.isCall() || each.is(Op::Lost))
        for (std::size_t index = 0; index < each->operands.size(); ++index)
          if (each.operand(index).anyInChain([](const ir::Expression &part) {
                return part.isSelf() && !part.user().is(Op::GetField);
              }))
            return true;
      return isOwn && !each.is(Op::SetField);
    });
    if (overwrite && !mayRelease)
      domain_.facts.leaks.push_back(leakAt(Leak::Loss::Assignment, overwrite));
  }
}

bool Lifetime::isEmptiedByCaller(const Leak &refill) const {
  std::set<Symbol> releasers;
  for (const Fate::Release &release : fate_.releases)
    if (const Symbol name = release.read.code.function().name;
        name != ir::protocol::kExit && isFinal(release))
      releasers.insert(name);
  const auto isCaller = [&](Symbol name) {
    return std::ranges::count(refill.reachedFrom, name) > 0;
  };
  // A caller that refills in a loop must also release in one.
  const auto suffices = [&](const Mention &release) {
    const ir::Function &caller = release.code.function();
    const ir::ControlFlow &flow = release.unit->controlFlow(caller);
    const auto refillsInLoop = [&](const ir::Expression &each) {
      const Symbol callee =
          each.is(Op::Closure) ? release.unit->function(each->number).name : each->name;
      return (each.is(Op::Closure) || each.is(Op::CallMethod)) && isCaller(callee) &&
             flow.inLoop(each.block());
    };
    return isCaller(caller.name) && (flow.inLoop(release.code.block()) ||
                                     !ir::anyExpression(*release.unit, caller, refillsInLoop));
  };
  if (std::ranges::any_of(fate_.releases, suffices, &Fate::Release::read)) return true;
  for (const Symbol releaser : domain_.mentions.withCallers(releasers, units_))
    for (const ir::Unit *unit : units_)
      for (const ir::Expression &use : domain_.mentions.named(*unit, releaser))
        if (!isCaller(releaser) && (use.is(Op::Closure) || use.is(Op::CallMethod)) &&
            suffices({unit, use}))
          return true;
  return false;
}

bool Lifetime::isGuardedByCaller(const Leak &refill) const {
  const auto isCaller = [&](const ir::Function &function) {
    return std::ranges::count(refill.reachedFrom, function.name) > 0;
  };
  for (const ir::Unit *unit : units_) {
    // A flag is a member or a global that the guarded code sets.
    const auto isFlag = [&](const ir::Expression &part) {
      const auto sets = [&](const ir::Expression &access) {
        return !access.is(Op::GetField) && !access.is(Op::Load) &&
               (isCaller(access.function()) || fills(access.function()));
      };
      const bool isShared =
          part.is(Op::GetField) || (part.is(Op::Load) && part->number == ir::kGlobalScope);
      return (part.is(Op::CallMethod) && part.operand(0).isSelf()) ||
             (isShared && (part->name == member_.name ||
                           std::ranges::any_of(domain_.mentions.named(*unit, part->name), sets)));
    };
    for (const Symbol callee : refill.reachedFrom)
      for (const ir::Expression &use : domain_.mentions.named(*unit, callee))
        if ((use.is(Op::Closure) || use.is(Op::CallMethod)) && isCaller(use.function()) &&
            (isGuardedBy(Mention{unit, use}.site(), isFlag) ||
             isGuardedByRound(Mention{unit, use}.site())))
          return true;
  }
  return false;
}

Site Lifetime::fillByEachConstructor(const Leak &refill) const {
  Site first;
  for (const ir::Function *method : methodsOf(member_.owner)) {
    if (method->name != ir::protocol::kConstruct) continue;
    const auto fill = filling_.byConstructor.find(method);
    // A method that a constructor calls makes the first one.
    if (fill == filling_.byConstructor.end() ||
        std::ranges::count(refill.reachedFrom, method->name) > 0)
      return {};
    first = fill->second;
  }
  return first;
}

void Lifetime::judgeRefills(Repetition &repetition) {
  std::vector<Leak> refills = filling_.refills;
  std::ranges::stable_sort(refills, {},
                           [](const Leak &leak) { return leak.acquisition.steps.size(); });
  std::set<const ir::Instruction *> reported;
  for (Leak &refill : refills) {
    // A method that only calls the one that fills the member shows the same loss.
    if (reported.contains(refill.acquisition.steps.back().instruction)) continue;
    const Site &site = refill.acquisition.site();
    const std::string_view topic = isCounted(*refill.model) ? kReferenceTopic : kBufferTopic;
    repetition.judge(refill);
    refill.firstFill = fillByEachConstructor(refill);
    // A method that builds an object is setting up, whatever its name.
    const bool buildsObject = refill.model->effect == effect::kCreate;
    refill.isNamedPerCall =
        !isGlobal() && !buildsObject && runsPerCall(*refill.exit.function, library_);
    // Any code may guard a global, so only a loop in plain sight counts.
    refill.isCalledInLoop &= !isGlobal() || refill.loop;
    if (!refill.isNamedPerCall && !refill.isCalledInLoop && !refill.regrows && !refill.firstFill) {
      engine_.silence(topic, Reason::NoLoopOfSteps, site);
      continue;
    }
    searchProject();
    const bool restsOnCallers = !refill.isNamedPerCall && !refill.regrows && !refill.firstFill;
    if (const bool isEmptied = isEmptiedByCaller(refill);
        isEmptied || (restsOnCallers && isGuardedByCaller(refill))) {
      engine_.silence(topic, isEmptied ? Reason::MayBeReleased : Reason::RunsOnce, site);
      continue;
    }
    reported.insert(refill.acquisition.steps.back().instruction);
    domain_.facts.leaks.push_back(std::move(refill));
  }
}

void Lifetime::judge(Repetition &repetition) {
  if (filling_.hasTwin) return silence(Reason::HandedOn);
  fate_ = fateOf(member_, filling_, false);
  judgeRefills(repetition);
  // A global lives as long as the process.
  if (isGlobal()) return;
  if (const std::optional<Reason> reason = judgeEnd(repetition)) silence(*reason);
  judgeDeallocator();
  judgeAssignments();
}

} // namespace oomlint::ownership
