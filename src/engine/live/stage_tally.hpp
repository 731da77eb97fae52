#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>

#include "base/time.hpp"

namespace inferometer::engine {

// What the I/O threads of one stage add up, for the thread that waits on them.
class StageTally {
 public:
  explicit StageTally(int threads) : threads_left_{threads} {}

  void on_start() {
    const std::int64_t now_in_flight = in_flight_.fetch_add(1, std::memory_order_relaxed) + 1;
    std::int64_t peak = peak_.load(std::memory_order_relaxed);
    while (peak < now_in_flight &&
           !peak_.compare_exchange_weak(peak, now_in_flight, std::memory_order_relaxed)) {
    }
  }
  void on_end() { in_flight_.fetch_sub(1, std::memory_order_relaxed); }

  void on_thread_done(Duration cpu) {
    const std::scoped_lock lock{mutex_};
    cpu_ += cpu;
    busiest_cpu_ = std::max(busiest_cpu_, cpu);
    --threads_left_;
    changed_.notify_one();
  }

  // True once every thread is done. The figures below are for then.
  bool wait_for(Duration timeout) {
    std::unique_lock lock{mutex_};
    return changed_.wait_for(lock, timeout, [&] { return threads_left_ == 0; });
  }

  Duration cpu() const { return cpu_; }
  Duration busiest_cpu() const { return busiest_cpu_; }
  std::int64_t peak_in_flight() const { return peak_; }

 private:
  std::atomic<std::int64_t> in_flight_ = 0, peak_ = 0;
  std::mutex mutex_;
  std::condition_variable changed_;
  int threads_left_;
  Duration cpu_{}, busiest_cpu_{};
};

}  // namespace inferometer::engine
