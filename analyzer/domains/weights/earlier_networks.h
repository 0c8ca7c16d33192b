#pragma once

#include "domains/weights/part.h"

#include <map>

namespace oomlint::weights {

/// Loops that make a network in each iteration, and leave the last one bound meanwhile.
class EarlierNetworks : Part {
public:
  explicit EarlierNetworks(Domain &domain);

private:
  /// The first binding of a network in the loop that makes it.
  struct Binding {
    ObjectId network = 0;
    Place variable;
    Site site;
    ContextId context = 0;
    SizeId size = 0;
    Site training;
    bool isTrainedBeforeBinding = false;
    bool isPlacedBeforeBinding = false;
    bool isJudged = false;
  };

  void onModelled(State &, const ModelledCall &done, Value &result);
  void onBinding(State &, Place variable, const Register &source);
  void onTraining(const State &);
  void onLoopingBack(State &state);
  /// Why the network may stay into the next iteration, if there is a reason.
  std::optional<Reason> whyKept(const State &state, const Binding &binding) const;

  const model::Words &placing_ = names("placing");
  GrowingSet placed_; ///< The networks that were put on a device.
  std::map<LoopId, std::vector<Binding>> bindings_;
  std::map<ContextId, Site> trainingIn_;
};

} // namespace oomlint::weights
