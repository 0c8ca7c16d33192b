#pragma once

#include "engine/call.h"
#include "engine/frame.h"

namespace oomlint::engine {

/// Applies a library model to a call: the languages' effects here, the others through the domain
/// that handles them. An effect that nothing handles only reads its arguments.
class Effects : Component {
public:
  using Component::Component;

  using Handler = std::function<Value(State &, const model::Model &, Call &, ObjectId callee)>;
  struct Handling {
    Handler handler;
    /// As a type, such a name has instances of this family.
    model::Receiver family = receiver::kUnknown;
    /// On a recognised object the model applies even if the object's class defines the method.
    bool isCallback = false; ///< On a library's method, it says how the library calls an override.
    bool precedesOverride = false;
    /// A tensor's method with this effect returns the tensor itself.
    bool returnsReceiver = false;
  };

  template <auto Method, typename Listener>
  void handle(std::initializer_list<model::Effect> effects, Listener *listener) {
    for (const model::Effect effect : effects)
      handling_[effect].handler = [listener](auto &&...arguments) {
        return (listener->*Method)(arguments...);
      };
  }
  Handling &handling(model::Effect effect) { return handling_[effect]; }
  const Handling &handlingOf(const model::Model *model) const;

  /// `callee` is the Name that was called, or 0 for a method.
  Value apply(State &state, const model::Model &model, Call &call, ObjectId callee = 0);
  /// The value of an external name: itself, unless a model says that it is a constant.
  Value nameValue(ObjectId name);

  /// The result of a call that only reads its arguments.
  Value inert(State &state, const Call &call, ObjectId callee);

private:
  Value dispatch(State &state, const model::Model &model, Call &call, ObjectId callee);
  Value copy(State &state, const Value &original);
  Value choose(State &state, const Call &call);

  Value attribute(State &state, const model::Model &model, const Call &call);
  Value super();

  SortedMap<model::Effect, Handling> handling_;
};

} // namespace oomlint::engine
