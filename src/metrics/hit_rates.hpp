#pragma once

#include <cstdint>
#include <optional>

#include "metrics/figures.hpp"
#include "metrics/validity_checks.hpp"
#include "model/run_info.hpp"

namespace inferometer::metrics {

// How the server's prefix cache served a stage or a run. Rates are shares of the prompt tokens.
struct HitRates {
  std::optional<double> hit_rate;
  bool from_counters = false;     // And not from the replies' usage.
  bool is_ours = true;            // False if the counters' queries are not just our prompts.
  std::optional<double> implied;  // By the workload.
  double excused = 0;             // What a chat template, special tokens and a salt can add to that.

  std::optional<double> unintended() const;
};

// Without a stage: of them all. The counters say nothing of a part, such as one adapter.
HitRates hit_rates(const RunInfo& info, std::optional<std::uint32_t> stage, bool is_part,
                   const Figures& figures);

Finding cache_hits(const StageEvidence& stage);

}  // namespace inferometer::metrics
