#include "python/syntax.h"

#include "support/input_error.h"

#include <tree_sitter/api.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <new>
#include <unordered_map>

extern "C" const TSLanguage *tree_sitter_python(); // NOLINT(readability-identifier-naming)

namespace oomlint::python {
namespace {

constexpr Node kMissing;

/// Maps tree-sitter's numbering to ours.
struct Vocabulary {
  std::vector<Kind> kinds; ///< Missing for punctuation and keywords, which we do not keep.
  std::vector<Field> fields;

  Vocabulary() {
#define OOMLINT_KIND(name, spelling) {spelling, Kind::name},
#define OOMLINT_FIELD(name, spelling) {spelling, Field::name},
    const std::unordered_map<std::string_view, Kind> kindNames{OOMLINT_PYTHON_KINDS(OOMLINT_KIND)};
    const std::unordered_map<std::string_view, Field> fieldNames{
        OOMLINT_PYTHON_FIELDS(OOMLINT_FIELD)};
    const TSLanguage *language = tree_sitter_python();
    for (std::uint32_t i = 0; i < ts_language_symbol_count(language); ++i) {
      const auto symbol = static_cast<TSSymbol>(i);
      const std::string_view name = ts_language_symbol_name(language, symbol);
      const auto known = kindNames.find(name);
      if (ts_language_symbol_type(language, symbol) != TSSymbolTypeRegular || name == "comment" ||
          name == "line_continuation")
        kinds.push_back(Kind::Missing);
      else
        kinds.push_back(known == kindNames.end() ? Kind::Other : known->second);
    }
    fields.push_back(Field::Other);
    for (std::uint32_t i = 1; i <= ts_language_field_count(language); ++i) {
      const auto known =
          fieldNames.find(ts_language_field_name_for_id(language, static_cast<TSFieldId>(i)));
      fields.push_back(known == fieldNames.end() ? Field::Other : known->second);
    }
  }
};

template <auto Destroy>
struct Deleter {
  template <typename T>
  void operator()(T *object) const {
    Destroy(object);
  }
};

using ParsedTree = std::unique_ptr<TSTree, Deleter<ts_tree_delete>>;

/// Counts the parser's callbacks, of which one comes every 100 operations.
struct Allowance {
  std::size_t left;
  std::size_t afterError; ///< Recovery from errors is far slower than parsing.
  std::uint32_t reached = 0;
};

void *orThrow(void *block, std::size_t size) {
  if (!block && size > 0) throw std::bad_alloc();
  return block;
}

/// By itself, tree-sitter aborts when memory runs out.
bool installAllocator() {
  ts_set_allocator(
      [](std::size_t size) { return orThrow(std::malloc(size), size); },
      [](std::size_t count, std::size_t size) { return orThrow(std::calloc(count, size), count); },
      [](void *block, std::size_t size) { return orThrow(std::realloc(block, size), size); },
      nullptr);
  return true;
}

/// Null if the allowance runs out.
ParsedTree runParser(std::string_view text, Allowance &allowance) {
  [[maybe_unused]] static const bool isInstalled = installAllocator();
  const std::unique_ptr<TSParser, Deleter<ts_parser_delete>> parser(ts_parser_new());
  ts_parser_set_language(parser.get(), tree_sitter_python());
  const auto read = [](void *payload, std::uint32_t offset, TSPoint, std::uint32_t *length) {
    const std::string_view whole = *static_cast<std::string_view *>(payload);
    const std::string_view rest = whole.substr(std::min<std::size_t>(offset, whole.size()));
    *length = static_cast<std::uint32_t>(rest.size());
    return rest.data();
  };
  const auto exhausted = [](TSParseState *state) {
    auto &own = *static_cast<Allowance *>(state->payload);
    own.reached = state->current_byte_offset;
    if (state->has_error) own.left = std::min(own.left, own.afterError);
    return --own.left == 0;
  };
  return ParsedTree(ts_parser_parse_with_options(
      parser.get(), nullptr, {&text, read, TSInputEncodingUTF8, nullptr}, {&allowance, exhausted}));
}

/// Ten operations for each byte. Most code needs under one, and `x,x,x=1` over five.
Allowance allowanceFor(std::string_view text, std::size_t afterError) {
  return {1000 + text.size() / 10, afterError};
}

SyntaxTree flatten(const ParsedTree &parsed) {
  static const Vocabulary vocabulary;
  const TSNode root = ts_tree_root_node(parsed.get());
  const bool hasErrors = ts_node_has_error(root);
  TSTreeCursor cursor = ts_tree_cursor_new(root);
  const std::unique_ptr<TSTreeCursor, Deleter<ts_tree_cursor_delete>> cursorOwner(&cursor);

  // Iterative, because a chain of 10,000 operators is a tree 10,000 deep.
  SyntaxTree tree;
  tree.nodes.reserve(ts_node_end_byte(root) / 8);
  std::vector<std::size_t> open;
  while (true) {
    const TSNode node = ts_tree_cursor_current_node(&cursor);
    const TSSymbol symbol = ts_node_symbol(node);
    const Kind kind = symbol < vocabulary.kinds.size() ? vocabulary.kinds[symbol] : Kind::Error;
    if (hasErrors && (kind == Kind::Error || ts_node_is_missing(node)))
      tree.errors.push_back(
          {.kind = Kind::Error, .begin = ts_node_start_byte(node), .end = ts_node_end_byte(node)});
    if (kind != Kind::Missing) {
      tree.nodes.push_back({kind, vocabulary.fields[ts_tree_cursor_current_field_id(&cursor)],
                            ts_node_start_byte(node), ts_node_end_byte(node)});
      if (kind != Kind::StringContent && ts_tree_cursor_goto_first_child(&cursor)) {
        open.push_back(tree.nodes.size() - 1);
        continue;
      }
    }
    while (!ts_tree_cursor_goto_next_sibling(&cursor)) {
      if (!ts_tree_cursor_goto_parent(&cursor)) return tree;
      tree.nodes[open.back()].size = static_cast<std::uint32_t>(tree.nodes.size() - open.back());
      open.pop_back();
    }
  }
}

} // namespace

std::size_t Node::childCount() const {
  std::size_t count = 0;
  for ([[maybe_unused]] const Node &node : children()) ++count;
  return count;
}

const Node &Node::child(Field wanted) const {
  for (const Node &node : children())
    if (node.field == wanted) return node;
  return kMissing;
}

const Node &Node::child(Kind wanted) const {
  for (const Node &node : children())
    if (node.kind == wanted) return node;
  return kMissing;
}

const Node &Node::child(std::size_t index) const {
  for (const Node &node : children())
    if (index-- == 0) return node;
  return kMissing;
}

SyntaxTree parse(std::string_view text) {
  constexpr std::size_t kAfterError = 1000;
  Allowance allowance = allowanceFor(text, kAfterError);
  const ParsedTree parsed = runParser(text, allowance);
  if (!parsed) throw InputError("it is too far from valid Python to parse");
  return flatten(parsed);
}

std::optional<SyntaxTree> parseIfValid(std::string_view text) {
  Allowance allowance = allowanceFor(text, 1);
  const ParsedTree parsed = runParser(text, allowance);
  if (!parsed || ts_node_has_error(ts_tree_root_node(parsed.get()))) return std::nullopt;
  return flatten(parsed);
}

std::optional<std::uint32_t> firstError(std::string_view text) {
  Allowance allowance = allowanceFor(text, 1);
  const ParsedTree parsed = runParser(text, allowance);
  if (!parsed) return allowance.reached;
  if (!ts_node_has_error(ts_tree_root_node(parsed.get()))) return std::nullopt;
  // A missing line end is an error that no node shows.
  const std::vector<Node> errors = flatten(parsed).errors;
  return errors.empty() ? 0 : errors.front().begin;
}

} // namespace oomlint::python
