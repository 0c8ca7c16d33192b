#pragma once

#include "domains/autograd/part.h"

#include <map>
#include <set>

namespace oomlint::autograd {

/// A piece of autograd history. Values hold sets of these; `inputs` links them into a graph.
struct Node {
  enum class Kind : std::uint8_t {
    Forward,    ///< A call of something known to be a network.
    Parameter,  ///< Arithmetic on a tensor that requires a gradient.
    Input,      ///< The input of a layer that is analysed on its own.
    Candidate,  ///< The result of an unknown call. Later evidence may show that it has history.
    Projection, ///< A field or element of a result whose structure is unknown.
    Marker,     ///< No history: a marker that follows a value which some place keeps.
  };

  Kind kind = Kind::Candidate;
  GradMode grad = GradMode::On;
  Escape escape = Escape::No;
  bool likely = false;    ///< A part that models say is a tensor with history.
  bool ofNetwork = false; ///< A part of something that is more than a guess.
  bool ofPlainCall = false;
  bool denied = false;     ///< A type test showed that it is no tensor.
  bool hinted = false;     ///< It was bound to a name such as `loss`.
  bool plainCall = false;  ///< The callee is an object, not a function or a method.
  bool methodCall = false; ///< It is a method, with arguments, of an object of unknown class.
  bool frozen = false;
  bool mayBeFrozen = false;
  bool inputNeedsGrad = false;
  bool oneExample = false;
  bool madeUpInput = false;
  bool sawWeights = false;   ///< Of a forward pass: not all that it called was unknown.
  bool hasFewLayers = false; ///< All are in sight, and of a plain kind.
  bool cut = false;
  bool readAsTensor = false; ///< It is detached, or moved to the host.
  bool anyMember = false;    ///< A part that stands for each entry of a mapping in turn.
  bool hasLossPart = false;  ///< `backward` was called on a part of it.
  bool shapeRead = false;
  bool valuesRead = false;
  bool proved = false;     ///< `backward` was called on this very value.
  bool retained = false;   ///< By a backward pass that does not free it.
  int layers = 0;          ///< Those with weights that a forward pass went through.
  std::uint32_t visit = 0; ///< The last search that came by.
  Site site;
  ContextId context = 0;
  LoopId loop = 0;
  SetId inputs = 0;
  ObjectId callee = 0;
  Symbol method;
  Site evalMode;
  ContextId evalContext = 0;
  Site backward;
  SetId backwardLoops = 0; ///< The innermost loop around each backward pass that reaches it.

  bool backwarded() const { return static_cast<bool>(backward); }
};

/// Tensors and their history: what records it, cuts it, and consumes it.
class Graphs : Part {
public:
  explicit Graphs(Domain &domain);

  Node &node(NodeId id) { return nodes_[id]; }
  NodeId nodeCount() const { return nodes_.size(); }
  /// A value for `Node::visit` that no node has. One search must end before the next begins.
  std::uint32_t beginVisit() { return ++visits_; }
  /// The node that the current instruction makes in the current context.
  NodeId create(const State &state, Node::Kind kind, Symbol detail = {}, Id variant = 0);
  void addInputs(NodeId id, SetId inputs);
  /// Whether the code being interpreted uses a framework with autograd at all.
  bool enabled();

  SetId graphsIn(const State &state, const Value &value);
  SetId graphsIn(const State &state, const Call &call);
  /// The history that an operation on `value` inherits or starts.
  SetId historyOf(State &state, const Value &value);
  /// The history of a field or element of a value with these graphs.
  SetId part(SetId graphs, bool likely, bool possible = true);
  /// Whether the set holds more than unconfirmed guesses.
  bool mayMatter(SetId graphs);
  /// Whether it does, or holds a guess that evidence elsewhere in the file could confirm.
  bool mayBeHistory(SetId graphs);
  /// As mayBeHistory, but flowing into a loss does not count: input data does that too.
  bool mayBeOutput(SetId graphs);

  Value differentiable(State &state, const Call &call, bool isTensor = false);
  Value updateInPlace(State &state, const Register &target, const Register &source);
  SetId unknownCall(State &state, ObjectId callee, const Call &call, Escape escape);
  SetId entryParameter(const Frame &frame, const ir::Variable &parameter);
  void backward(State &state, const Value &loss, bool retain);
  void escape(SetId graphs, Escape escape);
  /// A value's numbers are taken, and its history is left behind.
  void onCut(SetId graphs);
  void onReadAsTensor(SetId graphs);
  /// The gradients are cleared here, or code runs that may clear them.
  void onGradientsCleared(bool surely = false);
  /// Whether the loop's function clears the gradients, but only outside the loop.
  bool accumulatesGradients(LoopId loop) const;
  bool clearsGradients(ContextId context) const;
  void concludeGradients();
  void onBind(Symbol variable, const Value &value);
  /// `isTensor` says whether a true answer means that the subject is a tensor, or that it is not.
  Value typeTest(const Register &subject, bool isTensor);
  /// Only a tensor has history, so the other side of a type test sees none.
  void narrow(State &state, const Value &condition, bool truth);

  /// Sets of nodes of which at least one has history, because their sum was backwarded.
  const std::vector<SetId> &provedSets() const { return provedSets_; }
  std::vector<SetId> provedSetsIn(SetId graphs) const;
  bool ranBackward() const { return !trainingContexts_.empty(); }
  /// Whether a backward pass ran in this activation of a function, or in one that it called.
  bool trains(ContextId context) const { return trainingContexts_.contains(context); }

  bool isTrainingLoop(LoopId loop) const { return trainingLoops_.contains(loop); }

private:
  /// Shows that the passes behind a value, or behind the whole of which it is a part, record
  /// nothing.
  void doubt(SetId graphs);
  bool stepsEnvironment() const;
  bool takesText(const Call &call) const;
  /// Whether a callee that was not followed may be any of the project's functions of its name.
  bool mayBeProjects(ObjectId callee) const;
  Value apply(State &state, const model::Model &model, Call &call, ObjectId);
  void onModelled(State &state, const ModelledCall &done, Value &result);
  Value typeTest(const State &state, const Call &call);
  /// Calls a library's object that has a model for being called, if it is given history.
  std::optional<Value> onCallOfObject(State &state, ObjectId callee, Call &call);
  /// Whether an argument after the first names a type of integers or truths.
  bool asksForIntegers(const Call &call);
  Value operate(State &state, const model::Model &model, const Call &call);
  Value convert(State &state, const model::Model &model, Call &call);
  Value gradient(State &state, const model::Model &model, const Call &call);

  const model::Words &lossNames_ = priors("loss-names");
  const model::Words &steppers_ = priors("steppers");
  const model::Words &leafKeywords_ = names("requires-grad");
  const model::Words &integerTypes_ = names("integer-types");
  const model::Words &indexKeywords_ = names("index-results");
  const model::Words &environmentSteps_ = names("environment-step");
  const model::Words &frameworks_ = names("autograd");
  const model::Words &otherFrameworks_ = names("other-frameworks");
  Table<Node> nodes_;
  std::vector<SetId> provedSets_;
  std::unordered_multimap<NodeId, std::size_t> provedByFirst_; ///< Their places, by a first member.
  std::uint32_t visits_ = 0;
  std::unordered_set<ContextId> trainingContexts_;
  std::unordered_set<LoopId> trainingLoops_;
  GrowingSet clearingLoops_;
  std::set<std::pair<ContextId, LoopId>> sureClearings_;
  std::map<LoopId, Path> graphsIntoGradients_;
};

} // namespace oomlint::autograd
