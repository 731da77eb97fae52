#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "metrics/peers.hpp"
#include "model/run_info.hpp"
#include "report/sections.hpp"

namespace inferometer::report {

// What `vllm bench serve --save-result` would have written of a stage, or of the whole run.
class VllmResult {
 public:
  // Both must outlive this.
  VllmResult(const RunInfo& info, const Section& section) : info_{info}, section_{section} {}

  // A successful request, with its samples as vLLM defines them.
  void add(const Record& record, std::span<const metrics::PeerSample> samples);

  // `latencies` must hold the median and the `percentiles`.
  std::string json(std::span<const metrics::PeerMetric> latencies, std::span<const double> percentiles) const;

 private:
  struct Second {
    std::int64_t chunks = 0, started = 0, ended = 0;
  };

  const RunInfo& info_;
  const Section& section_;
  std::map<std::int64_t, Second> seconds_;  // From the first start.
  std::vector<double> latencies_, queue_times_;
  std::uint64_t good_ = 0;
};

}  // namespace inferometer::report
