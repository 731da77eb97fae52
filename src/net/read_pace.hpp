#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "base/time.hpp"

namespace inferometer::net {

// How long a loop may leave its sockets unread, so as to read many at one waking. The kernel's stamps make a
// late read as good as a prompt one, until more bytes join a token in its socket. It reads no clock.
class ReadPace {
 public:
  static constexpr Duration longest_pause = 1ms;
  static constexpr std::uint32_t longest_window = 2000;

  // With `ends_release`, a request waits for each reply's end.
  explicit ReadPace(bool ends_release = false) : ends_to_foresee_{ends_release ? 8U : 0U} {}

  // From a token to what came next on its socket: zero if they were read together.
  void on_gap(Duration gap, bool after_first_token) { (after_first_token ? first_gaps_ : gaps_).add(gap); }
  // A foreseen end is that of a reply whose socket was, by then, ending any pause.
  void on_end(bool was_foreseen);
  void on_reads(std::size_t count, Instant at);

  Duration pause() const;

 private:
  // The smallest of the last `window` to twice as many; zero until there have been that many.
  class Smallest {
   public:
    explicit Smallest(std::uint32_t window) : window_{window} {}

    void add(Duration gap);
    Duration value() const { return std::min(current_, previous_); }

   private:
    std::uint32_t window_, count_ = 0;
    Duration current_ = Duration::max(), previous_{};
  };

  // Windows count gaps, not time, so that whatever the load only one gap in thousands can come as a surprise.
  // A first token is TTFT, and too rare among the others to be left to their window.
  Smallest gaps_{longest_window}, first_gaps_{32};
  std::uint64_t ends_to_foresee_, foreseen_ends_ = 0;
  Instant last_reads_;
  Duration spacing_ = longest_pause;  // Between reads, lately.
};

}  // namespace inferometer::net
