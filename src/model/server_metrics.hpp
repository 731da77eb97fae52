#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "model/plan/server_metrics.hpp"

// What the servers said of themselves during a run, over all replicas. Names are ours, the same for every
// kind of server; one that no server gave is absent. Times count from the run's anchor.
namespace inferometer {

struct CounterGrowth {
  std::string name;
  double value = 0;
};

struct HistogramGrowth {
  std::string name;
  double count = 0, sum = 0;
  std::vector<double> bounds;  // Finite and rising.
  std::vector<double> counts;  // Of the observations up to each bound.
};

// One of several replicas. Its histograms have no buckets.
struct ReplicaMetrics {
  std::string name;
  std::vector<CounterGrowth> counters;
  std::vector<HistogramGrowth> histograms;
};

struct StageMetrics {
  std::uint32_t stage = 0;
  Duration start{}, end{};
  std::vector<CounterGrowth> counters;
  std::vector<HistogramGrowth> histograms;
  std::vector<ReplicaMetrics> replicas;
};

// "new_preemptions" counts those since the reading before. "gpu_watts" is the sum over "gpu_count" GPUs.
// "queue_len" and "num_requests_running" are sums; "kv_cache_usage_percentage" is a mean, from 0 to 1.
struct GaugeSeries {
  std::string name;
  std::vector<std::int64_t> times_ms;
  std::vector<double> values;  // One for each time.
};

struct ServerMetrics {
  MetricsSource source = MetricsSource::scrape;
  bool summary = true, per_stage = false;  // The reports to write.
  std::vector<std::string> problems;       // Why figures are missing, or may be off.
  std::vector<StageMetrics> stages;
  std::vector<GaugeSeries> gauges;
};

}  // namespace inferometer
