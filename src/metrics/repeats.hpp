#pragma once

#include <boost/unordered/unordered_flat_set.hpp>
#include <cstdint>
#include <optional>
#include <vector>

namespace inferometer::metrics {

// What one prompt adds to the count of repeats: 0 or 1 while that is exact.
struct Sighting {
  std::uint64_t repeats = 0;
  bool exact = true;
};

// Finds prompts that equal an earlier one, in bounded memory. Past the limit it remembers a sample of the
// hashes, each of which stands for those left out, so prompts that all differ still give exactly zero.
class Repeats {
 public:
  static constexpr std::size_t exact_limit = 100'000;  // Distinct prompts.

  Sighting add(std::uint64_t prompt_hash);

 private:
  bool sampled(std::uint64_t hash) const { return (hash & (weight_ - 1)) == 0; }

  boost::unordered_flat_set<std::uint64_t> seen_;
  std::uint64_t weight_ = 1;  // One hash in so many is in the sample. A power of two.
  // Counted one by one: a few frequent prompts would swing the estimate by being in the sample or not.
  std::vector<std::optional<std::uint64_t>> recent_ =
      std::vector<std::optional<std::uint64_t>>(std::size_t{1} << 16U);
};

}  // namespace inferometer::metrics
