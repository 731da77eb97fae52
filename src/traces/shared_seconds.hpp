#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/random.hpp"
#include "base/time.hpp"

// A log in whole seconds does not say when in its second a request came. Sending them all at its start would
// make bursts that never were.
namespace inferometer::workload {

// How many rows have each time, in order.
class SharedSeconds {
 public:
  void include(Duration time);

  const std::vector<std::uint64_t>& counts() const { return counts_; }
  std::uint64_t rows_sharing() const;

 private:
  std::vector<std::uint64_t> counts_;
  Duration last_{};
};

// Gives the rows that share a second uniformly random places in it, in their order.
class Spreader {
 public:
  // `seconds` must outlive this.
  Spreader(const SharedSeconds& seconds, Seed seed, double speed);

  // What to add to the next row's time. It is zero for a row that is alone in its second.
  Duration next_delay();

 private:
  const std::vector<std::uint64_t>& counts_;
  Rng rng_;
  double speed_;
  std::size_t second_ = 0;
  std::uint64_t rows_left_ = 0;
  double time_left_ = 1;  // Both of the current second.
};

}  // namespace inferometer::workload
