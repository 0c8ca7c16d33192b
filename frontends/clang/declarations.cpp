// The translation unit, its classes and its functions.

#include "lowering.h"

#include "stubs.h"
#include "support/text.h"

#include <clang/AST/Attr.h>
#include <clang/Lex/Lexer.h>

namespace oomlint::native {
namespace {

using llvm::dyn_cast;
using llvm::isa;

Symbol memberName(const clang::CXXMethodDecl &method) {
  if (isa<clang::CXXConstructorDecl>(method)) return ir::protocol::kConstruct;
  if (isa<clang::CXXDestructorDecl>(method)) return ir::protocol::kExit;
  return method.getOverloadedOperator() == clang::OO_Call ? ir::protocol::kCall
                                                          : Symbol(method.getNameAsString());
}

/// Instantiations are not lowered; their pattern stands for them all.
const clang::CXXRecordDecl &patternOf(const clang::CXXRecordDecl &record) {
  const clang::CXXRecordDecl *pattern = record.getTemplateInstantiationPattern();
  const auto *instance = dyn_cast<clang::ClassTemplateSpecializationDecl>(&record);
  if (!pattern && instance && !instance->isExplicitSpecialization())
    pattern = instance->getSpecializedTemplate()->getTemplatedDecl();
  if (!pattern) pattern = &record;
  return pattern->getDefinition() ? *pattern->getDefinition() : *pattern;
}

/// A virtual method that does nothing says nothing of what a call of it does.
bool isPlaceholder(const clang::FunctionDecl &function) {
  const auto *body = llvm::dyn_cast_or_null<clang::CompoundStmt>(function.getBody());
  const auto doesNothing = [](const clang::Stmt *statement) {
    const auto *value = llvm::dyn_cast<clang::Expr>(statement);
    return value ? llvm::isa<clang::StringLiteral, clang::DeclRefExpr>(value->IgnoreParenCasts())
                 : llvm::isa<clang::NullStmt>(statement);
  };
  return function.isVirtualAsWritten() && !llvm::isa<clang::CXXDestructorDecl>(function) && body &&
         std::ranges::all_of(body->body(), doesNothing);
}

void collectSeen(const clang::Stmt &body, llvm::DenseSet<clang::SourceLocation> &seen,
                 std::vector<clang::SourceLocation> &invalid) {
  for (std::vector work{&body}; !work.empty();) {
    const clang::Stmt *node = work.back();
    work.pop_back();
    if (!node) continue;
    if (const auto *reference = dyn_cast<clang::DeclRefExpr>(node))
      seen.insert(reference->getLocation());
    else if (const auto *member = dyn_cast<clang::MemberExpr>(node))
      seen.insert(member->getMemberLoc());
    else if (const auto *dependent = dyn_cast<clang::CXXDependentScopeMemberExpr>(node))
      seen.insert(dependent->getMemberLoc());
    else if (const auto *overloaded = dyn_cast<clang::OverloadExpr>(node))
      seen.insert(overloaded->getNameLoc());
    else if (const auto *broken = dyn_cast<clang::RecoveryExpr>(node);
             broken && broken->subExpressions().size() == 1)
      seen.insert(broken->getEndLoc());
    if (const auto *declarations = dyn_cast<clang::DeclStmt>(node))
      for (const clang::Decl *declaration : declarations->decls()) {
        seen.insert(declaration->getLocation());
        if (declaration->isInvalidDecl()) invalid.push_back(declaration->getLocation());
        if (const auto *record = dyn_cast<clang::RecordDecl>(declaration))
          for (const clang::FieldDecl *field : record->fields()) seen.insert(field->getLocation());
      }
    if (const auto *handler = dyn_cast<clang::CXXCatchStmt>(node);
        handler && handler->getExceptionDecl())
      seen.insert(handler->getExceptionDecl()->getLocation());
    if (const auto *lambda = dyn_cast<clang::LambdaExpr>(node)) {
      for (const clang::LambdaCapture &capture : lambda->captures())
        seen.insert(capture.getLocation());
      for (const clang::ParmVarDecl *parameter : lambda->getCallOperator()->parameters())
        seen.insert(parameter->getLocation());
    }
    for (const clang::Stmt *child : node->children()) work.push_back(child);
  }
}

} // namespace

bool isUserCode(const clang::SourceManager &sources, clang::SourceLocation location) {
  const auto file =
      location.isValid()
          ? sources.getFileEntryRefForID(sources.getFileID(sources.getExpansionLoc(location)))
          : std::nullopt;
  return file && !file->getName().starts_with(kBuiltInFolder);
}

bool isDeviceCode(const clang::Decl &declaration) {
  const clang::FunctionDecl *function = declaration.getAsFunction();
  return function && (function->hasAttr<clang::CUDAGlobalAttr>() ||
                      (function->hasAttr<clang::CUDADeviceAttr>() &&
                       !function->hasAttr<clang::CUDAHostAttr>()));
}

std::string pathOf(const clang::SourceManager &sources, clang::FileID file) {
  const auto entry = sources.getFileEntryRefForID(file);
  llvm::SmallString<256> path(entry ? entry->getName() : "");
  llvm::sys::path::remove_dots(path, true);
  return path.str().str();
}

std::string dottedName(const clang::NamedDecl &declaration) {
  std::string name = declaration.getNameAsString();
  for (const clang::DeclContext *scope = declaration.getDeclContext(); scope;
       scope = scope->getParent())
    if (const auto *named = dyn_cast<clang::NamedDecl>(scope); named && named->getIdentifier())
      name.insert(0, named->getName().str() + '.');
  return name;
}

Mentions::Unseen Mentions::unseenIn(const clang::SourceManager &sources,
                                    const clang::Stmt &body) const {
  Unseen unseen;
  const auto [file, begin] = sources.getDecomposedExpansionLoc(body.getBeginLoc());
  const unsigned end = sources.getDecomposedExpansionLoc(body.getEndLoc()).second;
  const auto *attempt = dyn_cast<clang::CXXTryStmt>(&body);
  const auto first = braces_.find((attempt ? *attempt->getTryBlock() : body).getBeginLoc());
  const auto last = braces_.find(body.getEndLoc());
  if (first == braces_.end()) return unseen;
  llvm::DenseSet<clang::SourceLocation> seen;
  collectSeen(body, seen, unseen.broken);
  for (std::size_t at = first->second; at < (last == braces_.end() ? all_.size() : last->second);
       ++at) {
    if (seen.contains(all_[at].location)) continue;
    unseen.broken.push_back(all_[at].location);
    if (all_[at].isMember)
      unseen.droppedMembers.insert(all_[at].name.str());
    else
      unseen.dropped.try_emplace(all_[at].name.str(), all_[at].location);
  }

  for (const clang::SourceRange range : skipped_) {
    const auto [skippedFile, from] = sources.getDecomposedLoc(range.getBegin());
    if (skippedFile != file || from < begin || from > end) continue;
    std::string word;
    for (const char c :
         sources.getBufferData(file).slice(from, sources.getFileOffset(range.getEnd()) + 1)) {
      if (isWordByte(c))
        word += c;
      else if (!word.empty())
        unseen.skipped.insert(std::exchange(word, ""));
    }
  }
  return unseen;
}

std::set<llvm::StringRef>
Mentions::droppedInitializers(const clang::CXXConstructorDecl &constructor) const {
  llvm::DenseSet<clang::SourceLocation> seen;
  std::vector<clang::SourceLocation> unused;
  for (const clang::CXXCtorInitializer *initializer : constructor.inits()) {
    seen.insert(initializer->getSourceLocation());
    collectSeen(*initializer->getInit(), seen, unused);
  }
  for (const clang::ParmVarDecl *parameter : constructor.parameters())
    seen.insert(parameter->getLocation());
  std::set<llvm::StringRef> names;
  const auto body = braces_.find(constructor.getBody()->getBeginLoc());
  for (std::size_t at = body == braces_.end() ? 0 : body->second;
       at > 0 && all_[at - 1].location != constructor.getLocation(); --at)
    if (!seen.contains(all_[at - 1].location)) names.insert(all_[at - 1].name);
  return names;
}

ModuleLowering::ModuleLowering(clang::ASTContext &context, const Mentions &mentions,
                               const std::string &path, std::set<std::uint32_t> &dropped)
    : context(context), mentions(mentions), dropped_(dropped) {
  const clang::SourceManager &sources = context.getSourceManager();
  module.language = ir::Language::Cpp;
  module.files.push_back(path);
  for (unsigned index = 1; index < sources.local_sloc_entry_size(); ++index) {
    const clang::SrcMgr::SLocEntry &entry = sources.getLocalSLocEntry(index);
    const auto start = clang::SourceLocation::getFromRawEncoding(entry.getOffset());
    if (entry.isFile() && pathOf(sources, sources.getFileID(start)) == path)
      inclusions_.push_back(start);
  }
}

std::uint32_t ModuleLowering::indexOf(clang::FileID file) {
  const auto [known, isNew] = files_.try_emplace(file);
  if (!isNew) return known->second;
  std::string path = pathOf(context.getSourceManager(), file);
  known->second =
      static_cast<std::uint32_t>(std::ranges::find(module.files, path) - module.files.begin());
  if (known->second == module.files.size()) module.files.push_back(std::move(path));
  return known->second;
}

void ModuleLowering::noteDropped(clang::SourceLocation name) {
  const clang::SourceManager &sources = context.getSourceManager();
  const auto [file, offset] = sources.getDecomposedSpellingLoc(name);
  if (llvm::is_contained(inclusions_, sources.getLocForStartOfFile(file))) dropped_.insert(offset);
}

bool ModuleLowering::isOurs(const clang::FunctionDecl &function) {
  const clang::SourceManager &sources = context.getSourceManager();
  const clang::SourceLocation name = sources.getExpansionLoc(function.getLocation());
  const clang::SourceLocation end = sources.getExpansionLoc(function.getEndLoc());
  return std::ranges::any_of(inclusions_, [&](clang::SourceLocation start) {
    const clang::SourceLocation directive = sources.getIncludeLoc(sources.getFileID(start));
    return sources.isWrittenInSameFile(start, name) ||
           (directive.isValid() && sources.isWrittenInSameFile(directive, name) &&
            name < directive && directive < end);
  });
}

ir::Span ModuleLowering::span(clang::SourceRange range) {
  const clang::SourceManager &sources = context.getSourceManager();
  if (range.isInvalid() || !isUserCode(sources, range.getBegin())) return {};
  // Where the user wrote it: within a macro's arguments if it can be, else the whole macro call.
  clang::CharSourceRange written = clang::Lexer::makeFileCharRange(
      clang::CharSourceRange::getTokenRange(range), sources, context.getLangOpts());
  if (written.isInvalid() ||
      !sources.isPointWithin(written.getBegin(), sources.getExpansionLoc(range.getBegin()),
                             sources.getExpansionRange(range.getEnd()).getEnd()))
    written = clang::Lexer::getAsCharRange(sources.getExpansionRange(range), sources,
                                           context.getLangOpts());
  const auto [file, begin] = sources.getDecomposedLoc(written.getBegin());
  const auto [endFile, end] = sources.getDecomposedLoc(written.getEnd());
  if (!sources.getFileEntryRefForID(file)) return {};
  return {indexOf(file), begin, endFile == file ? std::max(begin, end) : begin};
}

ir::FunctionId ModuleLowering::reserve(ir::Function header) {
  module.functions.push_back(std::move(header));
  return static_cast<ir::FunctionId>(module.functions.size() - 1);
}

ir::FunctionId ModuleLowering::functionFor(const clang::FunctionDecl &declaration) {
  const clang::FunctionDecl *function = declaration.getTemplateInstantiationPattern(false);
  if (!function) function = &declaration;
  if (function->getDefinition()) function = function->getDefinition();
  if (const auto known = ids_.find(function->getCanonicalDecl()); known != ids_.end())
    return known->second;
  const auto *method = dyn_cast<clang::CXXMethodDecl>(function);
  const ir::FunctionId parent = method ? classId(*method->getParent()) : 0;
  const ir::FunctionId id =
      reserve({.name = method ? memberName(*method) : Symbol(dottedName(*function)),
               .parent = parent,
               .span = span(function->getSourceRange())});
  pending_.emplace_back(function, id);
  return ids_[function->getCanonicalDecl()] = id;
}

ir::FunctionId ModuleLowering::classId(const clang::CXXRecordDecl &record) {
  const clang::CXXRecordDecl &pattern = patternOf(record);
  if (const auto known = ids_.find(pattern.getCanonicalDecl()); known != ids_.end())
    return known->second;
  const clang::NamedDecl *alias = pattern.getTypedefNameForAnonDecl();
  std::string name = dottedName(alias ? *alias : pattern);
  if (name.empty() || classNames_.contains(name))
    name += '@' + std::to_string(module.functions.size());
  classNames_.insert(name);
  const ir::FunctionId id = reserve({.name = Symbol(name),
                                     .kind = ir::FunctionKind::Class,
                                     .parent = 0,
                                     .span = span(pattern.getSourceRange())});
  pending_.emplace_back(&pattern, id);
  return ids_[pattern.getCanonicalDecl()] = id;
}

Symbol ModuleLowering::classFor(const clang::CXXRecordDecl &record) {
  const ir::FunctionId id = classId(record);
  return module.functions[id].name;
}

Symbol ModuleLowering::typeName(clang::QualType type) {
  if (type.isNull()) return {};
  type = type.getNonReferenceType();
  if (type->isPointerType()) type = type->getPointeeType();
  for (const auto *alias = type->getAs<clang::TypedefType>(); alias;
       alias = alias->desugar()->getAs<clang::TypedefType>())
    if (const auto *inner = alias->desugar()->getAs<clang::TypedefType>();
        inner && inner->getDecl()->getName() == kUnknownType)
      return Symbol(dottedName(*alias->getDecl()));
  const clang::CXXRecordDecl *record = type->getAsCXXRecordDecl();
  if (const auto *applied = record ? nullptr : type->getAs<clang::TemplateSpecializationType>())
    if (const auto *pattern = llvm::dyn_cast_or_null<clang::ClassTemplateDecl>(
            applied->getTemplateName().getAsTemplateDecl()))
      record = pattern->getTemplatedDecl();
  if (!record || record->isLambda()) return {};
  return isUserCode(context.getSourceManager(), record->getLocation())
             ? classFor(*record)
             : Symbol(dottedName(*record));
}

void ModuleLowering::collect(const clang::DeclContext &scope) {
  for (const clang::Decl *declaration : scope.decls()) {
    if (const auto *pattern = dyn_cast<clang::TemplateDecl>(declaration))
      declaration = pattern->getTemplatedDecl();
    if (!declaration || declaration->isImplicit()) continue;
    if (const auto *directive = dyn_cast<clang::UsingDirectiveDecl>(declaration)) {
      module.wildcards.emplace_back(dottedName(*directive->getNominatedNamespace()));
    } else if (const auto *function = dyn_cast<clang::FunctionDecl>(declaration)) {
      if (function->doesThisDeclarationHaveABody() && !isDeviceCode(*function) && isOurs(*function))
        functionFor(*function);
    } else if (const auto *inner = dyn_cast<clang::DeclContext>(declaration)) {
      collect(*inner);
    }
  }
}

void ModuleLowering::lowerClass(const clang::CXXRecordDecl &record, ir::FunctionId id,
                                ir::Builder &top) {
  ir::Builder body(module.functions[id]);
  const ir::Span where = body.function().span;
  for (const clang::Decl *member : record.decls()) {
    if (const auto *field = dyn_cast<clang::FieldDecl>(member);
        field && field->getIdentifier() && !field->isImplicit()) {
      const Symbol type = typeName(context.getBaseElementType(field->getType()));
      body.function().variables.add({.name = Symbol(field->getName()), .type = type});
    }
    const auto *method = llvm::dyn_cast_or_null<clang::CXXMethodDecl>(member->getAsFunction());
    if (!method || !method->isUserProvided() || method->isStatic() || isDeviceCode(*method))
      continue;
    const ir::Builder::Temporaries temporaries(body);
    body.effect(ir::Op::Store, where,
                {body.value(ir::Op::Closure, where, {}, {}, functionFor(*method))},
                memberName(*method));
  }
  module.functions[id] = body.finish();

  const ir::Builder::Temporaries temporaries(top);
  std::vector<ir::Operand> bases;
  if (record.hasDefinition()) {
    for (const clang::CXXBaseSpecifier &base : record.bases()) {
      const Symbol name = typeName(base.getType());
      bases.emplace_back(top.value(isClass(name) ? ir::Op::Load : ir::Op::Extern, where, {}, name));
    }
  }
  top.effect(ir::Op::Store, where, {top.value(ir::Op::Class, where, std::move(bases), {}, id)},
             module.functions[id].name);
}

ir::Module ModuleLowering::run() && {
  ir::Builder top({.kind = ir::FunctionKind::Module});
  reserve({});
  collect(*context.getTranslationUnitDecl());
  for (; !pending_.empty(); pending_.pop_front()) {
    const auto [declaration, id] = pending_.front();
    if (const auto *function = dyn_cast<clang::FunctionDecl>(declaration))
      FunctionLowering::lower(*this, *function, id);
    else
      lowerClass(*llvm::cast<clang::CXXRecordDecl>(declaration), id, top);
  }
  module.functions[0] = top.finish();
  std::ranges::stable_sort(
      module.gaps, {}, [](const ir::Gap &gap) { return std::pair(gap.span.file, gap.span.begin); });
  return std::move(module);
}

FunctionLowering::FunctionLowering(ModuleLowering &module, ir::FunctionId id,
                                   FunctionLowering *outer)
    : module_(module), id_(id), outer_(outer), out_(module.module.functions[id]) {}

void FunctionLowering::lower(ModuleLowering &module, const clang::FunctionDecl &declaration,
                             ir::FunctionId id, FunctionLowering *outer) {
  FunctionLowering self(module, id, outer);
  if (const auto *method = dyn_cast<clang::CXXMethodDecl>(&declaration);
      method && method->isInstance() && !outer)
    self.out_.function().variables.add({.name = Symbol("this"),
                                        .type = module.classFor(*method->getParent()),
                                        .kind = ir::VariableKind::Parameter});
  for (const clang::ParmVarDecl *parameter : declaration.parameters())
    self.declare(*parameter, ir::VariableKind::Parameter);

  const clang::Stmt *body =
      isDeviceCode(declaration) || isPlaceholder(declaration) ? nullptr : declaration.getBody();
  if (body) {
    if (const auto *constructor = dyn_cast<clang::CXXConstructorDecl>(&declaration))
      self.initializeMembers(*constructor);
    self.scoped(body);
    self.findLostNames(*body);
  } else if (declaration.isNoReturn()) {
    self.out_.leave(Op::Unreachable, {});
  }
  ir::Function lowered = self.out_.finish();
  if (!body && !declaration.isNoReturn()) lowered.blocks.clear();
  module.module.functions[id] = std::move(lowered);
}

bool FunctionLowering::canNest(const clang::Stmt &node) {
  constexpr int kMaxNesting = 1000;
  if (nesting_ < kMaxNesting) return true;
  if (!std::exchange(out_.function().damaged, true))
    module_.module.gaps.push_back({span(node), "code is nested too deeply"});
  return false;
}

Symbol FunctionLowering::declare(const clang::ValueDecl &variable, ir::VariableKind kind) {
  if (const auto known = variables_.find(&variable); known != variables_.end())
    return known->second;
  std::string name = variable.getNameAsString();
  if (name.empty() || out_.function().variable(Symbol(name)))
    name += '@' + std::to_string(variables_.size());
  const clang::QualType type = variable.getType();
  const bool parameter = kind == ir::VariableKind::Parameter && !type.isNull();
  const clang::QualType target = parameter ? type->getPointeeType() : clang::QualType();
  const bool constant = !target.isNull() && target.isConstQualified();
  const Symbol typeName = module_.typeName(type);
  out_.function().variables.add(
      {.name = Symbol(name),
       .type = typeName,
       .kind = kind,
       .reference = parameter && type->isLValueReferenceType() && !constant,
       .readOnly = constant && type->isPointerType() && target->isArithmeticType()});
  return variables_[&variable] = Symbol(name);
}

void FunctionLowering::initializeMembers(const clang::CXXConstructorDecl &constructor) {
  for (const clang::CXXCtorInitializer *initializer : constructor.inits()) {
    if (!initializer->isWritten()) continue;
    const ir::Builder::Temporaries temporaries(out_);
    const ir::Span where = module_.span(initializer->getSourceRange());
    const clang::FieldDecl *field = initializer->getAnyMember();
    if (!field)
      unsupported(*initializer->getInit());
    else
      out_.effect(Op::SetField, where,
                  {self(where), initialValue(field->getType(), initializer->getInit(), where)},
                  Symbol(field->getName()));
  }
  // An initializer that did not compile is dropped, and it may have kept any parameter.
  const auto dropped = module_.mentions.droppedInitializers(constructor);
  for (const clang::ParmVarDecl *parameter : constructor.parameters())
    if (!parameter->isReferenced() || dropped.contains(parameter->getName()))
      out_.function().lostNames.push_back(variables_[parameter]);
}

void FunctionLowering::findLostNames(const clang::Stmt &body) {
  const Mentions::Unseen unseen =
      module_.mentions.unseenIn(module_.context.getSourceManager(), body);
  for (const clang::SourceLocation name : unseen.broken) module_.noteDropped(name);
  std::set<std::string> lost = unseen.skipped;
  for (const auto &[name, location] : unseen.dropped) lost.insert(name);

  std::set<std::string> members = unseen.droppedMembers;
  std::optional<ir::Span> firstLoss;
  for (const auto &[declaration, name] : variables_) {
    const std::string spelled = declaration->getNameAsString();
    // One list holds both kinds of names, and `std::thread` is no use of a variable `thread`.
    if (!isa<clang::ParmVarDecl>(declaration)) members.erase(spelled);
    if (lost.contains(spelled)) lost.insert(name.str());
    const auto dropped = unseen.dropped.find(spelled);
    const clang::QualType type = declaration->getType(); // null for a binding that did not compile
    if (dropped == unseen.dropped.end() || type.isNull() || !type->isPointerType()) continue;

    const ir::Span where = module_.span(dropped->second);
    if (!firstLoss || where.begin < firstLoss->begin) firstLoss = where;
  }
  if (firstLoss)
    module_.module.gaps.push_back(
        {*firstLoss, "a use of this pointer could not be parsed, so it is not checked"});
  lost.merge(members);
  for (const std::string &name : lost) out_.function().lostNames.emplace_back(name);
}

} // namespace oomlint::native
