#include "proof/graph.h"

#include <algorithm>
#include <utility>

namespace oomlint::proof {
namespace {

std::vector<Node> nodesIn(const Graph::Flags &flags) {
  std::vector<Node> nodes;
  for (Node node = 0; node < flags.size(); ++node)
    if (flags[node]) nodes.push_back(node);
  return nodes;
}

} // namespace

bool Graph::Sets::insert(Node owner, std::vector<std::uint32_t> &members, std::uint32_t member) {
  constexpr std::ptrdiff_t kFew = 16;
  const auto few = members.begin() + std::min(std::ssize(members), kFew);
  if (std::find(members.begin(), few, member) != few ||
      (std::ssize(members) >= kFew && !insertPair(std::uint64_t{owner} << 32U | member)))
    return false;
  members.push_back(member);
  return true;
}

bool Graph::Sets::insertPair(std::uint64_t pair) {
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
  marks_.emplace_back();
  return static_cast<Node>(nodes_.size() - 1);
}

void Graph::add(Node node, AtomId atom) {
  Entry &entry = nodes_[node];
  if (!atoms_.insert(node, entry.atoms, atom)) return;
  for (const Node next : entry.copies) tasks_.push_back({next, atom, false});
  for (const std::uint32_t watcher : entry.watchers) tasks_.push_back({watcher, atom, true});
}

void Graph::copy(Node from, Node to) {
  if (from == to || !copies_.insert(from, nodes_[from].copies, to)) return;
  link(from, to, kView);
  for (const AtomId atom : nodes_[from].atoms) tasks_.push_back({to, atom, false});
}

void Graph::link(Node from, Node to, Link link) {
  ++work_;
  nodes_[to].sources.push_back({from, link});
  nodes_[from].sinks.push_back({to, link});
}

bool Graph::mark(Node node, Use use) {
  const bool isNew = (marks_[node].uses & use) == 0;
  marks_[node].uses |= use;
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
    const Node view = work.back();
    work.pop_back();
    if ((marks_[view].uses & kForeign) != 0) return false;
    for (const Edge &source : nodes_[view].sources)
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
    flags[node] = (marks_[node].uses & uses) != 0 && !marks_[node].isPlain;
  return flags;
}

std::vector<Node> Graph::spread(Flags &flags, std::vector<Node> work,
                                std::vector<Edge> Entry::*edges, Link link) const {
  for (std::size_t index = 0; index < work.size(); ++index) {
    if ((link & kStorage) != 0 && !marks_[work[index]].isBulk) continue;
    for (const Edge &edge : nodes_[work[index]].*edges) {
      if ((edge.link & link) != link || flags[edge.other] || marks_[edge.other].isPlain) continue;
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
