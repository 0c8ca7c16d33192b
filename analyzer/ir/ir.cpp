#include "ir/ir.h"

#include <algorithm>

namespace oomlint::ir {

void Variables::add(const Variable &variable) {
  if (all_.size() >= kScanned) later_.try_emplace(variable.name, all_.size());
  all_.push_back(variable);
}

const Variable *Variables::find(Symbol name) const {
  for (std::size_t at = 0; at < std::min(all_.size(), kScanned); ++at)
    if (all_[at].name == name) return &all_[at];
  const auto later = later_.find(name);
  return later == later_.end() ? nullptr : &all_[later->second];
}

} // namespace oomlint::ir
