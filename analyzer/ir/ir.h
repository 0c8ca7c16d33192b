#pragma once

// The intermediate representation that both frontends produce. docs/ir.md describes each operation.

#include "support/symbol.h"

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace oomlint::ir {

using Register = std::uint32_t;
using BlockId = std::uint32_t;
using FunctionId = std::uint32_t;
constexpr std::uint32_t kNone = ~std::uint32_t{0};

/// The `number` of a variable operation counts enclosing scopes; this one means the module's.
constexpr std::int64_t kGlobalScope = -1;

/// Bytes [begin, end) of `Module::files[file]`.
struct Span {
  std::uint32_t file = 0;
  std::uint32_t begin = 0;
  std::uint32_t end = 0;

  bool empty() const { return begin == end; }
  bool contains(Span inner) const {
    return file == inner.file && begin <= inner.begin && inner.end <= end;
  }
  bool operator==(const Span &) const = default;
};

// clang-format off
enum class Op : std::uint8_t {
  Null, Int, Float, String, Opaque, Lost,
  Import, Extern,
  Load, Store, Unbind, AddressOf,
  GetField, SetField, DeleteField, FieldAddress,
  GetItem, SetItem, DeleteItem, ItemAddress,
  Unary, Binary, Update, Alias, Copy, Move,
  Make, Append, Unpack,
  Closure, Class, Decorate,
  Call, CallMethod, Launch,
  Enter, Exit, Yield, Catch,
  // Terminators.
  Jump, Branch, Next, Return, Throw, Unreachable,
};
// clang-format on

enum class Spread : std::uint8_t { No, Items, Keywords };

struct Operand {
  Operand(Register reg = kNone, Symbol keyword = {},
          Spread spread = Spread::No) // NOLINT(*-explicit-*)
      : keyword(keyword), reg(reg), spread(spread) {}

  Symbol keyword;
  Register reg;
  Spread spread;
};

struct Instruction {
  Op op = Op::Unreachable;
  Register result = kNone;
  Symbol name;
  std::int64_t number = 0;
  std::vector<Operand> operands;
  std::array<BlockId, 2> targets{kNone, kNone};
  Span span;
  /// Set by Unit in a long block, for firstUseOf: how far on the result is read, or kNone.
  std::uint32_t toFirstUse = 0;

  bool isTerminator() const { return op >= Op::Jump; }
};

struct Block {
  std::vector<Instruction> instructions; ///< The last one, and only it, is a terminator.
  BlockId unwind = kNone;                ///< Where an exception goes; kNone leaves the function.
  bool guarded = false;                  ///< The program expects exceptions here: it catches them.
  /// On the first block of a cleanup: where the program goes on if that swallows the exception.
  BlockId resume = kNone;
  Span loop; ///< On the first block of a loop: the loop's header.
};

enum class VariableKind : std::uint8_t { Local, Parameter, KeywordOnly, ExtraItems, ExtraKeywords };

struct Variable {
  Symbol name;
  Symbol type; ///< As declared, dotted, without arguments: "torch.nn.Module".
  VariableKind kind = VariableKind::Local;
  bool reference = false; ///< Assignments reach the caller's variable.
  bool readOnly = false;  ///< A pointer through which the callee can neither write nor free.
};

/// A function's variables, parameters first.
class Variables {
public:
  void add(const Variable &variable);
  /// The first of that name; null if there is none.
  const Variable *find(Symbol name) const;
  Variable *find(Symbol name) { return const_cast<Variable *>(std::as_const(*this).find(name)); }

  const Variable &operator[](std::size_t index) const { return all_[index]; }
  const Variable *data() const { return all_.data(); }
  auto begin() const { return all_.begin(); }
  auto end() const { return all_.end(); }
  std::size_t size() const { return all_.size(); }
  bool empty() const { return all_.empty(); }

private:
  static constexpr std::size_t kScanned = 64;

  std::vector<Variable> all_;
  std::map<Symbol, std::size_t> later_; ///< The places of those that are not scanned.
};

enum class FunctionKind : std::uint8_t { Module, Class, Function, Generator, Coroutine };

struct Function {
  Symbol name;
  FunctionKind kind = FunctionKind::Function;
  FunctionId parent = kNone;
  Span span;
  bool damaged = false; ///< Parsed with errors, so it accuses nobody.
  Variables variables;
  std::vector<Symbol> lostNames; ///< Mentioned by source text that did not reach the IR.
  std::vector<Span> statements;  ///< In order: those that hold no other, for fixes to work on.
  std::vector<Block> blocks;     ///< Starts at block 0. A declaration has none.
  std::uint32_t registerCount = 0;
  /// Its place in `Module::deferred`. Then all from `damaged` on is set only by Unit::withBody.
  std::uint32_t deferred = kNone;

  const Variable *variable(Symbol name) const { return variables.find(name); }
  bool isCallable() const { return kind >= FunctionKind::Function; }
  bool isDeclaration() const { return deferred == kNone && blocks.empty(); }
};

enum class Language : std::uint8_t { Python, Cpp };

/// A part of the source that could not be lowered.
struct Gap {
  Span span;
  std::string cause;
};

/// The body of an outermost function, which is parsed only if the analysis gets there.
struct DeferredBody {
  FunctionId function = 0;
  std::uint32_t nested = 0;      ///< The ids after `function` that are kept for those inside it.
  std::vector<Symbol> setFields; ///< At least those that it sets.
  bool mayImport = false;
};

struct Module {
  Language language = Language::Python;
  std::vector<std::string> files; ///< The main file, then the headers that spans point into.
  std::vector<Symbol> wildcards;  ///< `from m import *` and `using namespace m`.
  std::vector<Gap> gaps;
  bool hasOpaqueMagic = false;     ///< A notebook command may use its variables in unknown ways.
  bool runsOtherFile = false;      ///< A notebook command runs a file, which may be any.
  std::vector<Function> functions; ///< Function 0 is the top level.
  std::vector<DeferredBody> deferred;
  /// Gives the function and those inside it, with their gaps; no function if it cannot be parsed.
  std::function<Module(const Function &, const DeferredBody &)> lowerBody;
  /// At least the names, parts of types and strings of one word that lowering the body would give.
  std::function<std::vector<std::string_view>(const Function &)> possibleNames;
};

/// The IR's names for the members that the language calls by itself.
namespace protocol {
inline const Symbol kConstruct{"__init__"};
inline const Symbol kEnter{"__enter__"};
inline const Symbol kExit{"__exit__"}; ///< Also a C++ destructor.
inline const Symbol kCall{"__call__"};
} // namespace protocol

/// The keywords of the operands that a string is made from.
namespace conversion {
inline const Symbol kFormatted{"formatted"}; ///< As in `{value:.3f}`.
inline const Symbol kQuoted{"quoted"};       ///< As in `{value!r}` and `{value=}`.
} // namespace conversion

/// The name of the `opaque` that stands for the size of one number, as in `sizeof(float)`.
inline const Symbol kSizeOfNumber{"size-of-number"};

} // namespace oomlint::ir
