#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "base/time.hpp"
#include "net/platform.hpp"
#include "net/poller.hpp"
#include "net/read_pace.hpp"
#include "net/timer_queue.hpp"

namespace inferometer::net {

// Runs sockets and timers on one thread. It must outlive them. Only `post` and `stop` are thread-safe.
class EventLoop {
 public:
  // The loop wakes at least this often, which is how it can tell a stall of its own from a quiet spell.
  static constexpr Duration heartbeat = 5ms;

  EventLoop();

  // Changes from epoll, if the system allows. Call it on the loop's thread before any socket is watched; all
  // sockets must then be closed on that thread.
  bool try_io_uring();

  void run();
  void stop();
  void post(std::function<void()> task);

  TimerQueue& timers() { return timers_; }
  Poller& poller() { return *poller_; }
  // Between rounds the loop pauses for as long as this allows. Timers, posts and `sleeper` end a pause.
  ReadPace& pace() { return pace_; }
  Sleeper& sleeper() { return sleeper_; }

  // Destroys `object` after this round of events, which may still refer to it.
  void retire(std::shared_ptr<void> object) { retired_.push_back(std::move(object)); }

  // All that arrived before this has been handled.
  Instant caught_up_to() const { return caught_up_to_; }
  // The longest that an event now being handled can have waited for the loop.
  Duration lag(Instant at) const { return at - awake_since_; }

  Instant to_monotonic(WallTime time) const { return Instant{time.time_since_epoch() - wall_offset_}; }

  // Scratch space shared by the loop's sockets, so that an idle connection holds no buffer.
  std::span<char> plaintext_buffer() { return plaintext_buffer_; }

 private:
  void watch_alarm();
  void fetch(bool may_block);
  bool pause();
  void sample_wall_offset();
  void run_posted();

  Alarm alarm_;
  Watcher alarm_watcher_;
  Sleeper sleeper_{alarm_};
  std::unique_ptr<Poller> poller_ = make_epoll_poller();
  TimerQueue timers_;
  ReadPace pace_;
  Instant armed_ = Instant::max();
  Instant polled_at_ = now(), caught_up_to_ = polled_at_;
  Instant awake_since_;  // The poll before the last, moved up by the time spent waiting for events since.
  Duration last_sleep_{};
  Duration wall_offset_{};
  std::vector<char> plaintext_buffer_ = std::vector<char>(std::size_t{16} << 10U);
  std::vector<std::shared_ptr<void>> retired_;

  std::atomic<bool> stopped_ = false;
  std::atomic<bool> has_posted_ = false;
  std::mutex posted_mutex_;
  std::vector<std::function<void()>> posted_;
};

}  // namespace inferometer::net
