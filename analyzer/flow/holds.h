#pragma once

#include "flow/call.h"
#include "flow/frame.h"

#include <map>

namespace oomlint::flow {

/// Finds places that keep more history with each iteration. A store inside a loop tags its value
/// with a marker. If the same store later meets its own marker, what it kept has survived a round.
class Holds : Part {
public:
  using Part::Part;
  using Tensors = std::vector<std::pair<SetId, Site>>;

  /// A variable or field is assigned. It grows if the new value is built on the old one.
  void onStore(State &state, Place place, const Value &old, Slot &source, bool weak);
  void storeInPlace(State &state, const Slot &target, const Value &updated, const Slot &source);
  /// A container gets one more element.
  void onInsert(State &state, ObjectId container, const Slot &target, Slot &item);
  void onEmptied(const State &state, ObjectId container);
  void onDropped(const State &state, const Value &value);
  void onNetworkInput(SetId inputs);
  void onNullTest(SetId graphs);

  SetId withoutHolds(SetId graphs);
  SetId onlyHolds(SetId graphs);
  /// The expressions with history in a value: itself, or the elements of a literal.
  void findTensors(const State &state, const Slot &slot, Tensors &found);
  void conclude();

  std::uint32_t markCount = 0; ///< How often a store has tagged its value.

private:
  struct Hold {
    Growth::Form form = Growth::Form::Sum;
    Place place;
    std::string name;
    SetId added = 0;
    SetId survives = 0;  ///< Loops.
    SetId emptiedIn = 0; ///< Loops.
    Tensors tensors;
    bool throughNetwork = false;
    bool testedForNull = false;
    bool isLocal = false; ///< A variable that ends with its function's activation.
  };

  NodeId mark(State &state, Place place, SetId present, Slot &kept);
  /// Marks the outputs inside the containers and records that `value` refers to.
  void tagContents(State &state, const Value &value, NodeId marker);
  SetId markersIn(const State &state, const Value &value);
  void emptied(SetId markers);
  /// The `y` of `x = cat((x, y))`.
  std::optional<Slot> appendedBy(const State &state, const Slot &source, Place place) const;
  bool outlivesIteration(Place place) const;
  std::string spell(const Slot &holder) const;
  std::string spellTarget(Place place) const;
  Reason whyNoSource(SetId graphs);
  std::optional<Growth> describe(NodeId marker, const Hold &hold, LoopId loop);
  void blame(Growth &growth, NodeId marker, const Hold &hold, NodeId source);

  std::map<NodeId, Hold> holds_;
};

} // namespace oomlint::flow
