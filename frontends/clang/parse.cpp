// Runs Clang: once to survey a file's names, and once more, with stubs for them, to lower it.

#include "parse.h"

#include "expansion_limit.h"
#include "lowering.h"
#include "support/input_error.h"
#include "support/text.h"
#include "unknown_macros.h"

#include <clang/AST/ASTMutationListener.h>
#include <clang/Basic/DiagnosticParse.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendAction.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/Sema.h>
#include <clang/Sema/SemaConsumer.h>
#include <clang/Tooling/Tooling.h>

namespace oomlint::native {
namespace {

/// What one run of Clang is for.
struct Job {
  bool skipBodies = false;
  std::function<void(clang::Preprocessor &, const clang::Token &)> onToken;
  /// Code that a conditional left out, with the text of that conditional's first line.
  std::function<void(clang::SourceRange, std::string_view)> onSkipped;
  std::function<void(clang::ASTContext &)> onParsed;
};

class Callbacks : public clang::PPCallbacks {
public:
  Callbacks(const Job &job, const clang::SourceManager &sources) : job_(job), sources_(sources) {}
  bool FileNotFound(llvm::StringRef) override { return true; } // go on without it
  void Else(clang::SourceLocation, clang::SourceLocation opening) override { opening_ = opening; }
  void Endif(clang::SourceLocation, clang::SourceLocation opening) override { opening_ = opening; }
  void SourceRangeSkipped(clang::SourceRange range, clang::SourceLocation) override {
    if (!job_.onSkipped) return;
    const auto [file, offset] = sources_.getDecomposedLoc(opening_);
    const llvm::StringRef rest =
        opening_.isValid() ? sources_.getBufferData(file).substr(offset) : "";
    job_.onSkipped(range, rest.substr(0, rest.find('\n')));
    opening_ = {};
  }

private:
  const Job &job_;
  const clang::SourceManager &sources_;
  clang::SourceLocation opening_;
};

// Clang's cache of type sizes is private. An explicit instantiation may name it all the same.
using TypeSizes = llvm::DenseMap<const clang::Type *, clang::TypeInfo>;
TypeSizes &typeSizesOf(clang::ASTContext &context);
template <TypeSizes clang::ASTContext::*Member>
struct TypeSizeAccess {
  friend TypeSizes &typeSizesOf(clang::ASTContext &context) { return context.*Member; }
};
template struct TypeSizeAccess<&clang::ASTContext::MemoizedTypeInfo>;

class Consumer : public clang::SemaConsumer, public clang::ASTMutationListener {
public:
  Consumer(const Job &job, ExpansionLimit &limit) : job_(job), limit_(limit) {}

  void Initialize(clang::ASTContext &context) override {
    context_ = &context;
    // Clang crashes or hangs if it works out the size of a stub, as for an argument's promotion.
    typeSizesOf(context)[context.DependentTy.getTypePtr()] = context.getTypeInfo(context.VoidPtrTy);
    context.getTranslationUnitDecl()->addDecl(
        context.buildImplicitTypedef(context.DependentTy, kUnknownType));
  }
  void InitializeSema(clang::Sema &sema) override { sema_ = &sema; }
  /// Only patterns are lowered, and instantiating their bodies with stubs can go on without end.
  bool HandleTopLevelDecl(clang::DeclGroupRef) override {
    sema_->PendingInstantiations.clear();
    sema_->VTableUses.clear();
    return true;
  }
  clang::ASTMutationListener *GetASTMutationListener() override { return this; }
  bool shouldSkipFunctionBody(clang::Decl *declaration) override {
    return job_.skipBodies || isDeviceCode(*declaration);
  }
  void HandleTranslationUnit(clang::ASTContext &context) override {
    for (const auto &[place, written] : replacedBases_) *place = written;
    job_.onParsed(context);
  }

