#include "domains/retention/domain.h"

namespace oomlint::retention {

using ir::Op;

bool Holders::hasEffect(const ir::Expression &call, model::Effect effect) const {
  return call.is(Op::CallMethod) &&
         model::is(library_.method(receiver::kContainer, call->name), effect);
}

const std::vector<ir::Expression> &Holders::lookupsIn(const ir::Unit &unit) const {
  const auto [known, isNew] = lookups_.try_emplace(&unit);
  std::vector<ir::Expression> &calls = known->second;
  if (!isNew) return calls;
  for (const ir::Function *function : unit.allFunctions())
    ir::forEachExpression(unit, *function, [&](const ir::Expression &call) {
      if (!call.is(Op::Call) || call->operands.size() < 3 || !call.operand(1).isSelf()) return;
      const model::Model *model = engine_.summaries.modelOf(call);
      if (model::is(model, effect::kGetAttribute) || model::is(model, effect::kSetAttribute))
        calls.push_back(call);
    });
  return calls;
}

Holder Holders::of(const ir::Unit &unit, ir::Expression access) const {
  while (access.is(Op::GetItem) || hasEffect(access, effect::kSetDefault))
    access = access.operand(0);
  if (access.is(Op::GetField) || access.is(Op::SetField))
    return {Holder::Kind::Field, access->name, &unit};
  if (!access.is(Op::Load) && !access.is(Op::Store)) return {};
  const ir::Function &scope = access.scope();
  const ir::Variable *declared = scope.variable(access->name);
  Holder holder{Holder::Kind::Local, access->name, &unit, &scope};
  if (scope.kind == ir::FunctionKind::Module)
    holder.kind = Holder::Kind::Global;
  else if (declared && declared->kind != ir::VariableKind::Local)
    holder.kind = Holder::Kind::Parameter;
  return holder;
}

Holder Holders::receiving(const Site &call) const {
  ir::Expression user = userOf(*call.unit, call.expression());
  while (user.is(Op::CallMethod) &&
         model::is(library_.method(receiver::kUnknown, user->name), effect::kConvert))
    user = userOf(*call.unit, user);
  return user.is(Op::Store) || user.is(Op::SetField) ? of(*call.unit, user) : Holder{};
}

ir::Expression Holders::userOf(const ir::Unit &unit, const ir::Expression &value) {
  ir::Expression found = value.user();
  if (found || !value || value->result == ir::kNone) return found;
  ir::anyExpression(unit, value.function(), [&](const ir::Expression &each) {
    for (std::size_t index = 0; index < each->operands.size(); ++index)
      if (each->operands[index].reg == value->result &&
          each.operand(index).instruction() == value.instruction())
        found = each;
    return static_cast<bool>(found);
  });
  return found;
}

ObjectId Holders::currentClass(const State &state) const {
  for (const Frame *frame = engine_.frame; frame; frame = frame->caller) {
    const ObjectId home = object(frame->scope).parent;
    if (object(home).kind != ObjectKind::Class || frame->function->variables.empty()) continue;
    const Value self =
        engine_.memory.read(state, {frame->scope, frame->function->variables[0].name});
    const ObjectId type = object(world_.soleObject(self)).type;
    return object(type).kind == ObjectKind::Class ? type : home;
  }
  return 0;
}

Use::Role Holders::roleOfAssignment(const Holder &holder, const ir::Expression &store) const {
  const ir::Expression value = store.operand(store.is(Op::SetField) ? 1 : 0);
  const auto isHolder = [&](const ir::Expression &part) {
    return (part.is(Op::Load) || part.is(Op::GetField)) && part->name == holder.name;
  };
  if ((value.is(Op::Update) || value.is(Op::Binary)) && isHolder(value.operand(0)))
    return Use::Role::Fills;
  const ir::Function &function = store.function();
  const bool isOutsideLoops = !holder.unit->controlFlow(function).inLoop(store.block());
  if (holder.kind == Holder::Kind::Field ? function.name == ir::protocol::kConstruct
                                         : &function == holder.scope && isOutsideLoops)
    return Use::Role::Creates;
  const bool isJoin = value.isCall() && value.any(isHolder) &&
                      model::is(engine_.summaries.modelOf(value), effect::kConcatenate);
  return isJoin || value.is(Op::Load) ? Use::Role::Replaces : Use::Role::Empties;
}

Use::Role Holders::roleOfRead(const ir::Unit &unit, ir::Expression read) const {
  using Role = Use::Role;
  ir::Expression user = userOf(unit, read);
  while (isSubject(read, user) && (user.is(Op::GetItem) || hasEffect(user, effect::kSetDefault))) {
    read = user;
    user = userOf(unit, read);
  }
  if (isSubject(read, user)) {
    if (hasEffect(user, effect::kAppend) || hasEffect(user, effect::kExtend) || user.is(Op::Update))
      return Role::Fills;
    if (hasEffect(user, effect::kClear) || hasEffect(user, effect::kPop) || user.is(Op::DeleteItem))
      return Role::Empties;
    if (user.is(Op::SetItem)) {
      const ir::Expression item = user.operand(2);
      const bool isBlank = item.is(Op::Null) || (item.is(Op::Make) && item->operands.empty());
      return isBlank || user.operand(1).is(Op::Make, container::kSlice.view()) ? Role::Empties
                                                                               : Role::Fills;
    }
  }
  if (user.is(Op::Branch) || user.is(Op::Binary) || user.is(Op::Unary)) return Role::Reads;
  if (user.isCall() && !isSubject(read, user) && engine_.summaries.modelOf(user))
    return Role::Reads;
  // Under another name, or entry by entry, the same function may empty it.
  const bool clears = ir::anyExpression(unit, read.function(), [&](const ir::Expression &each) {
    return hasEffect(each, effect::kClear) && each.operand(0).is(Op::Load) &&
           each.operand(0)->name != read->name;
  });
  return clears ? Role::Empties : Role::HandsOn;
}

std::vector<Use> Holders::usesOf(const Holder &holder, ObjectId type) const {
  if (holder.kind == Holder::Kind::None) return {};
  const bool isField = holder.kind == Holder::Kind::Field;
  std::vector<const ir::Unit *> units{holder.unit};
  const auto add = [&](const ir::Unit *unit) {
    if (isField && unit && std::ranges::count(units, unit) == 0) units.push_back(unit);
  };
  add(engine_.file);
  for (const ObjectId base : object(type).ancestry)
    if (object(base).kind == ObjectKind::Class) add(object(base).unit);

  std::vector<Use> uses;
  std::vector<Use> lookups;
  for (const ir::Unit *unit : units) {
    Holder there = holder;
    there.unit = unit;
    if (isField)
      for (const ir::Expression &call : lookupsIn(*unit))
        if (!call.operand(2).is(Op::String) || call.operand(2)->name == holder.name)
          lookups.push_back({unit, call});
    const auto visit = [&](const ir::Expression &each) {
      if (each->name != holder.name) return;
      const bool isVariable = each.is(Op::Load) || each.is(Op::Store) || each.is(Op::Unbind);
      if (isField ? isVariable : !isVariable || &each.scope() != holder.scope) return;
      if (each.is(Op::Load) || each.is(Op::GetField))
        uses.push_back({unit, each, roleOfRead(*unit, each)});
      else if (each.is(Op::Store) || each.is(Op::SetField))
        uses.push_back({unit, each, roleOfAssignment(there, each)});
      else if (each.is(Op::CallMethod))
        uses.push_back({unit, each, Use::Role::Reads});

      else if (each.is(Op::Unbind) || each.is(Op::DeleteField))
        uses.push_back({unit, each, Use::Role::Empties});
    };
    if (isField || holder.kind == Holder::Kind::Global ||
        unit->isShared(*holder.scope, holder.name))
      for (const auto &[function, point] : unit->occurrencesOf(holder.name))
        visit(ir::Expression(*unit, *function, point));
    else
      ir::forEachExpression(*unit, *holder.scope, visit);
  }
  // A lookup by a computed name may do anything, if it is in the field's class or in a base of
  // that.
  const auto classOf = [](const Use &use) { return use.unit->parent(use.mention.function()); };
  for (const Use &lookup : lookups) {
    const auto isItsClass = [&](ObjectId base) { return object(base).function == classOf(lookup); };
    if (std::ranges::count(uses, classOf(lookup), classOf) > 0 ||
        std::ranges::any_of(object(type).ancestry, isItsClass))
      for (const Use::Role role : {Use::Role::Empties, Use::Role::HandsOn})
        uses.push_back({lookup.unit, lookup.mention, role});
  }
  return uses;
}

} // namespace oomlint::retention
