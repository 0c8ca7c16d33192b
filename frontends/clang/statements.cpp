// Statements and control flow.

#include "lowering.h"

#include "support/scoped_value.h"

namespace oomlint::native {

using llvm::dyn_cast;
using llvm::isa;

ir::BlockId FunctionLowering::blockFor(const void *label) {
  const auto [known, isNew] = labels_.try_emplace(label);
  if (isNew) known->second = out_.newBlock();
  return known->second;
}

void FunctionLowering::scoped(const clang::Stmt *node) {
  const std::size_t depth = out_.depth();
  statement(node);
  out_.popRegionsTo(depth);
}

void FunctionLowering::statement(const clang::Stmt *node) {
  if (!node || !canNest(*node)) return;
  const ScopedValue deeper(nesting_, nesting_ + 1);
  const ir::Builder::Temporaries temporaries(out_);
  const std::size_t depth = out_.depth();
  if (const auto *declarations = dyn_cast<clang::DeclStmt>(node)) {
    for (const clang::Decl *declaration : declarations->decls())
      if (const auto *variable = dyn_cast<clang::VarDecl>(declaration)) local(*variable);
    return; // their cleanups stay until the enclosing scope ends
  }
  if (const auto *label = dyn_cast<clang::LabelStmt>(node)) {
    out_.startBlock(blockFor(label->getDecl()));
    statement(label->getSubStmt());
    return;
  }
  if (const auto *label = dyn_cast<clang::SwitchCase>(node)) {
    out_.startBlock(blockFor(label));
    statement(label->getSubStmt());
    return;
  }

  if (const auto *value = dyn_cast<clang::Expr>(node)) {
    expression(value);
  } else if (const auto *branch = dyn_cast<clang::IfStmt>(node)) {
    ifStatement(*branch);
  } else if (const auto *counted = dyn_cast<clang::ForStmt>(node)) {
    statement(counted->getInit());
    loop(*node, counted->getConditionVariableDeclStmt(), counted->getCond(), counted->getInc(),
         counted->getBody());
  } else if (const auto *repeated = dyn_cast<clang::WhileStmt>(node)) {
    loop(*node, repeated->getConditionVariableDeclStmt(), repeated->getCond(), nullptr,
         repeated->getBody());
  } else if (const auto *atLeastOnce = dyn_cast<clang::DoStmt>(node)) {
    doStatement(*atLeastOnce);
  } else if (const auto *ranged = dyn_cast<clang::CXXForRangeStmt>(node)) {
    rangeFor(*ranged);
  } else if (const auto *cases = dyn_cast<clang::SwitchStmt>(node)) {
    switchStatement(*cases);
  } else if (const auto *attempt = dyn_cast<clang::CXXTryStmt>(node)) {
    tryStatement(*attempt);
  } else if (const auto *exit = dyn_cast<clang::ReturnStmt>(node)) {
    if (exit->getRetValue()) handOverWhole(*exit->getRetValue());
    out_.returnValue(exit->getRetValue() ? expression(exit->getRetValue()) : ir::kNone,
                     span(*node));
  } else if (const auto *jump = dyn_cast<clang::GotoStmt>(node)) {
    out_.jump(blockFor(jump->getLabel()), span(*node),
              Symbol("goto " + jump->getLabel()->getNameAsString()));
  } else if (isa<clang::IndirectGotoStmt>(node)) {
    out_.leave(Op::Unreachable, span(*node));
  } else if (isa<clang::BreakStmt>(node)) {
    out_.breakLoop(span(*node));
  } else if (isa<clang::ContinueStmt>(node)) {
    out_.continueLoop(span(*node));
  } else {
    for (const clang::Stmt *child : node->children()) statement(child);
  }
  out_.popRegionsTo(depth);
}

ir::Register FunctionLowering::initialValue(clang::QualType type, const clang::Expr *initializer,
                                            ir::Span where) {
  // Of an unknown class we cannot tell what its constructor keeps, but a model may know it.
  const bool isObject =
      !type->isPointerType() && !type->isReferenceType() && !module_.typeName(type).empty();
  if (!initializer && type->isArrayType()) return out_.value(Op::Make, where, {}, Symbol("list"));
  if (!initializer) return isObject ? construct(type, {}, where) : out_.value(Op::Opaque, where);
  if (isa<clang::InitListExpr>(stripped(*initializer))) initializer = &stripped(*initializer);
  std::vector<const clang::Expr *> arguments;
  if (!isa<clang::ParenListExpr, clang::InitListExpr>(initializer) || type->isArrayType()) {
    const Register value = expression(initializer);
    const clang::QualType source = stripped(*initializer).getType();
    if (type->isDependentType() && isObject && !source.isNull() && source->isPointerType())
      out_.value(Op::Lost, where, {value});
    return converted(value, type, *initializer);
  }
  for (const clang::Stmt *child : initializer->children())
    if (const auto *argument = llvm::dyn_cast_or_null<clang::Expr>(child))
      arguments.push_back(argument);
  return !isObject && arguments.size() == 1 ? expression(arguments[0])
                                            : construct(type, arguments, where);
}

ir::Register FunctionLowering::converted(Register value, clang::QualType target,
                                         const clang::Expr &source) {
  const clang::Expr &node = stripped(source);
  const bool mayOwn = !target.isNull() && !target->isPointerType() && !target->isReferenceType() &&
                      !module_.typeName(target).empty();
  const bool mayBeResource = isa<clang::CallExpr, clang::LambdaExpr, clang::DeclRefExpr>(node) &&
                             !isa<clang::CXXOperatorCallExpr>(node);
  return mayOwn && mayBeResource ? out_.value(Op::Copy, span(node), {value}) : value;
}

void FunctionLowering::local(const clang::VarDecl &variable) {
  const ir::Span where = module_.span(variable.getSourceRange());
  const clang::QualType type = variable.getType();
  if (type.isNull()) return;
  if (!variable.hasLocalStorage()) {
    if (variable.getInit()) unsupported(*variable.getInit());
    return;
  }
  const Symbol name = declare(variable, ir::VariableKind::Local);
  const Register value = initialValue(type, variable.getInit(), where);
  out_.effect(Op::Store, where, {value}, name);
  if (const auto *bindings = dyn_cast<clang::DecompositionDecl>(&variable)) {
    std::int64_t index = 0;
    for (const clang::BindingDecl *binding : bindings->bindings())
      out_.effect(Op::Store, where, {out_.value(Op::Unpack, where, {value}, {}, index++)},
                  declare(*binding, ir::VariableKind::Local));
  }

  const clang::CXXRecordDecl *record = type->getAsCXXRecordDecl();
  const bool constructed = !variable.getInit() || variable.getInitStyle() != clang::VarDecl::CInit;
  const bool mayBeGuard = constructed && type->isDependentType() && !type->isPointerType() &&
                          !type->isReferenceType() && !type->isArrayType();
  if (mayBeGuard || (record && record->hasDefinition() && record->hasUserDeclaredDestructor())) {
    out_.value(Op::Enter, where, {value});
    out_.pushCleanup([this, name] {
      const ir::Builder::Temporaries temporaries(out_);
      out_.effect(Op::Exit, {}, {out_.value(Op::Load, {}, {}, name)});
    });
  }
  // What a loop's own variable points to is out of reach once the iteration ends.
  if (loopDepth_ > 0 && !type->isArithmeticType())
    out_.pushCleanup([this, name] { out_.effect(Op::Unbind, {}, {}, name); }, false);
}

void FunctionLowering::ifStatement(const clang::IfStmt &node) {
  statement(node.getInit());
  statement(node.getConditionVariableDeclStmt());
  const ir::BlockId ifTrue = out_.newBlock();
  const ir::BlockId ifFalse = out_.newBlock();
  const ir::BlockId done = out_.newBlock();
  condition(node.getCond(), ifTrue, ifFalse);
  out_.startBlock(ifTrue);
  scoped(node.getThen());
  out_.jump(done);
  out_.startBlock(ifFalse);
  scoped(node.getElse());
  out_.startBlock(done);
}

void FunctionLowering::loopBody(const clang::Stmt *body, ir::BlockId done, ir::BlockId next) {
  const ScopedValue inside(loopDepth_, loopDepth_ + 1);
  const std::size_t depth = out_.depth();
  out_.pushLoop(done, next);
  statement(body);
  out_.popRegionsTo(depth);
}

void FunctionLowering::loop(const clang::Stmt &node, const clang::Stmt *conditionVariable,
                            const clang::Expr *test, const clang::Expr *step,
                            const clang::Stmt *body) {
  const ir::BlockId inside = out_.newBlock();
  const ir::BlockId next = out_.newBlock();
  const ir::BlockId done = out_.newBlock();
  const ir::BlockId top = out_.startLoop(
      module_.span({node.getBeginLoc(), test ? test->getEndLoc() : node.getBeginLoc()}));
  statement(conditionVariable);
  if (test) condition(test, inside, done);
  out_.startBlock(inside);
  loopBody(body, done, next);
  out_.startBlock(next);
  statement(step);
  out_.jump(top);
  out_.startBlock(done);
}

void FunctionLowering::doStatement(const clang::DoStmt &node) {
  const ir::BlockId next = out_.newBlock();
  const ir::BlockId done = out_.newBlock();
  const clang::Expr &test = stripped(*node.getCond());
  const auto *number = dyn_cast<clang::IntegerLiteral>(&test);
  const auto *flag = dyn_cast<clang::CXXBoolLiteralExpr>(&test);
  // The `do { } while (0)` of a macro is no loop.
  const bool repeats = !(number && number->getValue().isZero()) && !(flag && !flag->getValue());
  const ir::BlockId top = repeats ? out_.startLoop(module_.span(node.getDoLoc())) : ir::kNone;
  loopBody(node.getBody(), done, next);
  out_.startBlock(next);
  if (repeats) condition(&test, top, done);
  out_.startBlock(done);
}

void FunctionLowering::rangeFor(const clang::CXXForRangeStmt &node) {
  statement(node.getInit());
  const ir::Span header = module_.span({node.getBeginLoc(), node.getRParenLoc()});
  const Register range = expression(node.getRangeInit());
  const ir::BlockId done = out_.newBlock();
  const ir::BlockId top = out_.startLoop(header);
  const Register element = out_.next(range, done, header);
  out_.effect(Op::Store, header, {element},
              declare(*node.getLoopVariable(), ir::VariableKind::Local));
  loopBody(node.getBody(), done, top);
  out_.jump(top);
  out_.startBlock(done);
}

void FunctionLowering::switchStatement(const clang::SwitchStmt &node) {
  statement(node.getInit());
  statement(node.getConditionVariableDeclStmt());
  const Register subject = expression(node.getCond());
  const ir::BlockId done = out_.newBlock();
  ir::BlockId fallback = done;
  for (const clang::SwitchCase *label = node.getSwitchCaseList(); label;
       label = label->getNextSwitchCase()) {
    const auto *labelled = dyn_cast<clang::CaseStmt>(label);
    if (!labelled) {
      fallback = blockFor(label);
      continue;
    }
    const ir::Builder::Temporaries temporaries(out_);
    const ir::BlockId other = out_.newBlock();
    const ir::Span where = span(*labelled->getLHS());
    out_.branch(
        out_.value(Op::Binary, where, {subject, expression(labelled->getLHS())}, Symbol("==")),
        blockFor(label), other, where);
    out_.startBlock(other);
  }
  out_.jump(fallback);
  const std::size_t depth = out_.depth();
  out_.pushLoop(done, ir::kNone);
  statement(node.getBody());
  out_.popRegionsTo(depth);
  out_.startBlock(done);
}

void FunctionLowering::tryStatement(const clang::CXXTryStmt &node) {
  const ir::BlockId handler = out_.newBlock();
  const ir::BlockId done = out_.newBlock();
  const std::size_t depth = out_.depth();
  out_.pushTry(handler);
  statement(node.getTryBlock());
  out_.popRegionsTo(depth);
  out_.jump(done);
  out_.startBlock(handler);
  // Types are not matched, so the last handler is taken to catch whatever the others do not.
  for (unsigned index = 0; index < node.getNumHandlers(); ++index) {
    const clang::CXXCatchStmt &clause = *node.getHandler(index);
    const ir::Span where = module_.span(clause.getCatchLoc());
    const ir::BlockId matched = out_.newBlock();
    const ir::BlockId other = out_.newBlock();
    if (index + 1 < node.getNumHandlers())
      out_.branch(out_.value(Op::Opaque, where), matched, other, where);
    out_.startBlock(matched);
    const Register caught = out_.value(Op::Catch, where);
    if (clause.getExceptionDecl())
      out_.effect(Op::Store, where, {caught},
                  declare(*clause.getExceptionDecl(), ir::VariableKind::Local));
    scoped(clause.getHandlerBlock());
    out_.jump(done);
    out_.startBlock(other);
  }
  out_.leave(Op::Unreachable, {});
  out_.startBlock(done);
}

} // namespace oomlint::native
