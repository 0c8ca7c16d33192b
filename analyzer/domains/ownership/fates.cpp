#include "domains/ownership/fates.h"

#include "domains/ownership/conventions.h"
#include "domains/ownership/effects.h"
#include "engine/engine.h"

#include <deque>

namespace oomlint::ownership {

using ir::Op;

/// The answer to one question.
class Fates::Walk {
public:
  Walk(Fates &fates, const Question &question)
      : mentions_(fates.mentions_), library_(fates.library_), question_(question) {}

  /// How the walk got to a value.
  struct Trail {
    Reach reach = Reach::Itself;
    Mention read;
    std::vector<Site> calls;
    bool isCertain = true;

    Trail as(Reach other) const { return {other, read, calls, isCertain}; }
    /// For what the resource is put into.
    Trail held() const {
      return {reach == Reach::Itself ? Reach::Holder : Reach::Either, read, calls, false};
    }
    Trail doubted() const { return {reach, read, calls, false}; }
  };

  void addCarrier(const Carrier &carrier, const Trail &trail) {
    fate_.isHandedOn |= question_.units.empty();
    fate_.carriers.insert(carrier.name);
    if (!carriersSeen_.emplace(carrier.kind, carrier.name, trail.reach).second) return;
    for (const ir::Unit *unit : question_.units)
      for (const ir::Expression &each : mentions_.named(*unit, carrier.name))
        addIfCarries({unit, each}, carrier, {trail.reach, {unit, each}, {}, trail.isCertain});
  }

  void addVariable(const Body &home, Symbol name, const Trail &trail) {
    fate_.isHandedOn |=
        home.function->damaged || std::ranges::count(home.function->lostNames, name) > 0;
    for (const ir::Expression &each : mentions_.readsOf(home, name)) {
      Trail next = each.is(Op::Load) ? trail : trail.held();
      if (!next.read.code) next.read = {home.unit, each};
      add({home.unit, each}, next);
    }
  }

  void addParameter(const Body &callee, std::size_t index, const Trail &trail) {
    const ir::Variables &variables = callee.function->variables;
    if (index < variables.size() && variables[index].kind == ir::VariableKind::Parameter)
      addVariable(callee, variables[index].name, trail);
    else
      fate_.isLent = true;
  }

  Fate finish() && {
    constexpr std::size_t kMostValues = 20'000;
    for (; !work_.empty(); work_.pop_front()) {
      if (seen_.size() > kMostValues) {
        fate_.isHandedOn = true;
        break;
      }
      const auto &[value, trail] = work_.front();
      for (const auto &[user, operand] : mentions_.usersOf(value))
        if (std::ranges::count(question_.stores, user.instruction(), &Site::instruction) == 0 ||
            user.is(Op::Call))
          onUse({value.unit, user}, operand, trail);
    }
    return std::move(fate_);
  }

  void add(const Mention &value, const Trail &trail) {
    if (seen_.emplace(value.code.instruction(), trail.read.code.instruction(), trail.reach).second)
      work_.emplace_back(value, trail);
  }

private:
  void addIfCarries(const Mention &mention, const Carrier &carrier, const Trail &trail) {
    const ir::Expression &code = mention.code;
    switch (carrier.kind) {
    case Carrier::Kind::Global:
      if (code.is(Op::Load) && code->number == ir::kGlobalScope) add(mention, trail);
      if (code.is(Op::AddressOf) && code->number == ir::kGlobalScope) add(mention, trail.held());
      break;
    case Carrier::Kind::Result:
      if (code.is(Op::CallMethod)) add(mention, trail);
      if (code.is(Op::Closure) || code.is(Op::Extern))
        for (const auto &[user, operand] : mentions_.usersOf(mention))
          if (user.is(Op::Call) && operand == 0) add({mention.unit, user}, trail);
      break;
    case Carrier::Kind::Field: {
      if (!code.is(Op::GetField) && !code.is(Op::FieldAddress)) break;
      // A field of the same name counts unless it surely belongs to another class.
      const ir::Function *type = mentions_.classOf(mention.operand(0));
      const bool isKnown = carrier.owner && type && type->variable(carrier.name);
      if (isKnown && writtenName(type->name) != writtenName(carrier.owner->name)) break;
      const Trail next = isKnown || code.operand(0).isSelf() ? trail : trail.doubted();
      add(mention, code.is(Op::GetField) ? next : next.held());
    }
    }
  }

