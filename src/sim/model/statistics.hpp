#pragma once

#include <cstdint>
#include <vector>

#include "base/time.hpp"

namespace inferometer::sim {

struct Histogram {
  explicit Histogram(std::vector<double> upper_bounds);

  void add(double value, std::int64_t times = 1);
  void add(Duration value, std::int64_t times = 1) { add(to_seconds(value), times); }

  std::vector<double> bounds;
  std::vector<std::int64_t> counts;  // Not cumulative. The last is of values above every bound.
  double sum = 0;
};

// What has happened so far, on the scheduler's clock, in vLLM's buckets.
struct Statistics {
  Statistics();

  std::int64_t prompt_tokens = 0, generated_tokens = 0;
  std::int64_t stopped = 0, reached_limit = 0, aborted = 0, preemptions = 0;
  std::int64_t cache_queries = 0, cache_hits = 0;  // In tokens.
  std::int64_t drafts = 0, draft_tokens = 0, accepted_tokens = 0;

  Histogram time_to_first_token, inter_token_latency, time_per_output_token;
  Histogram request_time, queue_time, inference_time, prefill_time, decode_time;
  Histogram prompt_length, output_length, max_tokens;
};

}  // namespace inferometer::sim
