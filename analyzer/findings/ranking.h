#pragma once

#include "model/reason.h"

namespace oomlint {

enum class Severity : std::uint8_t { Note, Warning, Error };

constexpr std::string_view spelling(Severity severity) {
  constexpr std::string_view kNames[] = {"note", "warning", "error"};
  return kNames[static_cast<std::size_t>(severity)];
}

/// What a defect costs, if it is one.
struct Stakes {
  static constexpr bool kIsPlain = true; ///< The cache may copy its bytes.

  enum class Kept : std::uint8_t {
    SmallObject, ///< Or a handle.
    GraphNodes,
    Activations,
    Buffer,
    FrameworkState,
  };
  enum class Often : std::uint8_t {
    Once,       ///< It raises the peak, or is lost on an error path.
    Repeatedly, ///< In a loop that may be short.
    EachStep,
  };

  Kept kept = Kept::Buffer;
  Often often = Often::Once;
  bool hitsHardLimit = false;
};

/// The one place where a severity is decided. Reasons that drop a candidate do not count.
Severity rank(Stakes stakes, const Reasons &reasons);

} // namespace oomlint
