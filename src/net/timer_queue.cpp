#include "net/timer_queue.hpp"

#include <utility>

namespace inferometer::net {

void TimerQueue::run_due(Instant time) {
  for (std::size_t budget = heap_.size(); budget > 0 && next_deadline() <= time && !heap_.empty(); --budget) {
    const Timer& timer = *heap_.front().timer;
    remove(0);
    timer.action_();
  }
}

void TimerQueue::remove(std::size_t position) {
  heap_[position].timer->position_ = Timer::unset;
  const Entry last = heap_.back();
  heap_.pop_back();
  if (position < heap_.size()) settle(position, last);
}

// Puts `entry` into the hole at `position`, moving it up or down to where the heap wants it.
void TimerQueue::settle(std::size_t position, Entry entry) {
  const auto pull_from = [&](std::size_t other) {
    heap_[position] = heap_[other];
    heap_[position].timer->position_ = position;
    position = other;
  };
  while (position > 0 && entry.deadline < heap_[(position - 1) / 2].deadline) pull_from((position - 1) / 2);
  for (std::size_t child = 2 * position + 1; child < heap_.size(); child = 2 * position + 1) {
    if (child + 1 < heap_.size() && heap_[child + 1].deadline < heap_[child].deadline) ++child;
    if (heap_[child].deadline >= entry.deadline) break;
    pull_from(child);
  }
  heap_[position] = entry;
  entry.timer->position_ = position;
}

Timer::Timer(TimerQueue& queue, std::function<void()> action) : queue_{queue}, action_{std::move(action)} {}

void Timer::set(Instant deadline) {
  if (!is_set()) {
    position_ = queue_.heap_.size();
    queue_.heap_.emplace_back();
  }
  queue_.settle(position_, {deadline, this});
}

void Timer::cancel() {
  if (is_set()) queue_.remove(position_);
}

}  // namespace inferometer::net
