#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "base/time.hpp"

namespace inferometer::net {

class Timer;

// Orders timers by deadline. It reads no clock.
class TimerQueue {
 public:
  // Instant::max() when no timer is set.
  Instant next_deadline() const { return heap_.empty() ? Instant::max() : heap_.front().deadline; }

  // Fires the timers due at `time`, earliest first. One that keeps setting itself in the past cannot
  // hold the caller: at most as many fire as were set on entry.
  void run_due(Instant time);

 private:
  friend class Timer;
  struct Entry {
    Instant deadline;
    Timer* timer;
  };

  void remove(std::size_t position);
  void settle(std::size_t position, Entry entry);

  std::vector<Entry> heap_;
};

// Calls `action` once for each `set`. It must not be destroyed from inside that call.
class Timer {
 public:
  Timer(TimerQueue& queue, std::function<void()> action);
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() { cancel(); }

  void set(Instant deadline);  // Replaces any earlier deadline.
  void cancel();
  bool is_set() const { return position_ != unset; }

 private:
  friend class TimerQueue;
  static constexpr std::size_t unset = ~std::size_t{0};

  TimerQueue& queue_;
  std::function<void()> action_;
  std::size_t position_ = unset;
};

}  // namespace inferometer::net
