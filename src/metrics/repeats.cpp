#include "metrics/repeats.hpp"

#include <utility>

#include "base/random.hpp"

namespace inferometer::metrics {

Sighting Repeats::add(std::uint64_t prompt_hash) {
  const std::uint64_t hash = Rng{prompt_hash}.next();
  Sighting sighting{.exact = weight_ == 1};
  if (std::exchange(recent_[hash >> 48U], hash) == hash) {
    sighting.repeats = 1;
  } else if (sampled(hash) && !seen_.insert(hash).second) {
    sighting.repeats = weight_;
  }
  if (seen_.size() > exact_limit) {
    weight_ *= 2;
    boost::unordered::erase_if(seen_, [&](std::uint64_t kept) { return !sampled(kept); });
  }
  return sighting;
}

}  // namespace inferometer::metrics
