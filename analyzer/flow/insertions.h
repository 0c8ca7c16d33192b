#pragma once

#include "flow/frame.h"

#include <map>
#include <set>

namespace oomlint::flow {

/// Views and decoded files that are put into containers, and whether those outlive the iteration.
class Insertions : Part {
public:
  using Part::Part;

  struct Insertion {
    Site site;
    ContextId context = 0;
    LoopId loop = 0;
    SetId containers = 0;
    BufferId array = 0; ///< Instead of containers.
    std::string holder;
    std::vector<Value> items; ///< Those with a buffer or decoded data.
  };

  void onInsert(const State &state, const Slot &target, const Value &item);
  /// Elements are taken out of the container.
  void onRemoved(const Value &container);
  bool isEverEmptied(ObjectId container) const { return emptied_.contains(container); }

  const std::vector<Insertion> &all() const { return insertions_; }
  /// The innermost loop over data, at or around `madeIn`, that the holder outlives; 0 if none.
  LoopId growsOver(const Insertion &insertion, LoopId madeIn) const;

  std::uint32_t count = 0; ///< How often a block or a decoded file has been inserted.

private:
  std::vector<Insertion> insertions_;
  std::map<std::pair<const ir::Instruction *, ContextId>, std::size_t> positions_;
  std::multimap<ObjectId, LoopId> emptied_;
};

} // namespace oomlint::flow
