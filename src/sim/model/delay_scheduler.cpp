#include "sim/model/delay_scheduler.hpp"

#include <algorithm>
#include <utility>

namespace inferometer::sim {
namespace {

// With tokens further apart than this, waking for each takes too little CPU to be worth making any late.
constexpr Duration busy_spacing = 100us;
constexpr Duration longest_rest = 500us;

Duration draw(double mean, Duration std_dev, Rng& noise) {
  const double drawn = std_dev == 0s ? mean : mean + to_seconds(std_dev) * noise.normal();
  return from_seconds(std::min(std::clamp(drawn, 0.3 * mean, 1.7 * mean), max_seconds));
}

}  // namespace

DelayScheduler::DelayScheduler(const SchedulerSettings& settings)
    : Scheduler{settings, WaitingQueue::Order::loaded_adapters_first}, unused_slots_{settings.slots} {}

Instant DelayScheduler::next_deadline() const { return std::min(next_token(), next_turn().at); }

// Tokens that come due during a rest share one waking. A reply's first and last never wait, so its TTFT, TPOT
// and latency stay as they were set.
Instant DelayScheduler::next_waking() const {
  const Instant turn = next_turn().at;
  for (const auto& [at, task] : due_) {
    if (at >= rested_at_) break;
    if (task->generated == 0 || task->generated + 1 == task->demand.output_tokens) return std::min(at, turn);
  }
  return std::min(std::max(next_token(), rested_at_), turn);
}

WaitingQueue::Turn DelayScheduler::next_turn() const {
  if (!has_free_slot()) return {};
  return queue().next(unused_slots_ > 0 ? Instant::min() : free_since_.top());
}

void DelayScheduler::run_until(Instant time) {
  const Duration gap = settings().delays.inter_token.mean;
  const bool rests = settings().bunches_tokens && gap <= running() * busy_spacing;
  rested_at_ = time + (rests ? std::min(longest_rest, gap / 20) : 0s);
  while (true) {
    const WaitingQueue::Turn turn = next_turn();
    if (!due_.empty() && next_token() <= std::min(time, turn.at)) {
      release_token(time);
    } else if (turn.task != nullptr && turn.at <= time) {
      admit(*turn.task, turn.at);
    } else {
      return;
    }
  }
}

void DelayScheduler::admit(Task& task, Instant at) {
  Admission admission{.at = at};
  if (settings().cache.keeps_prefixes) {
    const BlockHashes& hashes = task.demand.blocks;
    const std::int64_t blocks = task.demand.prompt_tokens / settings().cache.block_size;
    const std::int64_t hits = cache().match(hashes, blocks);
    admission.cached_tokens = hits * settings().cache.block_size;
    if (has_too_few_hits(task, admission.cached_tokens)) {
      admission.answer = Answer::too_few_hits;
    } else if (cache().acquire(task.lease, hashes, hits, blocks)) {
      cache().publish(task.lease, hashes, blocks);
    } else {
      admission.answer = Answer::no_room;
    }
  }
  if (admission.answer != Answer::admitted) {
    turn_away(task, admission);
    return;
  }
  if (unused_slots_ > 0) {
    --unused_slots_;
  } else {
    free_since_.pop();
  }
  admission.first_token_due = at + first_token_delay(task, admission.cached_tokens);
  start(task, admission);
  task.place = due_.emplace(*admission.first_token_due, &task);
}

Duration DelayScheduler::first_token_delay(Task& task, std::int64_t cached_tokens) const {
  Demand& demand = task.demand;
  const bool is_remote = demand.received_tokens > 0;
  const PromptDelay& delay = is_remote ? settings().delays.transfer : settings().delays.prefill;
  const auto tokens =
      static_cast<double>(is_remote ? demand.received_tokens : demand.prompt_tokens - cached_tokens);
  const double mean = to_seconds(delay.fixed) + tokens * to_seconds(delay.per_token);
  return draw(is_remote ? mean : mean * load_factor(running()), delay.std_dev, demand.noise);
}

double DelayScheduler::load_factor(std::int64_t others) const {
  if (others == 0) return 1;
  const double load = static_cast<double>(others) / static_cast<double>(settings().slots - 1);
  return 1 + (settings().delays.factor_under_load - 1) * load;
}

void DelayScheduler::release_token(Instant time) {
  const auto [at, task] = *due_.begin();
  const Delays& delays = settings().delays;
  const Delay& gap = delays.inter_token;
  // With even gaps, the overdue tokens but the last are taken at once, however many. The last frees a slot,
  // so it must keep its place among the other events.
  std::int64_t repeats = 0;
  if (task->generated > 0 && (gap.mean == 0s || (gap.std_dev == 0s && delays.factor_under_load == 1))) {
    repeats = std::max<std::int64_t>(task->demand.output_tokens - task->generated - 2, 0);
    if (gap.mean > 0s) repeats = std::min(repeats, (time - at) / gap.mean);
  }
  emit(*task, 1, at, repeats);
  if (task->state != Task::State::running) return;
  auto entry = due_.extract(task->place);
  entry.key() = task->last_token +
                draw(to_seconds(gap.mean) * load_factor(running() - 1), gap.std_dev, task->demand.noise);
  task->place = due_.insert(std::move(entry));
}

void DelayScheduler::forget(Task& task, Instant at) {
  due_.erase(task.place);
  free_since_.push(at);
}

}  // namespace inferometer::sim
