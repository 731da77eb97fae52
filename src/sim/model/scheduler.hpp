#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "sim/model/settings.hpp"
#include "sim/model/statistics.hpp"
#include "sim/model/task.hpp"
#include "sim/model/waiting_queue.hpp"

namespace inferometer::sim {

// Decides when each sequence gets a slot and when its tokens are due. It reads no clock and does no I/O.
// Its times follow from arrivals alone, so calling `advance` late delays tokens but moves no deadline.
class Scheduler {
 public:
  // It must be finished or cancelled before it is destroyed, and outlive the `advance` that last calls it.
  class Sequence : public Listener {
   public:
    const Task& task() const { return task_; }
    std::vector<Chunk>& chunks() { return task_.chunks; }

   private:
    friend class Scheduler;
    Task task_;
  };

  virtual ~Scheduler() = default;

  // False if the queue is full. Both may be called from a listener.
  [[nodiscard]] bool submit(Sequence& sequence, Demand demand);
  // Does nothing to a sequence that has finished or was never submitted.
  void cancel(Sequence& sequence, Instant at);

  void advance(Instant time);
  virtual Instant next_deadline() const = 0;  // Instant::max() when there is nothing to do.
  // For a real clock, where waking costs more than writing a token: the deadline, or a little later.
  virtual Instant next_waking() const { return next_deadline(); }

  const Statistics& statistics() const { return statistics_; }
  const WaitingQueue& queue() const { return queue_; }
  std::int64_t running() const { return running_; }
  double cache_usage() const { return cache_.usage(); }

 protected:
  Scheduler(const SchedulerSettings& settings, WaitingQueue::Order order, Detail detail = Detail::each_token);

  Detail detail() const { return detail_; }
  const SchedulerSettings& settings() const { return settings_; }
  KvCache& cache() { return cache_; }
  const KvCache& cache() const { return cache_; }
  Statistics& tally() { return statistics_; }
  bool has_free_slot() const { return running_ < settings_.slots; }

  // These two take a task out of the queue. One that was preempted keeps its first admission.
  void start(Task& task, const Admission& admission);
  void turn_away(Task& task, const Admission& admission);
  static bool has_too_few_hits(const Task& task, std::int64_t cached_tokens);
  // Gives it `tokens` at `at`, and at each of `repeats` further gaps of the same length. The last finishes
  // it.
  void emit(Task& task, std::int64_t tokens, Instant at, std::int64_t repeats = 0);
  // In its place, without `each_token`: the last of the tokens comes at `at`.
  void note_tokens(Task& task, std::int64_t tokens, Instant at);
  void preempt(Task& task, Instant at);

 private:
  virtual void run_until(Instant time) = 0;
  virtual void forget(Task& task, Instant at) = 0;  // A running task is leaving.
  virtual void on_submitted(Instant /*ready*/) {}

  void enqueue(Task& task);
  void stop(Task& task, Instant at);
  void finish(Task& task);
  void note_news(Task& task);

  SchedulerSettings settings_;
  Detail detail_;
  WaitingQueue queue_;
  KvCache cache_;
  Statistics statistics_;
  std::int64_t running_ = 0;
  std::vector<Task*> news_;
};

std::unique_ptr<Scheduler> make_scheduler(const SchedulerSettings& settings);

}  // namespace inferometer::sim
