#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace inferometer::metrics {

// Values by rising percentile. A map would take four times the room, and a long run keeps many thousands.
class Percentiles {
 public:
  using Entry = std::pair<double, double>;

  Percentiles() = default;
  explicit Percentiles(std::vector<Entry> rising) : entries_{std::move(rising)} {}

  void set(double percentile, double value);
  const double* find(double percentile) const;
  double at(double percentile) const;  // It must be there.

  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }
  bool operator==(const Percentiles&) const = default;

 private:
  std::vector<Entry> entries_;
};

// Interpolated. `share` runs from 0 to 1.
double percentile_of(std::span<const double> sorted, double share);

// Puts at each of the rising `ranks` the value that sorting would, in a fraction of the time.
void sort_at(std::span<double> values, std::span<const std::size_t> ranks);

}  // namespace inferometer::metrics
