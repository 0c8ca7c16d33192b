#include "domains/ownership/mentions.h"

#include "engine/engine.h"
#include "index/call_sites.h"

namespace oomlint::ownership {

using ir::Op;

Mentions::Table &Mentions::tableOf(const ir::Unit &unit) {
  const auto [known, isNew] = tables_.try_emplace(&unit);
  Table &table = known->second;
  if (!isNew) return table;
  for (const ir::Function &function : unit.module().functions) {
    table.functions[function.name].push_back(&function);
    if (function.kind == ir::FunctionKind::Class)
      for (const ir::Variable &field : function.variables)
        table.classesByField[field.name].push_back(&function);
    if (!function.isCallable()) continue;
    ir::forEachExpression(unit, function, [&](const ir::Expression &each) {
      if (each.is(Op::Load) || each.is(Op::AddressOf))
        table.reads[{&each.scope(), each->name}].push_back(each);
      switch (each->op) {
      case Op::Closure: table.mentions[unit.function(each->number).name].push_back(each); break;
      case Op::Load:
      case Op::Store:
      case Op::AddressOf:
      case Op::GetField:
      case Op::SetField:
      case Op::FieldAddress:
      case Op::CallMethod:
      case Op::Extern: table.mentions[each->name].push_back(each); break;
      default: break;
      }
    });
  }
  return table;
}

const std::vector<ir::Expression> &Mentions::named(const ir::Unit &unit, Symbol name) {
  return tableOf(unit).mentions[name];
}

const std::vector<ir::Expression> &Mentions::readsOf(const Body &home, Symbol variable) {
  return tableOf(*home.unit).reads[{home.function, variable}];
}

const std::vector<const ir::Function *> &Mentions::functionsNamed(const ir::Unit &unit,
                                                                  Symbol name) {
  return tableOf(unit).functions[name];
}

const ir::Function *Mentions::soleClassWith(const ir::Unit &unit, Symbol field) {
  const std::vector<const ir::Function *> &classes = tableOf(unit).classesByField[field];
  return classes.size() == 1 ? classes.front() : nullptr;
}

const std::vector<Mentions::User> &Mentions::usersOf(const Mention &value) {
  const ir::Function &function = value.code.function();
  const auto [known, isNew] = users_.try_emplace(&function);
  Users &users = known->second;
  if (!isNew) return users[value.code.instruction()];
  // The arms of a conditional expression set one register, so it may have several definitions.
  struct Pending {
    std::vector<const ir::Instruction *> definitions;
    bool isRead = false;
  };
  std::vector<Pending> registers(function.registerCount);
  for (const ir::BlockId id : value.unit->controlFlow(function).order()) {
    const ir::Block &block = function.blocks[id];
    for (const ir::Instruction &each : block.instructions) {
      for (std::size_t index = 0; index < each.operands.size(); ++index) {
        Pending &read = registers[each.operands[index].reg];
        read.isRead = true;
        for (const ir::Instruction *definition : read.definitions)
          users[definition].push_back({{*value.unit, function, ir::Point{&block, &each}}, index});
      }
      if (each.result == ir::kNone) continue;
      Pending &written = registers[each.result];
      const bool isOtherArm = each.op == Op::Alias && !written.isRead &&
                              !written.definitions.empty() &&
                              written.definitions.back()->op == Op::Alias;
      if (!isOtherArm) written = {};
      written.definitions.push_back(&each);
    }
  }
  return users[value.code.instruction()];
}

const ir::Function *Mentions::classOf(const Mention &value) {
  if (value.code.is(Op::GetItem) && value.code.operand(0)) return classOf(value.operand(0));
  const ir::Function *scope = nullptr;
  if (value.code.is(Op::Load)) scope = &value.code.scope();
  if (value.code.is(Op::GetField)) scope = classOf(value.operand(0));
  const ir::Variable *declared = scope ? scope->variable(value.code->name) : nullptr;
  if (!declared || declared->type.empty()) return nullptr;
  for (const ir::Function *type : functionsNamed(*value.unit, declared->type))
    if (type->kind == ir::FunctionKind::Class) return type;
  return nullptr;
}

const std::vector<Body> &Mentions::bodiesOf(const ir::Unit &unit, const ir::Function &function) {
  const auto [known, isNew] = bodies_.try_emplace(&function);
  std::vector<Body> &bodies = known->second;
  if (!isNew) return bodies;
  if (!function.isDeclaration()) return bodies = {{&unit, &function}};
  const std::string path =
      engine_.program.findDefinition(unit.path(), LinkName::of(unit, function)).path;
  if (const ir::Unit *home = path.empty() ? nullptr : engine_.names.unitAt(path))
    for (const ir::Function *candidate : functionsNamed(*home, function.name))
      if (!candidate->isDeclaration() && index::isSameFunction(unit, function, *home, *candidate))
        bodies.push_back({home, candidate});
  return bodies;
}

std::set<Symbol> Mentions::withCallers(std::set<Symbol> functions, const Units &units) {
  for (std::vector<Symbol> work(functions.begin(), functions.end()); !work.empty();) {
    const Symbol callee = work.back();
    work.pop_back();
    for (const ir::Unit *unit : units)
      for (const ir::Expression &use : named(*unit, callee))
        if ((use.is(Op::Closure) || use.is(Op::CallMethod) || use.is(Op::Extern)) &&
            functions.insert(use.function().name).second)
          work.push_back(use.function().name);
  }
  return functions;
}

} // namespace oomlint::ownership
