#include "net/event_loop.hpp"

#include <algorithm>
#include <utility>

namespace inferometer::net {

EventLoop::EventLoop() { watch_alarm(); }

bool EventLoop::try_io_uring() {
  std::unique_ptr<Poller> poller = make_uring_poller();
  if (!poller) return false;
  poller_ = std::move(poller);
  watch_alarm();
  return true;
}

void EventLoop::watch_alarm() {
  for (const int fd : alarm_.descriptors()) {
    if (!poller_->watch(fd, alarm_watcher_, Interest::readable)) fail_event_loop();
  }
}

void EventLoop::run() {
  // A request that comes due must not wait for hundreds of reads.
  const std::function<void()> run_timers = [this] { timers_.run_due(now()); };
  polled_at_ = now();
  for (bool paused = false; !stopped_;) {
    run_posted();
    run_timers();
    retired_.clear();
    fetch(!paused);
    const Poller::Round round = poller_->dispatch(run_timers);
    caught_up_to_ = polled_at_;
    pace_.on_reads(round.events, polled_at_);
    paused = round.events > 0 && !round.left_some && pause();
  }
  retired_.clear();
  stopped_ = false;
}

void EventLoop::fetch(bool may_block) {
  const Instant previous = std::exchange(polled_at_, now());
  // A deadline that moved later costs one idle wake-up, which is cheaper than a call for every change.
  if (armed_ <= polled_at_) armed_ = Instant::max();
  const Instant wanted = std::min(timers_.next_deadline(), polled_at_ + heartbeat);
  may_block = may_block && wanted > polled_at_;
  if (may_block && wanted < armed_) alarm_.set(armed_ = wanted);

  poller_->fetch(may_block);
  // Time asleep past the deadline is time in which the thread was not allowed to run.
  const Duration sleep = may_block ? std::min(now(), armed_) - polled_at_ : Duration::zero();
  awake_since_ = previous + std::exchange(last_sleep_, sleep) + sleep;
  sample_wall_offset();
}

bool EventLoop::pause() {
  const Duration length = pace_.pause();
  if (length == Duration::zero() || has_posted_ || sleeper_.is_crowded()) return false;
  const Instant until = std::min(polled_at_ + last_sleep_ + length, timers_.next_deadline());
  awake_since_ = polled_at_ + last_sleep_;
  // These come before all that gathered during the pause.
  for (const int fd : sleeper_.sleep(until - now())) {
    sample_wall_offset();
    poller_->receive_now(fd);
  }
  return true;
}

void EventLoop::stop() {
  stopped_ = true;
  alarm_.ring();
}

void EventLoop::post(std::function<void()> task) {
  {
    const std::scoped_lock lock{posted_mutex_};
    posted_.push_back(std::move(task));
    has_posted_ = true;
  }
  alarm_.ring();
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
