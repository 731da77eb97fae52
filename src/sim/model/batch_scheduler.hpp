#pragma once

#include <functional>
#include <vector>

#include "sim/model/scheduler.hpp"

namespace inferometer::sim {

// Continuous batching: all sequences share one loop of steps, one budget of tokens a step, and one memory.
class BatchScheduler final : public Scheduler {
 public:
  explicit BatchScheduler(const SchedulerSettings& settings, Detail detail = Detail::each_token);

  Instant next_deadline() const override;
  std::int64_t cached_blocks(const Demand& demand) const;  // Of its prompt, now.

  // Hears of each step, or run of steps, as it ends: the load of the first, and how many there were.
  std::function<void(const StepLoad&, std::int64_t)> on_steps;

 private:
  struct Step {
    std::int64_t budget;
    StepLoad load;
  };

  // Steps of the same batch, whose times grow evenly with its contexts.
  struct Run {
    Instant start;
    StepLoad load;                 // Of the first.
    double first = 0, growth = 0;  // In nanoseconds.
    std::int64_t steps = 1;

    Instant end_of(std::int64_t count) const;
  };

  void run_until(Instant time) override;
  void forget(Task& task, Instant at) override;

  void on_submitted(Instant ready) override;

  void begin_step();
  bool admit_waiting(Step& step);
  void lengthen_run();
  void end_run_by(Instant time, std::int64_t steps_after);
  void end_step();
  void decode(Task& task, Step& step);
  void prefill(Task& task, Step& step);
  bool make_room(Task& task, std::int64_t tokens);
  bool admit(Task& task, Step& step);
  void publish(Task& task);

  Batching batching_;
  Instant clock_ = Instant::min();  // The start of the step being planned; then its end.
  bool in_step_ = false;
  Run run_;
  Instant last_step_start_;
  bool is_full_ = false;      // Until a sequence ends, no other can start.
  std::vector<Task*> batch_;  // In order of admission.
  std::vector<Task*> ending_;
};

}  // namespace inferometer::sim
