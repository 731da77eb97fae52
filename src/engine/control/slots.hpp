#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <queue>
#include <vector>

#include "base/time.hpp"
#include "schedule/stripe.hpp"

namespace inferometer::engine {

// Without it, a closed loop would spin through thousands of failures a second on a server that is down.
constexpr Duration rest_after_no_connection = 100ms;

template <class T>
using Earliest = std::priority_queue<T, std::vector<T>, std::greater<>>;

// One of `count` senders in a process, such as its I/O threads.
struct Lane {
  int number = 0, count = 1;
};

// Room for requests or sessions, each place free since some time from the stage's start. The places are dealt
// out over the shards and then the lanes, so that the shares add up. Without a `size` there is always room.
class Slots {
 public:
  Slots() = default;
  Slots(std::optional<std::int64_t> size, Duration ramp_up, const schedule::Stripe& stripe, Lane lane = {})
      : size_{size}, ramp_up_{ramp_up}, stripe_{stripe}, unused_{lane.number}, step_{lane.count} {}

  std::optional<Duration> free_since() const;  // Absent while all are taken.
  bool is_limited() const { return size_.has_value(); }
  void take();
  void give_back(Duration at);

 private:
  std::optional<Duration> next_unused() const;

  std::optional<std::int64_t> size_;
  Duration ramp_up_{};
  schedule::Stripe stripe_;
  std::int64_t unused_ = 0, step_ = 1;
  Earliest<Duration> returned_;
};

}  // namespace inferometer::engine