  /// Clang crashes if it lays out a record with a dependent field outside a template. Layouts are
  /// cached, so compute this one now, with pointers standing in for those fields.
  void CompletedTagDefinition(const clang::TagDecl *tag) override {
    auto *record = llvm::dyn_cast<clang::CXXRecordDecl>(const_cast<clang::TagDecl *>(tag));
    if (!record || record->isDependentContext()) return;
    for (clang::CXXBaseSpecifier &base : record->bases()) {
      if (!base.getType()->isDependentType()) continue;
      standInFor(base);
      record->setInvalidDecl(hasInvalidPart(*record));
    }
    TypedFields replaced;
    for (clang::FieldDecl *field : record->fields()) {
      if (field->isBitField() &&
          (field->getType()->isDependentType() || field->getBitWidth()->isValueDependent()))
        record->setInvalidDecl();
      if (field->getType()->isDependentType()) replaced.emplace_back(field, field->getType());
    }
    if (replaced.empty()) return;
    // Within extern "C", Clang goes on to ask for the size of each field.
    for (clang::DeclContext *scope = record->getLexicalParent(); scope;
         scope = scope->getLexicalParent()) {
      auto *linkage = llvm::dyn_cast<clang::LinkageSpecDecl>(scope);
      if (!linkage || linkage->getLanguage() != clang::LinkageSpecLanguageIDs::C) continue;
      linkage->setLanguage(clang::LinkageSpecLanguageIDs::CXX);
      suspended_.push_back(linkage);
    }
    if (!record->isInvalidDecl()) layOut(*record, replaced);
    for (const auto &[field, type] : replaced) makeUsesDependent(*field);
  }

  void HandleTagDeclDefinition(clang::TagDecl *tag) override {
    if (llvm::isa<clang::ClassTemplateSpecializationDecl>(tag)) limit_.addInstantiation();
    for (clang::LinkageSpecDecl *linkage : std::exchange(suspended_, {}))
      linkage->setLanguage(clang::LinkageSpecLanguageIDs::C);
  }

private:
  using TypedFields = std::vector<std::pair<clang::FieldDecl *, clang::QualType>>;

  static bool hasInvalidPart(const clang::CXXRecordDecl &record) {
    const auto isInvalid = [](const clang::Decl *part) { return part && part->isInvalidDecl(); };
    return llvm::any_of(record.fields(), isInvalid) ||
           llvm::any_of(record.bases(), [&](const clang::CXXBaseSpecifier &base) {
             return isInvalid(base.getType()->getAsCXXRecordDecl());
           });
  }

  /// Clang can neither lay out nor construct a dependent base outside a template. Until the file is
  /// parsed, an empty class takes its place.
  void standInFor(clang::CXXBaseSpecifier &base) {
    clang::RecordDecl *empty = context_->buildImplicitRecord("__oomlint_stand_in");
    empty->startDefinition();
    empty->completeDefinition();
    replacedBases_.emplace_back(&base, base);
    base = clang::CXXBaseSpecifier(
        base.getSourceRange(), false, false, clang::AS_public,
        context_->getTrivialTypeSourceInfo(context_->getCanonicalTagType(empty)), {});
  }

  void layOut(clang::CXXRecordDecl &record, const TypedFields &dependent) {
    // Clang also crashes on a brace initializer for such a field. With a private field, the record
    // is no aggregate, and the braces are kept as they are.
    auto *marker = clang::FieldDecl::Create(
        *context_, &record, {}, {}, &context_->Idents.get("__oomlint_marker"), context_->IntTy,
        nullptr, nullptr, false, clang::ICIS_NoInit);
    marker->setAccess(clang::AS_private);
    marker->setImplicit();
    record.addDecl(marker);
    for (const auto &[field, type] : dependent) field->setType(context_->VoidPtrTy);
    context_->getASTRecordLayout(&record);
    for (const auto &[field, type] : dependent) field->setType(type);
  }

  /// Outside a template Clang checks `a.b[i]` whatever the type of `b`, and drops what fails. The
  /// one exception is a bit-field of a dependent width.
  void makeUsesDependent(clang::FieldDecl &field) {
    if (field.isBitField()) return;
    field.setBitWidth(clang::RecoveryExpr::Create(*context_, context_->DependentTy, {}, {}, {}));
  }

