#pragma once

#include "ir/builder.h"
#include "project_files.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclCXX.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtCXX.h>
#include <clang/Basic/SourceManager.h>

#include <deque>
#include <map>
#include <set>

namespace oomlint::native {

bool isUserCode(const clang::SourceManager &sources, clang::SourceLocation location);
bool isDeviceCode(const clang::Decl &declaration);
std::string pathOf(const clang::SourceManager &sources, clang::FileID file);

/// Every identifier in the source. Error recovery drops statements silently, and a dropped `free`
/// would look like a leak, so the lowering compares these with what reached the AST.
class Mentions {
public:
  void add(clang::SourceLocation location, llvm::StringRef name, bool isMember) {
    all_.push_back({location, name, isMember});
  }
  /// The last name is followed by `::`, so it is no variable's.
  void markQualifier(clang::SourceLocation location) {
    if (!all_.empty() && all_.back().location == location) all_.back().isMember = true;
  }
  /// Bodies are told apart by their braces, not by offsets: one macro may define many functions.
  void addBrace(clang::SourceLocation location) { braces_[location] = all_.size(); }
  /// Code that the preprocessor left out.
  void addSkipped(clang::SourceRange range) { skipped_.push_back(range); }

  struct Unseen {
    std::map<std::string, clang::SourceLocation> dropped;
    std::set<std::string> droppedMembers;
    std::set<std::string> skipped;
    /// All that was dropped, and the variables whose declarations did not compile.
    std::vector<clang::SourceLocation> broken;
  };
  Unseen unseenIn(const clang::SourceManager &sources, const clang::Stmt &body) const;
  /// The names between a constructor's parameters and its body that no initializer holds.
  std::set<llvm::StringRef> droppedInitializers(const clang::CXXConstructorDecl &constructor) const;

private:
  struct Mention {
    clang::SourceLocation location;
    llvm::StringRef name;
    bool isMember; ///< Of an object, a class or a namespace, or else a qualifier.
  };

  std::vector<Mention> all_;
  llvm::DenseMap<clang::SourceLocation, std::size_t> braces_; ///< The next mention after each.
  std::vector<clang::SourceRange> skipped_;
};

/// Lowers the functions of one file, and whatever they refer to in the project's headers.
class ModuleLowering {
public:
  ModuleLowering(clang::ASTContext &context, const Mentions &mentions, const std::string &path,
                 std::set<std::uint32_t> &dropped);
  ir::Module run() &&;

  ir::Span span(clang::SourceRange range);
  ir::FunctionId functionFor(const clang::FunctionDecl &declaration);
  /// The global under which the top level defines the class.
  Symbol classFor(const clang::CXXRecordDecl &record);
  /// The dotted name of a class or a stub, through pointers and aliases; empty for other types.
  Symbol typeName(clang::QualType type);
  bool isClass(Symbol name) const { return classNames_.contains(name.str()); }
  ir::FunctionId reserve(ir::Function header);
  void noteDropped(clang::SourceLocation name);

  clang::ASTContext &context;
  const Mentions &mentions;
  ir::Module module;

private:
  std::uint32_t indexOf(clang::FileID file);
  /// Whether it is in that file, or includes that file in its body.
  bool isOurs(const clang::FunctionDecl &function);
  void collect(const clang::DeclContext &scope);
  ir::FunctionId classId(const clang::CXXRecordDecl &record);
  void lowerClass(const clang::CXXRecordDecl &record, ir::FunctionId id, ir::Builder &top);

  std::set<std::uint32_t> &dropped_;
  std::map<clang::FileID, std::uint32_t> files_;
  std::vector<clang::SourceLocation> inclusions_; ///< The start of each reading of that file.
  std::map<const clang::Decl *, ir::FunctionId> ids_;
  std::set<std::string> classNames_;
  std::deque<std::pair<const clang::NamedDecl *, ir::FunctionId>> pending_;
};

std::string dottedName(const clang::NamedDecl &declaration);

/// Lowers one function or lambda.
class FunctionLowering {
public:
  static void lower(ModuleLowering &module, const clang::FunctionDecl &declaration,
                    ir::FunctionId id, FunctionLowering *outer = nullptr);

private:
  using Register = ir::Register;
  using Op = ir::Op;

