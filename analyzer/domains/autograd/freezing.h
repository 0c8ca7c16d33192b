#pragma once

#include "domains/autograd/part.h"

#include <map>
#include <set>
#include <unordered_set>

namespace oomlint::autograd {

/// Of a network: true if it is frozen, and unknown if it may be.
inline const Symbol kFrozenField{"$frozen"};

/// Which networks have, or may have, no parameters that need gradients.
class Freezing : Part {
public:
  using Part::Part;

  bool isFrozen(const State &state, ObjectId network) const;
  /// Whether code that the analysis did not run may have frozen the network that the current
  /// instruction uses.
  bool mayBeFrozen(ObjectId network);
  /// Whether the current instruction calls a layer that its network's constructor freezes, where
  /// that constructor did not run.
  bool isFrozenByConstructor();
  Value requireGrad(State &state, const Register &target, const Value &flag);

private:
  /// A variable of a function or a field of a class, through which code reaches a network.
  struct Access {
    const ir::Function *owner = nullptr; ///< Null for the field of an object of unknown class.
    Symbol name;                         ///< Empty for an instance of the class as a whole.

    bool isField() const { return !owner || owner->kind == ir::FunctionKind::Class; }
    bool operator<(const Access &other) const {
      return name != other.name ? name < other.name : std::less()(owner, other.owner);
    }
  };
  using Accesses = std::set<Access>;
  struct File {
    Accesses frozen;
    std::unordered_set<Symbol> frozenFields; ///< Of any class.
    Accesses frozenByConstructors;
    /// It is written for a version of the framework in which an input can turn gradients off.
    bool turnsGradOffByInput = false;
  };

  const File &fileOf(const ir::Unit &unit);
  /// What the instruction freezes; empty if it freezes nothing.
  std::vector<ir::Expression> subjectsOf(const ir::Expression &statement) const;
  /// Adds the accesses on the way to the value; with `depth`, also those of what it was made from.
  static void trace(const ir::Unit &unit, const ir::Expression &value, int depth,
                    Accesses &accesses);
  /// The same for the arguments that calls in the file pass for a parameter.
  static void traceArguments(const ir::Unit &unit, const ir::Expression &parameter, int depth,
                             Accesses &accesses);
  bool freezes(const File &file, const Access &used) const;

  const model::Words &freezers_ = priors("freezers");
  const model::Words &oldScalarFields_ = names("old-scalar-field");
  std::map<const ir::Unit *, File> files_;
};

} // namespace oomlint::autograd
