#pragma once

#include "domains/data/part.h"

namespace oomlint::data {

/// Follows file names from a listing to the call that decodes each, and the data from there on.
class DataSets : Part {
public:
  explicit DataSets(Domain &domain);

private:
  struct Decode {
    Site site;
    LoopId loop = 0;
    Site widened; ///< Where its bytes become float64.
    bool ofBytes = false;
    bool isStream = false; ///< It decodes each example when that is asked for.
    bool isLarge = false;  ///< Of a stream: it is a well-known data set of many gigabytes.
    // What becomes of the data.
    bool isServed = false; ///< A data set hands it out by item, or something takes batches of it.
    bool isJoined = false; ///< All of it goes into one array.
    bool isReadLater = false; ///< It is only opened in its loop, and decoded outside.
    bool isPassedOn = false;  ///< It is returned, or stored in a field.
  };

  Value apply(State &state, const model::Model &model, Call &call, ObjectId callee);
  Value openStream(State &state, const model::Model &model, const Call &call, ObjectId callee);
  void onStreamMethod(const ir::Instruction &call, const Value &stream, Value &result);
  /// The call gets decoded data, and may take batches of it.
  void onConsumed(const State &state, const Call &call);
  void onPassedOn(const State &state, const Value &value);
  /// Whether the current loop starts the list anew, so that it holds one batch.
  bool isBatch(const Register &list) const;
  void onCycle(const Call &call);
  void onResult(const State &state, const ir::Instruction &instruction, Value &result);
  void onModelled(State &state, const ModelledCall &done, Value &result);
  void onProjected(State &state, const Value &whole, const Projection &how, Value &part) const;
  /// The result is a list of the first argument's elements.
  void onListMade(State &state, const Call &call, ObjectId list);
  bool isPreloading(const Site &site) const;
  void conclude();
  DecodeId decode(const model::Model &model, const Call &call);
  DecodeId decodedIn(const State &state, const Value &value) const;
  /// Whether the current call serves one item or batch, or builds a data set.
  bool servesItem() const;
  bool mayBeListing(const State &state, const Value &value) const;
  bool buildsDataSet() const;
  void onIndex(const State &state, const Value &whole, const Value &key, Value &result) const;

  const model::Words &sampling_ = names("sampling");
  Table<Decode> decodes_;
  GrowingSet capped_; ///< Lists that are cut short if they are long.
};

} // namespace oomlint::data
