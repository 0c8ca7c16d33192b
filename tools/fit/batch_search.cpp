// Finds the largest batch that fits. Each run predicts it, and only runs decide.

#include "fit/fit.h"

#include <fmt/core.h>

namespace oomlint::fit {
namespace {

/// With one item, many operators take another path, and batch normalisation refuses to train.
constexpr std::uint64_t kFirstBatch = 2;
constexpr std::uint64_t kLargestBatch = 1 << 20;
constexpr std::uint64_t kLongestLeap = 256;
/// After this many runs the predictions are no longer believed.
constexpr int kPredictedRuns = 7;

class Search {
public:
  explicit Search(const Runner &run) : run_(run) {}

  Outcome perform() && {
    for (std::uint64_t batch = kFirstBatch;; batch = next()) {
      Outcome outcome = run_(batch, last_ ? &*last_ : nullptr);
      ++runs_;
      if (!outcome.isMeasured && !fitting_) return outcome;
      if (!outcome.isMeasured) {
        ceiling_ = batch;
        unmeasured_ =
            fmt::format("With {} there was no verdict. {}", batch, outcome.report.remarks.front());
      } else if (outcome.overflows() || outcome.isFilledByGrowth) {
        ceiling_ = batch;
        unmeasured_.clear();
        last_ = std::move(outcome);
        if (batch == 1) return *std::move(last_);
      } else if (fitting_ && batch >= 2 * fitting_->batch && !hasGrown(*fitting_, outcome)) {
        return conclude(
            fmt::format("Memory does not grow from a batch of {} to one of {}: the data "
                        "set is no larger, or the program ignores the value.",
                        fitting_->batch, batch));
      } else {
        last_ = fitting_ = std::move(outcome);
      }
      // Where the program itself fails, the exact bound is not worth many runs.
      const std::uint64_t gap = unmeasured_.empty() ? 1 : std::max<std::uint64_t>(1, floor() / 2);
      if (fitting_ && ceiling_ - floor() <= gap) return conclude(unmeasured_);
    }
  }

private:
  static bool hasGrown(const Outcome &before, const Outcome &after) {
    return after.report.memory.device.peak > before.report.memory.device.peak ||
           after.figures.meanSize > before.figures.meanSize;
  }
  std::uint64_t floor() const { return fitting_ ? fitting_->batch : 0; }

  std::uint64_t next() const {
    std::uint64_t guess = ceiling_ > kLargestBatch ? 2 * floor() : (floor() + ceiling_) / 2;
    if (last_ && last_->figures.predictedBatch && runs_ < kPredictedRuns && unmeasured_.empty())
      guess = std::min(*last_->figures.predictedBatch, kLongestLeap * floor());
    return std::clamp(guess, floor() + 1, ceiling_ - 1);
  }

  Outcome conclude(const std::string &caveat) {
    Outcome best = std::move(fitting_).value_or(Outcome{});
    best.report.memory.largestBatch = best.batch;
    if (!caveat.empty()) best.report.memory.caveats.push_back({caveat});
    best.verdict =
        fmt::format("The largest batch that {} is {}. {}",
                    caveat.empty() ? "fits" : "was seen to fit", best.batch, best.verdict);
    return best;
  }

  const Runner &run_;
  std::optional<Outcome> fitting_;            ///< The largest that does.
  std::optional<Outcome> last_;               ///< That was measured.
  std::uint64_t ceiling_ = kLargestBatch + 1; ///< The smallest that does not.
  std::string unmeasured_;                    ///< Why that one has no verdict, if so.
  int runs_ = 0;
};

} // namespace

Outcome searchBatch(const Runner &run) { return Search(run).perform(); }

} // namespace oomlint::fit
