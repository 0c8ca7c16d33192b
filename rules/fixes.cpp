#include "fixes.h"

#include "source/text.h"
#include "verdicts.h"
#include "wording.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace oomlint::rules {
namespace {

using flow::Site;

Edit insertion(const ir::Unit &unit, ir::Span near, std::uint32_t offset, std::string content) {
  return {unit.locate({near.file, offset, offset}), std::move(content)};
}

/// How a statement sits on its lines.
struct Layout {
  std::string_view indent;
  std::string_view lineEnd;
};

/// Nothing if other code precedes the statement on its line.
std::optional<Layout> layoutOf(const ir::Unit &unit, ir::Span statement) {
  const SourceFile &file = unit.source();
  const std::string_view indent =
      file.slice(file.lineStart(file.position(statement.begin).row), statement.begin);
  if (!trim(indent).empty()) return std::nullopt;
  const std::size_t first = file.text().find_first_of("\r\n");
  if (first == std::string_view::npos) return Layout{indent, "\n"};
  return Layout{indent,
                file.text().substr(first, file.text().substr(first).starts_with("\r\n") ? 2 : 1)};
}

/// Whether the code ends within brackets, within a long string or with a backslash.
bool isContinued(std::string_view code) {
  const auto count = [&](std::string_view kinds) {
    return std::ranges::count_if(code,
                                 [&](char c) { return kinds.find(c) != std::string_view::npos; });
  };
  return count("([{") != count(")]}") || count("\"'") % 2 != 0 || trim(code).ends_with('\\');
}

/// Whether a line between two statements, such as the header of another loop, ends their block.
bool isBlockLeft(const ir::Unit &unit, ir::Span from, ir::Span to, std::size_t indent) {
  const SourceFile &file = unit.source();
  for (std::uint32_t row = file.position(from.end).row + 1; row <= file.position(to.begin).row;
       ++row) {
    const std::string_view line = file.line(row);
    const std::size_t first = line.find_first_not_of(" \t");
    if (first < indent && line[first] != '#' &&
        !isContinued(unit.code({from.file, from.end, file.lineStart(row)})))
      return true;
  }
  return false;
}

std::optional<ir::Span> statementAround(const Site &site) {
  const auto &statements = site.function->statements;
  const auto found = std::ranges::find_if(
      statements, [&](ir::Span statement) { return statement.contains(site.span); });
  return found == statements.end() ? std::nullopt : std::optional(*found);
}

/// Another module may read a global, and reflection a local.
bool seesAllReads(const Site &site) {
  const std::string_view code = site.unit->code(site.function->span);
  return site.function->isCallable() &&
         !model::mentions(code, {"locals(", "vars()", " eval(", "(eval(", "exec("});
}

std::optional<Edit> lineBefore(const ir::Unit &unit, ir::Span statement, std::string_view code) {
  const auto layout = layoutOf(unit, statement);
  if (!layout) return std::nullopt;
  return insertion(unit, statement, statement.begin,
                   fmt::format("{}{}{}", code, layout->lineEnd, layout->indent));
}

/// The name under which the top level has imported `module` before `offset`, adding the import if
/// need be.
std::optional<std::string> nameOfModule(const ir::Unit &unit, const std::string &module,
                                        std::uint32_t offset, std::vector<Edit> &edits) {
  const ir::Function &top = unit.function(0);
  const ir::Instruction *firstImport = nullptr;
  for (const ir::Instruction &instruction : top.blocks[0].instructions) {
    if (instruction.op != ir::Op::Import || instruction.span.begin > offset) continue;
    if (!firstImport) firstImport = &instruction;
    if (const ir::Instruction &next = (&instruction)[1];
        instruction.name == module && next.op == ir::Op::Store)
      return next.name.str();
  }
  if (!firstImport || top.variable(Symbol(module))) return std::nullopt;
  const auto statement = statementAround({&unit, &top, firstImport, firstImport->span});
  const auto edit = statement ? lineBefore(unit, *statement, "import " + module) : std::nullopt;
  if (!edit) return std::nullopt;
  edits.push_back(*edit);
  return module;
}

/// Whether turning gradients off over `span` could starve a backward pass.
bool mayFeedBackward(const Context &context, const ir::Unit &unit, ir::Span span) {
  const auto inside = [&](const Site &site) {
    return site.unit == &unit && span.contains(site.span);
  };
  return std::ranges::any_of(context.facts.trainingSites, inside) ||
         std::ranges::any_of(context.facts.forwardPasses, [&](const flow::ForwardPass &other) {
           return !judge(other) && std::ranges::any_of(other.path.steps, inside);
         });
}

/// One level of indentation, as the file writes it.
std::string_view indentStep(const SourceFile &file) {
  for (std::uint32_t row = 2; row <= file.rowCount(); ++row) {
    const std::string_view previous = file.line(row - 1);
    const std::string_view line = file.line(row);
    const std::size_t width = line.find_first_not_of(" \t");
    if (previous.ends_with(':') && isWordByte(previous[0]) && width != 0 &&
        width != std::string_view::npos)
      return line.substr(0, width);
  }
  return "    ";
}

bool wrapStatement(const Site &site, ir::Span statement, const std::string &scope,
                   std::vector<Edit> &edits) {
  const SourceFile &file = site.unit->source();
  const std::string_view text = site.unit->text(statement);
  const std::uint32_t lastRow = file.position(statement.end).row;
  const std::string_view rest =
      trim(file.line(lastRow).substr(statement.end - file.lineStart(lastRow)));
  // Indenting would change a multi-line string, and a yield would take the mode to its consumer.
  const bool delicate = hasText(text, "\"\"\"") || hasText(text, "'''") || hasText(text, "\\\n") ||
                        hasText(text, "\\\r") || hasWord(text, "yield") || hasWord(text, "await");
  auto header = lineBefore(*site.unit, statement, fmt::format("with {}:", scope));
  if (!header || delicate || rest.starts_with(';')) return false;
  const std::string step(indentStep(file));
  header->content += step;
  edits.push_back(*header);
  for (std::uint32_t row = file.position(statement.begin).row + 1; row <= lastRow; ++row)
    if (!file.line(row).empty())
      edits.push_back(insertion(*site.unit, statement, file.lineStart(row), step));
  return true;
}

} // namespace

