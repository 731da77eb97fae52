#include "net/event_loop.hpp"

#include <algorithm>
#include <utility>

namespace inferometer::net {

void EventLoop::run() {
  polled_at_ = now();
  while (!stopped_) {
    run_posted();
    timers_.run_due(now());
    retired_.clear();
    std::size_t handled = 0;
    for (const Readiness& readiness : poll()) {
      static_cast<Watcher*>(readiness.tag)->on_ready(readiness);
      // A request that comes due must not wait for hundreds of reads.
      if (++handled % 8 == 0) timers_.run_due(now());
    }
    caught_up_to_ = polled_at_;
  }
  retired_.clear();
  stopped_ = false;
}

std::span<Readiness> EventLoop::poll() {
  const Instant previous = std::exchange(polled_at_, now());
  // A deadline that moved later costs one idle wake-up, which is cheaper than a call for every change.
  if (armed_ <= polled_at_) armed_ = Instant::max();
  const Instant wanted = std::min(timers_.next_deadline(), polled_at_ + heartbeat);
  if (wanted < armed_) poller_.set_deadline(armed_ = wanted);

  const std::span<Readiness> ready = poller_.wait(batch_);
  // Time asleep past the deadline is time in which the thread was not allowed to run.
  const Duration sleep = std::max(std::min(now(), armed_) - polled_at_, Duration::zero());
  awake_since_ = previous + std::exchange(last_sleep_, sleep) + sleep;
  if (!ready.empty()) sample_wall_offset();
  return ready;
}

void EventLoop::stop() {
  stopped_ = true;
  poller_.wake();
}

void EventLoop::post(std::function<void()> task) {
  {
    const std::scoped_lock lock{posted_mutex_};
    posted_.push_back(std::move(task));
    has_posted_ = true;
  }
  poller_.wake();
}

void EventLoop::run_posted() {
  if (!has_posted_) return;
  std::vector<std::function<void()>> tasks;
  {
    const std::scoped_lock lock{posted_mutex_};
    tasks.swap(posted_);
    has_posted_ = false;
  }
  for (const auto& task : tasks) task();
}

// Sampled at each wake-up because the wall clock can be stepped. Losing the CPU between the two clocks
// would shift every stamp by the time lost, so such a sample is taken again.
void EventLoop::sample_wall_offset() {
  for (int attempt = 0; attempt < 3; ++attempt) {
    const Instant before = now();
    const WallTime wall = std::chrono::system_clock::now();
    const Duration took = now() - before;
    wall_offset_ = wall.time_since_epoch() - (before + took / 2).time_since_epoch();
    if (took < 5us) return;
  }
}

}  // namespace inferometer::net
