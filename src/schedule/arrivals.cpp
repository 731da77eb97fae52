#include "schedule/arrivals.hpp"

#include <algorithm>
#include <cmath>

namespace inferometer::schedule {

Arrivals::Arrivals(const OpenLoop& loop, Seed seed, std::uint32_t stage)
    : loop_{loop}, rng_{rng_for(seed, "arrival", stage)} {}

Duration Arrivals::next() {
  const double seconds = next_seconds();
  ++index_;
  return from_seconds(std::min(seconds, max_seconds));
}

double Arrivals::next_seconds() {
  switch (loop_.arrival) {
    case Arrival::scaled:
      return next_scaled();
    case Arrival::exponential:
      return (sum_ += rng_.exponential()) / loop_.rate;
    case Arrival::gamma:
      return (sum_ += rng_.gamma(loop_.burstiness) / loop_.burstiness) / loop_.rate;
    case Arrival::even:
      break;
  }
  return static_cast<double>(index_) / loop_.rate;
}

// N exponential gaps scaled to a fixed sum end at N - 1 sorted uniform points and at the sum. Those can be
// drawn in order without knowing the rest: the least of k points leaves a share U^(1/k) of what remained.
double Arrivals::next_scaled() {
  const double length = to_seconds(loop_.length);
  if (index_ + 1 >= loop_.count) return length;
  sum_ += rng_.exponential() / static_cast<double>(loop_.count - 1 - index_);
  return length * -std::expm1(-sum_);
}

}  // namespace inferometer::schedule