  /// The resource is put into the array or container that this expression gives.
  void addHolder(const Mention &holder, const Trail &trail) {
    const ir::Expression &code = holder.code;
    if (code.is(Op::GetField)) {
      addField(holder, trail.held());
    } else if (code.is(Op::Load)) {
      const ir::Variable *variable = code.scope().variable(code->name);
      fate_.isHandedOn |= variable && variable->kind == ir::VariableKind::Parameter;
      addStored(holder, trail.held());
    } else {
      fate_.isHandedOn = true;
    }
  }

  void addField(const Mention &access, const Trail &trail) {
    const ir::Function *type = mentions_.classOf(access.operand(0));
    const Symbol name = access.code->name;
    addCarrier({Carrier::Kind::Field, name, type && type->variable(name) ? type : nullptr},
               trail.doubted());
  }

  void addStored(const Mention &access, const Trail &trail) {
    const ir::Expression &code = access.code;
    if (code->number == ir::kGlobalScope)
      return addCarrier({Carrier::Kind::Global, code->name}, trail.doubted());
    const ir::Variable *variable = code.scope().variable(code->name);
    // Through a reference parameter, a method may show a member as well as give it away.
    fate_.isHandedOn |= variable && variable->reference &&
                        (!trail.read.code.operand(0).isSelf() || forgetsCarrier(access));
    addVariable({access.unit, &code.scope()}, code->name, trail.doubted());
  }

  void onUse(const Mention &use, std::size_t operand, const Trail &trail) {
    const bool holds = trail.reach != Reach::Itself;
    const Symbol name = use.code->name;
    switch (use.code->op) {
    case Op::Copy: fate_.isCopied = true; return add(use, trail);
    case Op::Alias:
    case Op::Move:
    case Op::Unpack: return add(use, trail);
    case Op::Binary:
    case Op::Update:
      if (name == "+" || name == "&" || (name == "-" && operand == 0)) add(use, trail);
      return;
    case Op::FieldAddress: return !holds && question_.units.empty() ? add(use, trail) : void();
    case Op::ItemAddress: return operand == 0 ? add(use, trail) : void();
    case Op::GetItem:
      if (operand == 0 && trail.reach == Reach::Deep)
        add(use, trail.as(Reach::Either));
      else if (operand == 0 && holds)
        add(use, trail.reach == Reach::Holder ? trail.as(Reach::Itself) : trail);
      return;
    case Op::Next:
    case Op::GetField: return holds ? add(use, trail.doubted().as(Reach::Either)) : void();
    case Op::Make: return add(use, trail.held());
    case Op::Store: return addStored(use, trail);
    case Op::SetField: return operand == 1 ? addField(use, trail) : void();
    case Op::SetItem: return operand == 2 ? addHolder(use.operand(0), trail) : void();
    case Op::Return: return onReturn(use, trail);
    case Op::Call: return operand > 0 ? onCall(use, operand, trail) : void();
    case Op::CallMethod: return onMethodCall(use, operand, trail);
    case Op::Lost:
    case Op::Throw: fate_.isHandedOn = true; return;
    default: return;
    }
  }

  /// A method that sets the member to null gives it away, even if no caller is in sight.
  bool forgetsCarrier(const Mention &use) const {
    return ir::anyExpression(*use.unit, use.code.function(), [&](const ir::Expression &each) {
      return each.is(Op::SetField) && fate_.carriers.contains(each->name) &&
             (each.operand(1).is(Op::Null) || each.operand(1).integer() == 0);
    });
  }

  void onReturn(const Mention &exit, const Trail &trail) {
    const ir::Function &function = exit.code.function();
    fate_.isHandedOn |= function.name == "<lambda>" ||
                        function.name.view().starts_with("operator") || forgetsCarrier(exit);
    addCarrier({Carrier::Kind::Result, function.name}, trail.doubted());
  }

  void release(const Mention &call, const model::Model *model, const Trail &trail) {
    // A function that is given an address may well release what lies there.
    if ((trail.reach == Reach::Holder || trail.reach == Reach::Deep) && model) return;
    fate_.releases.push_back({trail.read, trail.calls, model, trail.isCertain});
    fate_.releases.back().steps.push_back(call.site());
  }

