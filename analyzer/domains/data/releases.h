#pragma once

#include "domains/data/part.h"

#include <map>

namespace oomlint::data {

/// Python statements that are meant to free memory, and what still holds it afterwards. Dropping
/// a name is often mere tidiness, so it counts only if a collection or a new network follows.
class Releases : Part {
public:
  explicit Releases(Domain &domain);

private:
  /// `del`, or the assignment of None or of an empty list.
  void onDrop(const State &state, Place place);
  void onBinding(State &state, Place variable, const Register &source);
  void onModelled(State &state, const ModelledCall &done, Value &result);
  void onMoved(const model::Model &model, std::string_view name, const Call &call);
  Value keep(State &state, const model::Model &model, Call &call, ObjectId callee);
  /// The result of the call keeps the networks that it is given, as an optimizer does.
  void onKept(const State &state, ObjectId keeper, const Call &call);
  void onCollect(const State &state, bool networksOnly);

  struct Drop {
    Place place;
    Value value;
    Path path;

    ContextId context = 0;
    std::optional<FutileRelease::Form> certain; ///< It frees nothing, whatever the value is.
    bool isParameter = false;
    std::optional<Value> member; ///< A network in the list that was dropped.
    Place container;             ///< What the loop goes through, if this is its variable.
    bool isBrief = false;        ///< That has been dropped as well.
  };

  /// A finding whose holder the next statements may drop as well.
  struct Recent {
    std::size_t release = 0;
    Place holder;
    LoopId within = 0; ///< The rounds of this loop do not count as time that passes.
  };

  /// Whether it is a network, or was loaded and moved to a device as networks are.
  bool hasWeights(ObjectId id) const { return isNetwork(id) || loaded_.contains(id); }
  bool hasWeights(const Value &value) const;
  bool isOffloaded(const Value &value) const;
  /// A library's function is given variables to free, and its result is not assigned to them.
  void onAskedToFree(const State &state, const Call &call);
  void report(FutileRelease release, Place holder = {}, LoopId within = 0);
  /// No collection has followed the drops that wait.
  void expire();
  bool holds(const State &state, const Value &holder, const Drop &drop) const;
  bool findHolder(const State &state, const Drop &drop);
  std::optional<Value> networkIn(const State &state, const Value &list) const;
  bool shadowsAttribute(Symbol name) const;

  std::vector<Drop> pending_;
  std::vector<Recent> recent_;
  GrowingSet filledSometimes_;     ///< Lists that get a network only under some condition.
  GrowingSet loaded_;              ///< See hasWeights.
  GrowingSet offloaded_;           ///< Networks that were moved to the host.
  std::map<ObjectId, SetId> kept_; ///< Networks, by the object that keeps them.
};

} // namespace oomlint::data
