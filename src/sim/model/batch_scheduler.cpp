#include "sim/model/batch_scheduler.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace inferometer::sim {
namespace {

// A step's time is only piecewise linear in the contexts, and a record gives a run's steps equal gaps.
constexpr std::int64_t most_steps_at_once = 256;

std::int64_t known_tokens(const Task& task) { return task.demand.prompt_tokens + task.generated; }

bool is_decoding(const Task& task) { return task.generated > 0 && task.computed == known_tokens(task) - 1; }

}  // namespace

BatchScheduler::BatchScheduler(const SchedulerSettings& settings, Detail detail)
    : Scheduler{settings, WaitingQueue::Order::arrival, detail}, batching_{*settings.batching} {}

Instant BatchScheduler::Run::end_of(std::int64_t count) const {
  const auto n = static_cast<double>(count);
  return start + Duration{static_cast<std::int64_t>(n * (first + growth * (n - 1) / 2))};
}

std::int64_t BatchScheduler::cached_blocks(const Demand& demand) const {
  return cache().match(demand.blocks, demand.prompt_tokens / settings().cache.block_size);
}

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
  const bool has_preempted = statistics().preemptions != preemptions;
  const std::size_t running_before = batch_.size();
  is_full_ = !has_preempted && !admit_waiting(step);
  in_step_ = !batch_.empty();
  if (!in_step_) return;
  run_ = {clock_, step.load, static_cast<double>(batching_.cost.of(step.load).count())};
  clock_ = run_.end_of(1);
  const bool is_steady = !has_preempted && batch_.size() == running_before && step.load.prefill_tokens == 0 &&
                         step.load.decode_tokens == static_cast<double>(running_before);
  if (is_steady && detail() != Detail::each_token && batching_.draft_tokens == 0) lengthen_run();
}

// False if it ran out of slots, tokens or memory.
bool BatchScheduler::admit_waiting(Step& step) {
  const Instant planned = batching_.lookahead && !batch_.empty() ? last_step_start_ : clock_;
  const std::int64_t most = running() + batching_.prompts_a_step.value_or(settings().slots);
  while (step.budget > 0 && has_free_slot() && running() < most) {
    const WaitingQueue::Turn turn = queue().next(planned);
    if (turn.at > planned) return true;
    if (!admit(*turn.task, step)) break;
  }
  return false;
}

// Up to the first step after which anything else may happen.
void BatchScheduler::lengthen_run() {
  const std::int64_t blocks_each = cache().free_blocks() / std::ssize(batch_);
  std::int64_t steps = most_steps_at_once;
  if (!batching_.reserves_output) steps = std::min(steps, 1 + blocks_each * settings().cache.block_size);
  for (const Task* task : batch_) steps = std::min(steps, task->demand.output_tokens - task->generated);
  if (steps == 1) return;
  const auto more = static_cast<double>(steps - 1);
  StepLoad last = run_.load;
  last.context_tokens += more * last.decode_tokens;
  last.decode_pairs += more * last.decode_tokens;
  run_.growth = (static_cast<double>(batching_.cost.of(last).count()) - run_.first) / more;
  run_.steps = steps;
  clock_ = run_.end_of(steps);
  on_submitted(queue().next(run_.start).at);
}

void BatchScheduler::on_submitted(Instant ready) {
  if (!is_full_) end_run_by(ready, batching_.lookahead ? 1 : 0);
}

// Counts from the step that is under way at `time`.
void BatchScheduler::end_run_by(Instant time, std::int64_t steps_after) {
  if (!in_step_ || run_.steps == 1 || time >= clock_) return;
  const auto counts = std::views::iota(std::int64_t{0}, run_.steps);
  const auto ends_sooner = [&](std::int64_t count) { return run_.end_of(count) < time; };
  const auto begun =
      static_cast<std::int64_t>(std::ranges::partition_point(counts, ends_sooner) - counts.begin());
  run_.steps = std::clamp<std::int64_t>(begun + steps_after, 1, run_.steps);
  clock_ = run_.end_of(run_.steps);
}

void BatchScheduler::end_step() {
  in_step_ = false;
  const std::int64_t more = run_.steps - 1;
  last_step_start_ = run_.end_of(more);
  if (on_steps) on_steps(run_.load, run_.steps);
  if (more > 0) {
    for (Task* task : batch_) make_room(*task, task->computed += more);  // The run is short enough for that.
  }
  ending_ = batch_;
  for (Task* task : ending_) {
    if (task->coming == 0) continue;
    const std::int64_t tokens = std::exchange(task->coming, 0) + more;
    detail() == Detail::each_token ? emit(*task, tokens, clock_) : note_tokens(*task, tokens, clock_);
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
  task.computed += task.coming;
  if (drafts == 0) return;
  ++tally().drafts;
  tally().draft_tokens += drafts;
  tally().accepted_tokens += accepted;
}

void BatchScheduler::prefill(Task& task, Step& step) {
  const std::int64_t tokens = std::min(known_tokens(task) - task.computed, step.budget);
  // After a prompt that was read elsewhere, this is a step like any later one.
  const bool was_received = task.demand.received_tokens > 0 && tokens == 1;
  was_received ? step.load.add_decode(task.computed, 1) : step.load.add_prefill(task.computed, tokens);
  step.budget -= tokens;
  task.computed += tokens;
  publish(task);
  if (task.computed == known_tokens(task)) task.coming = 1;
}

void BatchScheduler::publish(Task& task) {
  cache().publish(task.lease, task.demand.blocks, task.computed / settings().cache.block_size);
}

// False if the task was itself the newest, and had to go.
bool BatchScheduler::make_room(Task& task, std::int64_t tokens) {
  if (tokens <= task.lease.blocks() * settings().cache.block_size) return true;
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
  const std::int64_t at_end = memory.blocks_for(demand.prompt_tokens + demand.output_tokens - 1);
  if (at_end > memory.blocks) admission.answer = Answer::no_room;
  if (admission.answer != Answer::admitted) {
    turn_away(task, admission);
    return true;
  }
  const std::int64_t blocks = batching_.reserves_output ? at_end : memory.blocks_for(known_tokens(task));
  if (!cache().acquire(task.lease, demand.blocks, hits, blocks)) return false;
  const std::int64_t received = task.admission ? 0 : std::min(demand.received_tokens, skippable);
  task.computed = std::max(admission.cached_tokens, received);
  start(task, admission);
  batch_.push_back(&task);
  prefill(task, step);
  return true;
}

// No other sequence can know a reply before its end, so its blocks are published only now.
void BatchScheduler::forget(Task& task, Instant at) {
  publish(task);
  std::erase(batch_, &task);
  end_run_by(at, 0);
}

}  // namespace inferometer::sim
