#pragma once

#include "domains/ownership/facts.h"
#include "engine/engine.h"

namespace oomlint::ownership {

/// A resource that this path must still release.
struct Held {
  const ir::Instruction *jump = nullptr;   ///< The last `goto` or `continue` since it was acquired.
  const ir::Instruction *branch = nullptr; ///< The condition that led to that jump.
  bool fresh = true;         ///< Acquired in the current iteration of the innermost loop.
  bool wrapped = false;      ///< An array or tensor points to it.
  ObjectId failedToGrow = 0; ///< The reallocation whose failure overwrote the pointer to it.
  bool isLent = false;       ///< To a call that is only assumed to borrow it.
  bool isUncertain = false;  ///< This path was joined with one that never acquired it.
};

/// Paths that hold different resources are kept apart.
struct PathState {
  SortedMap<ObjectId, Held> held;
  SetId given = 0;  ///< Resources that some path has released or handed on.
  SetId failed = 0; ///< Resources whose acquisition has failed on some path.
  const ir::Instruction *lastBranch = nullptr;
  bool isCleaningUp = false; ///< Something was released since that branch.
};
inline const StatePart<PathState> kPath;

struct Domain;
using Part = DomainPart<Domain>;

} // namespace oomlint::ownership
