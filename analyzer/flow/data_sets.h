#pragma once

#include "flow/call.h"
#include "flow/frame.h"

namespace oomlint::flow {

/// Follows file names from a listing to the call that decodes each, and the data from there on.
class DataSets : Part {
public:
  using Part::Part;

  Value apply(State &state, const model::Model &model, Call &call, ObjectId callee);
  void onResult(const State &state, const ir::Instruction &instruction, Value &result);
  void onModelled(const State &state, const model::Model &model, std::string_view name,
                  const Call &call, Value &result);
  void conclude();

private:
  struct Decode {
    Site site;
    LoopId loop = 0;
    Site widened; ///< Where its bytes become float64.
    bool ofBytes = false;
  };

  DecodeId decode(const model::Model &model, const Call &call);
  DecodeId decodedIn(const State &state, const Value &value) const;
  /// Whether the current call serves one item or batch, or builds a data set.
  bool servesItem() const;
  bool mayBeListing(const State &state, const Value &value) const;
  bool buildsDataSet() const;
  void onIndex(const State &state, const Value &whole, const Value &key, Value &result) const;

  Table<Decode> decodes_;
  SetId capped_ = 0; ///< Lists that are cut short if they are long.
};

} // namespace oomlint::flow