  const Job &job_;
  ExpansionLimit &limit_;
  clang::ASTContext *context_ = nullptr;
  clang::Sema *sema_ = nullptr;
  std::vector<clang::LinkageSpecDecl *> suspended_;
  std::vector<std::pair<clang::CXXBaseSpecifier *, clang::CXXBaseSpecifier>> replacedBases_;
};

class Action : public clang::ASTFrontendAction {
public:
  Action(const Job &job, Visited &visited) : job_(job), visited_(visited) {}

protected:
  bool BeginInvocation(clang::CompilerInstance &compiler) override {
    visited_.clear(); // so far the driver has only looked for a toolchain
    compiler.getLangOpts().CPlusPlusModules = false;
    compiler.getFrontendOpts().SkipFunctionBodies = true;
    compiler.getDiagnosticOpts().ShowCarets = false;
    return true;
  }
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance &compiler,
                                                        llvm::StringRef) override {
    clang::Preprocessor &preprocessor = compiler.getPreprocessor();
    preprocessor.addPPCallbacks(std::make_unique<Callbacks>(job_, compiler.getSourceManager()));
    preprocessor.addPPCallbacks(limit_.callbacks(compiler.getSourceManager()));
    // The limit also counts those of directives and of macros' arguments, which no parser sees.
    preprocessor.setPreprocessToken(true);
    preprocessor.setTokenWatcher([this, &preprocessor](const clang::Token &token) {
      limit_.addToken(token);
      if (preprocessor.getTokenCount() == parsed_) return;
      parsed_ = preprocessor.getTokenCount();
      if (!token.isAnnotation() && isUserCode(preprocessor.getSourceManager(), token.getLocation()))
        job_.onToken(preprocessor, token);
    });
    return std::make_unique<Consumer>(job_, limit_);
  }

private:
  const Job &job_;
  Visited &visited_;
  ExpansionLimit limit_;
  unsigned parsed_ = 0; ///< How many tokens have gone to the parser.
};

/// Errors about names and types are expected. Those that make Clang skip code or give up matter.
class Diagnostics : public clang::DiagnosticConsumer {
public:
  explicit Diagnostics(std::string path) : path_(std::move(path)) {}

  void HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                        const clang::Diagnostic &diagnostic) override {
    if (level < clang::DiagnosticsEngine::Error) return;
    const llvm::StringRef category = clang::DiagnosticIDs::getCategoryNameFromID(
        clang::DiagnosticIDs::getCategoryNumberForDiag(diagnostic.getID()));
    // Clang goes on as if the keyword were there.
    const bool isMended = diagnostic.getID() == clang::diag::err_missing_dependent_template_keyword;
    if (category == "Parse Issue" && !isMended && diagnostic.hasSourceManager()) {
      const auto [file, offset] =
          diagnostic.getSourceManager().getDecomposedExpansionLoc(diagnostic.getLocation());
      if (pathOf(diagnostic.getSourceManager(), file) == path_) syntaxErrors.insert(offset);
    }
    llvm::SmallString<128> text;
    diagnostic.FormatDiagnostic(text);
    if (verbose && diagnostic.hasSourceManager())
      llvm::errs() << diagnostic.getLocation().printToString(diagnostic.getSourceManager()) << ": "
                   << text << '\n';
    if (level == clang::DiagnosticsEngine::Fatal && fatal.empty()) fatal = text.str();
  }

  bool verbose = false;
  std::string fatal;
  std::set<std::uint32_t> syntaxErrors; ///< Their offsets in the file that is lowered.

private:
  std::string path_;
};

std::vector<std::string> commandLine(const Input &input) {
  // Everything is parsed as CUDA: headers do not say what they are, and C has no dependent types.
  std::vector<std::string> command{
      "clang",
      "-fsyntax-only",
      "-xcuda",
      "--cuda-host-only",
      "-nocudainc",
      "-nocudalib",
      "--cuda-path=/nonexistent",
      "-nostdinc",
      "-std=gnu++20",
      "-fdeclspec",
      "-fno-char8_t",
      "-fno-builtin",
      "-fno-aligned-allocation", // it would ask for an unknown type's size
      "-fno-access-control",
      "-fno-spell-checking",
      "-ferror-limit=0",
      "-w",
      "-Wno-everything",
      "-include",
      std::string(kBuiltInFolder) + "prelude.h",
      "-include",
      std::string(kBuiltInFolder) + "stubs.h"};
  if (input.mainFile().ends_with(".cu") || input.mainFile().ends_with(".cuh"))
    command.emplace_back("-D__CUDACC__");
  if (input.isC) command.insert(command.end(), {"-fno-operator-names", "-D_Bool=bool"});
  for (const std::string &header : input.firstHeaders)
    command.insert(command.end(), {"-Xclang", "-include", "-Xclang", header});
  command.insert(command.end(), input.flags.begin(), input.flags.end());
  command.push_back(input.mainFile());
  return command;
}

