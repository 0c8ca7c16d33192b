#pragma once

#include "sandbox/job.h"

#include <set>

namespace oomlint::sandbox {

/// What the command asked for in vain.
struct Refusals {
  std::set<std::string> destinations; ///< Addresses and sockets.
  std::set<std::string> readOnly;     ///< Paths.
  bool keptOffline = false; ///< A library that was told to stay offline failed for that reason.
  bool unobserved = false;  ///< Its calls were not traced, so `readOnly` has only likely places.

  /// Sentences for a report, each with the option that helps. Guesses are left out if it ended
  /// well.
  std::vector<std::string> inWords(Policy policy, bool endedWell) const;
};

} // namespace oomlint::sandbox
