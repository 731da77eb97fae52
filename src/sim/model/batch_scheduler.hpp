#pragma once

#include <optional>
#include <vector>

#include "sim/model/scheduler.hpp"

namespace inferometer::sim {

// Continuous batching: all sequences share one loop of steps, one budget of tokens a step, and one memory.
class BatchScheduler final : public Scheduler {
 public:
  explicit BatchScheduler(const SchedulerSettings& settings);

  Instant next_deadline() const override;

 private:
  struct Step {
    std::int64_t budget;
    StepLoad load;
  };

  void run_until(Instant time) override;
  void forget(Task& task, Instant at) override;

  void begin_step();
  void end_step();
  void decode(Task& task, Step& step);
  void prefill(Task& task, Step& step);
  bool make_room(Task& task, std::int64_t tokens);
  bool admit(Task& task, Step& step);
  void compute(Task& task, std::int64_t tokens);

  Batching batching_;
  Instant clock_ = Instant::min();  // The start of the step being planned; then its end.
  bool in_step_ = false;
  std::vector<Task*> batch_;  // In order of admission.
  std::vector<Task*> ending_;
};

}  // namespace inferometer::sim
