#include "sim/model/batch_scheduler.hpp"

#include <algorithm>
#include <utility>

namespace inferometer::sim {
namespace {

std::int64_t known_tokens(const Task& task) { return task.demand.prompt_tokens + task.generated; }

bool is_decoding(const Task& task) { return task.generated > 0 && task.computed == known_tokens(task) - 1; }

}  // namespace

BatchScheduler::BatchScheduler(const SchedulerSettings& settings)
    : Scheduler{settings, WaitingQueue::Order::arrival}, batching_{*settings.batching} {}

Instant BatchScheduler::next_deadline() const {
  return in_step_ || !batch_.empty() ? clock_ : queue().next(clock_).at;
}

void BatchScheduler::run_until(Instant time) {
  for (Instant next = next_deadline(); next <= time && next != Instant::max(); next = next_deadline()) {
    clock_ = next;
    if (in_step_) {
      end_step();
    } else {
      begin_step();
    }
  }
}

void BatchScheduler::begin_step() {
  Step step{.budget = batching_.token_budget};
  const std::int64_t preemptions = statistics().preemptions;
  // By index, as preempting shortens the batch from its end.
  for (std::size_t i = 0; i < batch_.size() && step.budget > 0; ++i) {
    if (is_decoding(*batch_[i])) decode(*batch_[i], step);
  }
  for (Task* task : batch_) {
    if (task->coming == 0 && step.budget > 0) prefill(*task, step);
  }
  // What a preemption has just freed is for the sequences that are growing.
  while (statistics().preemptions == preemptions && step.budget > 0 && has_free_slot()) {
    const WaitingQueue::Turn turn = queue().next(clock_);
    if (turn.at > clock_ || !admit(*turn.task, step)) break;
  }
  in_step_ = !batch_.empty();
  if (in_step_) clock_ += batching_.cost.of(step.load);
}

void BatchScheduler::end_step() {
  in_step_ = false;
  ending_ = batch_;
  for (Task* task : ending_) {
    if (task->coming > 0) emit(*task, std::exchange(task->coming, 0), clock_);
  }
}

void BatchScheduler::decode(Task& task, Step& step) {
  const std::int64_t drafts =
      std::min({batching_.draft_tokens, task.demand.output_tokens - task.generated - 1, step.budget - 1});
  if (!make_room(task, task.computed + 1 + drafts)) return;
  step.load.add_decode(task.computed, 1 + drafts);
  step.budget -= 1 + drafts;
  std::int64_t accepted = 0;
  while (accepted < drafts && task.demand.noise.uniform() < batching_.acceptance) ++accepted;
  task.coming = 1 + accepted;
  compute(task, task.coming);
  if (drafts == 0) return;
  ++tally().drafts;
  tally().draft_tokens += drafts;
  tally().accepted_tokens += accepted;
}

void BatchScheduler::prefill(Task& task, Step& step) {
  const std::int64_t tokens = std::min(known_tokens(task) - task.computed, step.budget);
  step.load.add_prefill(task.computed, tokens);
  step.budget -= tokens;
  compute(task, tokens);
  if (task.computed == known_tokens(task)) task.coming = 1;
}

void BatchScheduler::compute(Task& task, std::int64_t tokens) {
  task.computed += tokens;
  cache().publish(task.lease, task.demand.blocks, task.computed / settings().cache.block_size);
}

// False if the task was itself the newest, and had to go.
bool BatchScheduler::make_room(Task& task, std::int64_t tokens) {
  while (!cache().grow(task.lease, settings().cache.blocks_for(tokens))) {
    Task& newest = *batch_.back();
    preempt(newest, clock_);
    if (&newest == &task) return false;
  }
  return true;
}

// False if it has to wait for memory.
bool BatchScheduler::admit(Task& task, Step& step) {
  const CacheSettings& memory = settings().cache;
  const Demand& demand = task.demand;
  // The last token is always computed, since the next one follows from it.
  const std::int64_t skippable = known_tokens(task) - 1;
  const std::int64_t hits = cache().match(demand.blocks, skippable / memory.block_size);
  Admission admission{.at = clock_, .cached_tokens = hits * memory.block_size};
  if (has_too_few_hits(task, admission.cached_tokens)) admission.answer = Answer::too_few_hits;
  if (memory.blocks_for(demand.prompt_tokens + demand.output_tokens - 1) > memory.blocks) {
    admission.answer = Answer::no_room;
  }
  if (admission.answer != Answer::admitted) {
    turn_away(task, admission);
    return true;
  }
  if (!cache().acquire(task.lease, demand.blocks, hits, memory.blocks_for(known_tokens(task)))) return false;
  const std::int64_t received = task.admission ? 0 : std::min(demand.received_tokens, skippable);
  task.computed = std::max(admission.cached_tokens, received);
  start(task, admission);
  batch_.push_back(&task);
  prefill(task, step);
  return true;
}

void BatchScheduler::forget(Task& task, Instant /*at*/) { std::erase(batch_, &task); }

}  // namespace inferometer::sim
