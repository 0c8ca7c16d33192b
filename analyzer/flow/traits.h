#pragma once

#include "ir/unit.h"
#include "model/library.h"

namespace oomlint::flow {

/// What the text of a function says, or of a file, for its top level. Many files' analyses ask the
/// same of a function that they share, so the unit keeps the answers.
enum class Trait : std::uint8_t {
  Small,     ///< Python's layout and comments do not count, so that they change no result.
  Tiny,      ///< A getter, or a helper of one line.
  Promising, ///< It speaks of networks, gradients or workers.
  MayBackward,
  Freezes,
  TurnsGradOffByInput,
  MayUseAutograd,
  UsesGraphMode,
  UsesTestFramework,
};

bool has(Trait trait, const ir::Unit &unit, const ir::Function &function,
         const model::Hints &hints);
inline bool has(Trait trait, const ir::Unit &unit, const model::Hints &hints) {
  return has(trait, unit, unit.function(0), hints);
}

} // namespace oomlint::flow
