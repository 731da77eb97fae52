#include "sim/model/step_cost.hpp"

#include <algorithm>
#include <bit>

namespace inferometer::sim {
namespace {

double pairs(std::int64_t old_tokens, std::int64_t new_tokens) {
  const auto added = static_cast<double>(new_tokens);
  return added * (static_cast<double>(old_tokens) + added / 2);
}

double batch_seconds(const std::vector<double>& by_batch, double tokens) {
  if (by_batch.empty()) return 0;
  if (tokens <= 1) return by_batch.front();
  const std::uint64_t below = std::bit_floor(static_cast<std::uint64_t>(tokens));
  const auto knot = static_cast<std::size_t>(std::countr_zero(below));
  if (knot + 1 >= by_batch.size()) return by_batch.back();
  const double share = tokens / static_cast<double>(below) - 1;
  return by_batch[knot] + share * (by_batch[knot + 1] - by_batch[knot]);
}

}  // namespace

void StepLoad::add_prefill(std::int64_t old_tokens, std::int64_t new_tokens) {
  prefill_tokens += static_cast<double>(new_tokens);
  prefill_pairs += pairs(old_tokens, new_tokens);
  context_tokens += static_cast<double>(old_tokens + new_tokens);
}

void StepLoad::add_decode(std::int64_t old_tokens, std::int64_t new_tokens) {
  decode_tokens += static_cast<double>(new_tokens);
  decode_pairs += pairs(old_tokens, new_tokens);
  context_tokens += static_cast<double>(old_tokens + new_tokens);
}

Duration StepCost::of(const StepLoad& load) const {
  const double compute = roofline.compute_per_token * (load.prefill_tokens + load.decode_tokens) +
                         roofline.compute_per_pair * (load.prefill_pairs + load.decode_pairs);
  const double memory = roofline.read_weights + roofline.read_per_context_token * load.context_tokens;
  const double linear = overhead + (load.prefill_tokens > 0 ? prefill_overhead : 0) +
                        per_prefill_token * load.prefill_tokens + per_prefill_pair * load.prefill_pairs +
                        per_decode_token * load.decode_tokens + per_context_token * load.context_tokens +
                        batch_seconds(by_batch, load.decode_tokens);
  // The bounds keep the clock moving, and within the range of an Instant.
  return from_seconds(std::clamp(std::max(compute, memory) + linear, 1e-6, 3600.0));
}

void StepCost::scale(double factor) {
  for (double* seconds : {&roofline.compute_per_token, &roofline.compute_per_pair, &roofline.read_weights,
                          &roofline.read_per_context_token, &overhead, &prefill_overhead, &per_prefill_token,
                          &per_prefill_pair, &per_decode_token, &per_context_token}) {
    *seconds *= factor;
  }
  for (double& seconds : by_batch) seconds *= factor;
}

}  // namespace inferometer::sim
