#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/control/progress.hpp"
#include "expr/target.hpp"
#include "metrics/series.hpp"
#include "metrics/trend.hpp"
#include "model/plan.hpp"
#include "model/record.hpp"
#include "model/run_info.hpp"

namespace inferometer::engine {

// Watches one stage for a reason to end it early, as far as the plan asks for that. It reads no clock.
class StageWatch {
 public:
  // `requests` is absent where only a duration limits them.
  StageWatch(const Plan& plan, const StagePlan& stage, std::optional<std::uint64_t> requests);

  void add(const Record& record);
  std::optional<StopReason> check(const Progress& progress);

 private:
  // Requests that count against a target, until no rest of the stage could make up for them.
  struct Budget {
    expr::Target target;
    double spent = 0;

    void add(const Record& record, const ReportPlan& report);
    bool is_overspent(double requests) const;
  };
  struct Moment {
    Duration elapsed;
    std::uint64_t in_flight;
  };

  bool is_hopeless(const Progress& progress) const;
  bool is_overloaded(const Progress& progress);
  bool is_precise(const Progress& progress);

  const Plan& plan_;
  const StagePlan& stage_;
  std::optional<std::uint64_t> requests_;
  std::vector<Budget> budgets_;

  bool watches_overload_;
  metrics::Trend ttft_, latency_;
  std::vector<Moment> moments_;
  int overloaded_checks_ = 0;

  std::optional<expr::Figure> figure_;
  metrics::Series series_;
  std::uint64_t next_check_ = 100;
  int precise_checks_ = 0;
};

}  // namespace inferometer::engine