void run(const Input &input, const Stubs &stubs, const Job &job, Diagnostics &diagnostics,
         Visited &visited) {
  Visited now;
  const auto files = projectFiles(input, stubs, now);
  const auto manager =
      llvm::makeIntrusiveRefCnt<clang::FileManager>(clang::FileSystemOptions(), files);
  clang::tooling::ToolInvocation invocation(commandLine(input), std::make_unique<Action>(job, now),
                                            manager.get());
  invocation.setDiagnosticConsumer(&diagnostics);
  invocation.run();
  visited.merge(now);
  if (!input.host.empty()) visited.insert(input.host);
}

std::optional<clang::Token> tokenAfter(const clang::Decl &declaration) {
  const clang::ASTContext &context = declaration.getASTContext();
  const clang::SourceManager &sources = context.getSourceManager();
  return clang::Lexer::findNextToken(declaration.getLocation(), sources, context.getLangOpts());
}

bool specialisesUnknownTemplate(const clang::TagDecl &tag) {
  if (llvm::isa<clang::ClassTemplateSpecializationDecl>(tag)) return false;
  const auto next = tokenAfter(tag);
  return next && next->is(clang::tok::less);
}

/// An unknown macro makes Clang take the wrong word for the name that is declared: the macro in
/// `TEST(a, b) {}` and `void API f()`, and the type in `API Status f()`.
bool isMisread(const clang::Decl &declaration, std::string_view name) {
  const bool mayBeMacro = looksLikeMacro(name);
  if (!mayBeMacro && !declaration.isInvalidDecl()) return false;
  const auto next = tokenAfter(declaration);
  if (next && llvm::isa<clang::VarDecl, clang::FieldDecl, clang::TypedefDecl>(declaration) &&
      (next->is(clang::tok::star) ||
       (next->is(clang::tok::raw_identifier) && !next->getRawIdentifier().starts_with("__"))))
    return true;
  const auto *variable = llvm::dyn_cast<clang::VarDecl>(&declaration);
  return mayBeMacro && declaration.isInvalidDecl() &&
         (llvm::isa<clang::FunctionDecl>(declaration) ||
          (variable && variable->getBeginLoc() == variable->getLocation()));
}

void collectDeclarations(const clang::DeclContext &scope, const std::string &prefix,
                         Survey &survey) {
  for (const clang::Decl *declaration : scope.decls()) {
    const auto *named = llvm::dyn_cast<clang::NamedDecl>(declaration);
    const std::string name = named && named->getIdentifier() ? named->getName().str() : "";
    const bool isMember = scope.isRecord() || declaration->getDeclContext()->isRecord();
    if (isMember && llvm::isa<clang::TemplateDecl>(declaration))
      survey.memberTemplates.insert(name);
    // `struct timeval t;` declares the tag by the way, and it still needs a stub.
    const auto *tag = llvm::dyn_cast<clang::TagDecl>(declaration);
    const auto *pattern = llvm::dyn_cast<clang::ClassTemplateDecl>(declaration);
    const bool mentionedOnly =
        tag && !tag->getDefinition() && !tag->isFreeStanding() && !tag->getDescribedTemplate();
    const bool misread = isMisread(*declaration, name) ||
                         (tag && specialisesUnknownTemplate(*tag)) ||
                         (pattern && specialisesUnknownTemplate(*pattern->getTemplatedDecl()));
    const bool isAnnounced = tag && tag->isFreeStanding() && !tag->getDefinition() &&
                             !tag->isEnum() && !isMember && !prefix.empty();
    if (isAnnounced) survey.onlyAnnounced.insert(name);
    if (isMember) survey.members.insert(name);
    if (!mentionedOnly && !misread && llvm::isa<clang::TypeDecl>(declaration))
      survey.types.insert(name);
    if (!name.empty() && !mentionedOnly && !misread && !isAnnounced &&
        !llvm::isa<clang::BaseUsingDecl, clang::UnresolvedUsingValueDecl>(declaration) &&
        (!isMember || tag)) {
      survey.declared.insert(name);
      survey.declaredQualified.insert(prefix + name);
    }
    if (const auto *space = llvm::dyn_cast<clang::NamespaceDecl>(declaration)) {
      if (!name.empty()) survey.namespaces.try_emplace(name, prefix + name);
      collectDeclarations(
          *space, name.empty() || space->isInline() ? prefix : prefix + name + "::", survey);
    } else if (pattern) {
      collectDeclarations(*pattern->getTemplatedDecl(), prefix, survey);
    } else if (const auto *inner = llvm::dyn_cast<clang::DeclContext>(declaration);
               inner && (inner->isTransparentContext() || inner->isRecord())) {
      collectDeclarations(*inner, prefix, survey);
    }
  }
}

} // namespace

