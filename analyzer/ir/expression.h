#pragma once

#include "ir/unit.h"

namespace oomlint::ir {

/// An instruction, seen as the root of the tree of instructions that compute its operands. It
/// answers questions about the shape of code, whatever its layout and its import aliases.
class Expression {
public:
  Expression() = default;
  Expression(const Unit &unit, const Function &function, Point point)
      : unit_(&unit), function_(&function), point_(point) {}
  /// Empty if the instruction is null, or is not one of the function's.
  Expression(const Unit &unit, const Function &function, const Instruction *instruction);

  explicit operator bool() const { return point_.instruction != nullptr; }
  /// An empty expression reads as an `unreachable`.
  const Instruction *operator->() const {
    return point_.instruction ? point_.instruction : &kNothing;
  }
  const Instruction *instruction() const { return point_.instruction; }
  Point point() const { return point_; }
  const Function &function() const { return *function_; }
  BlockId block() const { return static_cast<BlockId>(point_.block - function_->blocks.data()); }
  bool is(Op op) const { return (*this)->op == op; }
  bool is(Op op, std::string_view name) const { return is(op) && (*this)->name == name; }
  bool isCall() const { return is(Op::Call) || is(Op::CallMethod); }

  /// Empty if there is none, or if it is the result of a conditional expression.
  Expression operand(std::size_t index) const;
  /// Of a call, what is called. A method call is its own callee, with the receiver as operand 0.
  Expression callee() const { return is(Op::Call) ? operand(0) : *this; }
  /// The instruction that reads the result, within the block.
  Expression user() const;
  /// Whether nothing reads the result.
  bool isDiscarded() const;
  /// Of an integer literal, with its sign.
  std::optional<std::int64_t> integer() const;

  /// Of a load or store, the function whose variable it is.
  const Function &scope() const;
  /// Of a load, the values that the variable's own function stores in it.
  std::vector<Expression> assignedValues() const;
  /// Looks through loads of variables that are assigned once.
  Expression value() const;
  /// Whether it loads the first parameter of a method.
  bool isSelf() const;

  /// The dotted name of what is imported or built in, such as `a.b.f` for `g` after
  /// `from a.b import f as g`. Empty for all else.
  std::string qualifiedName() const { return qualifiedName(0); }
  /// The name of a variable, field or method; for an import, the name that its module gave it.
  Symbol identifier() const;
  /// The identifier, unless the program itself is known to have chosen it.
  Symbol foreignName() const;

  /// Whether the test holds for the root or for anything that it is computed from. Only the part
  /// of a huge tree that is nearest to the root is searched.
  bool any(const std::function<bool(const Expression &)> &test) const;
  /// The same along first operands only: for `a.b(x).c(y)`, that leaves out `x` and `y`.
  bool anyInChain(const std::function<bool(const Expression &)> &test) const;

private:
  static const Instruction kNothing;

  std::string qualifiedName(int depth) const;

  const Unit *unit_ = nullptr;
  const Function *function_ = nullptr;
  Point point_{};
};

/// Whether the test holds for any of the function's own instructions.
template <typename Test>
bool anyExpression(const Unit &unit, const Function &function, Test test) {
  for (const Block &block : unit.withBody(function).blocks)
    for (const Instruction &instruction : block.instructions)
      if (test(Expression(unit, function, Point{&block, &instruction}))) return true;
  return false;
}

/// Whether the test holds for any of the unit's instructions that have one of these names.
template <typename Test>
bool anyNamed(const Unit &unit, std::span<const Symbol> names, Test test) {
  for (const Symbol name : names)
    for (const auto &[function, point] : unit.occurrencesOf(name))
      if (test(Expression(unit, *function, point))) return true;
  return false;
}

template <typename Visit>
void forEachExpression(const Unit &unit, const Function &function, Visit visit) {
  anyExpression(unit, function, [&](const Expression &expression) {
    visit(expression);
    return false;
  });
}

} // namespace oomlint::ir
