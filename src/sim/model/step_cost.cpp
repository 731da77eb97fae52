#include "sim/model/step_cost.hpp"

#include <algorithm>
#include <bit>

namespace inferometer::sim {
namespace {

double pairs(std::int64_t old_tokens, std::int64_t new_tokens) {
  const auto added = static_cast<double>(new_tokens);
  return added * (static_cast<double>(old_tokens) + added / 2);
}

double on_curve(const std::vector<double>& curve, double tokens) {
  if (curve.empty()) return 0;
  const CurvePlace place{tokens, curve.size()};
  return curve[place.from] + place.share * (curve[place.to] - curve[place.from]);
}

}  // namespace

CurvePlace::CurvePlace(double tokens, std::size_t knots) {
  if (tokens <= 1) return;
  const std::uint64_t below = std::bit_floor(static_cast<std::uint64_t>(tokens));
  from = std::min(static_cast<std::size_t>(std::countr_zero(below)), knots - 1);
  to = std::min(from + 1, knots - 1);
  if (to > from) share = tokens / static_cast<double>(below) - 1;
}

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
  const double of_prefill =
      load.prefill_tokens > 0 ? prefill_overhead + on_curve(by_prefill, load.prefill_tokens) : 0;
  const double linear = overhead + of_prefill + per_prefill_token * load.prefill_tokens +
                        per_prefill_pair * load.prefill_pairs + per_decode_token * load.decode_tokens +
                        per_context_token * load.context_tokens + on_curve(by_batch, load.decode_tokens);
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
  for (double& seconds : by_prefill) seconds *= factor;
}

}  // namespace inferometer::sim
