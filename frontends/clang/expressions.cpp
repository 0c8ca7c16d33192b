// Expressions.

#include "lowering.h"

#include "classes.h"
#include "support/scoped_value.h"

#include <clang/AST/Attr.h>
#include <clang/Lex/Lexer.h>

namespace oomlint::native {
namespace {

using llvm::dyn_cast;
using llvm::isa;

template <typename Range>
std::vector<const clang::Expr *> listOf(const Range &expressions) {
  std::vector<const clang::Expr *> list;
  for (const clang::Stmt *item : expressions)
    if (const auto *expression = llvm::dyn_cast_or_null<clang::Expr>(item);
        expression && !isa<clang::CXXDefaultArgExpr>(expression))
      list.push_back(expression);
  return list;
}

/// With dependent arguments Clang picks no overload. The number of arguments may leave only one.
const clang::FunctionDecl *soleCandidate(const clang::UnresolvedLookupExpr &lookup,
                                         std::size_t arguments) {
  const clang::FunctionDecl *sole = nullptr;
  for (const clang::NamedDecl *candidate : lookup.decls()) {
    const clang::FunctionDecl *function = candidate->getUnderlyingDecl()->getAsFunction();
    if (!function || arguments < function->getMinRequiredArguments() ||
        (arguments > function->getNumParams() && !function->isVariadic()))
      continue;
    if (sole && sole->getCanonicalDecl() != function->getCanonicalDecl()) return nullptr;
    sole = function;
  }
  return sole;
}

Symbol deallocatorOf(const clang::CXXDeleteExpr &node) {
  if (node.isArrayForm()) return Symbol("operator delete[]");
  const clang::QualType type = node.getArgument()->getType();
  const clang::CXXRecordDecl *record = type.isNull() ? nullptr : type->getPointeeCXXRecordDecl();
  return Symbol(record && deletesOnlyItself(*record) ? "operator delete base" : "operator delete");
}

} // namespace

std::vector<ir::Operand> FunctionLowering::operands(llvm::ArrayRef<const clang::Expr *> arguments,
                                                    Register first) {
  std::vector<ir::Operand> list;
  if (first != ir::kNone) list.emplace_back(first);
  for (const clang::Expr *argument : arguments) list.emplace_back(expression(argument));
  return list;
}

ir::Register FunctionLowering::unsupported(const clang::Stmt &node) {
  const auto *whole = dyn_cast<clang::CallExpr>(&node);
  return out_.value(Op::Lost, span(node),
                    operands(whole ? listOf(whole->arguments()) : listOf(node.children())));
}

ir::Register FunctionLowering::constant(const clang::Expr &node) {
  if (const auto *number = dyn_cast<clang::IntegerLiteral>(&node))
    return out_.integer(static_cast<std::int64_t>(number->getValue().getLimitedValue(INT64_MAX)),
                        span(node));
  if (const auto *flag = dyn_cast<clang::CXXBoolLiteralExpr>(&node))
    return out_.integer(flag->getValue() ? 1 : 0, span(node));
  if (const auto *character = dyn_cast<clang::CharacterLiteral>(&node))
    return out_.integer(character->getValue(), span(node));
  if (const auto *real = dyn_cast<clang::FloatingLiteral>(&node)) {
    llvm::SmallString<32> digits;
    real->getValue().toString(digits);
    return out_.value(Op::Float, span(node), {}, Symbol(digits.str()));
  }
  if (const auto *text = dyn_cast<clang::StringLiteral>(&node);
      text && text->isOrdinary() && text->getLength() > 0)
    return out_.value(Op::String, span(node), {}, Symbol(text->getString().take_front(200)));
  if (isa<clang::CXXNullPtrLiteralExpr, clang::GNUNullExpr>(node))
    return out_.value(Op::Null, span(node));
  if (const auto *size = dyn_cast<clang::UnaryExprOrTypeTraitExpr>(&node);
      size && size->getKind() == clang::UETT_SizeOf &&
      size->getTypeOfArgument()->isArithmeticType())
    return out_.value(Op::Opaque, span(node), {}, ir::kSizeOfNumber);
  if (isa<clang::UnaryExprOrTypeTraitExpr, clang::CXXNoexceptExpr>(node))
    return out_.value(Op::Opaque, span(node));
  const auto *reference = dyn_cast<clang::DeclRefExpr>(&node);
  if (!reference) return ir::kNone;
  if (const auto *enumerator = dyn_cast<clang::EnumConstantDecl>(reference->getDecl())) {
    const auto *type = llvm::cast<clang::EnumDecl>(enumerator->getDeclContext());
    const bool exact =
        !type->isDependentContext() && llvm::none_of(type->enumerators(), [](const auto *each) {
          return each->getInitExpr() && each->getInitExpr()->isValueDependent();
        });
    if (exact) return out_.integer(enumerator->getInitVal().tryExtValue().value_or(1), span(node));
  }
  const bool ours =
      isUserCode(module_.context.getSourceManager(), reference->getDecl()->getLocation());
  if (const auto *function = dyn_cast<clang::FunctionDecl>(reference->getDecl()); function && ours)
    return out_.value(Op::Closure, span(node), {}, {}, module_.functionFor(*function));
  return out_.value(Op::Extern, span(node), {}, Symbol(dottedName(*reference->getDecl())));
}

ir::Register FunctionLowering::expression(const clang::Expr *whole) {
  if (!whole || !canNest(*whole)) return out_.value(Op::Opaque, {});
  const ScopedValue deeper(nesting_, nesting_ + 1);
  const clang::Expr &node = stripped(*whole);
  if (const auto found = asPlace(node)) return load(*found);
  if (const Register known = constant(node); known != ir::kNone) return known;

  const ir::Span where = span(node);
  if (isa<clang::CXXThisExpr>(node)) return self(where);
  if (const auto *operation = dyn_cast<clang::UnaryOperator>(&node))
    return unary(clang::UnaryOperator::getOpcodeStr(operation->getOpcode()),
                 *operation->getSubExpr(), where);
  if (const auto *operation = dyn_cast<clang::BinaryOperator>(&node))
    return operation->isLogicalOp() ? choice(node, nullptr, nullptr, where)
                                    : binary(operation->getOpcodeStr(), *operation->getLHS(),
                                             *operation->getRHS(), where);
  if (const auto *either = dyn_cast<clang::ConditionalOperator>(&node))
    return choice(*either->getCond(), either->getTrueExpr(), either->getFalseExpr(), where);
  if (const auto *launch = dyn_cast<clang::CUDAKernelCallExpr>(&node))
    return out_.value(Op::Launch, where, operands(listOf(launch->arguments())));
  if (const auto *operation = dyn_cast<clang::CXXOperatorCallExpr>(&node))
    return operatorCall(*operation);
  if (const auto *plain = dyn_cast<clang::CallExpr>(&node))
    return call(*plain->getCallee(), listOf(plain->arguments()), where);
  if (const auto *made = dyn_cast<clang::CXXConstructExpr>(&node)) {
    const clang::CXXConstructorDecl &constructor = *made->getConstructor();
    if (!constructor.isCopyOrMoveConstructor())
      return construct(node.getType(), listOf(made->arguments()), where);
    return out_.value(constructor.isMoveConstructor() ? Op::Move : Op::Copy, where,
                      {expression(made->getArg(0))});
  }
  if (const auto *made = dyn_cast<clang::CXXUnresolvedConstructExpr>(&node))
    return construct(made->getTypeAsWritten(), listOf(made->arguments()), where);
  if (isa<clang::InitListExpr, clang::ParenListExpr>(node))
    return out_.value(Op::Make, where, operands(listOf(node.children())), Symbol("tuple"));
  if (const auto *made = dyn_cast<clang::CXXNewExpr>(&node)) return allocation(*made);
  if (const auto *deleted = dyn_cast<clang::CXXDeleteExpr>(&node)) {
    const Register release = out_.value(Op::Extern, where, {}, deallocatorOf(*deleted));
    return out_.value(Op::Call, where, {release, expression(deleted->getArgument())});
  }
  if (const auto *thrown = dyn_cast<clang::CXXThrowExpr>(&node)) {
    const Register exception = expression(thrown->getSubExpr());
    out_.leave(Op::Throw, where, {exception});
    return exception;
  }
  if (const auto *closure = dyn_cast<clang::LambdaExpr>(&node)) return lambda(*closure);
  if (const auto *broken = dyn_cast<clang::RecoveryExpr>(&node)) return recovery(*broken);
  if (const auto *block = dyn_cast<clang::StmtExpr>(&node);
      block && !block->getSubStmt()->body_empty()) {
    const auto *last = dyn_cast<clang::Expr>(block->getSubStmt()->body_back());
    for (const clang::Stmt *each : block->getSubStmt()->body())
      if (each != last) statement(each);
    return expression(last);
  }
  return unsupported(node);
}

void FunctionLowering::condition(const clang::Expr *whole, ir::BlockId ifTrue,
                                 ir::BlockId ifFalse) {
  const clang::Expr *node = whole && canNest(*whole) ? &stripped(*whole) : nullptr;
  const ScopedValue deeper(nesting_, nesting_ + 1);
  const auto *negation = llvm::dyn_cast_or_null<clang::UnaryOperator>(node);
  const auto *logic = llvm::dyn_cast_or_null<clang::BinaryOperator>(node);
  if (negation && negation->getOpcode() == clang::UO_LNot) {
    condition(negation->getSubExpr(), ifFalse,
              ifTrue); // NOLINT(readability-suspicious-call-argument)
  } else if (logic && logic->isLogicalOp()) {
    const ir::BlockId second = out_.newBlock();
    const bool isAnd = logic->getOpcode() == clang::BO_LAnd;
    condition(logic->getLHS(), isAnd ? second : ifTrue, isAnd ? ifFalse : second);
    out_.startBlock(second);
    condition(logic->getRHS(), ifTrue, ifFalse);
  } else {
    out_.branch(expression(node), ifTrue, ifFalse, node ? span(*node) : ir::Span{});
  }
}

ir::Register FunctionLowering::choice(const clang::Expr &test, const clang::Expr *ifTrue,
                                      const clang::Expr *ifFalse, ir::Span where) {
  const Register result = out_.newRegister();
  const ir::BlockId first = out_.newBlock();
  const ir::BlockId second = out_.newBlock();
  const ir::BlockId done = out_.newBlock();
  condition(&test, first, second);
  out_.startBlock(first);
  out_.assign(result, ifTrue ? expression(ifTrue) : out_.integer(1, where), where);
  out_.jump(done);
  out_.startBlock(second);
  out_.assign(result, ifFalse ? expression(ifFalse) : out_.integer(0, where), where);
  out_.startBlock(done);
  return result;
}

ir::Register FunctionLowering::unary(llvm::StringRef operation, const clang::Expr &operand,
                                     ir::Span where) {
  const bool isRecord = !operand.getType().isNull() && operand.getType()->isRecordType();
  if (operation == "*" || operation == "->" || (operation == "&" && isRecord))
    return expression(&operand);
  if (operation == "&") return address(place(operand));
  if (operation != "++" && operation != "--")
    return out_.value(Op::Unary, where, {expression(&operand)}, Symbol(operation));
  const Place target = place(operand);
  const Register stepped = out_.value(Op::Update, where, {load(target), out_.integer(1, where)},
                                      Symbol(operation.take_front()));
  store(target, stepped, where);
  // Whether the result is the old or the new number, it is not exact; a pointer stays in its block.
  return operand.getType()->isPointerType() ? stepped : out_.value(Op::Opaque, where);
}

ir::Register FunctionLowering::binary(llvm::StringRef operation, const clang::Expr &left,
                                      const clang::Expr &right, ir::Span where) {
  const bool assigns = operation.ends_with('=') && operation != "==" && operation != "!=" &&
                       operation != "<=" && operation != ">=";
  if (!assigns) {
    const Register first = expression(&left);
    const Register second = expression(&right);
    return operation == "," ? second
                            : out_.value(Op::Binary, where, {first, second}, Symbol(operation));
  }
  Register value = expression(&right);
  // An unknown type that takes a plain pointer may be a smart one.
  const clang::QualType source = stripped(right).getType();
  if (!left.getType()->isPointerType() && !source.isNull() && source->isPointerType())
    out_.value(Op::Lost, where, {value});
  const Place target = place(left);
  if (target.kind != Place::Kind::Variable || target.scope != 0) handOverWhole(right);
  if (operation == "=")
    value = converted(value, left.getType(), right);
  else
    value = out_.value(Op::Update, where, {load(target), value}, Symbol(operation.drop_back()));
  store(target, value, where);
  return value;
}

ir::Register FunctionLowering::call(const clang::Expr &whole,
                                    llvm::ArrayRef<const clang::Expr *> arguments, ir::Span where) {
  const clang::Expr &callee = stripped(whole);
  if (const auto member = asMember(callee))
    return out_.value(Op::CallMethod, where, operands(arguments, object(*member, where)),
                      member->name);
  const auto *lookup = dyn_cast<clang::UnresolvedLookupExpr>(&callee);
  const auto *reference = dyn_cast<clang::DeclRefExpr>(&callee);
  const clang::FunctionDecl *function = reference ? reference->getDecl()->getAsFunction() : nullptr;
  if (lookup) function = soleCandidate(*lookup, arguments.size());
  const clang::Decl *first = lookup && lookup->getNumDecls() > 0
                                 ? (*lookup->decls_begin())->getUnderlyingDecl()
                                 : function;
  if (first && isDeviceCode(*first) && first->getAsFunction()->hasAttr<clang::CUDAGlobalAttr>())
    return out_.value(Op::Launch, where, operands(arguments));

  Register target = ir::kNone;
  if (function && isUserCode(module_.context.getSourceManager(), function->getLocation()))
    target = out_.value(Op::Closure, where, {}, {}, module_.functionFor(*function));
  else
    target = lookup ? out_.value(Op::Extern, where, {}, Symbol(lookup->getName().getAsString()))
                    : expression(&callee);
  return out_.value(Op::Call, where, operands(arguments, target));
}

ir::Register FunctionLowering::operatorCall(const clang::CXXOperatorCallExpr &node) {
  const std::vector<const clang::Expr *> arguments = listOf(node.arguments());
  const clang::OverloadedOperatorKind kind = node.getOperator();
  const llvm::StringRef spelling = clang::getOperatorSpelling(kind);
  if (kind == clang::OO_Call) return out_.value(Op::Call, span(node), operands(arguments));
  if (arguments.size() == 1 || kind == clang::OO_PlusPlus || kind == clang::OO_MinusMinus)
    return unary(spelling, *arguments[0], span(node));
  return arguments.size() == 2 ? binary(spelling, *arguments[0], *arguments[1], span(node))
                               : unsupported(node);
}

ir::Register FunctionLowering::construct(clang::QualType type,
                                         llvm::ArrayRef<const clang::Expr *> arguments,
                                         ir::Span where) {
  const Symbol name = module_.typeName(type);
  if (name.empty() || type->isPointerType())
    return out_.value(Op::Lost, where, operands(arguments));
  const Register maker = module_.isClass(name)
                             ? out_.value(Op::Load, where, {}, name, ir::kGlobalScope)
                             : out_.value(Op::Extern, where, {}, name);
  return out_.value(Op::Call, where, operands(arguments, maker));
}

ir::Register FunctionLowering::allocation(const clang::CXXNewExpr &node) {
  const ir::Span where = span(node);
  const clang::QualType type = node.getAllocatedType();
  const clang::CXXRecordDecl *record = type->getAsCXXRecordDecl();
  const bool plain = node.isArray() || type->isArithmeticType() ||
                     (record && record->hasDefinition() && !record->hasUserDeclaredConstructor() &&
                      !record->hasUserDeclaredDestructor() && record->getNumBases() == 0);
  const auto *tag = node.getNumPlacementArgs() == 1
                        ? dyn_cast<clang::DeclRefExpr>(&stripped(*node.getPlacementArg(0)))
                        : nullptr;
  const bool isPlaced =
      node.getNumPlacementArgs() > 0 && !(tag && tag->getNameInfo().getAsString() == "nothrow");
  if (!plain && !isPlaced) {
    const Register made = initialValue(type, node.getInitializer(), where);
    if (module_.isClass(module_.typeName(type)) && !leavesSolePointer(node)) return made;
    const bool isDerived = record && needsOwnTypeToBeDeleted(*record);
    const Symbol name(isDerived ? "operator new derived" : "operator new object");
    return out_.value(Op::Call, where, {out_.value(Op::Extern, where, {}, name), made});
  }
  const Register parts = unsupported(node);
  if (isPlaced) return parts;
  return out_.value(Op::Call, where,
                    {out_.value(Op::Extern, where, {},
                                Symbol(node.isArray() ? "operator new[]" : "operator new"))});
}

ir::Register FunctionLowering::lambda(const clang::LambdaExpr &node) {
  for (const clang::LambdaCapture &capture : node.captures())
    if (const auto *variable = node.isInitCapture(&capture)
                                   ? dyn_cast<clang::VarDecl>(capture.getCapturedVar())
                                   : nullptr)
      out_.value(Op::Lost, span(node), {expression(variable->getInit())});
  const ir::FunctionId id =
      module_.reserve({.name = Symbol("<lambda>"), .parent = id_, .span = span(node)});
  lower(module_, *node.getCallOperator(), id, this);
  return out_.value(Op::Closure, span(node), {}, {}, id);
}

ir::Register FunctionLowering::recovery(const clang::RecoveryExpr &node) {
  // Clang kept the parts of an expression that did not compile. The next token says what it was.
  const std::vector<const clang::Expr *> parts = listOf(node.subExpressions());
  if (parts.empty() || parts[0]->getBeginLoc() != node.getBeginLoc()) return unsupported(node);
  const clang::SourceManager &sources = module_.context.getSourceManager();
  const auto next = clang::Lexer::findNextToken(sources.getSpellingLoc(parts[0]->getEndLoc()),
                                                sources, module_.context.getLangOpts());
  const llvm::StringRef spelling = next && clang::tok::getPunctuatorSpelling(next->getKind())
                                       ? clang::tok::getPunctuatorSpelling(next->getKind())
                                       : "";
  if (spelling == "(" || spelling.starts_with("<<<") ||
      (spelling == "<" && isa<clang::OverloadExpr>(parts[0])))
    return call(*parts[0], llvm::ArrayRef(parts).drop_front(), span(node));
  if (parts.size() == 2 && (spelling == "=" || spelling == "+=" || spelling == "+" ||
                            spelling == "==" || spelling == "!=" || spelling == "<<"))
    return binary(spelling, *parts[0], *parts[1], span(node));
  return unsupported(node);
}

} // namespace oomlint::native
