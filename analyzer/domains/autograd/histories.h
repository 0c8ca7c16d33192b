#pragma once

#include "domains/autograd/graphs.h"

#include <unordered_map>
#include <unordered_set>

namespace oomlint::autograd {

/// Once a file has been interpreted and all evidence is in: which nodes really are history.
class Histories : Part {
public:
  explicit Histories(Domain &domain);

  /// Lets evidence flow back from the backward passes.
  void conclude();
  /// Adds the forward passes to the facts, which must hold the growths and dead variables by now.
  void listPasses();

  struct Source {
    NodeId node;
    bool certain;
  };
  /// The passes whose graphs a value with these nodes keeps alive.
  std::vector<Source> sourcesOf(SetId graphs);
  /// A pass that records a graph, as the facts describe it.
  ForwardPass describe(NodeId id);
  bool isForwardPass(NodeId id) { return !whyNoForwardPass(id); }
  std::optional<Reason> whyNoForwardPass(NodeId id);

private:
  /// The current instruction reads a value with these graphs.
  void onRead(SetId graphs);
  void observe(const Value &value);
  void inferNetworks();
  /// Records that the functions on the way to the pass have had a real caller.
  void resolveCallees(const Node &pass);
  bool hasNetworkInput(NodeId id, bool unbackwardedOnly);
  void collect(SetId graphs, bool certain, bool proved, std::vector<Source> &sources,
               std::unordered_set<NodeId> &seen);
  std::size_t blame(NodeId id, const Path &path);
  /// The name counts unless the type is that of a layer with weights.
  bool isNamedLikeLoss(ObjectId callee) const;
  /// Whether the function of the pass makes some tensor require a gradient.
  bool asksForGradients(const Site &pass);
  bool isShallow(NodeId id);
  bool startsInTest(const Node &node) const;
  bool isOnlyMeasured(NodeId id, bool inLoop);
  bool mayBeFrozen(const Node &pass) const;

  const model::Words &lossNames_ = priors("loss-names");
  const model::Words &shapeMembers_ = names("shape");
  std::unordered_map<const ir::Function *, bool> askingForGradients_;
  GrowingSet trainedNetworks_;
  SetId trainingLoops_ = 0; ///< Each is the innermost around some backward pass.
  std::unordered_set<const ir::Instruction *> trainingCalls_; ///< On the way to a backwarded pass.
  std::unordered_set<const ir::Instruction *> keptCalls_;     ///< Whose results pile up.
  std::unordered_set<NodeId> pinnedPasses_;                   ///< By a dead variable.
  /// What each instruction read. The sets are united once, since every union in between would stay.
  Table<std::pair<Site, std::vector<SetId>>> reads_;
};

} // namespace oomlint::autograd
