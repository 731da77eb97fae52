#include "schedule/arrivals.hpp"

#include <algorithm>
#include <cmath>

#include "schedule/numpy_random.hpp"
#include "schedule/python_random.hpp"

namespace inferometer::schedule {

double rate_at(const OpenLoop& loop, std::uint64_t index) {
  if (!loop.ramp || loop.count < 2) return loop.rate;
  const double progress = static_cast<double>(index) / static_cast<double>(loop.count - 1);
  return loop.ramp->shape == RampShape::linear ? std::lerp(loop.rate, loop.ramp->to, progress)
                                               : loop.rate * std::pow(loop.ramp->to / loop.rate, progress);
}

Arrivals::Arrivals(const OpenLoop& loop, Seed seed, std::uint32_t stage)
    : loop_{loop}, rng_{rng_for(seed, "arrival", stage)} {
  if (loop.as_python) python_ = std::make_shared<PythonRandom>(seed);
  if (loop.generator != Generator::numpy) return;
  numpy_ = std::make_shared<NumpyLegacy>(seed + stage);
  NumpyLegacy ahead = *numpy_;
  for (std::uint64_t i = 0; loop.arrival == Arrival::scaled && i < loop.count; ++i)
    numpy_total_ += ahead.gamma(loop.burstiness);
}

Duration Arrivals::next() {
  if (python_) return next_as_python();
  const double seconds = next_seconds();
  ++index_;
  return from_seconds(std::min(seconds, max_seconds));
}

double Arrivals::next_seconds() {
  if (loop_.arrival == Arrival::scaled) return next_scaled();
  // The tools that use NumPy's older generator sleep after a request, and not before it.
  if (index_ == 0 && (loop_.arrival == Arrival::even || loop_.generator == Generator::numpy_legacy)) return 0;
  if (loop_.ramp) return sum_ += next_gap() / rate_at(loop_, index_);
  return (sum_ += next_gap()) / loop_.rate;
}

// With a mean of 1.
double Arrivals::next_gap() {
  if (loop_.arrival == Arrival::even) return 1;
  if (numpy_) return numpy_->gamma(loop_.burstiness) / loop_.burstiness;
  return loop_.arrival == Arrival::gamma ? rng_.gamma(loop_.burstiness) / loop_.burstiness
                                         : rng_.exponential();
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
  if (numpy_total_ > 0)
    return length * std::min((sum_ += numpy_->gamma(loop_.burstiness)) / numpy_total_, 1.0);
  const auto later = static_cast<double>(loop_.count - 1 - index_);
  if (loop_.burstiness == 1) {
    sum_ += rng_.exponential() / later;
  } else if (const double own = rng_.gamma(loop_.burstiness); own > 0) {
    // The later gaps add up to one gamma draw too.
    sum_ += std::log1p(own / rng_.gamma(loop_.burstiness * later));
  }
  return length * -std::expm1(-sum_);
}

}  // namespace inferometer::schedule
