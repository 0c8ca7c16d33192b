#pragma once

#include "ir/ir.h"

#include <unordered_map>

namespace oomlint::ir {

inline bool readsLocal(const Instruction &instruction) {
  return (instruction.op == Op::Load || instruction.op == Op::AddressOf) && instruction.number == 0;
}

inline bool writesLocal(const Instruction &instruction) {
  return (instruction.op == Op::Store || instruction.op == Op::Unbind) && instruction.number == 0;
}

/// Which locals may be read from the start of each block on, before they are set.
class Liveness {
public:
  /// `order` lists the reachable blocks, and `position` gives each block's place in it.
  Liveness(const Function &function, const std::vector<BlockId> &order,
           const std::vector<std::uint32_t> &position);

  bool holds(Symbol variable, std::uint32_t position) const;

  /// The variables are worked out in groups, with one bit for each.
  using Bits = std::uint64_t;
  /// What is live from this position on. A long function has many groups, each of which changes
  /// in few places.
  struct Stretch {
    std::uint32_t from;
    Bits live;
  };

private:
  std::unordered_map<Symbol, std::size_t> numbers_; ///< Of those that are live anywhere.
  std::vector<std::vector<Stretch>> groups_;
};

} // namespace oomlint::ir
