#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "base/time.hpp"
#include "net/platform.hpp"
#include "net/timer_queue.hpp"

namespace inferometer::net {

// Runs sockets and timers on one thread. It must outlive them. Only `post` and `stop` are thread-safe.
class EventLoop {
 public:
  class Watcher {
   public:
    virtual ~Watcher() = default;
    virtual void on_ready(const Readiness& readiness) = 0;
  };

  // The loop wakes at least this often, which is how it can tell a stall of its own from a quiet spell.
  static constexpr Duration heartbeat = 5ms;

  void run();
  void stop();
  void post(std::function<void()> task);

  TimerQueue& timers() { return timers_; }

  // Edge-triggered: a watcher that leaves something unread must call `watch_again`.
  [[nodiscard]] bool watch(int fd, Watcher& watcher) { return poller_.watch(fd, &watcher); }
  void watch_again(int fd, Watcher& watcher) { poller_.watch_again(fd, &watcher); }

  // Destroys `object` after this round of events, which may still refer to it.
  void retire(std::shared_ptr<void> object) { retired_.push_back(std::move(object)); }

  // All that arrived before this has been handled.
  Instant caught_up_to() const { return caught_up_to_; }
  // The longest that an event now being handled can have waited for the loop.
  Duration lag(Instant at) const { return at - awake_since_; }

  Instant to_monotonic(WallTime time) const { return Instant{time.time_since_epoch() - wall_offset_}; }

  // Scratch space shared by the loop's sockets, so that an idle connection holds no buffer.
  std::span<char> socket_buffer() { return socket_buffer_; }
  std::span<char> plaintext_buffer() { return plaintext_buffer_; }

 private:
  std::span<Readiness> poll();
  void sample_wall_offset();
  void run_posted();

  Poller poller_;
  TimerQueue timers_;
  Instant armed_ = Instant::max();
  std::vector<Readiness> batch_ = std::vector<Readiness>(Poller::max_batch);
  Instant polled_at_ = now(), caught_up_to_ = polled_at_;
  Instant awake_since_;  // The poll before the last, moved up by the time asleep since.
  Duration last_sleep_{};
  Duration wall_offset_{};
  std::vector<char> socket_buffer_ = std::vector<char>(std::size_t{64} << 10U);
  std::vector<char> plaintext_buffer_ = std::vector<char>(std::size_t{16} << 10U);
  std::vector<std::shared_ptr<void>> retired_;

  std::atomic<bool> stopped_ = false;
  std::atomic<bool> has_posted_ = false;
  std::mutex posted_mutex_;
  std::vector<std::function<void()>> posted_;
};

}  // namespace inferometer::net
