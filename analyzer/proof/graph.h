#pragma once

#include "support/id_index.h"

#include <cstdint>
#include <deque>
#include <functional>
#include <unordered_set>
#include <vector>

namespace oomlint::proof {

/// A place that values pass through: a result, a variable, a field.
using Node = std::uint32_t;
/// One kind of value, or all the objects that one place makes.
using AtomId = std::uint32_t;

/// What one value has of another.
enum Link : std::uint8_t {
  kHistory = 1, ///< A backward pass through it would go on through the other.
  kStorage = 2, ///< A write to either may show in the other.
  kView = kHistory | kStorage,
};

/// What the program does with the values at a node.
enum Use : std::uint8_t {
  kDifferentiated = 1,
  kObserved = 2, ///< It could tell a tensor from its detached twin in some other way.
  kEscaped = 4,  ///< Unknown code gets them.
  kWritten = 8,
  kWrittenWithGrad = 16, ///< Outside the code that a fix would run without gradients.
  kAltered = 32,         ///< The tensor object changes, and not just its elements.
  kForeign = 64,         ///< They may come from unknown code.
  kComputedWithGrad = 128,
};

/// The sets of atoms at each node, which only grow, and the links between nodes.
class Graph {
public:
  using Watcher = std::function<void(AtomId)>;

  Node node();
  void add(Node node, AtomId atom);
  /// All that reaches `from` reaches `to`.
  void copy(Node from, Node to);
  void link(Node from, Node to, Link link);
  /// An operation in place gives the tensors at `target` the history of those at `value`.
  void writeInto(Node target, Node value) { nodes_[target].written.push_back(value); }
  /// Returns whether that use is new.
  bool mark(Node node, Use use);
  /// Has `solve` call the watcher once for each atom that ever reaches the node.
  void watch(Node node, Watcher watcher);
  /// Has `solve` call it once. This keeps the stack flat, however deep the program's calls are.
  void later(std::function<void()> task);
  /// Returns false if the work since the start exceeds `budget`.
  bool solve(std::size_t budget);

  std::size_t size() const { return nodes_.size(); }
  const std::vector<AtomId> &atoms(Node node) const { return nodes_[node].atoms; }
  /// Only a node with a tensor or an array in it can share storage with another.
  void markBulk(Node node) { marks_[node].isBulk = true; }
  /// No history passes through a node that has only numbers and texts.
  void setPlain(Node node, bool isPlain) { marks_[node].isPlain = isPlain; }

  /// Whether the node ends a chain of views that starts with new storage, and has no branches.
  bool isSoleView(Node node) const;

  // For each node, on the solved graph:
  using Flags = std::vector<bool>;
  /// Whether its history can reach a node with one of these uses.
  Flags historyReaches(unsigned uses) const;
  /// Whether the same tensor, or a view of it, can reach one.
  Flags viewReaches(unsigned uses) const;
  /// Whether it may share storage with a node that has one.
  Flags sharesStorageWith(unsigned uses) const;

private:
  struct Edge {
    Node other;
    Link link;
  };
  struct Entry {
    std::vector<AtomId> atoms;
    std::vector<Node> copies;
    std::vector<std::uint32_t> watchers;
    std::vector<Edge> sources;
    std::vector<Edge> sinks;
    std::vector<Node> written;
  };
  /// Kept apart from the entries, since each question scans all of them.
  struct Marks {
    std::uint8_t uses = 0;
    bool isBulk = false;
    bool isPlain = false;
  };
  /// Keeps one list of each node free of repeats. Only the members past the first few are hashed.
  class Sets {
  public:
    /// Appends the member, and returns true, if it is new.
    bool insert(Node owner, std::vector<std::uint32_t> &members, std::uint32_t member);

  private:
    bool insertPair(std::uint64_t pair);

    IdIndex index_;
    std::vector<std::uint64_t> pairs_{0};
  };
  struct Task {
    std::uint32_t target; ///< A watcher or a node.
    AtomId atom;
    bool isWatcher;
  };

  Flags marked(unsigned uses) const;
  /// Extends `flags` from the nodes in `work` along edges with this link; returns all it visited.
  std::vector<Node> spread(Flags &flags, std::vector<Node> work, std::vector<Edge> Entry::*edges,
                           Link link) const;

  std::vector<Entry> nodes_;
  std::vector<Marks> marks_;
  std::deque<Watcher> watchers_;
  std::deque<Task> tasks_;
  Sets atoms_;
  Sets copies_;
  std::size_t work_ = 0;
};

} // namespace oomlint::proof
