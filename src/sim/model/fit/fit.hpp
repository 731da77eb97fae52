#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "sim/model/fit/observations.hpp"
#include "sim/model/settings.hpp"

namespace inferometer::sim {

// The latencies that a stage's requests would have, on a virtual clock. Each must fit the KV cache.
// In a closed loop, only the first requests keep their recorded starts; a later one follows a predicted end.
std::vector<Latencies> replay(const ObservedStage& stage, SchedulerSettings settings);

// The server's settings, where the user knows them.
struct KnownLimits {
  std::optional<std::int64_t> slots, token_budget, kv_blocks;
};

// The batching model whose replay of `stages` is closest to what was measured.
SchedulerSettings fit(const std::vector<ObservedStage>& stages, const KnownLimits& known);

// Medians, in seconds.
struct Comparison {
  struct Pair {
    double measured = 0, predicted = 0;

    double error() const { return predicted / measured - 1; }
  };

  Pair ttft;
  std::optional<Pair> tpot;  // Absent if no reply had two tokens.
};

Comparison compare(const ObservedStage& stage, const SchedulerSettings& settings);

}  // namespace inferometer::sim
