#include "ir/liveness.h"

#include <algorithm>
#include <utility>

namespace oomlint::ir {
namespace {

using Bits = Liveness::Bits;
constexpr std::size_t kGroupSize = 64;

/// What the block at a position does to a group of variables.
struct Access {
  std::size_t position;
  Bits readFirst = 0;
  Bits written = 0;
};

/// Where a block leads, by position. One past the last stands for nowhere.
struct Exits {
  std::uint32_t first;
  std::uint32_t second;
  std::uint32_t unwind;
};

std::unordered_map<Symbol, std::size_t> numberThoseReadFirst(const Function &function,
                                                             const std::vector<BlockId> &order) {
  std::unordered_map<Symbol, std::size_t> numbers;
  std::unordered_map<Symbol, BlockId> lastWriter;
  for (const BlockId block : order) {
    for (const Instruction &each : function.blocks[block].instructions) {
      if (writesLocal(each)) lastWriter[each.name] = block;
      if (readsLocal(each) && lastWriter.try_emplace(each.name, kNone).first->second != block)
        numbers.try_emplace(each.name, numbers.size());
    }
  }
  return numbers;
}

std::vector<Liveness::Stretch> solve(const std::vector<Access> &accesses,
                                     const std::vector<Exits> &exits) {
  std::vector<Bits> live(exits.size() + 1);
  for (bool changed = true; std::exchange(changed, false);) {
    auto access = accesses.rbegin();
    for (std::size_t at = exits.size(); at-- > 0;) {
      const Access own = access != accesses.rend() && access->position == at ? *access++ : Access{};
      // An exception may come before the write.
      const Bits now = own.readFirst | live[exits[at].unwind] |
                       ((live[exits[at].first] | live[exits[at].second]) & ~own.written);
      changed |= std::exchange(live[at], now) != now;
    }
  }
  std::vector<Liveness::Stretch> stretches;
  for (std::uint32_t at = 0; at < live.size(); ++at)
    if (at == 0 || live[at] != live[at - 1]) stretches.push_back({at, live[at]});
  return stretches;
}

} // namespace

Liveness::Liveness(const Function &function, const std::vector<BlockId> &order,
                   const std::vector<std::uint32_t> &position)
    : numbers_(numberThoseReadFirst(function, order)) {
  const auto placeOf = [&](BlockId block) {
    return block == kNone ? static_cast<std::uint32_t>(order.size()) : position[block];
  };
  std::vector<Exits> exits;
  std::vector<std::vector<Access>> accesses((numbers_.size() + kGroupSize - 1) / kGroupSize);
  for (std::size_t at = 0; at < order.size(); ++at) {
    const Block &block = function.blocks[order[at]];
    const auto &[first, second] = block.instructions.back().targets;
    exits.push_back({placeOf(first), placeOf(second), placeOf(block.unwind)});
    for (const Instruction &each : block.instructions) {
      const auto number =
          readsLocal(each) || writesLocal(each) ? numbers_.find(each.name) : numbers_.end();
      if (number == numbers_.end()) continue;
      std::vector<Access> &group = accesses[number->second / kGroupSize];
      if (group.empty() || group.back().position != at) group.push_back({at});
      const Bits bit = Bits{1} << (number->second % kGroupSize);
      if (writesLocal(each))
        group.back().written |= bit;
      else
        group.back().readFirst |= bit & ~group.back().written;
    }
  }
  for (const std::vector<Access> &group : accesses) groups_.push_back(solve(group, exits));
}

bool Liveness::holds(Symbol variable, std::uint32_t position) const {
  const auto number = numbers_.find(variable);
  if (number == numbers_.end()) return false;
  const std::vector<Stretch> &group = groups_[number->second / kGroupSize];
  const Bits live = std::prev(std::ranges::upper_bound(group, position, {}, &Stretch::from))->live;
  return ((live >> (number->second % kGroupSize)) & 1U) != 0;
}

} // namespace oomlint::ir
