// Whether a dry run shows that the job fits, that it does not, or neither.

#include "fit/fit.h"

#include "report/report.h"
#include "system/process_tree.h"

#include <fmt/core.h>

#include <cmath>

namespace oomlint::fit {
namespace {

using replay::inWords;
using replay::withCommas;

/// A leak that takes longer than this to fill the card is no reason for doubt.
constexpr double kLongestJob = 1e6;

struct Judgement {
  std::optional<bool> fits;
  std::string words;
};

std::string nameOf(const Card &card) {
  return card.name.empty() ? "in " + inWords(card.usable) : "on " + card.name;
}

/// Why the run shows too little; empty if it does not.
std::string lackOf(const Outcome &outcome, const Job &job, const std::string &otherFramework) {
  const replay::Report &report = outcome.report;
  const replay::MemoryReport &memory = report.memory;
  if (system::ProcessTree::wasInterrupted()) return "the run was interrupted";
  if (outcome.figures.overflow) return "";
  if (memory.device.peak == 0 && !otherFramework.empty())
    return fmt::format("the program uses {}, and fit supports only PyTorch", otherFramework);
  const bool hasFailed = !report.endedWell;
  if (!memory.isMeasured) return "the command ran no Python that fit could follow";
  if (memory.device.peak == 0)
    return hasFailed ? "the run ended early, before it put anything on the card"
                     : "the command put nothing on the card";
  if (memory.steps == 0 || memory.stepKind == "allocating-loop")
    return hasFailed ? "the run ended early, before it finished a step"
                     : "the command finished no step";
  // What follows a shortened evaluation often fails, on results that are too few.
  const bool sawAll = memory.steps >= job.steps && memory.stepKind == "optimizer" &&
                      outcome.figures.wasCut && memory.evaluations > 0;
  if (!report.isComplete && !sawAll)
    return fmt::format("the run ended early, after {}", report::counted(memory.steps, "step"));
  return "";
}

std::string whenOf(const Figures::Overflow &overflow) {
  if (overflow.phase == "train") return fmt::format("in step {}", overflow.step + 1);
  if (overflow.phase == "setup") return "while loading";
  return overflow.phase == "eval" ? "while evaluating" : "while saving";
}

Judgement judgeOverflow(Outcome &outcome, const Figures::Overflow &overflow,
                        const std::string &where) {
  const Figures &figures = outcome.figures;
  const double least = figures.demand - figures.doubtful - figures.fusible;
  if (least <= figures.limit)
    return {{},
            fmt::format("Cannot tell: it needs between {} and {}, and {} are free {}. That depends "
                        "on {}.",
                        inWords(std::max(0.0, least)), inWords(figures.demand),
                        inWords(figures.limit), where,
                        figures.fusible > 0
                            ? "what torch.compile saves; uncompiled, it does not fit"
                            : "shapes that follow from the data")};
  const replay::MemoryReport &memory = outcome.report.memory;
  const double rate = memory.deviceGrowth().value_or(0);
  outcome.isFilledByGrowth =
      overflow.step > 0 &&
      figures.demand - rate * static_cast<double>(memory.steps) <= figures.limit;
  // What such a job needs depends only on how long it was watched.
  if (outcome.isFilledByGrowth)
    return {false,
            fmt::format("Does not fit {}: it grows by {} a step. It runs out {}, asking for {}.",
                        where, inWords(rate), whenOf(overflow), inWords(overflow.allocation))};
  return {false,
          fmt::format("Does not fit {}: it needs {}{}, which is {} too much. It runs out {}, "
                      "asking for {}.",
                      where, outcome.report.isComplete ? "" : "at least ", inWords(figures.demand),
                      inWords(figures.demand - figures.limit), whenOf(overflow),
                      inWords(overflow.allocation))};
}

Judgement judgeMeasured(Outcome &outcome, const std::string &where) {
  const Figures &figures = outcome.figures;
  replay::MemoryReport &memory = outcome.report.memory;
  if (figures.overflow) return judgeOverflow(outcome, *figures.overflow, where);
  if (figures.pile > figures.limit)
    return {false, fmt::format("Does not fit {}: an evaluation keeps its results on the card, and "
                               "would need {} at its end, of {}.",
                               where, inWords(figures.pile), inWords(figures.limit))};
  const double taken = std::max(figures.demand, figures.pile);
  if (memory.device.peak + figures.doubtful > figures.limit)
    return {{},
            fmt::format("Cannot tell: it needs between {} and {}, and {} are free {}. That depends "
                        "on shapes that follow from the data.",
                        inWords(taken - figures.doubtful), inWords(taken + figures.doubtful),
                        inWords(figures.limit), where)};
  if (const double rate = memory.deviceGrowth().value_or(0); rate > 0) {
    const double more = std::floor((figures.limit - figures.demand) / rate);
    const double full = static_cast<double>(memory.steps) + more;
    memory.extras["steps_until_full"] = std::llround(full);
    const std::string growth =
        fmt::format("it grows by {} a step, and the card is full after {} steps", inWords(rate),
                    withCommas(full));
    const bool ranWhole = outcome.report.ranToEnd && !figures.wasCut;
    outcome.isFilledByGrowth = !ranWhole && (more < figures.stepsLeft || full < kLongestJob);
    if (outcome.isFilledByGrowth && more < figures.stepsLeft)
      return {false, fmt::format("Does not fit {}: {}, within this epoch.", where, growth)};
    if (outcome.isFilledByGrowth)
      return {{}, fmt::format("Fits {} only for a while: {}.", where, growth)};
  }
  return {true, fmt::format("Fits {}: it takes {} of {}, which leaves {}.", where, inWords(taken),
                            inWords(figures.limit), inWords(figures.limit - taken))};
}

void addCaveats(Outcome &outcome, const Job &job) {
  const auto add = [&](std::string text) {
    outcome.report.memory.caveats.push_back({std::move(text)});
  };
  if (job.card.name.empty())
    add("The whole size is taken to be PyTorch's, on a card like the A100. CUDA's context, a few "
        "hundred MB, comes on top.");
  else if (!job.card.isContextKnown)
    add(fmt::format("CUDA's context on this card is taken to be {}, the most known of any.",
                    inWords(job.card.context)));
  if (outcome.figures.worldSize > 1)
    add(fmt::format("This is rank 0 of {}. NCCL's own buffers are left out.",
                    outcome.figures.worldSize));
  else if (job.worldSize > 1)
    add("The command started no process group, so --world-size changed nothing. Start it with "
        "torchrun or accelerate launch.");
  if (!outcome.report.isComplete) add(outcome.report.remarks.front());
}

} // namespace

void judge(Outcome &outcome, const Job &job, const std::string &otherFramework) {
  replay::MemoryReport &memory = outcome.report.memory;
  memory.extras["steps_until_full"] = nullptr;
  const std::string lack = lackOf(outcome, job, otherFramework);
  outcome.isMeasured = lack.empty();
  const auto [fits, words] = outcome.isMeasured
                                 ? judgeMeasured(outcome, nameOf(job.card))
                                 : Judgement{{}, fmt::format("Cannot tell: {}.", lack)};
  memory.fits = fits;
  outcome.verdict = words;
  if (outcome.isMeasured) addCaveats(outcome, job);
}

} // namespace oomlint::fit
