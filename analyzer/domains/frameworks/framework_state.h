#pragma once

#include "domains/frameworks/part.h"

#include <set>

namespace oomlint::frameworks {

/// Things that a framework keeps once they are made: ops, models, traces, hooks and figures. It
/// logs each modelled call with its loop, and afterwards looks for loops that make and never drop.
class FrameworkState : Part {
public:
  explicit FrameworkState(Domain &domain);

  /// Whether the current file builds a graph, and runs it in a session.
  bool usesGraphMode();
  /// Whether this runs on one side of a test for eager mode, in code that serves both modes.
  bool dependsOnEagerMode() const;

  struct Trace {
    Quote argument;
    Site declaration; ///< That makes the argument static.
    bool bySize = false;
    Site site;
    ContextId context = 0;
    LoopId loop = 0;
  };
  /// A compiled function, or a library's if that is 0, is called with something for which it is
  /// traced anew.
  void onTrace(Trace trace, ObjectId compiled);

private:
  Value apply(State &state, const model::Model &model, Call &call, ObjectId callee);
  void onEntry(EntryPoint &entry);
  void onHook(const model::Model &model, const Value &receiver);
  void log(const model::Model &model, ObjectId subject = 0);
  void onAppended(const State &state, const Value &item);
  void onSetting(State &, const Register &owner, Symbol name, const Register &source, bool &);
  /// Code out of sight gets these arguments, and may close a figure among them.
  void onHandedOn(const State &state, const Call &call);
  void conclude();

  struct Logged {
    const model::Model *model;
    Site site;
    ContextId context;
    LoopId loop;
    ObjectId subject;
    bool embedsArray = false;
    /// A run that only its name and its receiver, which is this object, suggest.
    ObjectId doubtfulSession = 0;
  };

  const Logged *findIn(LoopId loop, model::Effect effect) const;
  Registration *report(Registration::Kind kind, const Site &site, ContextId context, LoopId loop);
  /// A run in the loop that does more than set variables up; null if there is none.
  const Logged *findWork(LoopId loop) const;
  bool holdsLoopOfSteps(LoopId loop) const;
  /// Whether all the ops that the loop ever adds take little memory.
  bool addsLittle(LoopId loop) const;
  /// Whether its header has a name that goes with the steps of training, or it is a `while`.
  bool isLoopOfSteps(const Loop &loop) const;
  /// Whether the code around the call that registers a hook removes a hook too.
  bool mayRemove(const Logged &hook);
  /// Records why nothing is made of the call.
  void drop(const Logged &call, Reason reason) const {
    engine_.silence(kRegistrationTopic, reason, call.site);
  }
  void onShowing(std::string_view callee);
  /// Whether the call makes a function of a graph that is called on the spot, and never kept.
  bool isThrownAway(const Logged &op) const;
  /// Whether the function renders its figure to return a picture, and nothing closes figures.
  bool returnsPicture(const Logged &figure);
  /// Its caller, unless that is a test, overrules what its function shows on its own.
  void resolve(const Logged &call);
  void concludeTrace(const Trace &trace);
  void concludeOp(const Logged &op);
  void concludeSetter(const Logged &op);
  void concludeReset(const Logged &reset);
  void concludeFit(const Logged &fit);
  void concludeHook(const Logged &hook);
  void concludeFigure(const Logged &figure);

  std::map<const ir::Unit *, bool> usesGraphMode_;
  std::vector<Logged> events_;
  std::set<std::pair<const ir::Instruction *, ContextId>> logged_;
  std::set<std::pair<Registration::Kind, LoopId>> reported_;
  std::set<const ir::Function *> setters_;
  std::vector<Trace> traces_;
  std::set<const ir::Function *> handlers_; ///< A server calls these for each request.
  GrowingSet graphFunctions_;               ///< Ops that run when they are called.
  GrowingSet assignments_;                  ///< Ops that set variables.
  GrowingSet sessions_;                     ///< Objects that were seen to run an op.
  GrowingSet showingEntries_;               ///< The contexts of entry points that show figures.
  GrowingSet figures_;
  GrowingSet collected_;
  GrowingSet handedOn_;
};

} // namespace oomlint::frameworks
