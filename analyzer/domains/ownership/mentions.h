#pragma once

#include "engine/frame.h"

#include <map>
#include <set>

namespace oomlint::ownership {

using namespace engine;

/// An expression, with the unit that holds it.
struct Mention {
  const ir::Unit *unit = nullptr;
  ir::Expression code;

  Site site() const { return {unit, &code.function(), code.instruction(), code->span}; }
  Mention operand(std::size_t index) const { return {unit, code.operand(index)}; }
};

/// A function with its body.
struct Body {
  const ir::Unit *unit = nullptr;
  const ir::Function *function = nullptr;

  Site site() const { return {unit, function, nullptr, function->span}; }
};

using Units = std::vector<const ir::Unit *>;

/// Questions about C++ code that its IR answers without being run: who names what, who reads a
/// result, and where a declared function is defined.
class Mentions : Component {
public:
  using Component::Component;

  struct User {
    ir::Expression code;
    std::size_t operand;
  };

  /// The instructions that name this variable, field or method, or a function of this name.
  const std::vector<ir::Expression> &named(const ir::Unit &unit, Symbol name);
  /// Those that read the variable of a function, or take its address.
  const std::vector<ir::Expression> &readsOf(const Body &home, Symbol variable);
  const std::vector<User> &usersOf(const Mention &value);
  const std::vector<const ir::Function *> &functionsNamed(const ir::Unit &unit, Symbol name);
  /// The one class of the unit that has such a field; null if none or several do.
  const ir::Function *soleClassWith(const ir::Unit &unit, Symbol field);
  /// The project's class that the value is declared to be of, or to point to.
  const ir::Function *classOf(const Mention &value);
  /// The function itself, or else its overloads in the file that defines it.
  const std::vector<Body> &bodiesOf(const ir::Unit &unit, const ir::Function &function);
  /// These functions, and those of the units that lead to them. All are matched by name.
  std::set<Symbol> withCallers(std::set<Symbol> functions, const Units &units);

private:
  struct Table {
    std::unordered_map<Symbol, std::vector<ir::Expression>> mentions;
    std::map<std::pair<const ir::Function *, Symbol>, std::vector<ir::Expression>> reads;
    std::unordered_map<Symbol, std::vector<const ir::Function *>> functions;
    std::unordered_map<Symbol, std::vector<const ir::Function *>> classesByField;
  };
  using Users = std::unordered_map<const ir::Instruction *, std::vector<User>>;

  Table &tableOf(const ir::Unit &unit);

  std::map<const ir::Unit *, Table> tables_;
  std::map<const ir::Function *, Users> users_;
  std::map<const ir::Function *, std::vector<Body>> bodies_;
};

/// The name of a class or variable as written, without the number that tells namesakes apart.
inline std::string_view writtenName(Symbol name) {
  return name.view().substr(0, name.view().find('@'));
}

} // namespace oomlint::ownership
