#include "ir/expression.h"

#include <algorithm>
#include <utility>

namespace oomlint::ir {
namespace {

constexpr int kMostAliases = 8;
constexpr std::size_t kMostNodes = 256;

} // namespace

Expression::Expression(const Unit &unit, const Function &function, const Instruction *instruction)
    : unit_(&unit), function_(&function) {
  const auto block = std::ranges::find_if(function.blocks, [&](const Block &each) {
    return std::less_equal()(each.instructions.data(), instruction) &&
           std::less_equal()(instruction, &each.instructions.back());
  });
  if (instruction && block != function.blocks.end()) point_ = {&*block, instruction};
}

const Instruction Expression::kNothing;

Expression Expression::operand(std::size_t index) const {
  constexpr std::uint32_t kMostBlocks = 64;
  constexpr std::size_t kManyOperands = 16;
  if (index >= (*this)->operands.size()) return {};
  const Register reg = (*this)->operands[index].reg;
  const bool isFarIn = std::cmp_greater(point_.instruction - point_.block->instructions.data(),
                                        ControlFlow::kLongestScanned) &&
                       (*this)->operands.size() > kManyOperands;
  if (const Instruction *near =
          isFarIn ? unit_->controlFlow(*function_).definitionOf(reg, block(), point_.instruction)
                  : definitionOf(reg, point_))
    return {*unit_, *function_, Point{point_.block, near}};
  // Registers are used like a stack, so nothing else writes this one while it waits.
  const ControlFlow &flow = unit_->controlFlow(*function_);
  const std::uint32_t own = flow.position(block());
  for (std::uint32_t back = 1; own < flow.order().size() && back <= std::min(own, kMostBlocks);
       ++back) {
    const Block &earlier = function_->blocks[flow.order()[own - back]];
    const Instruction *found =
        definitionOf(reg, {&earlier, earlier.instructions.data() + earlier.instructions.size()});
    if (!found) continue;
    return found->op == Op::Alias ? Expression()
                                  : Expression(*unit_, *function_, Point{&earlier, found});
  }
  return {};
}

Expression Expression::user() const {
  const Instruction *use = *this ? firstUseOf(*point_.instruction) : nullptr;
  return use ? Expression(*unit_, *function_, Point{point_.block, use}) : Expression();
}

bool Expression::isDiscarded() const {
  if (!*this || (*this)->isTerminator() || user()) return false;
  const Register result = (*this)->result;
  const Instruction &last = point_.block->instructions.back();
  if (std::any_of(point_.instruction + 1, &last + 1,
                  [&](const Instruction &later) { return later.result == result; }))
    return true;
  return std::ranges::none_of(last.targets, [&](BlockId target) {
    return target != kNone && result < unit_->controlFlow(*function_).registersOf(target).live;
  });
}

std::optional<std::int64_t> Expression::integer() const {
  if (is(Op::Int)) return (*this)->number;
  if (is(Op::Unary, "-") && operand(0).is(Op::Int)) return -operand(0)->number;
  return std::nullopt;
}

const Function &Expression::scope() const {
  const Function *scope = function_;
  for (std::int64_t depth = (*this)->number; depth != 0 && scope->parent != kNone; --depth)
    scope = unit_->parent(*scope);
  return *scope;
}

std::vector<Expression> Expression::assignedValues() const {
  std::vector<Expression> values;
  if (!is(Op::Load)) return values;
  const auto &stores = unit_->outline(scope()).stores;
  if (const auto found = stores.find((*this)->name); found != stores.end())
    for (const Point &store : found->second)
      values.push_back(Expression(*unit_, scope(), store).operand(0));
  return values;
}

Expression Expression::value() const {
  Expression current = *this;
  for (int step = 0; step < kMostAliases && current.is(Op::Load); ++step) {
    const auto &stores = unit_->outline(current.scope()).stores;
    const auto found = stores.find(current->name);
    const Variable *declared = current.scope().variable(current->name);
    if (found == stores.end() || found->second.size() != 1 ||
        (declared && declared->kind != VariableKind::Local))
      break;
    const Expression stored = Expression(*unit_, current.scope(), found->second[0]).operand(0);
    if (!stored) break;
    current = stored;
  }
  return current;
}

bool Expression::isSelf() const {
  if (!is(Op::Load)) return false;
  const Function &method = scope();
  const Function *owner = unit_->parent(method);
  return owner && owner->kind == FunctionKind::Class && method.isCallable() &&
         !method.variables.empty() && method.variables[0].name == (*this)->name;
}

std::string Expression::qualifiedName(int depth) const {
  if (is(Op::Import) || is(Op::Extern)) return (*this)->name.str();
  if (depth > kMostAliases) return {};
  if (is(Op::GetField) || is(Op::CallMethod)) {
    const Expression owner = operand(0);
    std::string name = owner.is(Op::CallMethod) ? "" : owner.qualifiedName(depth + 1);
    return name.empty() ? name : name.append(1, '.').append((*this)->name.view());
  }
  if (!is(Op::Load) || !unit_->isPython()) return {};
  const Function &home = scope();
  const auto &stores = unit_->outline(home).stores;
  const auto found = stores.find((*this)->name);
  if (found == stores.end())
    return home.parent == kNone ? "builtins." + (*this)->name.str() : std::string();
  // An optional import is bound twice: `try: import a` and `except ImportError: a = None`.
  if (found->second.size() > 2) return {};
  for (const Point &store : found->second) {
    const Instruction *stored = definitionOf(store.instruction->operands[0].reg, store);
    if (!stored || stored->op == Op::CallMethod) continue;
    std::string name =
        Expression(*unit_, home, Point{store.block, stored}).qualifiedName(depth + 1);
    if (!name.empty()) return name;
  }
  return {};
}

Symbol Expression::identifier() const {
  const Symbol foreign = foreignName();
  return foreign.empty() && (is(Op::Load) || is(Op::Store)) ? (*this)->name : foreign;
}

Symbol Expression::foreignName() const {
  if (is(Op::GetField) || is(Op::SetField) || is(Op::CallMethod)) return (*this)->name;
  const std::string name = qualifiedName();
  return name.empty() ? Symbol() : Symbol(std::string_view(name).substr(name.rfind('.') + 1));
}

bool Expression::any(const std::function<bool(const Expression &)> &test) const {
  std::vector<Expression> nodes{*this};
  for (std::size_t next = 0; next < nodes.size(); ++next) {
    const Expression node = nodes[next];
    if (node && test(node)) return true;
    for (std::size_t index = 0; index < node->operands.size() && nodes.size() < kMostNodes; ++index)
      nodes.push_back(node.operand(index));
  }
  return false;
}

bool Expression::anyInChain(const std::function<bool(const Expression &)> &test) const {
  Expression node = *this;
  for (std::size_t count = 0; node && count < kMostNodes; ++count, node = node.operand(0))
    if (test(node)) return true;
  return false;
}

} // namespace oomlint::ir