std::optional<Fix> detachFix(const Context &context, const flow::Growth &growth) {
  const std::string &detach = context.library.remedies.detach;
  const bool unused =
      growth.backward == flow::Growth::Backward::Frees ||
      (growth.backward == flow::Growth::Backward::Never && growth.escape == flow::Escape::No);
  Fix fix{.safe = unused && growth.certain && !growth.gradAssumed,
          .message = fmt::format("Add {}", detach)};
  const Site &blamed = growth.path.site();
  for (const Site &value : growth.values) {
    const ir::Op op = value.instruction->op;
    const bool isOperand = op == ir::Op::Load || op == ir::Op::Call || op == ir::Op::CallMethod ||
                           op == ir::Op::GetField || op == ir::Op::GetItem;
    const bool isCompound = op == ir::Op::Binary || op == ir::Op::Unary;
    if (!value.unit->isPython() || value.unit != blamed.unit || !blamed.span.contains(value.span) ||
        (!isOperand && !isCompound))
      return std::nullopt;
    const std::string_view text = value.unit->locate(value.span).file->text();
    const bool bracketed = value.span.begin > 1 && text[value.span.begin - 1] == '(' &&
                           text[value.span.begin - 2] == ' ' &&
                           text.substr(value.span.end).starts_with(')');
    if (isCompound && !bracketed)
      fix.edits.push_back(insertion(*value.unit, value.span, value.span.begin, "("));
    const std::uint32_t end = value.span.end + (isCompound && bracketed ? 1 : 0);
    fix.edits.push_back(
        insertion(*value.unit, value.span, end, (isCompound && !bracketed ? ")" : "") + detach));
  }
  return fix.edits.empty() ? std::nullopt : std::optional(fix);
}

std::optional<Fix> noGradFix(const Context &context, const flow::ForwardPass &pass) {
  const Site &site = pass.path.site();
  const ir::Unit &unit = *site.unit;
  const model::Remedies &remedies = context.library.remedies;
  if (!unit.isPython()) return std::nullopt;
  Fix fix{.safe = pass.escape == flow::Escape::No && !pass.gradAssumed};
  const ir::Function &function = *site.function;
  const auto module =
      nameOfModule(unit, remedies.module,
                   function.isCallable() ? function.span.begin : site.span.begin, fix.edits);
  if (!module) return std::nullopt;
  const std::string scope = *module + '.' + remedies.noGrad;

  // A decorator does nothing for a coroutine, and a function that does more than evaluate keeps its
  // mode.
  const bool evaluates = function.kind == ir::FunctionKind::Generator ||
                         (function.kind == ir::FunctionKind::Function &&
                          pass.evalMode.function == &function && !pass.evaluatorTrains);
  if (const auto decorator = evaluates && !mayFeedBackward(context, unit, function.span)
                                 ? lineBefore(unit, function.span, '@' + scope)
                                 : std::nullopt) {
    fix.message = fmt::format("Decorate '{}' with @{}", function.name.view(), scope);
    fix.edits.push_back(*decorator);
    return fix;
  }
  const auto statement = statementAround(site);
  if (!statement || mayFeedBackward(context, unit, *statement) ||
      !wrapStatement(site, *statement, scope, fix.edits))
    return std::nullopt;
  fix.message = fmt::format("Run the statement under {}", scope);
  return fix;
}

