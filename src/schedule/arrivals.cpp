#include "schedule/arrivals.hpp"

#include <algorithm>
#include <cmath>

#include "schedule/python_random.hpp"

namespace inferometer::schedule {

Arrivals::Arrivals(const OpenLoop& loop, Seed seed, std::uint32_t stage)
    : loop_{loop}, rng_{rng_for(seed, "arrival", stage)} {
  if (loop.as_python) python_ = std::make_shared<PythonRandom>(seed);
}

Duration Arrivals::next() {
  if (python_) return next_as_python();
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

// Each gap is cut to whole nanoseconds, and is at least one.
Duration Arrivals::next_as_python() {
  const double gap = -std::log(1 - python_->uniform()) / (loop_.rate / 1e9);
  const Duration whole{static_cast<std::int64_t>(std::clamp(gap, 1.0, max_seconds * 1e9))};
  return python_time_ = std::min(python_time_ + whole, from_seconds(max_seconds));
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