  void onCall(const Mention &call, std::size_t operand, const Trail &trail) {
    const ir::Expression callee = call.code.callee();
    const ir::Unit &unit = *call.unit;
    if (callee.is(Op::Closure)) {
      const ir::Function &function = unit.function(callee->number);
      const model::Model *model = library_.override(function.name);
      if (!model && function.isDeclaration()) model = library_.function(function.name);
      return model ? onModelledCall(call, *model, operand - 1, trail)
                   : enter(call, {&function}, operand - 1, trail);
    }
    if (library_.names("unwrapping-calls").has(callee->name))
      return operand == 1 ? add(call, trail) : void();
    if (const model::Model *model = callee.is(Op::Extern) ? modelOf(unit, callee->name) : nullptr)
      return onModelledCall(call, *model, operand - 1, trail);
    if (callee.is(Op::Load) || callee.is(Op::Extern)) {
      // A class, or overloads between which the frontend could not choose.
      const std::vector<const ir::Function *> &named = mentions_.functionsNamed(unit, callee->name);
      if (!named.empty() && named.front()->kind == ir::FunctionKind::Class)
        return construct(call, *named.front(), operand, trail);
      return enter(call, named, operand - 1, trail.doubted());
    }
    onUnknownCall(call, trail);
  }

  const model::Model *modelOf(const ir::Unit &unit, Symbol name) const {
    if (const model::Model *model = library_.function(name)) return model;
    for (const Symbol prefix : unit.module().wildcards)
      if (const model::Model *model =
              library_.exactFunction(Symbol(prefix.str() + '.' + name.str())))
        return model;
    return nullptr;
  }

  void construct(const Mention &call, const ir::Function &type, std::size_t operand,
                 const Trail &trail) {
    std::vector<const ir::Function *> constructors =
        mentions_.functionsNamed(*call.unit, ir::protocol::kConstruct);
    std::erase_if(constructors,
                  [&](const ir::Function *each) { return call.unit->parent(*each) != &type; });
    if (!constructors.empty())
      enter(call, constructors, operand, trail.doubted());
    else if (operand <= type.variables.size())
      addCarrier({Carrier::Kind::Field, type.variables[operand - 1].name, &type}, trail.doubted());
    else
      fate_.isHandedOn = true;
  }

  void onMethodCall(const Mention &call, std::size_t operand, const Trail &trail) {
    const Symbol name = call.code->name;
    if (operand == 0) {
      if (trail.reach != Reach::Holder && namesRelease(name, library_))
        release(call, nullptr, trail);
      // After a swap, the items are in another container.
      fate_.isHandedOn |= customOf(call, library_) == Custom::Adopts;
      if (trail.reach != Reach::Itself && !library_.names("container-sizes").has(name))
        add(call, trail.doubted().as(Reach::Either));
      return;
    }
    if (model::is(library_.method(receiver::kContainer, name), effect::kAppend)) {
      fate_.isHandedOn |= !library_.names("plain-appends").has(name);
      return addHolder(call.operand(0), trail);
    }
    // Any method of this name may be meant, which takes in the overrides of a virtual one.
    std::vector<const ir::Function *> methods = mentions_.functionsNamed(*call.unit, name);
    std::erase_if(methods, [&](const ir::Function *each) {
      return call.unit->parent(*each)->kind != ir::FunctionKind::Class;
    });
    enter(call, methods, operand, methods.size() == 1 ? trail : trail.doubted());
  }

  void enter(const Mention &call, const std::vector<const ir::Function *> &callees,
             std::size_t parameter, const Trail &trail) {
    Trail inner = trail;
    inner.calls.push_back(call.site());
    bool isInSight = !callees.empty();
    for (const ir::Function *callee : callees) {
      if (callee->isDeclaration() && !question_.readsCallees) {
        isInSight = false;
        continue;
      }
      const std::vector<Body> &bodies = mentions_.bodiesOf(*call.unit, *callee);
      isInSight &= !bodies.empty();
      for (const Body &body : bodies) addParameter(body, parameter, inner);
      fate_.isHandedOn |= bodies.empty() && callee->name == ir::protocol::kConstruct;
    }
    if (!isInSight)
      onUnknownCall(call, trail);
    else if (!question_.units.empty() && trail.reach == Reach::Itself &&
             namesRelease(nameCalledBy(call), library_))
      release(call, nullptr, trail); // a pool takes its blocks back without any deallocator
  }

