#pragma once

#include "flow/call.h"
#include "flow/frame.h"

#include <map>
#include <set>

namespace oomlint::flow {

/// How many examples go through a network at once: which values are a single example that was
/// given a leading axis, and what batches a loop takes from its loader.
class Examples : Part {
public:
  using Part::Part;

  void onResult(const State &state, const ir::Instruction &instruction, Value &result);
  void onModelled(State &state, const model::Model &model, std::string_view name, const Call &call,
                  Value &result);
  /// A data set whose examples are known to be thumbnails.
  void onSmallExamples(ObjectId dataSet) { ofThumbnails_.insert(dataSet); }

  /// Whether each round of the loop has only a few thumbnails.
  bool hasTinyBatches(LoopId loop) const;
  bool hasBatchesOfOne(LoopId loop) const;
  /// Whether a batch of `other` is known to be as large as so many of `one`.
  bool fitsIn(LoopId one, double times, LoopId other) const;

private:
  struct Batches {
    Symbol size;      ///< As a number, or else as it is spelled.
    double count = 0; ///< If it is known, or an option's default.
    bool tiny = false;
  };

  void noteLoader(const State &state, const ir::Instruction &call, ObjectId loader);
  /// The first element of a tuple or list, or else the value itself.
  Value firstOf(const State &state, const Value &value) const;
  bool isMadeForOne(const State &state, const model::Model &model, const Call &call) const;
  bool takesOneRow(const State &state, const Value &key) const;
  bool addsLeadingAxis(const State &state, const model::Model &model, std::string_view name,
                       const Call &call) const;

  std::set<ObjectId> ofThumbnails_;
  std::map<ObjectId, Batches> loaders_;
  std::map<LoopId, Batches> loops_;
};

} // namespace oomlint::flow
