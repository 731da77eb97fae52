#include "traces/shared_seconds.hpp"

#include <cmath>

namespace inferometer::workload {

void SharedSeconds::include(Duration time) {
  if (counts_.empty() || time != last_) counts_.push_back(0);
  ++counts_.back();
  last_ = time;
}

std::uint64_t SharedSeconds::rows_sharing() const {
  std::uint64_t rows = 0;
  for (const std::uint64_t count : counts_) rows += count > 1 ? count : 0;
  return rows;
}

Spreader::Spreader(const SharedSeconds& seconds, Seed seed, double speed)
    : counts_{seconds.counts()}, rng_{rng_for(seed, "shared seconds", 0)}, speed_{speed} {}

Duration Spreader::next_delay() {
  if (rows_left_ == 0) {
    if (second_ == counts_.size()) return {};
    const std::uint64_t rows = counts_[second_++];
    if (rows == 1) return {};
    rows_left_ = rows;
    time_left_ = 1;
  }
  // The earliest of the draws that remain, so that no rows are held and sorted.
  time_left_ *= std::exp(-rng_.exponential() / static_cast<double>(rows_left_--));
  return Duration{static_cast<std::int64_t>((1 - time_left_) * 1e9 / speed_)};
}

}  // namespace inferometer::workload