  void onUnknownCall(const Mention &call, const Trail &trail) {
    switch (customOf(call, library_)) {
    case Custom::Releases: return release(call, nullptr, trail);
    case Custom::Adopts: fate_.isHandedOn = true; return;
    // An object that acquired a member for itself stays its owner, whoever else knows of it.
    case Custom::Keeps: fate_.isHandedOn |= question_.units.empty(); break;
    case Custom::Borrows: break;
    }
    fate_.isLent = true;
    if (!fate_.loan) fate_.loan = call.site();
    if (!mayWrapArguments(call, mentions_)) return;
    fate_.isHandedOn |= question_.units.empty();
    add(call, trail.doubted().as(trail.reach == Reach::Itself ? Reach::Itself : Reach::Either));
  }

  void onModelledCall(const Mention &call, const model::Model &model, std::size_t argument,
                      const Trail &trail) {
    const bool isSubject = std::cmp_equal(argument, std::max(model.argument, 0));
    switch (model.effect) {
    case effect::kReallocate:
      if (isSubject) add(call, trail);
      [[fallthrough]];
    case effect::kRelease:
      // Some releases take the handle's address, in order to clear it.
      if (const ir::Expression given = call.code.operand(argument + 1);
          given.is(Op::FieldAddress) || given.is(Op::AddressOf))
        return isSubject ? release(call, &model, trail.as(Reach::Itself)) : void();
      return isSubject ? release(call, &model, trail) : void();
    case effect::kReleaseAll: return isSubject ? release(call, nullptr, trail) : void();
    case effect::kSame:
    case effect::kTakeReference: add(call, trail); break;
    case effect::kAdopt:
      fate_.isHandedOn |= customOf(call, library_) == Custom::Adopts || question_.units.empty();
      return;
    case effect::kSteal:
    case effect::kWrapData: fate_.isHandedOn |= isSubject; return;
    case effect::kNewReference:
      fate_.isHandedOn |= (isSubject && model.variant) ||
                          library_.names("pointer-numbers").occurIn(call.code.callee()->name);
      return;
    case effect::kBuildValue:
    case effect::kInvoke: fate_.isHandedOn = true; return;
    default: break;
    }
    // The bytes of a holder are copied, and with them the pointer.
    fate_.isHandedOn |=
        model.variant && trail.reach != Reach::Itself && model.effect != effect::kAcquire;
  }

  Mentions &mentions_;
  const model::Library &library_;
  const Question &question_;
  Fate fate_;
  std::deque<std::pair<Mention, Trail>> work_;
  std::set<std::tuple<const ir::Instruction *, const ir::Instruction *, Reach>> seen_;
  std::set<std::tuple<Carrier::Kind, Symbol, Reach>> carriersSeen_;
};

Fate Fates::of(const Question &question) {
  Walk walk(*this, question);
  walk.addCarrier(question.carrier, {question.reach});
  for (const Variable &variable : question.variables)
    walk.addVariable(variable.home, variable.name, {.isCertain = false});
  return std::move(walk).finish();
}

Fate Fates::ofLocal(const Site &acquisition, Symbol variable, bool isResult) {
  const Question question{.readsCallees = true};
  Walk walk(*this, question);
  const Mention call{acquisition.unit, acquisition.expression()};
  if (isResult) walk.add(call, {.read = call});
  walk.addVariable({acquisition.unit, acquisition.function}, variable, {});
  return std::move(walk).finish();
}

const Fate *Fates::ofArgument(const ir::Unit &unit, const ir::Function &function, std::size_t index,
                              Reach reach) {
  const std::vector<Body> &bodies = mentions_.bodiesOf(unit, function);
  if (bodies.empty()) return nullptr;
  const auto [known, isNew] = arguments_.try_emplace({&function, index, reach});
  if (isNew) {
    const Question question{.readsCallees = true};
    Walk walk(*this, question);
    for (const Body &body : bodies) walk.addParameter(body, index, {reach});
    known->second = std::move(walk).finish();
  }
  return &known->second;
}

} // namespace oomlint::ownership
