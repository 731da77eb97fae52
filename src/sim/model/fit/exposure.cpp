#include "sim/model/fit/exposure.hpp"

#include <algorithm>
#include <numeric>

namespace inferometer::sim {
namespace {

void add_to_knots(std::span<double> knots, double tokens, double steps) {
  const CurvePlace place{tokens, knots.size()};
  knots[place.from] += steps * (1 - place.share);
  knots[place.to] += steps * place.share;
}

}  // namespace

void Exposure::add(const StepLoad& load, double steps) {
  steps_ += steps;
  load_.prefill_tokens += steps * load.prefill_tokens;
  load_.prefill_pairs += steps * load.prefill_pairs;
  load_.decode_tokens += steps * load.decode_tokens;
  load_.context_tokens += steps * load.context_tokens;
  add_to_knots(by_batch_, load.decode_tokens, steps);
  if (load.prefill_tokens > 0) add_to_knots(by_prefill_, load.prefill_tokens, steps);
}

double Exposure::seconds(const StepCost& cost) const {
  return cost.overhead * steps_ + cost.per_prefill_token * load_.prefill_tokens +
         cost.per_prefill_pair * load_.prefill_pairs + cost.per_decode_token * load_.decode_tokens +
         cost.per_context_token * load_.context_tokens +
         std::inner_product(by_batch_.begin(), by_batch_.end(), cost.by_batch.begin(), 0.0) +
         std::inner_product(by_prefill_.begin(), by_prefill_.end(), cost.by_prefill.begin(), 0.0);
}

void StepLog::add(const StepCost& cost, StepLoad first, std::int64_t steps, Instant end) {
  const auto count = static_cast<double>(steps);
  first.context_tokens += first.decode_tokens * (count - 1) / 2;
  runs_.push_back({end - steps * cost.of(first), end, first, count});
}

// Each end of a span changes the weight of all later runs, and of the rest of the run that it falls in.
void StepLog::expose(std::span<const Span> spans, Exposure& exposure) const {
  std::vector<double> changes(runs_.size() + 2);
  const auto change = [&](Instant at, double weight) {
    const auto run = std::ranges::upper_bound(runs_, at, {}, &Run::end);
    if (run == runs_.end()) return;
    const double rest = std::min(to_seconds(run->end - at) / to_seconds(run->end - run->start), 1.0);
    const auto index = static_cast<std::size_t>(run - runs_.begin());
    changes[index] += weight * rest;
    changes[index + 1] += weight * (1 - rest);
  };
  for (const Span& span : spans) {
    change(span.from, span.weight);
    change(span.to, -span.weight);
  }
  double weight = 0;
  for (std::size_t i = 0; i < runs_.size(); ++i) {
    weight += changes[i];
    if (weight > 1e-12) exposure.add(runs_[i].load, weight * runs_[i].steps);
  }
}

}  // namespace inferometer::sim
