#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "model/plan/server.hpp"
#include "model/run_info.hpp"
#include "model/server_metrics.hpp"

namespace inferometer::remote {

// Gathers the servers' own metrics around a run's measured stages. It works between stages or on a thread of
// its own, never on the timed path. Only making one throws: later faults become the result's `problems`.
class MetricsCollector {
 public:
  struct Setup {
    ServerMetricsPlan plan;
    ServerPlan server;
    std::vector<Header> server_headers;
    Instant anchor;
    std::function<bool()> wants_stop;  // Ends any wait.

    Duration elapsed() const { return now() - anchor; }
  };

  virtual ~MetricsCollector() = default;

  // May wait for a scrape, to keep earlier load out of the stage, unless that load `goes_on`.
  virtual void before_stage(bool goes_on) = 0;
  // Returns the figures so far, if they are known before the run's end and are due to be saved.
  virtual std::optional<ServerMetrics> end_stage(const StageResult& result) = 0;
  virtual ServerMetrics finish() = 0;
};

// Reads the servers' /metrics itself. Throws an Error if one cannot be read now.
std::unique_ptr<MetricsCollector> scraping_collector(MetricsCollector::Setup setup);

// Asks Prometheus after the run. One that does not answer is only a problem, as in inference-perf.
std::unique_ptr<MetricsCollector> querying_collector(MetricsCollector::Setup setup);

}  // namespace inferometer::remote
