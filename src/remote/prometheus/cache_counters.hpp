#pragma once

#include <memory>
#include <optional>

#include "model/run_info.hpp"
#include "remote/prometheus/collector.hpp"

namespace inferometer::remote {

// Reads the servers' prefix-cache counters around each stage, unasked. So nothing that a server does is a
// fault, and one without them is asked only once.
class CacheCounters {
 public:
  explicit CacheCounters(const MetricsCollector::Setup& setup);
  CacheCounters(const CacheCounters&) = delete;
  CacheCounters& operator=(const CacheCounters&) = delete;
  ~CacheCounters();

  void before_stage();
  // Since then, or since this was made. Absent unless every server gave them both times.
  std::optional<CacheCounts> end_stage();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace inferometer::remote