std::optional<Fix> dropVariableFix(const flow::Leftover &leftover) {
  const Site &binding = leftover.path.site();
  const auto &steps = leftover.nextForward.steps;
  const auto next = std::ranges::find(steps, binding.function, &Site::function);
  // Before a test, the backward pass may still need the variable.
  const bool skipsByJump =
      leftover.skip.function == binding.function && leftover.skip.instruction->op == ir::Op::Jump;
  if (!skipsByJump && next == steps.end()) return std::nullopt;
  const Site &before = skipsByJump ? leftover.skip : *next;
  const auto statement =
      before.function == binding.function ? statementAround(before) : std::nullopt;
  // `del` would fail where the name is not bound yet, as in the first iteration.
  const bool surelyBound = &before == &leftover.skip && statementAround(binding) &&
                           binding.span.begin < before.span.begin &&
                           binding.location().start().column < before.location().start().column;
  const std::string code = surelyBound ? fmt::format("del {}", leftover.variable.view())
                                       : fmt::format("{} = None", leftover.variable.view());
  const auto edit = statement && !hasText(leftover.variable.view(), "@")
                        ? lineBefore(*binding.unit, *statement, code)
                        : std::nullopt;
  if (!edit ||
      hasWord(binding.unit->text(*statement).substr(binding.unit->text(*statement).find('=') + 1),
              leftover.variable.view()))
    return std::nullopt;
  return Fix{.safe = seesAllReads(binding) && !surelyBound,
             .message = fmt::format("Add '{}'", code),
             .edits = {*edit}};
}

std::optional<Fix> dropLogitsFix(const flow::KeptLogits &kept) {
  const Site &backward = kept.backward;
  const auto statement = statementAround(backward);
  if (!statement) return std::nullopt;
  std::string code;
  for (const Symbol variable : kept.variables) {
    if (hasWord(backward.unit->text(*statement), variable.view())) return std::nullopt;
    code += fmt::format("{} = ", variable.view());
  }
  code += "None";
  const auto edit = lineBefore(*backward.unit, *statement, code);
  if (!edit) return std::nullopt;
  return Fix{
      .safe = seesAllReads(backward), .message = fmt::format("Add '{}'", code), .edits = {*edit}};
}

std::optional<Fix> copyViewFix(const flow::Pin &pin, const std::string &copy) {
  const Site &sink = pin.path.site();
  if (pin.view.unit != sink.unit || pin.view.instruction->op != ir::Op::GetItem)
    return std::nullopt;
  // A view that has a name may be written through before it is kept.
  return Fix{.safe = sink.span.contains(pin.view.span),
             .message = fmt::format("Add {}", copy),
             .edits = {insertion(*sink.unit, pin.view.span, pin.view.span.end, copy)}};
}

std::optional<Fix> closeFigureFix(const flow::Registration &figure) {
  const Site &opening = figure.path.steps.back();
  const ir::Unit &unit = *opening.unit;
  const std::string callee = calleeOf(opening);
  const auto first = statementAround(opening);
  const auto layout = first ? layoutOf(unit, *first) : std::nullopt;
  if (!layout || !hasText(callee, ".") || &unit != figure.path.site().unit) return std::nullopt;
  const std::string module = callee.substr(0, callee.rfind('.'));
  const std::string_view text = unit.text(*first);
  const std::string name(
      first->begin == opening.span.begin
          ? std::string_view()
          : std::string_view(text.begin(), std::ranges::find_if_not(text, isWordByte)));

  // After the last statement of the same block that uses it, once it has been saved.
  std::optional<ir::Span> last;
  bool saved = false;
  ir::Span previous = *first;
  for (const ir::Span statement : opening.function->statements) {
    if (statement.begin <= first->begin) continue;
    if (isBlockLeft(unit, std::exchange(previous, statement), statement, layout->indent.size()))
      break;
    const std::string_view code = unit.text(statement);
    if (!hasWord(code, module) && (name.empty() || !hasWord(code, name))) continue;
    const bool isPlainCall = !hasWord(code, "return") && !hasWord(code, "yield");
    const auto other = layoutOf(unit, statement);
    last = other && other->indent == layout->indent && isPlainCall ? std::optional(statement)
                                                                   : std::nullopt;
    saved |= hasText(code, "savefig(");
  }
  if (!last || !saved) return std::nullopt;
  const SourceFile &file = unit.source();
  const std::uint32_t row = file.position(last->end).row;
  const std::string code = fmt::format("{}.close({})", module, name == "_" ? "" : name);
  const auto lineEnd = static_cast<std::uint32_t>(file.lineStart(row) + file.line(row).size());
  return Fix{.safe = true,
             .message = fmt::format("Add '{}'", code),
             .edits = {insertion(unit, *last, lineEnd,
                                 fmt::format("{}{}{}", layout->lineEnd, layout->indent, code))}};
}

} // namespace oomlint::rules
