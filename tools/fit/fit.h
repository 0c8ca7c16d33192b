#pragma once

// Whether a job fits on a card, from a run in which its tensors have shapes and no content.

#include "fit/cards.h"
#include "replay/replay.h"

#include <functional>

namespace oomlint::fit {

constexpr std::string_view kBatchMark = "{batch}";
/// Positions in replay::ByKind.
enum Kind : std::uint8_t { kParameters, kGradients, kOptimizer, kActivations };

struct Job {
  std::vector<std::string> command; ///< It may hold kBatchMark.
  Card card;
  unsigned worldSize = 0; ///< With 0, the command's own launcher decides.
  unsigned steps = 0;
  double timeout = 0;
  bool allowNetwork = false;
  std::vector<replay::Subject> subjects;

  bool hasBatchMark() const;
};

/// What the model of the allocator, and the rest of a dry run, found. Sizes are in bytes.
struct Figures {
  struct Overflow {
    replay::Allocation allocation; ///< The first that the card would refuse.
    std::uint64_t step = 0;
    std::string phase;
  };

  double limit = 0;     ///< What the allocator may take.
  double demand = 0;    ///< What it did take, without a cache that it gave back under pressure.
  double doubtful = 0;  ///< At the peak, in tensors whose shape is a guess.
  double fusible = 0;   ///< At the peak, in tensors that torch.compile might save.
  double pile = 0;      ///< The peak of an evaluation that was cut short, had it gone on.
  double stepsLeft = 0; ///< Of the epoch in which it was stopped, if its loader says.
  double meanSize = 0;  ///< Of all storages. Unlike the peak, it grows with any batch.
  unsigned worldSize = 1;
  bool isExpandable = false;
  bool wasCut = false;
  std::optional<Overflow> overflow;
  std::optional<std::uint64_t> predictedBatch;
  replay::Json trace; ///< For the prediction of a later run.
};

/// One dry run. `report.memory.fits` is its verdict.
struct Outcome {
  replay::Report report;
  Figures figures;
  std::uint64_t batch = 0;
  std::string verdict; ///< In words.
  std::string verdictAfterFixes;
  /// It showed how much the job needs, even if a caveat keeps that from being a verdict.
  bool isMeasured = false;
  bool isFilledByGrowth = false; ///< It would fit, but for what each step leaves behind.

  bool overflows() const { return figures.overflow || figures.pile > figures.limit; }
};

/// `other` is a run with another batch. Throws InputError.
Outcome dryRun(const Job &job, std::uint64_t batch = 0, const Outcome *other = nullptr,
               const replay::Variation &variation = {});
/// Gives the outcome its verdict.
void judge(Outcome &outcome, const Job &job, const std::string &otherFramework);

using Runner = std::function<Outcome(std::uint64_t batch, const Outcome *other)>;
/// The run with the largest batch that fits. If none does, the one that shows why.
Outcome searchBatch(const Runner &run);

/// What would help, the most promising first. Nothing if the job fits.
std::vector<std::string> adviceFor(const Outcome &outcome);
std::string terminalReport(const Outcome &outcome, bool colour);
std::string jsonReport(const Outcome &outcome);

} // namespace oomlint::fit
