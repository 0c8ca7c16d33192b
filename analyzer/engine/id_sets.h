#pragma once

#include "support/id_index.h"

#include <algorithm>
#include <functional>
#include <span>
#include <unordered_set>
#include <vector>

namespace oomlint::engine {

/// An interned set of ids, so that values stay small and compare in constant time. 0 is empty.
using SetId = std::uint32_t;

class IdSets {
public:
  /// It adds the members that it goes through to `effort`.
  explicit IdSets(std::uint64_t &effort) : effort_(effort) {}

  std::size_t memberCount() const { return memberCount_; }
  /// Sorted, and valid for as long as this table lives.
  std::span<const Id> operator[](SetId set) const { return sets_[set]; }
  bool contains(SetId set, Id id) const { return std::ranges::binary_search(sets_[set], id); }

  SetId single(Id id) {
    return id < singles_.size() && singles_[id] != 0 ? singles_[id] : addSingle(id);
  }
  SetId unite(SetId a, SetId b) {
    if (a == b || b == 0) return a;
    return a == 0 ? b : uniteDistinct(std::min(a, b), std::max(a, b));
  }
  SetId uniteAll(std::span<const SetId> sets);
  SetId with(SetId set, Id id) { return unite(set, single(id)); }
  template <typename Keep>
  SetId filter(SetId set, Keep keep) {
    const std::span<const Id> ids = sets_[set];
    effort_ += ids.size();
    const auto dropped = std::ranges::find_if_not(ids, std::ref(keep));
    if (dropped == ids.end()) return set;
    std::vector<Id> kept;
    kept.reserve(ids.size());
    kept.assign(ids.begin(), dropped);
    std::copy_if(dropped + 1, ids.end(), std::back_inserter(kept), std::ref(keep));
    return intern(kept);
  }

private:
  struct Union {
    SetId a;
    SetId b;
    SetId both;
  };

  SetId addSingle(Id id);
  SetId uniteDistinct(SetId a, SetId b);
  SetId intern(std::span<const Id> sorted);
  SetId store(std::span<const Id> sorted);

  std::uint64_t &effort_;
  std::size_t memberCount_ = 0;
  std::vector<std::span<const Id>> sets_{{}};
  std::vector<std::vector<Id>> chunks_; ///< None ever grows past its capacity.
  std::vector<SetId> singles_;
  IdIndex byContent_;
  std::vector<Union> unions_{{}};
  IdIndex byOperands_;
  std::vector<Id> scratch_;
};

/// For ids that gather throughout a file. IdSets would keep every stage on the way.
class GrowingSet {
public:
  void add(Id id) { ids_.insert(id); }
  void add(std::span<const Id> ids) { ids_.insert(ids.begin(), ids.end()); }
  bool contains(Id id) const { return ids_.contains(id); }
  bool empty() const { return ids_.empty(); }

private:
  std::unordered_set<Id> ids_;
};

} // namespace oomlint::engine
