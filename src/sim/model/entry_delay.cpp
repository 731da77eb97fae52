#include "sim/model/entry_delay.hpp"

#include <algorithm>
#include <cmath>

namespace inferometer::sim {
namespace {

// Stored profiles depend on these three.
constexpr double reach = 1.5;
constexpr double share_of_lengths = 0.64;  // The rest also takes a like number in flight.
constexpr double most_lift = 3;            // So that a queue is never mistaken for a delay.

double bell(double offset_squared) { return std::exp(-offset_squared / (2 * reach * reach)); }
double squared(double value) { return value * value; }

}  // namespace

LogLoad::LogLoad(const Load& load)
    : prompt_{std::log(std::max(load.prompt_tokens, 1.0))},
      output_{std::log(std::max(load.output_tokens, 1.0))},
      in_flight_{std::log(std::max(load.in_flight, 1.0))} {}

Load LogLoad::load() const { return {std::exp(prompt_), std::exp(output_), std::exp(in_flight_)}; }

double LogLoad::distance(const LogLoad& other) const {
  return std::hypot(prompt_ - other.prompt_, output_ - other.output_, in_flight_ - other.in_flight_);
}

double LogLoad::likeness(const LogLoad& other) const {
  return bell(squared(prompt_ - other.prompt_) + squared(output_ - other.output_)) *
         (share_of_lengths + (1 - share_of_lengths) * bell(squared(in_flight_ - other.in_flight_)));
}

Duration EntryDelay::of(const Load& load) const {
  double lift = 0;
  if (!by_load.empty()) {
    const LogLoad here{load};
    for (const Bump& bump : by_load) lift += bump.weight * bump.at.likeness(here);
  }
  return from_seconds(seconds(load.prompt_tokens, lift));
}

double EntryDelay::seconds(double prompt_tokens, double lift) const {
  const double usual = to_seconds(fixed) + per_token * prompt_tokens;
  return std::min(usual * std::exp(most_lift * std::tanh(lift / most_lift)), 3600.0);
}

}  // namespace inferometer::sim
