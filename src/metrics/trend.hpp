#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "base/time.hpp"

namespace inferometer::metrics {

// How a wait changes over a stage, by when its requests started, in bounded memory.
class Trend {
 public:
  // In seconds.
  struct Waits {
    std::uint64_t count = 0;
    double total = 0, min = std::numeric_limits<double>::infinity();

    void merge(const Waits& other);
    double mean() const { return total / static_cast<double>(count); }
  };
  using Quarters = std::array<Waits, 4>;

  void add(Duration start, Duration wait);

  // In order of time, each with about a quarter of the requests.
  Quarters quarters() const;

 private:
  static constexpr std::size_t max_slices = 256;

  using Slice = std::pair<std::int64_t, Waits>;

  void widen();

  std::vector<Slice> slices_;  // Those in use, by rising number.
  Duration width_ = 1ms;
};

bool keeps_growing(const Trend::Quarters& quarters);

}  // namespace inferometer::metrics
