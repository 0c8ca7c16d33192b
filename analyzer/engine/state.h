#pragma once

#include "engine/sorted_map.h"
#include "engine/value.h"

#include <any>
#include <array>
#include <utility>

namespace oomlint::engine {

using Fields = SortedMap<Symbol, Value>;

/// The objects that were written since the entry point began.
struct Heap {
  using Bucket = SortedMap<ObjectId, Shared<Fields>>;

  static constexpr std::size_t kBuckets = 16;

  const Shared<Fields> *find(ObjectId id) const { return (*buckets)[id % kBuckets]->find(id); }
  std::pair<Shared<Fields> &, bool> obtain(ObjectId id) {
    return buckets.edit()[id % kBuckets].edit().obtain(id);
  }
  Shared<Fields> &operator[](ObjectId id) { return obtain(id).first; }
  void erase(ObjectId id) {
    if (find(id)) buckets.edit()[id % kBuckets].edit().erase(id);
  }
  template <typename Visit>
  void forEach(Visit visit) const {
    for (const Shared<Bucket> &bucket : *buckets)
      for (const auto &[id, fields] : *bucket) visit(id, *fields);
  }

  Shared<std::array<Shared<Bucket>, kBuckets>> buckets;
};

/// The abstract machine at one point, for a set of paths that no domain keeps apart.
struct State {
  Heap heap;
  std::vector<Register> registers;   ///< Of the current function only.
  SortedMap<ObjectId, bool> assumed; ///< The truth of unknown values, from the branches taken.
  std::array<Shared<std::any>, StateParts::kMost> parts;
  bool alive = true;
  bool speculative = false; ///< Unwinding from an exception that no statement throws explicitly.

  template <typename Data>
  const Data &operator[](const StatePart<Data> &part) const {
    const Shared<std::any> &own = parts[part.index()];
    return own.isSet() ? *std::any_cast<Data>(&*own) : part.initial();
  }
  /// References to this part that were taken before are no longer valid.
  template <typename Data>
  Data &edit(const StatePart<Data> &part) {
    std::any &own = parts[part.index()].edit();
    return own.has_value() ? *std::any_cast<Data>(&own) : own.emplace<Data>();
  }
  /// Whether neither state has changed the part since one was copied from the other.
  template <typename Data>
  bool shares(const StatePart<Data> &part, const State &other) const {
    return parts[part.index()].sameAs(other.parts[part.index()]);
  }
};

/// One way in which a call returns.
struct Outcome {
  State state;
  Value value;
};

} // namespace oomlint::engine
