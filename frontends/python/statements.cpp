// Statements and control flow.

#include "python/lowering.h"

#include <deque>

namespace oomlint::python {
namespace {

/// The target of `as`. In `a if b else c as d` the grammar wrongly binds it to `c`.
const Node &asTarget(const Node &value) {
  const Node *node = &value;
  while (node->kind == Kind::Conditional || node->kind == Kind::BooleanOperator ||
         node->kind == Kind::Parenthesized)
    node = &node->child(node->childCount() - 1);
  return node->child(Kind::AsTarget).child();
}

} // namespace

ir::Span Lowering::header(const Node &statement, const Node &last) const {
  return {0, statement.begin, last ? last.end : statement.end};
}

void Lowering::block(const Node &node) {
  for (const Node &child : node.children()) statement(child);
}

void Lowering::statement(const Node &node) {
  loseBrokenStatements(node.begin);
  const Nested nested(file_);
  const ir::Builder::Temporaries temporaries(out_);
  if (node.kind == Kind::ExpressionStatement || node.kind == Kind::Return ||
      node.kind == Kind::Continue || node.kind == Kind::Import || node.kind == Kind::ImportFrom)
    out_.function().statements.push_back(span(node));
  switch (node.kind) {
  case Kind::ExpressionStatement:
    for (const Node &child : node.children())
      if (child.kind != Kind::String || child.child(Kind::Interpolation)) expression(child);
    break;
  case Kind::Print:
  case Kind::Assert: {
    std::vector<ir::Operand> operands;
    for (const Node &child : node.children()) operands.emplace_back(expression(child));
    out_.value(Op::Opaque, span(node), std::move(operands));
    break;
  }
  // The grammar also takes `type(x).y = 1` for an alias, so the value may be stored anywhere.
  case Kind::TypeAlias:
    out_.value(Op::Lost, span(node), {expression(node.child(Field::Right))});
    break;
  case Kind::Return:
    out_.returnValue(node.child() ? expression(node.child()) : ir::kNone, span(node));
    break;
  case Kind::Raise: out_.leave(Op::Throw, span(node), {expression(node.child())}); break;
  case Kind::Delete: remove(node.child()); break;
  case Kind::Break: out_.breakLoop(span(node)); break;
  case Kind::Continue: out_.continueLoop(span(node)); break;
  case Kind::If: ifStatement(node); break;
  case Kind::For:
  case Kind::While: loopStatement(node); break;
  case Kind::Try: tryStatement(node); break;
  case Kind::With: withStatement(node); break;
  case Kind::Match: matchStatement(node); break;
  case Kind::Import: importStatement(node); break;
  case Kind::ImportFrom: importFrom(node); break;
  case Kind::FunctionDefinition:
  case Kind::ClassDefinition:
  case Kind::Decorated: definition(node); break;
  case Kind::Block: block(node); break;
  default: break;
  }
}

void Lowering::ifStatement(const Node &node) {
  const ir::BlockId done = out_.newBlock();
  const auto arm = [&](const Node &clause) {
    const ir::Builder::Temporaries temporaries(out_);
    const ir::BlockId taken = out_.newBlock();
    const ir::BlockId skipped = out_.newBlock();
    condition(clause.child(Field::Condition), taken, skipped);
    out_.startBlock(taken);
    block(clause.child(Field::Consequence));
    out_.jump(done);
    out_.startBlock(skipped);
  };
  arm(node);
  for (const Node &clause : node.children()) {
    if (clause.kind == Kind::Elif) arm(clause);
    if (clause.kind == Kind::Else) block(clause.child(Field::Body));
  }
  out_.startBlock(done);
}

void Lowering::loopStatement(const Node &node) {
  const bool isFor = node.kind == Kind::For;
  const Node &source = node.child(isFor ? Field::Right : Field::Condition);
  const Register iterable = isFor ? expression(source) : ir::kNone;
  const ir::BlockId exhausted = out_.newBlock();
  const ir::BlockId done = out_.newBlock();
  const ir::BlockId top = out_.startLoop(header(node, source));
  if (isFor) {
    const Node &target = node.child(Field::Left);
    assign(target, out_.next(iterable, exhausted, span(source)), span(target));
  } else {
    const ir::BlockId body = out_.newBlock();
    condition(source, body, exhausted);
    out_.startBlock(body);
  }
  const std::size_t depth = out_.depth();
  out_.pushLoop(done, top);
  block(node.child(Field::Body));
  out_.popRegionsTo(depth);
  out_.jump(top);
  out_.startBlock(exhausted);
  block(node.child(Field::Alternative).child(Field::Body));
  out_.startBlock(done);
}

void Lowering::tryStatement(const Node &node) {
  const std::size_t outside = out_.depth();
  if (const Node &finally = node.child(Kind::Finally))
    out_.pushCleanup([this, &finally] { block(finally.child(Kind::Block)); });
  if (!node.child(Kind::Except)) {
    block(node.child(Field::Body));
    out_.popRegionsTo(outside);
    return;
  }
  const std::size_t inside = out_.depth();
  const ir::BlockId handler = out_.newBlock();
  const ir::BlockId done = out_.newBlock();
  out_.pushTry(handler);
  block(node.child(Field::Body));
  out_.popRegionsTo(inside);
  block(node.child(Kind::Else).child(Field::Body));
  out_.jump(done);

  out_.startBlock(handler);
  for (const Node &clause : node.children())
    if (clause.kind == Kind::Except) exceptClause(clause, done);
  out_.leave(Op::Throw, {});
  out_.startBlock(done);
  out_.popRegionsTo(outside);
}

void Lowering::exceptClause(const Node &clause, ir::BlockId done) {
  const Node &type = clause.child(Field::Value);
  const ir::BlockId matched = out_.newBlock();
  const ir::BlockId other = out_.newBlock();
  if (type)
    out_.branch(out_.value(Op::Opaque, span(type), {expression(type)}), matched, other, span(type));
  out_.startBlock(matched);
  const Register caught = out_.value(Op::Catch, header(clause, type));
  if (const Node &target = asTarget(type)) assign(target, caught, span(target));
  block(clause.child(Kind::Block));
  out_.jump(done);
  out_.startBlock(other);
}

void Lowering::withStatement(const Node &node) {
  const std::size_t outside = out_.depth();
  std::deque<Nested> levels; // Each item encloses the next.
  for (const Node &item : node.child().children()) {
    levels.emplace_back(file_);
    const Node &value = item.child(Field::Value);
    const ir::Span where = span(value);
    const Register manager = expression(value);
    const Register entered = out_.value(Op::Enter, where, {manager});
    out_.pushCleanup([this, manager, where] { out_.effect(Op::Exit, where, {manager}); });
    if (const Node &target = asTarget(value)) assign(target, entered, span(target));
  }
  block(node.child(Field::Body));
  while (out_.depth() > outside) out_.popSwallowingRegion();
}

void Lowering::matchStatement(const Node &node) {
  std::vector<ir::Operand> subjects;
  for (const Node &child : node.children())
    if (child.field == Field::Subject) subjects.push_back(element(child));
  const Register subject = subjects.size() == 1
                               ? subjects[0].reg
                               : out_.value(Op::Make, span(node), subjects, Symbol("tuple"));
  const ir::BlockId done = out_.newBlock();
  for (const Node &clause : node.child(Field::Body).children()) {
    const ir::Builder::Temporaries temporaries(out_);
    const Node &first = clause.child(Kind::CasePattern);
    const ir::BlockId matched = out_.newBlock();
    const ir::BlockId other = out_.newBlock();
    const bool isSequence = clause.child(1).kind == Kind::CasePattern;
    if (isSequence || text(first) != "_")
      out_.branch(out_.value(Op::Opaque, span(first), {subject}), matched, other, span(first));
    out_.startBlock(matched);
    bindPattern(isSequence ? clause : first, subject);
    if (const Node &guard = clause.child(Field::Guard)) {
      const ir::BlockId body = out_.newBlock();
      condition(guard.child(), body, other);
      out_.startBlock(body);
    }
    block(clause.child(Field::Consequence));
    out_.jump(done);
    out_.startBlock(other);
  }
  out_.startBlock(done);
}

} // namespace oomlint::python