Survey survey(const Input &input, const Stubs &stubs, Visited &visited) {
  Survey found;
  llvm::DenseMap<clang::FileID, int> fileIndex;
  const auto onToken = [&](clang::Preprocessor &preprocessor, const clang::Token &token) {
    const clang::SourceManager &sources = preprocessor.getSourceManager();
    const auto [file, offset] = sources.getDecomposedSpellingLoc(token.getLocation());
    const auto [known, isNew] = fileIndex.try_emplace(file, -1);
    if (isNew && isUserCode(sources, sources.getLocForStartOfFile(file))) {
      known->second = static_cast<int>(found.files.size());
      found.files.push_back(pathOf(sources, file));
    }
    found.words.push_back(
        {preprocessor.getSpelling(token), token.is(clang::tok::identifier), known->second, offset});
  };
  const auto onParsed = [&](clang::ASTContext &context) {
    collectDeclarations(*context.getTranslationUnitDecl(), "", found);
  };
  Diagnostics ignored(input.path);
  run(input, stubs, {.skipBodies = true, .onToken = onToken, .onParsed = onParsed}, ignored,
      visited);
  return found;
}

Lowered lower(const Input &input, const Stubs &stubs, Visited &visited) {
  Mentions mentions;
  std::optional<ir::Module> module;
  std::set<std::uint32_t> dropped;
  clang::Token previous = {};
  const auto onToken = [&](clang::Preprocessor &, const clang::Token &token) {
    const clang::Token before = std::exchange(previous, token);
    // `struct node *node` mentions its variable only once.
    const bool isTag =
        before.isOneOf(clang::tok::kw_struct, clang::tok::kw_union, clang::tok::kw_enum);
    if (token.is(clang::tok::identifier) && !isTag)
      mentions.add(token.getLocation(), token.getIdentifierInfo()->getName(),
                   before.isOneOf(clang::tok::coloncolon, clang::tok::period, clang::tok::arrow));
    if (token.is(clang::tok::coloncolon)) mentions.markQualifier(before.getLocation());
    if (token.isOneOf(clang::tok::l_brace, clang::tok::r_brace))
      mentions.addBrace(token.getLocation());
  };
  // A macro that was chosen on purpose gives a real configuration, in which that code is absent.
  const auto onSkipped = [&](clang::SourceRange range, std::string_view condition) {
    const auto decides = [&](const std::string &flag) {
      return !flag.starts_with("-I") && hasWord(condition, flag.substr(2, flag.find('=') - 2));
    };
    if (std::ranges::none_of(input.flags, decides)) mentions.addSkipped(range);
  };
  const auto onParsed = [&](clang::ASTContext &context) {
    module = ModuleLowering(context, mentions, input.path, dropped).run();
  };
  Diagnostics diagnostics(input.path);
  diagnostics.verbose = std::getenv("OOMLINT_CLANG_VERBOSE") != nullptr;
  run(input, stubs, {.onToken = onToken, .onSkipped = onSkipped, .onParsed = onParsed}, diagnostics,
      visited);
  const std::string &fatal = diagnostics.fatal;
  if (!module) throw InputError(fatal.empty() ? "Clang could not read it" : fatal);
  if (const auto at = diagnostics.syntaxErrors.begin(); at != diagnostics.syntaxErrors.end())
    module->gaps.push_back({{0, *at, *at + 1}, "a syntax error, or a macro from a missing header"});
  dropped.merge(diagnostics.syntaxErrors);
  if (!fatal.empty()) {
    module->gaps.insert(module->gaps.begin(), {{}, fatal});
    for (ir::Function &function : module->functions) function.damaged = true;
  }
  return {std::move(*module), std::move(dropped)};
}

} // namespace oomlint::native
