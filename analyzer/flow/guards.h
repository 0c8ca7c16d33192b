#pragma once

#include "flow/facts.h"

namespace oomlint::flow {

/// Whether the instruction runs only under a condition that holds once: one that the guarded code
/// itself changes, as in `if op is None: op = ...`, or a test for one particular iteration.
/// For a path, that holds of any step from `first` on, and the guarded code includes its callee.
/// A condition around `loop`, which is in the function of that step, does not count.
bool isGuardedToRunOnce(const Path &path, std::size_t first, const Site &loop);

/// Whether the instruction runs only if the variable is None.
bool isGuardedByNullTest(const Site &site, Symbol variable);

/// Whether it runs only if something equals a literal number, as in `if step == 0:`.
bool isGuardedByRound(const Site &site);

/// Whether it runs only on one side of a condition that mentions one of the words.
bool isGuardedBy(const Site &site, const std::vector<std::string> &words);

/// Whether both sides of the branch go on to the same end of the iteration, and only one of them
/// calls a method that is named with one of the words, while the other leaves the variables alone.
bool guardsCallOf(const Site &branch, const std::vector<std::string> &words);

/// Whether the instruction's value is a whole statement, so that nothing receives it.
bool isDiscarded(const Site &site);

} // namespace oomlint::flow
