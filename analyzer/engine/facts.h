#pragma once

// What the analysis concludes about one file. Rules read this, and nothing else of the engine.

#include "engine/site.h"
#include "model/library.h"
#include "model/reason.h"

#include <any>
#include <deque>

namespace oomlint::engine {

/// What becomes of a value that the analysis loses sight of.
enum class Escape : std::uint8_t {
  No,
  Unseen,  ///< Returned, stored outside, or given to code of which nothing is known.
  Skipped, ///< Given to project code that was not followed, and that may consume it.
};

/// A place that the analysis considered and makes no fact of.
struct Silence {
  std::string_view topic; ///< Each domain names its own. Empty if it concerns all rules.
  Reason reason = Reason::NoCandidate;
  Site site;
};

/// What this file's code shows about the callers of functions, here and in other files.
struct CallerEvidence {
  /// The keys of functions, and of steps in them, that were judged for a real caller. What their
  /// own analysis assumed of callers no longer counts.
  std::vector<std::uint64_t> resolved;
  /// Names called on something unresolved, in a way that would refute those assumptions.
  std::vector<Symbol> refutedNames;
  /// Names called on something unresolved, in a way that would confirm them.
  std::vector<Symbol> confirmedNames;
};

class Facts {
public:
  /// One domain's conclusions.
  template <typename Own>
  const Own &of() const {
    static const Own kNothing{};
    for (const std::any &each : ofDomains_)
      if (const Own *own = std::any_cast<Own>(&each)) return *own;
    return kNothing;
  }
  template <typename Own>
  Own &add() {
    return ofDomains_.emplace_back().emplace<Own>();
  }

  std::vector<Silence> silences; ///< Only if they were asked for.
  CallerEvidence callers;
  /// Entry points that neither hand a resource to their callers nor release one of theirs.
  std::vector<Site> selfContained;
  std::vector<Site> abandoned;  ///< Entry points that ran out of steps.
  std::vector<Site> summarized; ///< Calls that mattered, and that a limit kept from being followed.
  std::vector<const ir::Unit *> damaged; ///< They hold a callee that could not be parsed.
  std::vector<std::shared_ptr<const ir::Unit>> units; ///< Keeps every Site valid.

private:
  std::deque<std::any> ofDomains_;
};

/// What the analysis knows of one mention of a variable.
struct Observation {
  std::string name;
  Facts facts; ///< Each domain's have a member `observed`, if it has anything to say.
};

} // namespace oomlint::engine
