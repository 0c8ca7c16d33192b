#pragma once

#include "flow/facts.h"
#include "proof/claim.h"
#include "source/source_file.h"

#include <optional>
#include <string>
#include <vector>

namespace oomlint {

enum class Severity : std::uint8_t { Note, Warning, Error };

constexpr std::string_view spelling(Severity severity) {
  constexpr std::string_view kNames[] = {"note", "warning", "error"};
  return kNames[static_cast<std::size_t>(severity)];
}

struct TraceStep {
  Location location;
  std::string message;
  bool isCaller = false; ///< It only shows who gets here. Findings that merge keep all of these.
};

struct Edit {
  Location location;
  std::string content;
};

struct Fix {
  proof::Claim claim;
  std::string message;
  std::vector<Edit> edits; ///< Insertions into one file, in order.
  bool safe = false;       ///< Its claim is proved. No rule sets this.

  /// The finding's own, or that of a caller.
  const SourceFile &file() const { return *edits.front().location.file; }
};

/// A finding that holds only if nobody calls the function in which the analysis began, or if its
/// callers leave gradients on and do not use the graph.
struct Premise {
  std::uint64_t entry; ///< See flow::keyOf.
  std::uint64_t pass;
  Symbol name;
  bool needsCaller = false; ///< Its name is all the evidence, so some call must leave gradients on.
};

/// What a call from another language, in a loop, would make of a leak.
struct Repeats {
  std::vector<Symbol> functions; ///< A call of any of these leads to it.
  bool onNormalPath = false;
};

struct Finding {
  std::string_view rule;
  Severity severity = Severity::Warning;
  Location location;
  std::string message;
  std::vector<TraceStep> trace;
  std::string help;
  std::vector<Fix> proposals; ///< What the rule suggests, best first.
  std::optional<Fix> fix;     ///< The one that is offered, once their claims have been judged.
  /// Another finding speaks for it, so it is not reported. It would be once that one is fixed.
  bool isEcho = false;
  std::optional<Premise> premise;
  Repeats repeats;
  Symbol function; ///< The one around `location`.
  std::string fingerprint;

  Finding &note(const flow::Site &site, std::string text, bool isCaller = false);
};

} // namespace oomlint