  /// Something that can be assigned to.
  struct Place {
    enum class Kind : std::uint8_t { Variable, Field, Item, Temporary };
    Kind kind = Kind::Temporary;
    ir::Span span;
    Symbol name;
    std::int64_t scope = 0;
    Register base = ir::kNone;
    Register key = ir::kNone;
    bool aliased = false; ///< A local reference: what is stored in it goes elsewhere.
  };

  FunctionLowering(ModuleLowering &module, ir::FunctionId id, FunctionLowering *outer);
  ir::Span span(const clang::Stmt &node) { return module_.span(node.getSourceRange()); }
  /// False, with the function marked as damaged, if the code is nested too deeply to go on.
  bool canNest(const clang::Stmt &node);

  // declarations.cpp
  Symbol declare(const clang::ValueDecl &variable, ir::VariableKind kind);
  void initializeMembers(const clang::CXXConstructorDecl &constructor);
  void findLostNames(const clang::Stmt &body);

  // statements.cpp
  void statement(const clang::Stmt *node);
  void scoped(const clang::Stmt *node);
  void local(const clang::VarDecl &variable);
  Register initialValue(clang::QualType type, const clang::Expr *initializer, ir::Span where);
  /// A named type that is no plain pointer may take ownership of what it is given.
  Register converted(Register value, clang::QualType target, const clang::Expr &source);
  void ifStatement(const clang::IfStmt &node);
  void loop(const clang::Stmt &node, const clang::Stmt *conditionVariable, const clang::Expr *test,
            const clang::Expr *step, const clang::Stmt *body);
  void loopBody(const clang::Stmt *body, ir::BlockId done, ir::BlockId next);
  void doStatement(const clang::DoStmt &node);
  void rangeFor(const clang::CXXForRangeStmt &node);
  void switchStatement(const clang::SwitchStmt &node);
  void tryStatement(const clang::CXXTryStmt &node);
  ir::BlockId blockFor(const void *label);

  // expressions.cpp
  Register expression(const clang::Expr *node);
  Register constant(const clang::Expr &node);
  void condition(const clang::Expr *node, ir::BlockId ifTrue, ir::BlockId ifFalse);
  Register choice(const clang::Expr &test, const clang::Expr *ifTrue, const clang::Expr *ifFalse,
                  ir::Span where);
  Register unary(llvm::StringRef operation, const clang::Expr &operand, ir::Span where);
  Register binary(llvm::StringRef operation, const clang::Expr &left, const clang::Expr &right,
                  ir::Span where);
  Register call(const clang::Expr &callee, llvm::ArrayRef<const clang::Expr *> arguments,
                ir::Span where);
  Register operatorCall(const clang::CXXOperatorCallExpr &node);
  Register construct(clang::QualType type, llvm::ArrayRef<const clang::Expr *> arguments,
                     ir::Span where);
  Register allocation(const clang::CXXNewExpr &node);
  Register lambda(const clang::LambdaExpr &node);
  Register recovery(const clang::RecoveryExpr &node);
  Register unsupported(const clang::Stmt &node);
  std::vector<ir::Operand> operands(llvm::ArrayRef<const clang::Expr *> arguments,
                                    Register first = ir::kNone);

  // places.cpp
  struct Member {
    const clang::Expr *base; ///< Null for an implicit `this`.
    Symbol name;
  };
  std::optional<Member> asMember(const clang::Expr &node) const;
  Register object(const Member &member, ir::Span where);
  Register self(ir::Span where);
  /// For a value that leaves the function: if it is the address of a field, its block leaves too.
  void handOverWhole(const clang::Expr &value);
  std::optional<Place> asPlace(const clang::Expr &node);
  Place place(const clang::Expr &node);
  Place variablePlace(const clang::ValueDecl &variable, ir::Span where);
  Register load(const Place &place);
  void store(const Place &place, Register value, ir::Span where);
  Register address(const Place &place);

  ModuleLowering &module_;
  ir::FunctionId id_;
  FunctionLowering *outer_;
  ir::Builder out_;
  std::map<const clang::ValueDecl *, Symbol> variables_;
  std::map<const void *, ir::BlockId> labels_;
  int nesting_ = 0;
  int loopDepth_ = 0;
};

/// Without parentheses, implicit nodes and casts, none of which changes what a value refers to.
const clang::Expr &stripped(const clang::Expr &node);

} // namespace oomlint::native
