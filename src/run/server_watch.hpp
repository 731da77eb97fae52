#pragma once

#include <memory>
#include <optional>
#include <stop_token>

#include "model/plan.hpp"
#include "model/record.hpp"
#include "model/run_info.hpp"
#include "report/run_output.hpp"

namespace inferometer::remote {
class CacheCounters;
class MetricsCollector;
}  // namespace inferometer::remote

namespace inferometer::run {

// Gathers the servers' own metrics for a run's output, if the plan asks for them, and the counters of their
// prefix caches in any case. Only the constructor throws.
class ServerWatch {
 public:
  ServerWatch(const Plan& plan, Instant anchor, bool reads_cache, const std::stop_token& stop);
  ~ServerWatch();

  void add(const Record& record);
  void before_stage();
  void add_counts(StageResult& result);  // Since then.
  void end_stage(const StageResult& result, report::RunOutput& output);
  void finish(report::RunOutput& output);

 private:
  std::unique_ptr<remote::MetricsCollector> collector_;
  std::unique_ptr<remote::CacheCounters> cache_;
  bool load_goes_on_;
  // No reading can part the first stage from a warm-up that runs into it, so its share is taken off.
  bool counts_warmup_;
  CacheCounts of_warmup_;
};

}  // namespace inferometer::run
