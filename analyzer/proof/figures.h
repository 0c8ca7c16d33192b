#pragma once

#include "proof/program.h"

namespace oomlint::proof {

/// Judges claims that a figure can be closed. pyplot draws on whichever figure was opened last, so
/// that depends on all the code that runs until another is opened.
class Figures {
public:
  explicit Figures(Program &program) : program_(program) {}

  Verdict judge(const Claim &claim, Activation &activation);

private:
  Verdict judgeTarget(const Claim &claim, At opening, ir::Span lifetime);
  Verdict judgeRest(ir::Span place, Activation &activation);
  bool isUsedOutside(At origin, ir::Span lifetime) const;
  bool isTidy();
  /// What may be done from these steps on, until a figure is opened or the function ends.
  unsigned deedsFrom(Activation &activation, std::span<const Body::Step> starts, ir::Span ignored,
                     bool &mayLeave);
  /// Those of a step and of what it calls, before that opens a figure of its own.
  unsigned deedsOf(At at);

  Program &program_;
  std::unordered_map<const Activation *, unsigned> onEntry_;
  std::optional<bool> isTidy_;
  int depth_ = 0;
};

} // namespace oomlint::proof
