#include "python/template_trees.h"

#include "support/id_index.h"
#include "support/text.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <span>
#include <utility>

namespace oomlint::python {
namespace {

/// A line that is no statement by itself, and the text around it that makes it one.
struct Clause {
  std::string_view lead;
  Kind kind;
  std::string_view before;
  std::string_view after;
};
constexpr Clause kClauses[] = {{"elif", Kind::Elif, "if 1:1\n"},
                               {"else", Kind::Else, "if 1:1\n"},
                               {"except", Kind::Except, "try:1\n"},
                               {"finally", Kind::Finally, "try:1\n"},
                               {"@", Kind::Decorator, "", "\nclass x:1"}};
constexpr Clause kStatement{"", Kind::Missing};

const Clause &clauseOf(std::string_view line) {
  for (const Clause &clause : kClauses)
    if (line.starts_with(clause.lead[0]) && line.starts_with(clause.lead)) return clause;
  return kStatement;
}

std::vector<Node> parseLine(std::string_view line) {
  const Clause &clause = clauseOf(line);
  const bool isHeader = line.ends_with(':');
  std::string text(clause.before);
  text.append(line).append(isHeader ? "1" : "").append(clause.after);
  const SyntaxTree tree = parse(text);
  const Node &root = tree.nodes.front();
  const bool isStatement = &clause == &kStatement;
  const Node &first = isStatement ? root.child() : root.child().child(clause.kind);
  if (!tree.errors.empty() || !first) return {};
  std::vector<Node> nodes(&first, isStatement ? &root + root.size : &first + first.size);
  if (isHeader) {
    constexpr std::size_t kBodyNodes = 2;
    // tree-sitter accepts a header behind another statement, as when two lines were joined.
    if (first.size != nodes.size() || nodes.size() <= kBodyNodes ||
        nodes.end()[-3].kind != Kind::Block)
      return {};
    nodes.resize(nodes.size() - kBodyNodes);
  }
  for (Node &node : nodes) {
    node.begin -= static_cast<std::uint32_t>(clause.before.size());
    node.end -= static_cast<std::uint32_t>(clause.before.size());
  }
  return nodes;
}

/// Where a line template and its tree lie in a TreeStore.
struct Entry {
  std::uint32_t firstByte = 0;
  std::uint32_t firstNode = 0;
  std::uint16_t byteCount = 0;
  std::uint16_t nodeCount = 0;
  bool isParsed = false; ///< Whether tree-sitter made the tree, and not `parseInParts`.
};

struct TreeStore {
  std::string text;
  std::vector<Node> nodes;
  std::vector<Entry> entries{1};
  IdIndex index;

  std::size_t weight() const { return nodes.size() + entries.size(); }
  std::string_view lineOf(const Entry &entry) const {
    return std::string_view(text).substr(entry.firstByte, entry.byteCount);
  }
  std::span<const Node> nodesOf(const Entry &entry) const {
    return std::span(nodes).subspan(entry.firstNode, entry.nodeCount);
  }
  auto matcher(std::string_view line) const {
    return [this, line](Id id) { return lineOf(entries[id]) == line; };
  }
  void add(std::string_view line, std::uint64_t hash, std::span<const Node> tree, bool isParsed) {
    index.obtain(hash, matcher(line), [&] {
      entries.push_back({static_cast<std::uint32_t>(text.size()),
                         static_cast<std::uint32_t>(nodes.size()),
                         static_cast<std::uint16_t>(line.size()),
                         static_cast<std::uint16_t>(tree.size()), isParsed});
      text.append(line);
      nodes.insert(nodes.end(), tree.begin(), tree.end());
      return static_cast<Id>(entries.size() - 1);
    });
  }
};

/// One shard of the cache of trees, with a lock of its own. When it is full, it first drops the
/// trees that were put together from parts, since they are cheap to make again.
class TreeCache {
public:
  bool appendTo(std::vector<Node> &out, std::string_view line, std::uint64_t hash) {
    const std::scoped_lock lock(mutex_);
    const Id known = store_.index.find(hash, store_.matcher(line));
    const std::span<const Node> nodes = store_.nodesOf(store_.entries[known]);
    out.insert(out.end(), nodes.begin(), nodes.end());
    return known != 0;
  }

