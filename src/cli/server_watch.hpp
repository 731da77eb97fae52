#pragma once

#include <memory>

#include "core/plan.hpp"
#include "core/run_info.hpp"
#include "report/run_output.hpp"

namespace inferometer::remote {
class MetricsCollector;
}  // namespace inferometer::remote

namespace inferometer::cli {

// Gathers the servers' own metrics for a run's output, if the plan asks for them. Only the constructor
// throws.
class ServerWatch {
 public:
  ServerWatch(const Plan& plan, Instant anchor);
  ~ServerWatch();

  void before_stage();
  void end_stage(const StageResult& result, report::RunOutput& output);
  void finish(report::RunOutput& output);

 private:
  std::unique_ptr<remote::MetricsCollector> collector_;
  bool load_goes_on_;
};

}  // namespace inferometer::cli
