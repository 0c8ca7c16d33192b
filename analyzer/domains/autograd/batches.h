#pragma once

#include "domains/autograd/part.h"

#include <map>
#include <set>

namespace oomlint::autograd {

/// A single example that was given a leading axis.
inline const ValueFlag kOneExample;
/// A tensor of constants or random numbers.
inline const ValueFlag kMadeUp;

/// How many examples go through a network at once: which values are a single example that was
/// given a leading axis, and what batches a loop takes from its loader.
class Batches : Part {
public:
  explicit Batches(Domain &domain);

  /// Each round of the running loops has one observation, or one line from the user.
  void onOneInput();
  bool takesOneInput(LoopId loop) const { return ofOneInput_.contains(loop); }

  /// Whether each round of the loop has only a few thumbnails.
  bool hasTinyBatches(LoopId loop) const;
  bool hasBatchesOfOne(LoopId loop) const;
  /// Whether a batch of `other` is known to be as large as so many of `one`.
  bool fitsIn(LoopId one, double times, LoopId other) const;

private:
  struct BatchSize {
    Symbol size;      ///< As a number, or else by the names that it is computed from.
    double count = 0; ///< If it is known, or an option's default.
    bool tiny = false;
  };

  void onResult(const State &state, const ir::Instruction &instruction, Value &result);
  void onModelled(State &state, const ModelledCall &done, Value &result);
  void noteLoader(const State &state, const ir::Instruction &call, ObjectId loader);
  /// The first element of a tuple or list, or else the value itself.
  Value firstOf(const State &state, const Value &value) const;
  bool isMadeForOne(const State &state, const model::Model &model, const Call &call) const;
  bool takesOneRow(const State &state, const Value &key) const;
  bool addsLeadingAxis(const State &state, const model::Model &model, std::string_view name,
                       const Call &call) const;

  const model::Words &sizeKeywords_ = names("batch-size");
  const model::Words &newAxis_ = names("new-axis");
  const model::Words &reshapes_ = names("reshape");
  const model::Words &asking_ = names("asking");
  GrowingSet ofOneInput_;
  std::set<ObjectId> ofThumbnails_; ///< Data sets.
  std::map<ObjectId, BatchSize> loaders_;
  std::map<LoopId, BatchSize> loops_;
};

} // namespace oomlint::autograd
