#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "core/time.hpp"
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

  void run();
  void stop();
  void post(std::function<void()> task);

  TimerQueue& timers() { return timers_; }

  // Edge-triggered: a watcher that leaves something unread must call `watch_again`.
  [[nodiscard]] bool watch(int fd, Watcher& watcher) { return poller_.watch(fd, &watcher); }
  void watch_again(int fd, Watcher& watcher) { poller_.watch_again(fd, &watcher); }

  // Destroys `object` after this round of events, which may still refer to it.
  void retire(std::shared_ptr<void> object) { retired_.push_back(std::move(object)); }

  Instant to_monotonic(WallTime time) const { return Instant{time.time_since_epoch() - wall_offset_}; }

  // Scratch space shared by the loop's sockets, so that an idle connection holds no buffer.
  std::span<char> socket_buffer() { return socket_buffer_; }
  std::span<char> plaintext_buffer() { return plaintext_buffer_; }

 private:
  void sample_wall_offset();
  void run_posted();

  Poller poller_;
  TimerQueue timers_;
  Instant armed_ = Instant::max();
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
