#include "sim/model/statistics.hpp"

#include <algorithm>
#include <utility>

namespace inferometer::sim {
namespace {

std::vector<double> first_token_bounds() {
  return {0.001, 0.005, 0.01, 0.02, 0.04, 0.06, 0.08, 0.1, 0.25, 0.5, 0.75,
          1,     2.5,   5,    7.5,  10,   20,   40,   80,  160,  640, 2560};
}

std::vector<double> gap_bounds() {
  return {0.01, 0.025, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.75, 1, 2.5, 5, 7.5, 10, 20, 40, 80};
}

std::vector<double> request_bounds() {
  return {0.3, 0.5, 0.8, 1, 1.5, 2, 2.5, 5, 10, 15, 20, 30, 40, 50, 60, 120, 240, 480, 960, 1920, 7680};
}

std::vector<double> length_bounds() {
  std::vector<double> bounds;
  for (std::int64_t power = 1; power <= 10'000'000; power *= 10) {
    for (const int digit : {1, 2, 5}) bounds.push_back(static_cast<double>(digit * power));
  }
  return bounds;
}

}  // namespace

Histogram::Histogram(std::vector<double> upper_bounds)
    : bounds{std::move(upper_bounds)}, counts(bounds.size() + 1) {}

void Histogram::add(double value, std::int64_t times) {
  counts[static_cast<std::size_t>(std::ranges::lower_bound(bounds, value) - bounds.begin())] += times;
  sum += value * static_cast<double>(times);
}

Statistics::Statistics()
    : time_to_first_token{first_token_bounds()},
      inter_token_latency{gap_bounds()},
      time_per_output_token{gap_bounds()},
      request_time{request_bounds()},
      queue_time{request_bounds()},
      inference_time{request_bounds()},
      prefill_time{request_bounds()},
      decode_time{request_bounds()},
      prompt_length{length_bounds()},
      output_length{length_bounds()},
      max_tokens{length_bounds()} {}

}  // namespace inferometer::sim
