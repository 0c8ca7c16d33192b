#include "proof/graph.h"

#include <algorithm>
#include <utility>

namespace oomlint::proof {
namespace {

constexpr std::size_t kFewAtoms = 16;

std::vector<Node> nodesIn(const Graph::Flags &flags) {
  std::vector<Node> nodes;
  for (Node node = 0; node < flags.size(); ++node)
    if (flags[node]) nodes.push_back(node);
  return nodes;
}

} // namespace

bool Graph::Pairs::insert(std::uint32_t first, std::uint32_t second) {
  const std::uint64_t pair = std::uint64_t{first} << 32U | second;
  const std::size_t before = pairs_.size();
  index_.obtain(
      pair, [&](Id id) { return pairs_[id] == pair; },
      [&] {
        pairs_.push_back(pair);
        return static_cast<Id>(before);
      });
  return pairs_.size() > before;
}

Node Graph::node() {
  ++work_;
  nodes_.emplace_back();
  return static_cast<Node>(nodes_.size() - 1);
}

void Graph::add(Node node, AtomId atom) {
  Entry &entry = nodes_[node];
  const auto few =
      entry.atoms.begin() + std::min(std::ssize(entry.atoms), std::ptrdiff_t{kFewAtoms});
  if (std::find(entry.atoms.begin(), few, atom) != few ||
      (entry.atoms.size() >= kFewAtoms && !members_.insert(node, atom)))
    return;
  entry.atoms.push_back(atom);
  for (const Node next : entry.copies) tasks_.push_back({next, atom, false});
  for (const std::uint32_t watcher : entry.watchers) tasks_.push_back({watcher, atom, true});
}

void Graph::copy(Node from, Node to) {
  if (from == to || !copies_.insert(from, to)) return;
  link(from, to, kView);
  nodes_[from].copies.push_back(to);
  for (const AtomId atom : nodes_[from].atoms) tasks_.push_back({to, atom, false});
}

void Graph::link(Node from, Node to, Link link) {
  ++work_;
  nodes_[to].sources.push_back({from, link});
  nodes_[from].sinks.push_back({to, link});
}

bool Graph::mark(Node node, Use use) {
  const bool isNew = (nodes_[node].uses & use) == 0;
  nodes_[node].uses |= use;
  return isNew;
}

void Graph::watch(Node node, Watcher watcher) {
  const auto id = static_cast<std::uint32_t>(watchers_.size());
  watchers_.push_back(std::move(watcher));
  nodes_[node].watchers.push_back(id);
  for (const AtomId atom : nodes_[node].atoms) tasks_.push_back({id, atom, true});
}

void Graph::later(std::function<void()> task) {
  tasks_.push_back({static_cast<std::uint32_t>(watchers_.size()), 0, true});
  watchers_.emplace_back([task = std::move(task)](AtomId) { task(); });
}

bool Graph::solve(std::size_t budget) {
  while (!tasks_.empty()) {
    if (++work_ + tasks_.size() > budget) return false;
    const Task task = tasks_.front();
    tasks_.pop_front();
    if (task.isWatcher)
      watchers_[task.target](task.atom);
    else
      add(task.target, task.atom);
  }
  return true;
}

bool Graph::isSoleView(Node node) const {
  const auto sharesStorage = [](const Edge &edge) { return (edge.link & kStorage) != 0; };
  std::unordered_set<Node> chain{node};
  for (std::vector work{node}; !work.empty();) {
    const Entry &entry = nodes_[work.back()];
    work.pop_back();
    if ((entry.uses & kForeign) != 0) return false;
    for (const Edge &source : entry.sources)
      if (sharesStorage(source) && chain.insert(source.other).second) work.push_back(source.other);
  }
  return std::ranges::all_of(chain, [&](Node each) {
    return each == node || std::ranges::all_of(nodes_[each].sinks, [&](const Edge &sink) {
             return !sharesStorage(sink) || chain.contains(sink.other);
           });
  });
}

Graph::Flags Graph::marked(unsigned uses) const {
  Flags flags(nodes_.size());
  for (Node node = 0; node < nodes_.size(); ++node)
    flags[node] = (nodes_[node].uses & uses) != 0 && !nodes_[node].isPlain;
  return flags;
}

std::vector<Node> Graph::spread(Flags &flags, std::vector<Node> work,
                                std::vector<Edge> Entry::*edges, Link link) const {
  for (std::size_t index = 0; index < work.size(); ++index) {
    if ((link & kStorage) != 0 && !nodes_[work[index]].isBulk) continue;
    for (const Edge &edge : nodes_[work[index]].*edges) {
      if ((edge.link & link) != link || flags[edge.other] || nodes_[edge.other].isPlain) continue;
      flags[edge.other] = true;
      work.push_back(edge.other);
    }
  }
  return work;
}

Graph::Flags Graph::historyReaches(unsigned uses) const {
  Flags needed = marked(uses & ~kForeign);
  // History also travels against the links: what is written into one view shows in all the others.
  Flags viewed = marked(uses & kForeign);
  std::vector<Node> views = nodesIn(viewed);
  for (std::vector<Node> work = nodesIn(needed); !work.empty() || !views.empty(); views.clear()) {
    for (const Node node : spread(needed, std::exchange(work, {}), &Entry::sources, kHistory)) {
      if (!viewed[node]) views.push_back(node);
      viewed[node] = true;
    }
    for (const Node view : spread(viewed, views, &Entry::sinks, kView)) {
      for (const Node value : nodes_[view].written) {
        if (!needed[value]) work.push_back(value);
        needed[value] = true;
      }
    }
  }
  return needed;
}

Graph::Flags Graph::viewReaches(unsigned uses) const {
  Flags flags = marked(uses);
  spread(flags, nodesIn(flags), &Entry::sources, kView);
  return flags;
}

Graph::Flags Graph::sharesStorageWith(unsigned uses) const {
  Flags flags = marked(uses & ~kForeign);
  spread(flags, nodesIn(flags), &Entry::sources, kStorage);
  for (const Node foreign : nodesIn(marked(uses & kForeign))) flags[foreign] = true;
  spread(flags, nodesIn(flags), &Entry::sinks, kStorage);
  return flags;
}

} // namespace oomlint::proof
