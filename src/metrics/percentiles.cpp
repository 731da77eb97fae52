#include "metrics/percentiles.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <stdexcept>

namespace inferometer::metrics {
namespace {

// Rises with the value, negative ones included.
std::uint64_t ordered_bits(double value) {
  const auto bits = std::bit_cast<std::int64_t>(value);
  return static_cast<std::uint64_t>(bits ^ ((bits >> 63) | INT64_MIN));
}

// Deals the values into bins by their leading bits, and goes on only in those that hold a rank.
void sort_bins_at(std::span<double> values, std::span<const std::size_t> ranks, std::size_t first_rank) {
  constexpr std::size_t few = 48;
  constexpr std::size_t most_bins = 2048;
  if (values.size() <= few) {
    std::ranges::sort(values);
    return;
  }
  std::uint64_t low = UINT64_MAX;
  std::uint64_t high = 0;
  for (const double value : values) {
    low = std::min(low, ordered_bits(value));
    high = std::max(high, ordered_bits(value));
  }
  if (low == high) return;
  const auto width = [](std::uint64_t number) { return 64 - std::countl_zero(number); };
  const int shift = std::max(width(high - low) - width(std::min(values.size(), most_bins) - 1), 0);
  const auto bin_of = [&](double value) { return (ordered_bits(value) - low) >> shift; };

  std::vector<std::size_t> ends(((high - low) >> shift) + 1);
  for (const double value : values) ++ends[bin_of(value)];
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), std::size_t{0});
  for (const double value : std::vector<double>{values.begin(), values.end()})
    values[ends[bin_of(value)]++] = value;

  while (!ranks.empty()) {
    const auto end = std::ranges::upper_bound(ends, ranks.front() - first_rank);
    const std::size_t from = end == ends.begin() ? 0 : *std::prev(end);
    const std::span inside{ranks.begin(), std::ranges::lower_bound(ranks, first_rank + *end)};
    sort_bins_at(values.subspan(from, *end - from), inside, first_rank + from);
    ranks = ranks.subspan(inside.size());
  }
}

}  // namespace

void Percentiles::set(double percentile, double value) {
  const auto place = std::ranges::lower_bound(entries_, percentile, {}, &Entry::first);
  if (place != entries_.end() && place->first == percentile) {
    place->second = value;
  } else {
    entries_.emplace(place, percentile, value);
  }
}

const double* Percentiles::find(double percentile) const {
  const auto found = std::ranges::find(entries_, percentile, &Entry::first);
  return found == entries_.end() ? nullptr : &found->second;
}

double Percentiles::at(double percentile) const {
  const double* value = find(percentile);
  if (value == nullptr) throw std::out_of_range{"a percentile that was not worked out"};
  return *value;
}

double percentile_of(std::span<const double> sorted, double share) {
  const double position = (static_cast<double>(sorted.size()) - 1) * share;
  return std::lerp(sorted[static_cast<std::size_t>(position)],
                   sorted[static_cast<std::size_t>(std::ceil(position))], position - std::floor(position));
}

void sort_at(std::span<double> values, std::span<const std::size_t> ranks) {
  if (!ranks.empty()) sort_bins_at(values, ranks, 0);
}

}  // namespace inferometer::metrics
