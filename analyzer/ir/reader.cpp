#include "ir/spelling.h"
#include "ir/text_form.h"
#include "ir/verifier.h"
#include "support/input_error.h"
#include "support/text.h"

#include <algorithm>
#include <charconv>

namespace oomlint::ir {
namespace {

/// A cursor over one line.
class Line {
public:
  explicit Line(std::string_view text) : whole_(text), rest_(text) {}

  [[noreturn]] void fail() const {
    throw InputError("malformed IR: " + std::string(trim(whole_).substr(0, 80)));
  }
  bool atEnd() { return skipBlanks().empty(); }
  bool sees(std::string_view prefix) { return skipBlanks().starts_with(prefix); }
  bool take(std::string_view prefix) {
    if (!sees(prefix)) return false;
    rest_.remove_prefix(prefix.size());
    return true;
  }
  void expect(std::string_view prefix) {
    if (!take(prefix)) fail();
  }
  bool takeWord(std::string_view word) {
    return sees(word) && (rest_.size() == word.size() || rest_[word.size()] == ' ') && take(word);
  }
  template <typename Enum, typename Words, typename Spelling = std::identity>
  std::optional<Enum> takeOneOf(const Words &words, Spelling spelling = {}) {
    for (std::size_t i = 0; i < words.size(); ++i)
      if (takeWord(std::invoke(spelling, words[i]))) return static_cast<Enum>(i);
    return std::nullopt;
  }
  template <typename Number = std::uint32_t>
  Number number() {
    skipBlanks();
    Number value = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (error != std::errc()) fail();
    rest_.remove_prefix(end - rest_.data());
    return value;
  }
  std::string quoted() {
    expect("\"");
    std::string text;
    while (!rest_.empty() && rest_[0] != '"') {
      auto byte = static_cast<unsigned char>(rest_[0]);
      const bool escaped = byte == '\\';
      if (escaped &&
          (rest_.size() < 3 ||
           std::from_chars(rest_.data() + 1, rest_.data() + 3, byte, 16).ec != std::errc()))
        fail();
      text += static_cast<char>(byte);
      rest_.remove_prefix(escaped ? 3 : 1);
    }
    expect("\"");
    return text;
  }
  Span span() {
    Span span;
    if (!take("@")) return span;
    span.file = number();
    expect(":");
    span.begin = number();
    expect("-");
    span.end = number();
    return span;
  }

private:
  std::string_view skipBlanks() {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    return rest_;
  }

  std::string_view whole_;
  std::string_view rest_;
};

Operand readOperand(Line &line) {
  Operand operand;
  if (line.take("[")) {
    operand.keyword = Symbol(line.quoted());
    line.expect("]");
  }
  if (line.take("**"))
    operand.spread = Spread::Keywords;
  else if (line.take("*"))
    operand.spread = Spread::Items;
  line.expect("%");
  operand.reg = line.number();
  return operand;
}

Instruction readInstruction(Line &line) {
  Instruction instruction;
  if (line.take("%")) {
    instruction.result = line.number();
    line.expect("=");
  }
  const auto op = line.takeOneOf<Op>(kOps, &OpSpelling::name);
  if (!op) line.fail();
  instruction.op = *op;
  if (line.sees("\"")) instruction.name = Symbol(line.quoted());
  if (line.take("#")) instruction.number = line.number<std::int64_t>();
  while (line.sees("%") || line.sees("*") || line.sees("["))
    instruction.operands.push_back(readOperand(line));
  for (BlockId &target : instruction.targets)
    if (line.take("->")) target = line.number();
  instruction.span = line.span();
  return instruction;
}

Function readFunctionHeader(Line &line, FunctionKind kind, std::size_t id) {
  line.expect("#");
  if (line.number() != id) line.fail();
  Function function{.name = Symbol(line.quoted()), .kind = kind};
  if (line.take("in #")) function.parent = line.number();
  line.expect("registers");
  function.registerCount = line.number();
  function.damaged = line.takeWord("damaged");
  function.span = line.span();
  return function;
}

void readMember(Line &line, Function &function) {
  if (const auto kind = line.takeOneOf<VariableKind>(kVariableKinds)) {
    Variable variable{.name = Symbol(line.quoted()), .kind = *kind};
    if (line.take(":")) variable.type = Symbol(line.quoted());
    variable.reference = line.takeWord("reference");
    variable.readOnly = line.takeWord("read_only");
    function.variables.add(variable);
  } else if (line.takeWord("lost_name")) {
    function.lostNames.emplace_back(line.quoted());
  } else if (line.takeWord("statements")) {
    while (line.sees("@"))
      if (function.statements.emplace_back(line.span()) == Span{}) line.fail();
  } else if (line.takeWord("block")) {
    if (line.number() != function.blocks.size()) line.fail();
    Block &block = function.blocks.emplace_back();
    if (line.take("unwind ->")) block.unwind = line.number();
    if (line.take("resume ->")) block.resume = line.number();
    block.guarded = line.takeWord("guarded");
    if (line.takeWord("loop")) block.loop = line.span();
  } else if (!function.blocks.empty()) {
    function.blocks.back().instructions.push_back(readInstruction(line));
  }
}

void readHeader(Line &line, Module &module) {
  if (line.takeWord("module")) {
    const auto language = line.takeOneOf<Language>(kLanguages);
    if (!language) line.fail();
    module.language = *language;
  } else if (line.takeWord("file")) {
    module.files.push_back(line.quoted());
  } else if (line.takeWord("wildcard")) {
    module.wildcards.emplace_back(line.quoted());
  } else if (line.takeWord("gap")) {
    std::string cause = line.quoted();
    module.gaps.push_back({line.span(), std::move(cause)});
  } else if (const auto kind = line.takeOneOf<FunctionKind>(kFunctionKinds)) {
    module.functions.push_back(readFunctionHeader(line, *kind, module.functions.size()));
  }
}

} // namespace

Module read(std::string_view text) {
  Module module;
  for (const std::string_view row : split(text, '\n')) {
    if (row == "end") {
      verify(module);
      return module;
    }
    Line line(row);
    if (row.starts_with(' ') && !module.functions.empty())
      readMember(line, module.functions.back());
    else
      readHeader(line, module);
    if (!line.atEnd()) line.fail();
  }
  throw InputError("malformed IR: it ends early");
}

} // namespace oomlint::ir
