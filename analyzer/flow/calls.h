#pragma once

#include "flow/call.h"
#include "flow/frame.h"
#include "flow/traits.h"

#include <functional>
#include <unordered_set>

namespace oomlint::flow {

/// Calls of any value. A project function is interpreted in its caller's state, within budgets.
class Calls : Part {
public:
  using Part::Part;

  Value call(State &state, const Value &callee, Call call);
  /// A call of which nothing is known: it may keep, release or backward what it is given.
  Value unknown(State &state, ObjectId callee, const Call &call, Escape escape = Escape::Unseen);
  Value decorate(State &state, const Slot &decorator, const Value &function);
  Value wrap(const model::Model *model, const Value &function);

  struct Resumed {
    Value yielded;
    std::optional<GradMode> gradAtYield;
  };
  /// Runs a generator's body as its consumer would, in the consumer's grad mode.
  Resumed resume(State &state, ObjectId generator);

  /// Tries each target on its own copy of the state, and joins the results.
  Value each(State &state, std::span<const ObjectId> targets, const Call &call,
             const std::function<Value(State &, ObjectId, Call &)> &attempt);
  void addOutcome(Vector<Outcome> &outcomes, Outcome outcome);

  /// Whether the function was interpreted to its end for some caller.
  bool wasFollowed(const ir::Function &function) const { return followed_.contains(&function); }
  /// Steps spent, since the entry point began, in calls that led to no forward pass.
  std::uint32_t plainSteps = 0;
  /// Whether a call has reached the entry point's own function, through its decorators.
  bool enteredEntry = false;

private:
  enum class Interest : std::uint8_t {
    None, ///< It is long, and nothing that it does can bear on a finding.
    Plain,
    Promising, ///< Its text speaks of networks, gradients or workers.
    Tracked,   ///< It is given something that the analysis follows.
  };

  /// Of a function or a class.
  bool is(Trait trait, ObjectId id) const;
  /// The user's model for a function of the project, by any tail of its dotted name.
  const model::Model *overrideOf(ObjectId function);
  /// Whether the call is given something that must be released.
  bool involvesResource(const State &state, const Call &call) const;
  Interest interestIn(const State &state, ObjectId function, const Call &call);
  Value callObject(State &state, ObjectId id, Call &call);
  Value callWrapper(State &state, ObjectId wrapper, Call &call);
  Value construct(State &state, ObjectId type, Call &call);
  Value callFunction(State &state, ObjectId function, Call &call);
  bool shouldFollow(const State &state, ObjectId function, const Call &call);
  bool isWorthFollowing(const State &state, ObjectId function, const Call &call);
  Value interpret(State &state, ObjectId function, Call &call, Resumed *resumed);
  void bindParameters(State &state, ObjectId function, const Frame &frame, const Call &call);
  Vector<Argument> expand(State &state, const Call &call);
  Value leave(State &state, Frame &frame, const Call &call, Vector<Slot> registers);

  std::unordered_set<const ir::Function *> followed_;
  std::unordered_set<const ir::Function *> shielded_;
  int nesting_ = 0;
  bool decorating_ = false; ///< A decorator of the project is being applied.
};

} // namespace oomlint::flow
