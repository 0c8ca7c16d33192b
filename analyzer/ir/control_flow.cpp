#include "ir/control_flow.h"

#include <algorithm>
#include <bit>
#include <ranges>
#include <utility>

namespace oomlint::ir {
namespace {

std::array<BlockId, 3> successors(const Block &block) {
  const auto &targets = block.instructions.back().targets;
  // Visited last means placed first, so this order keeps the blocks close to source order.
  return {block.unwind, targets[1], targets[0]};
}

} // namespace

ControlFlow::ControlFlow(const Function &function)
    : function_(function), position_(function.blocks.size(), kNone),
      loopEnd_(function.blocks.size(), 0), innermostLoop_(function.blocks.size(), kNone),
      outerLoop_(function.blocks.size(), kNone) {
  if (function.blocks.empty()) return;
  std::vector<BlockId> blocks = reversePostOrder();
  for (std::uint32_t i = 0; i < blocks.size(); ++i) position_[blocks[i]] = i;
  const auto goesBack = [&](BlockId block) {
    return std::ranges::any_of(successors(function.blocks[block]), [&](BlockId next) {
      return next != kNone && position_[next] <= position_[block];
    });
  };
  if (std::ranges::any_of(blocks, goesBack)) {
    findLoops(blocks);
    layOut(blocks);
  } else {
    order_ = std::move(blocks);
  }
  countRegisters();
  indexLongBlocks();
}

void ControlFlow::countRegisters() {
  // The last bit stands for all further registers, and no write clears it.
  constexpr Register kLast = 63;
  const auto bitOf = [&](Register reg) { return std::uint64_t{1} << std::min(reg, kLast); };
  std::vector<std::uint64_t> live(function_.blocks.size());
  std::vector<std::uint64_t> written(function_.blocks.size());
  registers_.resize(function_.blocks.size());
  for (const BlockId block : order_) {
    std::uint32_t &used = registers_[block].used;
    for (const Instruction &instruction : function_.blocks[block].instructions) {
      for (const Operand &operand : instruction.operands) {
        live[block] |= bitOf(operand.reg) & ~written[block];
        used = std::max(used, operand.reg + 1);
      }
      if (instruction.result == kNone) continue;
      if (instruction.result < kLast) written[block] |= bitOf(instruction.result);
      used = std::max(used, instruction.result + 1);
    }
  }
  for (bool changed = true; std::exchange(changed, false);) {
    for (const BlockId block : order_ | std::views::reverse) {
      const std::uint64_t before = live[block];
      for (const BlockId next : successors(function_.blocks[block]))
        if (next != kNone)
          live[block] |=
              live[next] & ~(next == function_.blocks[block].unwind ? 0 : written[block]);
      changed |= live[block] != before;
    }
  }
  for (const BlockId block : order_) {
    const auto count = static_cast<std::uint32_t>(std::bit_width(live[block]));
    registers_[block].live = count > kLast ? function_.registerCount : count;
    registers_[block].used = std::max(registers_[block].used, registers_[block].live);
  }
}

std::vector<BlockId> ControlFlow::reversePostOrder() const {
  std::vector<BlockId> finished;
  finished.reserve(function_.blocks.size());
  std::vector<bool> seen(function_.blocks.size());
  std::vector<std::pair<BlockId, std::size_t>> stack{{0, 0}};
  seen[0] = true;
  while (!stack.empty()) {
    auto &[block, edge] = stack.back();
    const auto edges = successors(function_.blocks[block]);
    if (edge == edges.size()) {
      finished.push_back(block);
      stack.pop_back();
    } else if (const BlockId next = edges[edge++]; next != kNone && !seen[next]) {
      seen[next] = true;
      stack.emplace_back(next, 0);
    }
  }
  std::ranges::reverse(finished);
  return finished;
}

void ControlFlow::findLoops(const std::vector<BlockId> &blocks) {
  std::vector<std::vector<BlockId>> predecessors(function_.blocks.size());
  for (const BlockId block : blocks)
    for (const BlockId next : successors(function_.blocks[block]))
      if (next != kNone) predecessors[next].push_back(block);

  // Inner headers come later in the order, so going backwards finds inner loops first.
  for (const BlockId header : blocks | std::views::reverse) {
    std::vector<BlockId> work;
    std::ranges::copy_if(predecessors[header], std::back_inserter(work),
                         [&](BlockId from) { return position_[from] >= position_[header]; });
    if (!work.empty()) innermostLoop_[header] = header;
    while (!work.empty()) {
      BlockId block = work.back();
      work.pop_back();
      if (position_[block] < position_[header]) continue;
      if (innermostLoop_[block] == kNone) {
        innermostLoop_[block] = header;
      } else {
        block = innermostLoop_[block];
        while (outerLoop_[block] != kNone) block = outerLoop_[block];
        if (block == header) continue;
        outerLoop_[block] = header;
      }
      work.insert(work.end(), predecessors[block].begin(), predecessors[block].end());
    }
  }
}

void ControlFlow::layOut(const std::vector<BlockId> &blocks) {
  // The members of each loop, an inner loop standing as its header. The last list is the top level.
  std::vector<std::vector<BlockId>> members(function_.blocks.size() + 1);
  const auto top = static_cast<BlockId>(function_.blocks.size());
  for (const BlockId block : blocks) {
    const BlockId loop = innermostLoop_[block] == block ? outerLoop_[block] : innermostLoop_[block];
    members[loop == kNone ? top : loop].push_back(block);
  }
  std::vector<std::pair<BlockId, std::size_t>> stack{{top, 0}};
  while (!stack.empty()) {
    auto &[loop, index] = stack.back();
    if (index == members[loop].size()) {
      if (loop != top) loopEnd_[loop] = static_cast<std::uint32_t>(order_.size());
      stack.pop_back();
      continue;
    }
    const BlockId block = members[loop][index++];
    position_[block] = static_cast<std::uint32_t>(order_.size());
    order_.push_back(block);
    if (innermostLoop_[block] == block) stack.emplace_back(block, 0);
  }
}

bool ControlFlow::liveAtStart(Symbol variable, BlockId block) const {
  std::call_once(livenessComputed_,
                 [this] { liveness_ = std::make_unique<Liveness>(function_, order_, position_); });
  return liveness_->holds(variable, position_[block]);
}

void ControlFlow::indexLongBlocks() {
  for (BlockId block = 0; block < function_.blocks.size(); ++block) {
    const std::vector<Instruction> &all = function_.blocks[block].instructions;
    if (all.size() <= kLongestScanned) continue;
    LongBlock &index = longBlocks_[block];
    for (const Instruction &each : all) {
      if (readsLocal(each) || writesLocal(each)) index.uses[each.name].push_back(&each);
      index.definitions[each.result].push_back(&each);
    }
  }
}

const Instruction *ControlFlow::definitionOf(Register reg, BlockId block,
                                             const Instruction *user) const {
  const auto &definitions = longBlocks_.at(block).definitions;
  const auto own = definitions.find(reg);
  if (own == definitions.end()) return nullptr;
  const auto next = std::ranges::lower_bound(own->second, user);
  return next != own->second.begin() ? *std::prev(next) : nullptr;
}

const Instruction *ControlFlow::nextUse(Symbol variable, BlockId block,
                                        const Instruction *from) const {
  if (const auto index = longBlocks_.find(block); index != longBlocks_.end()) {
    const auto own = index->second.uses.find(variable);
    if (own == index->second.uses.end()) return nullptr;
    const auto next = std::ranges::lower_bound(own->second, from);
    return next != own->second.end() ? *next : nullptr;
  }
  for (const Instruction *at = from; at <= &function_.blocks[block].instructions.back(); ++at)
    if (at->name == variable && (readsLocal(*at) || writesLocal(*at))) return at;
  return nullptr;
}

bool ControlFlow::isLive(Symbol variable, BlockId block, const Instruction *from) const {
  const Block &code = function_.blocks[block];
  if (code.unwind != kNone && liveAtStart(variable, code.unwind)) return true;
  if (const Instruction *use = nextUse(variable, block, from)) return readsLocal(*use);
  return std::ranges::any_of(
      successors(code), [&](BlockId next) { return next != kNone && liveAtStart(variable, next); });
}

bool ControlFlow::isLoopCarried(Symbol variable, BlockId block) const {
  for (BlockId loop = innermostLoop_[block]; loop != kNone; loop = outerLoop_[loop])
    if (liveAtStart(variable, loop)) return true;
  return false;
}

} // namespace oomlint::ir
