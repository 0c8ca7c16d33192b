#include "python/line_trees.h"

#include "source/id_index.h"
#include "source/input_error.h"
#include "source/text.h"

#include <array>
#include <mutex>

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
    if (line.starts_with(clause.lead)) return clause;
  return kStatement;
}

/// With offsets into the line. A header's last node is its empty block. None on a syntax error.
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
    if (nodes.size() <= kBodyNodes || nodes.end()[-3].kind != Kind::Block) return {};
    nodes.resize(nodes.size() - kBodyNodes);
  }
  for (Node &node : nodes) {
    node.begin -= static_cast<std::uint32_t>(clause.before.size());
    node.end -= static_cast<std::uint32_t>(clause.before.size());
  }
  return nodes;
}

/// A share of the lines that were parsed before. It starts afresh when it is full.
class KnownLines {
public:
  void appendTree(std::string_view line, std::uint64_t hash, std::vector<Node> &out) {
    constexpr std::size_t kMostNodes = 16'000;
    constexpr std::size_t kLongestLine = 300; // a longer one hardly recurs
    const auto matches = [&](Id id) { return entries_[id].line == line; };
    std::unique_lock lock(mutex_);
    if (const Id known = index_.find(hash, matches)) {
      out.insert(out.end(), entries_[known].nodes.begin(), entries_[known].nodes.end());
      return;
    }
    lock.unlock();
    std::vector<Node> nodes = parseLine(line);
    out.insert(out.end(), nodes.begin(), nodes.end());
    if (line.size() > kLongestLine) return;
    lock.lock();
    if ((nodeCount_ += nodes.size() + 1) > kMostNodes) {
      nodeCount_ = 0;
      entries_.resize(1);
      index_ = {};
    }
    index_.obtain(hash, matches, [&] {
      entries_.push_back({std::string(line), std::move(nodes)});
      return static_cast<Id>(entries_.size() - 1);
    });
  }

private:
  struct Entry {
    std::string line;
    std::vector<Node> nodes;
  };

  std::mutex mutex_;
  std::vector<Entry> entries_{1};
  IdIndex index_;
  std::size_t nodeCount_ = 0;
};

bool mayFollow(Kind statement, Kind previous, Kind clause) {
  if (statement == Kind::Try)
    return previous != Kind::Finally &&
           (clause == Kind::Finally || (clause == Kind::Except && previous != Kind::Else) ||
            (clause == Kind::Else && previous == Kind::Except));
  if (statement == Kind::If)
    return previous != Kind::Else && (clause == Kind::Elif || clause == Kind::Else);
  return (previous == Kind::For || previous == Kind::While) && clause == Kind::Else;
}

/// Each step takes lines and appends their nodes, or returns false.
class Assembler {
public:
  Assembler(std::string_view text, std::span<const Line> lines) : text_(text), lines_(lines) {}

  std::optional<SyntaxTree> run() && {
    nodes_.reserve(text_.size());
    nodes_.push_back({.kind = Kind::Module});
    if (!block(0) || next_ < lines_.size()) return std::nullopt;
    return SyntaxTree{std::move(nodes_)};
  }

private:
  std::string_view nextText() const {
    return text_.substr(lines_[next_].begin, lines_[next_].end - lines_[next_].begin);
  }
  bool continuesAt(std::uint32_t depth) const {
    return next_ < lines_.size() && lines_[next_].depth == depth;
  }
  Kind nextClause(std::uint32_t depth) const {
    return continuesAt(depth) ? clauseOf(nextText()).kind : Kind::Missing;
  }
  void close(std::size_t node) {
    nodes_[node].size = static_cast<std::uint32_t>(nodes_.size() - node);
    nodes_[node].end = lines_[next_ - 1].end;
  }

  /// Fills the last node.
  bool block(std::uint32_t depth) {
    const std::size_t own = nodes_.size() - 1;
    if (!continuesAt(depth)) return false;
    nodes_[own].begin = lines_[next_].begin;
    while (continuesAt(depth))
      if (!(nextClause(depth) == Kind::Decorator ? decorated(depth) : statement(depth)))
        return false;
    close(own);
    return true;
  }

  bool decorated(std::uint32_t depth) {
    const std::size_t own = nodes_.size();
    nodes_.push_back({.kind = Kind::Decorated, .begin = lines_[next_].begin});
    while (nextClause(depth) == Kind::Decorator)
      if (!line(Field::Other)) return false;
    const std::size_t definition = nodes_.size();
    if (!continuesAt(depth) || !line(Field::Definition)) return false;
    close(own);
    return nodes_[definition].kind == Kind::FunctionDefinition ||
           nodes_[definition].kind == Kind::ClassDefinition;
  }

  bool statement(std::uint32_t depth) {
    const std::size_t own = nodes_.size();
    if (nextClause(depth) != Kind::Missing || !line(Field::Other)) return false;
    const Kind kind = nodes_[own].kind;
    for (Kind previous = kind; mayFollow(kind, previous, nextClause(depth));) {
      previous = nextClause(depth);
      if (!line(kind == Kind::Try ? Field::Other : Field::Alternative)) return false;
      close(own);
    }
    return true;
  }

  /// With its block, if it is a header.
  bool line(Field field) {
    // Never destroyed, so that exit need not free its entries one by one.
    static auto &known = *new std::array<KnownLines, 64>;
    const std::string_view text = nextText();
    const Line &taken = lines_[next_++];
    const std::size_t own = nodes_.size();
    const std::uint64_t hash = stableHash(text);
    known[hash % known.size()].appendTree(text, hash, nodes_);
    if (own == nodes_.size()) return false;
    for (Node &node : std::span(nodes_).subspan(own)) {
      node.begin += taken.begin;
      node.end += taken.begin;
    }
    nodes_[own].field = field;
    if (!text.ends_with(':')) return true;
    if (!block(taken.depth + 1)) return false;
    close(own);
    return true;
  }

  std::string_view text_;
  std::span<const Line> lines_;
  std::size_t next_ = 0;
  std::vector<Node> nodes_;
};

} // namespace

std::optional<SyntaxTree> assembleFromLines(std::string_view text, std::span<const Line> lines) {
  try {
    return Assembler(text, lines).run();
  } catch (const InputError &) {
    return std::nullopt;
  }
}

} // namespace oomlint::python
