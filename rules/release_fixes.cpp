#include "release_fixes.h"

#include "layout.h"
#include "support/text.h"

#include <fmt/core.h>

namespace oomlint::rules {
namespace {

using ir::Op;
using ownership::Leak;

/// Whether the block that declares the variable is still open at `offset`.
bool isInScope(const Leak &leak, std::uint32_t offset) {
  const ir::Unit &unit = *leak.exit.unit;
  const ir::Function &function = *leak.exit.function;
  const auto &stores = unit.outline(function).stores;
  const auto found = stores.find(leak.variable);
  if (found == stores.end() || function.variable(leak.variable)->kind != ir::VariableKind::Local)
    return false;
  const ir::Span declaration = found->second.front().instruction->span;
  if (declaration.file != 0 || declaration.end > offset) return false;
  int depth = 0;
  return std::ranges::none_of(textOf(unit, {0, declaration.end, offset}), [&](char c) {
    depth += static_cast<int>(c == '{') - static_cast<int>(c == '}');
    return depth < 0 || c == '#';
  });
}

/// The `return`, or the brace that ends the function. Nothing if the release cannot go before it.
std::optional<ir::Span> exitStatement(const Leak &leak) {
  const engine::Site &exit = leak.exit;
  if (leak.loss == Leak::Loss::End) {
    const ir::Span brace{0, exit.function->span.end - 1, exit.function->span.end};
    return textOf(*exit.unit, brace) == "}" ? std::optional(brace) : std::nullopt;
  }
  const ir::Expression statement = exit.expression();
  // What is returned must not be computed from the resource.
  const bool readsMemory = statement.any([](const ir::Expression &part) {
    return part.isCall() || part.is(Op::GetItem) || part.is(Op::GetField) || part.is(Op::Lost);
  });
  if (!statement.is(Op::Return) || readsMemory || firstWord(textOf(exit)) != "return")
    return std::nullopt;
  return exit.span;
}

/// `call` on a line of its own before the exit, or in braces with it if it stands alone under an
/// `if`.
std::vector<Edit> editsFor(const Leak &leak, ir::Span exit, const std::string &call) {
  const ir::Unit &unit = *leak.exit.unit;
  const SourceFile &file = sourceOf(unit);
  const std::string_view before = trim(file.slice(0, exit.begin));
  const std::optional<Layout> layout = layoutOf(unit, exit);
  // What ends a comment or a directive says nothing of the code before it.
  const std::string_view lastLine = before.substr(before.find_last_of("\r\n") + 1);
  const bool isInBlock = !hasText(lastLine, "//") && !hasText(lastLine, "#") &&
                         (before.ends_with(';') || before.ends_with('{') || before.ends_with('}'));
  if (leak.loss != Leak::Loss::End && !(layout && isInBlock)) {
    const std::size_t end = file.text().find_first_not_of(' ', exit.end);
    if (end == std::string_view::npos || file.text()[end] != ';') return {};
    return {insertion(unit, exit.begin, fmt::format("{{ {}; ", call)),
            insertion(unit, static_cast<std::uint32_t>(end + 1), " }")};
  }
  if (!layout) return {};
  const std::string_view acquiring =
      file.line(file.position(leak.acquisition.site().span.begin).row);
  const std::string_view indent = leak.loss == Leak::Loss::End
                                      ? acquiring.substr(0, acquiring.find_first_not_of(" \t"))
                                      : layout->indent;
  const auto lineStart = static_cast<std::uint32_t>(exit.begin - layout->indent.size());
  return {insertion(unit, lineStart, fmt::format("{}{};{}", indent, call, layout->lineEnd))};
}

} // namespace

std::vector<Fix> releaseFixes(const Leak &leak) {
  const std::string &release = leak.model->release;
  if (leak.variable.empty() || leak.variable.view().find('@') != std::string_view::npos ||
      leak.wrapped || leak.exit.function->span.file != 0 || leak.acquisition.steps.size() != 1)
    return {};
  const std::optional<ir::Span> exit = exitStatement(leak);
  if (!exit || !isInScope(leak, exit->begin)) return {};
  const std::string call = release.starts_with("delete")
                               ? fmt::format("{} {}", release, leak.variable.view())
                               : fmt::format("{}({})", release, leak.variable.view());
  std::vector<Edit> edits = editsFor(leak, *exit, call);
  if (edits.empty()) return {};
  return {{.claim = {.kind = proof::Claim::Kind::Release,
                     .function = leak.exit.function->span,
                     .place = *exit,
                     .subjects = {leak.acquisition.site().span}},
           .message = fmt::format("add `{}`", call),
           .edits = std::move(edits)}};
}

} // namespace oomlint::rules
