#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <string_view>
#include <utility>
#include <vector>

#include "base/random.hpp"

namespace inferometer::workload {

// Gives each request one of several choices, independently and by weight.
class Shares {
 public:
  Shares(std::vector<double> weights, Seed seed, std::string_view purpose)
      : ends_{std::move(weights)}, rng_{Rng{seed}.fork(purpose)} {
    std::partial_sum(ends_.begin(), ends_.end(), ends_.begin());
  }

  std::size_t choice(std::uint32_t stage, std::uint64_t index) const {
    if (ends_.size() == 1) return 0;
    const double point = rng_.fork(stage).fork(index).uniform() * ends_.back();
    return static_cast<std::size_t>(std::ranges::lower_bound(ends_, point) - ends_.begin());
  }

  // How many of a stage's first `count` requests get each choice. It is kept, as each later stage asks again;
  // so this is for one thread at a time, and the result is valid until the next call.
  const std::vector<std::uint64_t>& tally(std::uint32_t stage, std::uint64_t count) const {
    if (stage >= tallies_.size()) tallies_.resize(stage + 1);
    std::vector<std::uint64_t>& counts = tallies_[stage];
    if (!counts.empty() && std::reduce(counts.begin(), counts.end()) == count) return counts;
    if (ends_.size() == 1) return counts = {count};
    counts.assign(ends_.size(), 0);
    for (std::uint64_t index = 0; index < count; ++index) ++counts[choice(stage, index)];
    return counts;
  }

 private:
  std::vector<double> ends_;
  Rng rng_;
  mutable std::vector<std::vector<std::uint64_t>> tallies_;  // By stage.
};

}  // namespace inferometer::workload
