#pragma once

#include <optional>

#include "model/run_info.hpp"
#include "remote/prometheus/page.hpp"

namespace inferometer::remote {

struct StageCounts {
  std::optional<CacheCounts> cache;
  std::optional<SpeculationCounts> speculation;
};

// Reads the servers' counters of cache hits and of drafts around each stage, unasked. So nothing that a
// server does is a fault, and one without them is asked only once.
class CacheCounters {
 public:
  explicit CacheCounters(const MetricsCollector::Setup& setup);

  void before_stage() { before_ = read(); }
  // Since then, or since this was made. Absent unless every server gave them both times.
  StageCounts end_stage();

 private:
  std::optional<StageCounts> read();

  std::string model_;
  std::vector<Page> pages_;  // None if they did not answer at first.
  std::optional<StageCounts> before_;
};

}  // namespace inferometer::remote