  void keep(std::string_view line, std::uint64_t hash, std::span<const Node> nodes, bool isParsed) {
    constexpr std::size_t kMostNodes = 16'000;
    const std::scoped_lock lock(mutex_);
    if (store_.weight() > kMostNodes) {
      const TreeStore old = std::exchange(store_, {});
      for (const Entry &entry : old.entries)
        if (entry.isParsed && store_.weight() < kMostNodes / 2)
          store_.add(old.lineOf(entry), quickHash(old.lineOf(entry)), old.nodesOf(entry), true);
    }
    store_.add(line, hash, nodes, isParsed);
  }

private:
  std::mutex mutex_;
  TreeStore store_;
};

/// Brackets that seem to hold a list of items, by the offsets of both and of the commas between.
using Group = std::vector<std::uint32_t>;

/// The outermost groups. None if a string leaves doubt where it ends.
std::vector<Group> findGroups(std::string_view line, std::size_t from) {
  std::vector<Group> groups;
  std::vector<std::pair<Group, bool>> open; // with whether its commas may mean something else
  for (auto at = static_cast<std::uint32_t>(from); at < line.size(); ++at) {
    const char c = line[at];
    if (c == '"' || c == '\'') {
      const std::size_t end = line.find(c, at + 1);
      const std::string_view inside = line.substr(at, end - at);
      if (end == std::string_view::npos || inside.ends_with('\\') ||
          std::ranges::count(inside, '{') != std::ranges::count(inside, '}'))
        return {};
      at = static_cast<std::uint32_t>(end);
    } else if (c == '(' || c == '[' || c == '{') {
      open.push_back({{at}, false});
    } else if (open.empty()) {
      continue;
    } else if (c == ',') {
      open.back().first.push_back(at);
    } else if (c == ')' || c == ']' || c == '}') {
      auto [group, isMisleading] = std::move(open.back());
      open.pop_back();
      const std::uint32_t begin = group.front();
      const bool followsOperand = begin > 0 && hasText("x)]'\"", line.substr(begin - 1, 1));
      // Not a subscript, and not the parentheses around an expression.
      const bool isList = c == ')' ? followsOperand || group.size() > 1 : !followsOperand;
      if (isMisleading || !isList || at == begin + 1) continue;
      while (!groups.empty() && groups.back().front() > begin) groups.pop_back();
      groups.emplace_back(std::move(group)).push_back(at);
    } else if (c != 'x') {
      const std::string_view rest = line.substr(at);
      open.back().second |=
          rest.starts_with("for") || rest.starts_with("lambda") || rest.starts_with("yield");
    }
  }
  return groups;
}

/// The text around one item that puts it in a list of the same kind. Empty for other kinds.
std::pair<std::string_view, std::string_view> settingOf(const Node &list, const Group &group) {
  if (list.kind == Kind::Other && list.field == Field::Parameters) return {"def x(", "):1"};
  if (list.kind == Kind::Other &&
      (list.field == Field::Arguments || list.field == Field::Superclasses))
    return {"x(", ")"};
  if (list.kind == Kind::Tuple && group.size() > 2) return {"(", ",)"};
  if (list.kind == Kind::List) return {"[", "]"};
  if (list.kind == Kind::Dictionary) return {"{", "}"};
  return {};
}

void appendTree(std::string_view line, std::size_t from, int depth, std::vector<Node> &out);

/// Appends the trees of the group's items, which belong in the empty `list`.
bool appendItems(std::string_view line, const Group &group, const Node &list, int depth,
                 std::vector<Node> &out) {
  const auto [before, after] = settingOf(list, group);
  if (before.empty()) return false;
  std::string text;
  std::vector<Node> nodes;
  for (std::size_t index = 1; index < group.size(); ++index) {
    const std::uint32_t begin = group[index - 1] + 1;
    if (begin == group[index]) return index > 1 && index + 1 == group.size();
    text.assign(before).append(line.substr(begin, group[index] - begin)).append(after);
    nodes.clear();
    appendTree(text, before.size(), depth + 1, nodes);
    const auto own = std::ranges::find_if(nodes, [&, open = before.size() - 1](const Node &node) {
      return node.begin == open && node.kind == list.kind;
    });
    if (own == nodes.end()) return false;
    for (Node node : std::span(own + 1, own->size - 1)) {
      node.begin += begin - static_cast<std::uint32_t>(before.size());
      node.end += begin - static_cast<std::uint32_t>(before.size());
      out.push_back(node);
    }
  }
  return true;
}

/// Puts a line's tree together from the trees of the items between its brackets, and of the line
/// without them. Those are in the cache far more often than a long line is. Returns no nodes if the
/// brackets turn out to hold no list.
std::vector<Node> parseInParts(std::string_view line, std::size_t from, int depth) {
  // The parentheses of a `with` may hold its items.
  const bool isWith = line.starts_with("with(") || line.starts_with("async with(");
  const std::vector<Group> groups = isWith ? std::vector<Group>() : findGroups(line, from);
  if (groups.empty()) return {};
  std::string outline;
  std::vector<std::uint32_t> closings; // in the outline
  std::size_t copied = 0;
  for (const Group &group : groups) {
    outline.append(line.substr(copied, group.front() + 1 - copied));
    closings.push_back(static_cast<std::uint32_t>(outline.size()));
    copied = group.back();
  }
  std::vector<Node> frame;
  appendTree(outline.append(line.substr(copied)), std::string_view::npos, depth + 1, frame);
  const auto restore = [&](std::uint32_t offset) {
    const auto passed =
        static_cast<std::size_t>(std::ranges::upper_bound(closings, offset) - closings.begin());
    return passed == 0 ? offset : offset - closings[passed - 1] + groups[passed - 1].back();
  };

  std::vector<Node> nodes;
  std::vector<std::uint32_t> places; // of the frame's nodes
  std::size_t filled = 0;
  for (const Node &node : frame) {
    places.push_back(static_cast<std::uint32_t>(nodes.size()));
    nodes.push_back({node.kind, node.field, restore(node.begin), restore(node.end), node.size});
    const bool isEmptiedGroup = filled < groups.size() && node.size == 1 &&
                                node.begin + 1 == closings[filled] &&
                                node.end == closings[filled] + 1;
    if (!isEmptiedGroup) continue;
    if (!appendItems(line, groups[filled++], node, depth, nodes)) return {};
  }
  if (filled < groups.size()) return {};
  places.push_back(static_cast<std::uint32_t>(nodes.size()));
  for (std::size_t index = 0; index < frame.size(); ++index)
    nodes[places[index]].size =
        places[std::min(index + frame[index].size, frame.size())] - places[index];
  return nodes;
}

/// Only groups that start at `from` or later are taken apart.
void appendTree(std::string_view line, std::size_t from, int depth, std::vector<Node> &out) {
  constexpr std::size_t kLongestKept = 120; // a longer one hardly recurs
  constexpr int kDeepest = 12;
  // Never destroyed, so that exit need not free its entries one by one.
  static auto &shards = *new std::array<TreeCache, 64>;
  const std::uint64_t hash = quickHash(line);
  TreeCache &cache = shards[hash % shards.size()];
  if (cache.appendTo(out, line, hash)) return;
  std::vector<Node> nodes;
  if (from < line.size() && depth < kDeepest) nodes = parseInParts(line, from, depth);
  const bool isParsed = nodes.empty();
  if (isParsed) nodes = parseLine(line);
  out.insert(out.end(), nodes.begin(), nodes.end());
  if (line.size() <= kLongestKept) cache.keep(line, hash, nodes, isParsed);
}

} // namespace

Kind clauseKindOf(std::string_view line) { return clauseOf(line).kind; }

void appendTreeOf(std::string_view line, std::vector<Node> &out) { appendTree(line, 0, 0, out); }

} // namespace oomlint::python
