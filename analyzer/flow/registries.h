#pragma once

#include "flow/call.h"
#include "flow/frame.h"

#include <set>

namespace oomlint::flow {

/// Things that a framework keeps once they are made: ops, models, traces, hooks and figures. It
/// logs each modelled call with its loop, and afterwards looks for loops that make and never drop.
class Registries : Part {
public:
  using Part::Part;

  Value apply(State &state, const model::Model &model, Call &call, ObjectId callee);
  void onHook(const model::Model &model, const Value &receiver);
  void log(const model::Model &model, ObjectId subject = 0);
  /// A compiled function is called with something for which it is traced anew.
  void onTrace(ObjectId compiled, std::string argument);
  void onAppended(const Value &item);
  void onSetting(const model::Model &model, const Value &value);
  /// Code out of sight gets these arguments, and may close a figure among them.
  void onHandedOn(const State &state, const Call &call);
  void conclude();

private:
  struct Event {
    const model::Model *model;
    Site site;
    ContextId context;
    LoopId loop;
    ObjectId subject;
    bool embedsArray = false;
  };

  const Event *findIn(LoopId loop, model::Effect effect) const;
  Registration *report(Registration::Kind kind, const Site &site, ContextId context, LoopId loop);
  /// A run in the loop that does more than set variables up; null if there is none.
  const Event *findWork(LoopId loop) const;
  bool holdsLoopOfSteps(LoopId loop) const;
  /// Whether all the ops that the loop ever adds take little memory.
  bool addsLittle(LoopId loop) const;
  void concludeOp(const Event &op);
  void concludeSetter(const Event &op);
  void concludeReset(const Event &reset);
  void concludeFit(const Event &fit);
  void concludeHook(const Event &hook);
  void concludeFigure(const Event &figure);

  std::vector<Event> events_;
  std::set<std::pair<const ir::Instruction *, ContextId>> logged_;
  std::set<std::pair<Registration::Kind, LoopId>> reported_;
  std::set<const ir::Function *> setters_;
  SetId assignments_ = 0; ///< Ops that set variables.
  SetId figures_ = 0;
  SetId collected_ = 0;
  SetId handedOn_ = 0;
};

} // namespace oomlint::flow
