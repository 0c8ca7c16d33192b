#pragma once

#include "domains/retention/part.h"

namespace oomlint::retention {

/// A variable or a field, by name. Fields of one name are taken for one, which errs towards use.
struct Holder {
  enum class Kind : std::uint8_t { None, Local, Parameter, Global, Field };

  Kind kind = Kind::None;
  Symbol name;
  const ir::Unit *unit = nullptr;
  const ir::Function *scope = nullptr; ///< Of a variable.

  /// What other files would call it; empty if they cannot reach it.
  Symbol sharedName() const { return kind >= Kind::Global ? name : Symbol(); }
  bool operator==(const Holder &) const = default;
};

/// A mention of a holder.
struct Use {
  enum class Role : std::uint8_t { Creates, Fills, Replaces, Empties, Reads, HandsOn };

  const ir::Unit *unit = nullptr;
  ir::Expression mention;
  Role role = Role::Reads;

  Site site(const ir::Expression &code) const {
    return code ? Site{unit, &code.function(), code.instruction(), code->span} : Site{};
  }
};

/// What all the code of a file does with a holder, whether or not the analysis runs that code.
class Holders : Part {
public:
  using Part::Part;

  /// The holder that is read or assigned, or of which an entry is.
  Holder of(const ir::Unit &unit, ir::Expression access) const;
  /// The holder to which the result of a call is assigned.
  Holder receiving(const Site &call) const;
  /// In the holder's file, the analysed one, and those that define `type` and its bases.
  std::vector<Use> usesOf(const Holder &holder, ObjectId type = 0) const;
  /// The class of the innermost method that is running; 0 if there is none.
  ObjectId currentClass(const State &state) const;

  /// The instruction that reads the result, in any block; empty if there is none.
  static ir::Expression userOf(const ir::Unit &unit, const ir::Expression &value);
  /// Whether `value` is the receiver, or the left side, of `user`.
  static bool isSubject(const ir::Expression &value, const ir::Expression &user) {
    return user && user.operand(0).instruction() == value.instruction();
  }

private:
  Use::Role roleOfAssignment(const Holder &holder, const ir::Expression &store) const;
  Use::Role roleOfRead(const ir::Unit &unit, ir::Expression read) const;
  /// The calls that reach a field of `self` by a name that they are given.
  const std::vector<ir::Expression> &lookupsIn(const ir::Unit &unit) const;
  bool hasEffect(const ir::Expression &call, model::Effect effect) const;

  mutable std::unordered_map<const ir::Unit *, std::vector<ir::Expression>> lookups_;
};

} // namespace oomlint::retention
