#pragma once

#include "ir/control_flow.h"
#include "ir/ir.h"

#include <atomic>
#include <memory>
#include <mutex>
#include <span>
#include <unordered_map>
#include <unordered_set>

namespace oomlint {
class SourceFile;
} // namespace oomlint

namespace oomlint::ir {

/// An instruction and the block that holds it.
struct Point {
  const Block *block;
  const Instruction *instruction;
};

/// The first read of a variable that lives outside the function which (or whose child) reads it.
struct FreeVariable {
  Symbol name;
  std::int64_t scope; ///< Counted from the function that was asked about.
  const Function *reader;
  const Instruction *read;
};

/// What can be said about a function without running it.
struct Outline {
  std::unordered_map<Symbol, std::vector<Point>> stores;      ///< To its own variables.
  std::unordered_map<Symbol, std::vector<Point>> fieldStores; ///< To fields of its first parameter.
  std::unordered_map<Symbol, std::vector<Point>> fieldCalls;  ///< Method calls on those fields.
  std::unordered_set<Symbol> selfCalls; ///< The methods that it calls on that parameter.
  /// The globals that an outermost function reads are not repeated in what encloses it.
  std::vector<FreeVariable> freeVariables;
  std::unordered_set<Symbol> freeNames;           ///< Of those, once they are too many to scan.
  std::unordered_set<Symbol> sharedVariables;     ///< See Unit::isShared.
  std::unordered_set<Symbol> reassignedVariables; ///< Its variables that nested functions set.
  std::unordered_set<Symbol> deletedVariables;
  std::vector<FunctionId> children;
};

/// A lowered module. Only what includes excerpts/excerpts.h can read its sources.
/// Immutable to its users, so threads can share it.
class Unit {
public:
  Unit(Module module, std::vector<std::shared_ptr<const SourceFile>> sources);

  const Module &module() const { return module_; }
  const std::shared_ptr<const SourceFile> &sourceFile(std::uint32_t file) const {
    return sources_[file];
  }
  const std::string &path(std::uint32_t file = 0) const { return paths_[file]; }
  bool isPython() const { return module_.language == Language::Python; }
  const Function &function(std::int64_t id) const {
    return module_.functions[static_cast<std::size_t>(id)];
  }
  const Function *parent(const Function &function) const {
    return function.parent == kNone ? nullptr : &module_.functions[function.parent];
  }

  /// Lowers the body, if that was deferred. `outline` and `controlFlow` do so too.
  const Function &withBody(const Function &function) const;
  /// All functions with their bodies, but for the outermost ones that are not `wanted` and those
  /// inside them.
  std::vector<const Function *>
  functions(const std::function<bool(const Function &)> &wanted) const;
  std::vector<const Function *> allFunctions() const {
    return functions([](const Function &) { return true; });
  }

  /// The gaps that have come to light in the top level and in these functions, in order.
  std::vector<Gap> gapsIn(const std::vector<const Function *> &functions) const;

  /// Whether it may define a function or a class. This parses no body.
  bool hasNested(const Function &function) const {
    return function.deferred != kNone ? module_.deferred[function.deferred].nested > 0
                                      : !outline(function).children.empty();
  }

  /// Whether a nested function uses this variable of `function`.
  bool isShared(const Function &function, Symbol name) const;
  struct Occurrence {
    const Function *function;
    Point point;
  };
  /// The instructions that have this name or make a function of that name, in order. It parses
  /// every body.
  std::span<const Occurrence> occurrencesOf(Symbol name) const;
  /// The stores to this field of a method's first parameter.
  std::span<const Point> fieldStores(const Function &method, Symbol field) const;
  const Outline &outline(const Function &function) const {
    return outlines_[index(withBody(function))];
  }
  const ControlFlow &controlFlow(const Function &function) const;

  /// Where the engine keeps its summary of the function. Both start at 0.
  struct Notes {
    std::atomic<std::uint32_t> effects;
    std::atomic<std::uint32_t> weight;
  };
  Notes &notesOn(const Function &function) const { return notes_[index(function)]; }

private:
  struct LazyControlFlow {
    std::once_flag computed;
    std::unique_ptr<ControlFlow> value;
  };

  struct LazyBody {
    std::once_flag lowered;
    std::vector<Gap> gaps;
  };

  std::size_t index(const Function &function) const {
    return static_cast<std::size_t>(&function - module_.functions.data());
  }
  bool isOutermost(const Function &function) const;
  void lowerBody(std::size_t deferred) const;
  void outlineFunction(const Function &function) const;
  void noteOuterUse(const Function &user, const Instruction &use) const;

  // What is mutable is written once, under one of the flags.
  mutable Module module_;
  std::vector<std::shared_ptr<const SourceFile>> sources_;
  std::vector<std::string> paths_;
  mutable std::vector<Outline> outlines_;
  mutable std::vector<LazyBody> bodies_;
  mutable std::once_flag globalsCollected_;
  mutable std::unordered_set<Symbol> usedGlobals_;
  mutable std::once_flag occurrencesCollected_;
  mutable std::unordered_map<Symbol, std::vector<Occurrence>> occurrences_;
  mutable std::vector<LazyControlFlow> controlFlows_;

  mutable std::vector<Notes> notes_;
};

/// The instruction before `user`, in the same block, that sets `reg`; null if there is none.
const Instruction *definitionOf(Register reg, Point user);

/// The next instruction of the same block that reads the result; null if there is none.
const Instruction *firstUseOf(const Instruction &definition);

} // namespace oomlint::ir
