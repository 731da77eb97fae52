#include "net/event_loop.hpp"

#include <array>
#include <utility>

namespace inferometer::net {

void EventLoop::run() {
  // A small batch, since timers wait while it is handled.
  std::array<Readiness, 32> batch{};
  while (!stopped_) {
    run_posted();
    const Instant time = now();
    timers_.run_due(time);
    retired_.clear();
    // A deadline that moved later costs one idle wake-up, which is cheaper than a call for every change.
    if (armed_ <= time) armed_ = Instant::max();
    if (timers_.next_deadline() < armed_) poller_.set_deadline(armed_ = timers_.next_deadline());

    const std::span<Readiness> ready = poller_.wait(batch);
    if (!ready.empty()) sample_wall_offset();
    for (const Readiness& readiness : ready) static_cast<Watcher*>(readiness.tag)->on_ready(readiness);
  }
  retired_.clear();
  stopped_ = false;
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
