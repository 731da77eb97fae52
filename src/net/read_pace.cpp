#include "net/read_pace.hpp"

#include <algorithm>
#include <utility>

namespace inferometer::net {

void ReadPace::Smallest::add(Duration gap) {
  // One that a pause could have hidden is rarer than the window was long.
  if (gap < std::min(longest_pause, value() / 4)) window_ = std::min(4 * window_, longest_window);
  current_ = std::min(current_, gap);
  if (++count_ < window_) return;
  previous_ = std::exchange(current_, Duration::max());
  count_ = 0;
}

// Each surprise that a pause may have delayed makes the next pause harder to earn.
void ReadPace::on_end(bool was_foreseen) {
  if (was_foreseen) {
    ++foreseen_ends_;
    return;
  }
  if (foreseen_ends_ >= ends_to_foresee_) ends_to_foresee_ *= 16;
  foreseen_ends_ = 0;
}

void ReadPace::on_reads(std::size_t count, Instant at) {
  if (count == 0) return;
  const Duration each = (at - std::exchange(last_reads_, at)) / static_cast<Duration::rep>(count);
  spacing_ += (std::min(each, longest_pause) - spacing_) / 8;
}

Duration ReadPace::pause() const {
  const Duration safe = std::min(longest_pause, std::min(gaps_.value(), first_gaps_.value()) / 4);
  // A pause is one more waking, and so must spare a few.
  const bool pays = safe >= std::max<Duration>(3 * spacing_, 50us);
  return pays && foreseen_ends_ >= ends_to_foresee_ ? safe : Duration::zero();
}

}  // namespace inferometer::net
