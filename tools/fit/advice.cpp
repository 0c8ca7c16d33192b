// What dominates a job that does not fit, and what would help. No remedy is run, so none has a
// figure.

#include "fit/fit.h"

#include <fmt/core.h>

namespace oomlint::fit {
namespace {

constexpr double kLargeShare = 0.2;
constexpr std::int64_t kLeastVocabulary = 10'000;
constexpr const char *kReduceResults = "Reduce each batch's results, or move them to the host.";

bool isLogits(const replay::Allocation &tensor) {
  return tensor.kind == "activations" && tensor.shape.size() > 1 &&
         tensor.shape.back() >= kLeastVocabulary;
}

bool isScores(const replay::Allocation &tensor) {
  const auto &shape = tensor.shape;
  return tensor.kind == "activations" && shape.size() > 2 && shape.back() >= 512 &&
         shape.back() == shape[shape.size() - 2] &&
         tensor.operation.find("conv") == std::string::npos &&
         (tensor.operation == "bmm" || tensor.operation.ends_with("softmax"));
}

void adviseOnActivations(const Outcome &outcome, std::vector<std::string> &advice) {
  const replay::Pool &pool = outcome.report.memory.device;
  double logits = 0;
  for (const replay::Allocation &tensor : pool.tensors)
    if (isLogits(tensor)) logits += tensor.bytes.value_or(0);
  if (logits > kLargeShare * pool.peak)
    advice.push_back(fmt::format("Compute the loss in chunks: the logits and their copies take {}.",
                                 replay::inWords(logits)));
  if (std::ranges::any_of(pool.tensors, isScores))
    advice.emplace_back(
        "Attention keeps its whole matrix of scores. Use scaled_dot_product_attention, "
        "and on a T4 or V100 float16: they have no fused kernel for bfloat16.");
  if (pool.peakPhase == "eval" && outcome.figures.pile > outcome.figures.limit)
    advice.emplace_back(kReduceResults);
  else if (outcome.batch != 1)
    advice.emplace_back(pool.peakPhase == "eval"
                            ? "Evaluate with a smaller batch, under torch.no_grad()."
                            : "Use a smaller batch, and accumulate gradients. With {batch} in the "
                              "command, fit finds the largest.");
  if (pool.peakPhase != "train") return;
  advice.emplace_back(
      "Checkpoint the layers, to recompute their activations in the backward pass.");
  if (std::ranges::all_of(pool.tensors, [](const replay::Allocation &tensor) {
        return tensor.dtype != "float16" && tensor.dtype != "bfloat16";
      }))
    advice.emplace_back(
        "Use mixed precision, if it does not yet: the largest tensors have 32 bits.");
}

} // namespace

std::vector<std::string> adviceFor(const Outcome &outcome) {
  const Figures &figures = outcome.figures;
  const replay::Pool &pool = outcome.report.memory.device;
  if (outcome.isFilledByGrowth)
    return {"Stop the growth first: a smaller batch or a larger card would only put off the end."};
  if (!outcome.overflows()) return {};
  if (!figures.overflow) return {kReduceResults};
  const auto isLarge = [&](double bytes) { return bytes > kLargeShare * pool.peak; };
  const auto largest = std::ranges::max_element(pool.atPeak);
  std::vector<std::string> advice{fmt::format(
      "The largest part of the peak, {:.0f}%, is of the kind '{}'.", 100 * *largest / pool.peak,
      replay::kStorageKinds.at(largest - pool.atPeak.begin()))};
  if (pool.peak <= figures.limit && !figures.isExpandable)
    advice.emplace_back("The tensors alone would fit, but the allocator's segments are fragmented. "
                        "Try PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, which fit follows.");
  const double state = pool.atPeak[kParameters] + pool.atPeak[kGradients] + pool.atPeak[kOptimizer];
  if (isLarge(pool.atPeak[kActivations]) && state < figures.limit)
    adviseOnActivations(outcome, advice);
  if (std::ranges::any_of(pool.tensors, [](const replay::Allocation &tensor) {
        return tensor.kind == "optimizer" && tensor.operation.starts_with("_foreach");
      }))
    advice.emplace_back(
        "Give the optimizer fused=True: its step makes a passing copy of the weights.");
  if (isLarge(pool.atPeak[kOptimizer] + pool.atPeak[kGradients]))
    advice.emplace_back(
        "Train fewer weights, as with LoRA, keep the optimizer's state in 8 bits, or "
        "shard it over several cards with FSDP.");
  if (pool.atPeak[kParameters] > figures.limit / 2)
    advice.emplace_back("Load frozen weights in 16, 8 or 4 bits, or shard them with FSDP.");
  return advice;
}

} // namespace oomlint::fit
