#pragma once

#include <memory>
#include <optional>

#include "core/plan.hpp"
#include "core/run_info.hpp"
#include "report/run_output.hpp"

namespace inferometer::remote {
class CacheCounters;
class MetricsCollector;
}  // namespace inferometer::remote

namespace inferometer::cli {

// Gathers the servers' own metrics for a run's output, if the plan asks for them, and the counters of their
// prefix caches in any case. Only the constructor throws.
class ServerWatch {
 public:
  ServerWatch(const Plan& plan, Instant anchor, bool reads_cache);
  ~ServerWatch();

  void before_stage();
  std::optional<CacheCounts> cache_counts();  // Since then.
  void end_stage(const StageResult& result, report::RunOutput& output);
  void finish(report::RunOutput& output);

 private:
  std::unique_ptr<remote::MetricsCollector> collector_;
  std::unique_ptr<remote::CacheCounters> cache_;
  bool load_goes_on_;
};

}  // namespace inferometer::cli
