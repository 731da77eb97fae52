#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "engine/live/prepared.hpp"

namespace inferometer::engine {

// Requests built ahead. They leave in the order their places were reserved, whichever builder is first.
class RequestQueue {
 public:
  struct Limits {
    std::size_t count, bytes;
  };
  struct Taken {
    std::unique_ptr<Prepared> request;
    bool ended = false;  // No request will ever follow.
  };

  explicit RequestQueue(Limits limits) : limits_{limits} {}

  // For builders. `reserve` blocks while the queue is full, and gives nothing once it is closed.
  std::optional<std::uint64_t> reserve();
  void put(std::uint64_t place, std::unique_ptr<Prepared> request);
  // No request has this place or a later one.
  void close_at(std::uint64_t place);

  // Never waits. If the next request is not built yet, a builder calls `when_ready` once that changes.
  Taken take(const std::function<void()>& when_ready);
  // How many requests were taken, once that is all there will be.
  std::optional<std::uint64_t> final_count();

  // True once `count` requests are ready, or no more can be for now.
  bool wait_for_head_start(std::size_t count, Duration timeout);

 private:
  bool is_full() const { return slots_.size() >= limits_.count || bytes_ >= limits_.bytes; }
  void announce(std::unique_lock<std::mutex>& lock);

  const Limits limits_;
  std::mutex mutex_;
  std::condition_variable has_room_, has_grown_;
  std::deque<std::unique_ptr<Prepared>> slots_;  // Null while being built.
  std::uint64_t first_place_ = 0;
  std::size_t ready_ = 0;  // The unbroken run at the front.
  std::size_t bytes_ = 0;
  bool closed_ = false;
  std::vector<std::function<void()>> waiting_;
};

}  // namespace inferometer::engine
