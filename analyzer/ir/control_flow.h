#pragma once

#include "ir/liveness.h"

#include <memory>
#include <mutex>
#include <unordered_map>

namespace oomlint::ir {

/// The shape of one function: an order in which to visit its blocks, its loops, and liveness.
class ControlFlow {
public:
  explicit ControlFlow(const Function &function);

  /// The reachable blocks. Each loop is a contiguous run that starts with its header, and every
  /// edge other than a loop's back edge points forward (unless a goto enters a loop sideways).
  const std::vector<BlockId> &order() const { return order_; }
  std::uint32_t position(BlockId block) const { return position_[block]; }
  /// One past the last position of the loop that `header` starts, or 0 if it starts none.
  std::uint32_t loopEnd(BlockId header) const { return loopEnd_[header]; }
  bool inLoop(BlockId block) const { return innermostLoop_[block] != kNone; }

  /// Registers are numbered like a stack, so those of a block are counted from the first.
  struct Registers {
    std::uint32_t live = 0; ///< At its start.
    std::uint32_t used = 0; ///< These, and all that it touches.
  };
  Registers registersOf(BlockId block) const { return registers_[block]; }

  static constexpr std::size_t kLongestScanned = 256;
  /// In a longer block than that, the last instruction before `user` that sets the register.
  const Instruction *definitionOf(Register reg, BlockId block, const Instruction *user) const;

  /// Whether the local may be read, from `from` (an instruction of `block`) on, before it is set.
  bool isLive(Symbol variable, BlockId block, const Instruction *from) const;
  /// Whether some loop around `block` reads the value that its previous iteration left.
  bool isLoopCarried(Symbol variable, BlockId block) const;

private:
  std::vector<BlockId> reversePostOrder() const;
  void findLoops(const std::vector<BlockId> &blocks);
  void layOut(const std::vector<BlockId> &blocks);
  void countRegisters();
  void indexLongBlocks();
  const Instruction *nextUse(Symbol variable, BlockId block, const Instruction *from) const;
  bool liveAtStart(Symbol variable, BlockId block) const;

  const Function &function_;
  std::vector<BlockId> order_;
  std::vector<std::uint32_t> position_;
  std::vector<std::uint32_t> loopEnd_;
  std::vector<BlockId> innermostLoop_; ///< By block: a header, which is its own innermost loop.
  std::vector<BlockId> outerLoop_;     ///< By header.
  std::vector<Registers> registers_;
  mutable std::once_flag livenessComputed_; ///< Of most functions it is never asked.
  mutable std::unique_ptr<Liveness> liveness_;

  /// Of a block that is too long to scan: where each local is read or set, and where each register
  /// is set, in order.
  struct LongBlock {
    std::unordered_map<Symbol, std::vector<const Instruction *>> uses;
    std::unordered_map<Register, std::vector<const Instruction *>> definitions;
  };
  std::unordered_map<BlockId, LongBlock> longBlocks_;
};

} // namespace oomlint::ir
