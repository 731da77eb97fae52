#include "sim/model/scheduler.hpp"

#include <utility>

#include "sim/model/batch_scheduler.hpp"
#include "sim/model/delay_scheduler.hpp"

namespace inferometer::sim {

Scheduler::Scheduler(const SchedulerSettings& settings, WaitingQueue::Order order, Detail detail)
    : settings_{settings},
      detail_{detail},
      queue_{settings.adapter_slots, order},
      cache_{settings.cache.blocks} {}

bool Scheduler::submit(Sequence& sequence, Demand demand) {
  if (queue_.size() + running_ >= settings_.slots + settings_.queue_length) return false;
  Task& task = sequence.task_;
  task.listener = &sequence;
  task.demand = std::move(demand);
  task.admission.reset();
  task.generated = task.coming = 0;
  task.chunks.clear();
  task.ready = task.demand.arrival;
  if (settings_.batching) {
    task.ready += settings_.batching->entry.of({static_cast<double>(task.demand.prompt_tokens),
                                                static_cast<double>(task.demand.output_tokens),
                                                static_cast<double>(queue_.size() + running_ + 1)});
  }
  enqueue(task);
  on_submitted(task.ready);
  return true;
}

void Scheduler::enqueue(Task& task) {
  task.state = Task::State::waiting;
  queue_.add(task, task.ready);
}

void Scheduler::cancel(Sequence& sequence, Instant at) {
  Task& task = sequence.task_;
  task.admission_is_news = false;
  task.new_tokens_since.reset();
  if (task.state == Task::State::outside) return;
  if (task.state == Task::State::waiting) {
    queue_.remove(task);
    task.state = Task::State::outside;
  } else {
    stop(task, at);
  }
  ++statistics_.aborted;
}

// Listeners hear only at the end, so tokens that are overdue together come in one call, and a listener never
// finds the scheduler in the middle of a step.
void Scheduler::advance(Instant time) {
  run_until(time);
  for (Task* task : news_) {
    if (std::exchange(task->admission_is_news, false)) task->listener->on_admission(*task->admission);
    if (const auto since = std::exchange(task->new_tokens_since, std::nullopt)) {
      task->listener->on_tokens_due(task->generated, *since);
    }
  }
  news_.clear();
}

void Scheduler::note_news(Task& task) {
  if (!task.admission_is_news && !task.new_tokens_since) news_.push_back(&task);
}

void Scheduler::start(Task& task, const Admission& admission) {
  queue_.remove(task);
  queue_.hold_adapter(task.demand.adapter, admission.at);
  task.state = Task::State::running;
  ++running_;
  if (task.admission) return;
  note_news(task);
  task.admission = admission;
  task.admission_is_news = true;
  if (!settings_.cache.keeps_prefixes) return;
  statistics_.cache_queries += task.demand.prompt_tokens;
  statistics_.cache_hits += admission.cached_tokens;
}

void Scheduler::turn_away(Task& task, const Admission& admission) {
  queue_.remove(task);
  task.state = Task::State::outside;
  note_news(task);
  task.admission = admission;
  task.admission_is_news = true;
}

bool Scheduler::has_too_few_hits(const Task& task, std::int64_t cached_tokens) {
  const double rate = static_cast<double>(cached_tokens) / static_cast<double>(task.demand.prompt_tokens);
  return !task.admission && rate < task.demand.hit_threshold;
}

void Scheduler::emit(Task& task, std::int64_t tokens, Instant at, std::int64_t repeats) {
  note_news(task);
  if (!task.new_tokens_since) task.new_tokens_since = at;
  if (task.generated == 0) {
    task.first_token = task.last_token = at;
    statistics_.prompt_tokens += task.demand.prompt_tokens;
    statistics_.time_to_first_token.add(at - task.demand.arrival);
  } else {
    const Duration gap = at - task.last_token;
    task.last_token = at + repeats * gap;
    statistics_.inter_token_latency.add(gap, 1 + repeats);
  }
  task.generated += tokens * (1 + repeats);
  statistics_.generated_tokens += tokens * (1 + repeats);
  if (task.generated == task.demand.output_tokens) finish(task);
}

void Scheduler::note_tokens(Task& task, std::int64_t tokens, Instant at) {
  if (task.generated == 0) task.first_token = at;
  task.last_token = at;
  task.generated += tokens;
  const bool is_done = task.generated == task.demand.output_tokens;
  if (detail_ == Detail::gaps || task.chunks.empty()) {
    task.chunks.push_back({at.time_since_epoch(), static_cast<std::uint32_t>(tokens)});
  } else if (is_done) {
    task.chunks.push_back({at.time_since_epoch(), static_cast<std::uint32_t>(task.generated - 1)});
  }
  if (!is_done) return;
  note_news(task);
  task.new_tokens_since = task.first_token;
  stop(task, at);
}

void Scheduler::preempt(Task& task, Instant at) {
  stop(task, at);
  enqueue(task);
  ++statistics_.preemptions;
}

void Scheduler::stop(Task& task, Instant at) {
  forget(task, at);
  cache_.release(task.lease);
  queue_.release_adapter(task.demand.adapter, at);
  task.state = Task::State::outside;
  --running_;
}

void Scheduler::finish(Task& task) {
  stop(task, task.last_token);
  const Demand& demand = task.demand;
  const Instant admitted = task.admission->at;
  const Duration decoding = task.last_token - task.first_token;
  ++(demand.reaches_limit ? statistics_.reached_limit : statistics_.stopped);
  statistics_.request_time.add(task.last_token - demand.arrival);
  statistics_.queue_time.add(admitted - demand.arrival);
  statistics_.inference_time.add(task.last_token - admitted);
  statistics_.prefill_time.add(task.first_token - admitted);
  statistics_.decode_time.add(decoding);
  if (task.generated > 1) statistics_.time_per_output_token.add(decoding / (task.generated - 1));
  statistics_.prompt_length.add(static_cast<double>(demand.prompt_tokens));
  statistics_.output_length.add(static_cast<double>(task.generated));
  if (demand.max_tokens) statistics_.max_tokens.add(static_cast<double>(*demand.max_tokens));
}

std::unique_ptr<Scheduler> make_scheduler(const SchedulerSettings& settings) {
  if (settings.batching) return std::make_unique<BatchScheduler>(settings);
  return std::make_unique<DelayScheduler>(settings);
}

}  // namespace inferometer::sim
