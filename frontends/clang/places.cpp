// Variables, fields and elements: what can be read, assigned to and pointed at.

#include "lowering.h"

#include <clang/Lex/Lexer.h>

namespace oomlint::native {

using llvm::dyn_cast;
using llvm::isa;

const clang::Expr &stripped(const clang::Expr &node) {
  const clang::Expr *at = &node;
  for (const clang::Expr *before = nullptr; at != before;) {
    before = at;
    at = at->IgnoreParenCasts()->IgnoreImplicit();
    // A conversion that did not compile, such as C's from void *.
    const auto *broken = dyn_cast<clang::RecoveryExpr>(at);
    if (broken && broken->subExpressions().size() == 1 &&
        broken->subExpressions()[0]->getEndLoc() == broken->getEndLoc() &&
        (broken->subExpressions()[0]->getBeginLoc() == broken->getBeginLoc() ||
         !broken->getType()->isDependentType()))
      at = broken->subExpressions()[0];
  }
  return *at;
}

std::optional<FunctionLowering::Member> FunctionLowering::asMember(const clang::Expr &node) const {
  if (const auto *member = dyn_cast<clang::MemberExpr>(&node))
    return Member{member->getBase(), Symbol(member->getMemberDecl()->getNameAsString())};
  if (const auto *member = dyn_cast<clang::CXXDependentScopeMemberExpr>(&node))
    return Member{member->isImplicitAccess() ? nullptr : member->getBase(),
                  Symbol(member->getMember().getAsString())};
  if (const auto *member = dyn_cast<clang::UnresolvedMemberExpr>(&node))
    return Member{member->isImplicitAccess() ? nullptr : member->getBase(),
                  Symbol(member->getMemberName().getAsString())};

  // A member that is inherited from an unknown class: only its object and its tokens remain.
  const auto *broken = dyn_cast<clang::RecoveryExpr>(&node);
  if (!broken || broken->subExpressions().size() != 1) return std::nullopt;
  const clang::SourceManager &sources = module_.context.getSourceManager();
  clang::Token last;
  if (clang::Lexer::getRawToken(sources.getSpellingLoc(broken->getEndLoc()), last, sources,
                                module_.context.getLangOpts()) ||
      !last.is(clang::tok::raw_identifier) ||
      broken->subExpressions()[0]->getEndLoc() == broken->getEndLoc())
    return std::nullopt;
  return Member{broken->subExpressions()[0], Symbol(last.getRawIdentifier())};
}

ir::Register FunctionLowering::self(ir::Span where) {
  std::int64_t depth = 0;
  for (const FunctionLowering *level = this; level->outer_; level = level->outer_) ++depth;
  return out_.value(Op::Load, where, {}, Symbol("this"), depth);
}

ir::Register FunctionLowering::object(const Member &member, ir::Span where) {
  return member.base ? expression(member.base) : self(where);
}

FunctionLowering::Place FunctionLowering::variablePlace(const clang::ValueDecl &variable,
                                                        ir::Span where) {
  std::int64_t depth = 0;
  for (const FunctionLowering *level = this; level; level = level->outer_, ++depth) {
    const auto found = level->variables_.find(&variable);
    if (found == level->variables_.end()) continue;
    const bool aliased =
        !isa<clang::ParmVarDecl>(variable) && variable.getType()->isReferenceType();
    return {.kind = Place::Kind::Variable,
            .span = where,
            .name = found->second,
            .scope = depth,
            .aliased = aliased};
  }
  return {.kind = Place::Kind::Variable,
          .span = where,
          .name = Symbol(dottedName(variable)),
          .scope = ir::kGlobalScope};
}

std::optional<FunctionLowering::Place> FunctionLowering::asPlace(const clang::Expr &node) {
  const auto item = [&](const clang::Expr *base, const clang::Expr *key) {
    const Register whole = expression(base);
    return Place{.kind = Place::Kind::Item,
                 .span = span(node),
                 .base = whole,
                 .key = key ? expression(key) : out_.integer(0, span(node))};
  };
  if (const auto *reference = dyn_cast<clang::DeclRefExpr>(&node)) {
    const clang::ValueDecl &declaration = *reference->getDecl();
    if (isa<clang::FieldDecl>(declaration))
      return Place{.kind = Place::Kind::Field,
                   .span = span(node),
                   .name = Symbol(declaration.getName()),
                   .base = self(span(node))};
    if (!isa<clang::VarDecl, clang::BindingDecl>(declaration) ||
        !isUserCode(module_.context.getSourceManager(), declaration.getLocation()))
      return std::nullopt;
    return variablePlace(declaration, span(node));
  }
  if (const auto member = asMember(node))
    return Place{.kind = Place::Kind::Field,
                 .span = span(node),
                 .name = member->name,
                 .base = object(*member, span(node))};
  if (const auto *subscript = dyn_cast<clang::ArraySubscriptExpr>(&node))
    return item(subscript->getLHS(), subscript->getRHS());
  if (const auto *call = dyn_cast<clang::CXXOperatorCallExpr>(&node);
      call && call->getOperator() == clang::OO_Subscript && call->getNumArgs() == 2)
    return item(call->getArg(0), call->getArg(1));
  // A pointer to a record and the record are one value in the IR.
  if (const auto *pointer = dyn_cast<clang::UnaryOperator>(&node);
      pointer && pointer->getOpcode() == clang::UO_Deref && !node.getType()->isRecordType()) {
    const Place target = item(pointer->getSubExpr(), nullptr);
    // A reference to what a call has just made may be its only owner.
    if (isa<clang::CXXNewExpr, clang::CallExpr>(stripped(*pointer->getSubExpr())))
      out_.value(Op::Lost, span(node), {target.base});
    return target;
  }
  return std::nullopt;
}

void FunctionLowering::handOverWhole(const clang::Expr &value) {
  const auto *taken = dyn_cast<clang::UnaryOperator>(&stripped(value));
  if (!taken || taken->getOpcode() != clang::UO_AddrOf) return;
  const clang::Expr *whole = nullptr;
  for (auto member = asMember(stripped(*taken->getSubExpr())); member && member->base;
       member = asMember(*whole))
    whole = &stripped(*member->base);
  if (whole && isa<clang::DeclRefExpr>(whole) && whole->getType()->isPointerType())
    out_.value(Op::Lost, span(value), {expression(whole)});
}

FunctionLowering::Place FunctionLowering::place(const clang::Expr &node) {
  if (auto found = asPlace(stripped(node))) return *found;
  return {.span = span(node), .base = expression(&node)};
}

ir::Register FunctionLowering::load(const Place &place) {
  switch (place.kind) {
  case Place::Kind::Variable: return out_.value(Op::Load, place.span, {}, place.name, place.scope);
  case Place::Kind::Field: return out_.value(Op::GetField, place.span, {place.base}, place.name);
  case Place::Kind::Item: return out_.value(Op::GetItem, place.span, {place.base, place.key});
  default: return place.base;
  }
}

void FunctionLowering::store(const Place &place, Register value, ir::Span where) {
  if (place.aliased || place.kind == Place::Kind::Temporary) out_.value(Op::Lost, where, {value});
  if (place.kind == Place::Kind::Variable)
    out_.effect(Op::Store, where, {value}, place.name, place.scope);
  if (place.kind == Place::Kind::Field)
    out_.effect(Op::SetField, where, {place.base, value}, place.name);
  if (place.kind == Place::Kind::Item)
    out_.effect(Op::SetItem, where, {place.base, place.key, value});
}

ir::Register FunctionLowering::address(const Place &place) {
  if (place.aliased) return out_.value(Op::Opaque, place.span);
  switch (place.kind) {
  case Place::Kind::Variable:
    return out_.value(Op::AddressOf, place.span, {}, place.name, place.scope);
  case Place::Kind::Field:
    return out_.value(Op::FieldAddress, place.span, {place.base}, place.name);
  case Place::Kind::Item: return out_.value(Op::ItemAddress, place.span, {place.base, place.key});
  default: return place.base;
  }
}

} // namespace oomlint::native
