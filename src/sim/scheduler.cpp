#include "sim/scheduler.hpp"

#include <algorithm>

namespace inferometer::sim {

Scheduler::Sequence::Sequence(Scheduler& scheduler)
    : next_token_{scheduler.running_, [this, &scheduler] { scheduler.release_tokens(*this); }} {}

bool Scheduler::submit(Sequence& sequence, const Demand& demand) {
  if (std::ssize(waiting_) >= free_slots() + limits_.queue_length) return false;
  sequence.demand_ = demand;
  // A long prompt is submitted only once it is counted, after requests that arrived later.
  auto place = waiting_.end();
  while (place != waiting_.begin() && (*std::prev(place))->demand_.arrival > demand.arrival) --place;
  sequence.place_in_queue_ = waiting_.insert(place, &sequence);
  return true;
}

void Scheduler::cancel(Sequence& sequence, Instant at) {
  if (sequence.place_in_queue_) {
    waiting_.erase(*sequence.place_in_queue_);
    sequence.place_in_queue_.reset();
  } else if (sequence.next_token_.is_set()) {
    sequence.next_token_.cancel();
    free_since_.push(std::min(at, deadline_of(sequence, sequence.demand_.tokens - 1)));
  }
}

void Scheduler::advance(Instant time) {
  time_ = time;
  running_.run_due(time);
  while (next_admission() <= time) {
    admit_next();
    running_.run_due(time);  // It may have finished already, and then its slot can be the next to take.
  }
}

Instant Scheduler::next_deadline() const { return std::min(running_.next_deadline(), next_admission()); }

Instant Scheduler::next_admission() const {
  if (waiting_.empty() || free_slots() == 0) return Instant::max();
  const Instant arrival = waiting_.front()->demand_.arrival;
  return unused_slots_ > 0 ? arrival : std::max(arrival, free_since_.top());
}

void Scheduler::admit_next() {
  const Instant at = next_admission();
  if (unused_slots_ > 0) {
    --unused_slots_;
  } else {
    free_since_.pop();
  }
  Sequence& sequence = *waiting_.front();
  waiting_.pop_front();
  sequence.place_in_queue_.reset();
  sequence.first_token_due_ = at + limits_.time_to_first_token;
  sequence.next_token_.set(
      deadline_of(sequence, sequence.demand_.streamed ? 0 : sequence.demand_.tokens - 1));
  sequence.on_admitted(at, sequence.first_token_due_);
}

void Scheduler::release_tokens(Sequence& sequence) {
  const Instant end = deadline_of(sequence, sequence.demand_.tokens - 1);
  if (end <= time_) {
    free_since_.push(end);
    sequence.on_tokens_due(sequence.demand_.tokens);
    return;
  }
  const std::int64_t due = 1 + (time_ - sequence.first_token_due_) / limits_.inter_token_latency;
  sequence.next_token_.set(deadline_of(sequence, due));
  sequence.on_tokens_due(due);
}

Instant Scheduler::deadline_of(const Sequence& sequence, std::int64_t token) const {
  return sequence.first_token_due_ + token * limits_.inter_token_latency;
}

}  // namespace inferometer::sim
