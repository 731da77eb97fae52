#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/metrics.hpp"
#include "sim/model/profile.hpp"

namespace inferometer::sim {

// What was predicted for one replica, in means.
struct OperatingPoint {
  double prompt_tokens = 1, output_tokens = 1;
  double in_flight = 1;
  double ttft = 0, tpot = 0;  // Seconds.
  bool is_open_loop = false;  // Slower steps then make larger batches, which are slower again.
};

// Nine measurements in ten lie between a prediction divided by its factor and multiplied by it.
struct Uncertainty {
  double ttft = 1, tpot = 1, latency = 1, throughput = 1;  // Of means and medians.
  double tail = 1;                                         // Of TTFT from p90 up.
  double step = 1;                                         // Of the steps' times, for `scaled`.
  std::vector<std::string> outside;                        // How the load lies beyond what was measured.

  double of(Metric metric, bool is_tail) const;
};

struct Interval {
  double low = 0, high = 0;
};

// How many times an error in the steps' times shows in a latency.
struct Gains {
  double ttft = 1, tpot = 1;
};

Gains gains_at(const Profile& profile, const OperatingPoint& point);

// What the KV cache holds, and what a step reads, on average.
double tokens_held(const Load& load);
double prompt_tokens_a_step(const Load& load);

Uncertainty uncertainty_at(const Profile& profile, const OperatingPoint& point);

inline Interval interval(double predicted, double factor) { return {predicted / factor, predicted * factor}; }

// With every step taking `factor` times as long.
Profile scaled(Profile profile, double factor);

// For a profile that nothing checks: the words to show wherever it is used.
std::optional<std::string> caveat(const Profile& profile);

}  // namespace inferometer::sim
