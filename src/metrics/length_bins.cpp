#include "metrics/length_bins.hpp"

#include <utility>

namespace inferometer::metrics {

void LengthBins::add(std::optional<std::int64_t> length) {
  if (!length || *length < 0) return;
  ++counts_[*length / width_];
  while (counts_.rbegin()->first - counts_.begin()->first >= max_bins) {
    for (const auto& [bin, count] : std::exchange(counts_, {})) counts_[bin / 2] += count;
    width_ *= 2;
  }
}

}  // namespace inferometer::metrics
