#include "metrics/trend.hpp"

#include <algorithm>
#include <iterator>

namespace inferometer::metrics {

void Trend::Waits::merge(const Waits& other) {
  count += other.count;
  total += other.total;
  min = std::min(min, other.min);
}

void Trend::add(Duration start, Duration wait) {
  const std::int64_t number = start / width_;
  auto place = !slices_.empty() && slices_.back().first == number
                   ? std::prev(slices_.end())
                   : std::ranges::lower_bound(slices_, number, {}, &Slice::first);
  if (place == slices_.end() || place->first != number) place = slices_.emplace(place, number, Waits{});
  place->second.merge({1, to_seconds(wait), to_seconds(wait)});
  while (slices_.size() > max_slices) widen();
  if (slices_.size() == max_slices) slices_.reserve(max_slices + 1);  // Or one more would double its room.
}

void Trend::widen() {
  width_ *= 2;
  std::vector<Slice> wide;
  for (const auto& [number, waits] : slices_) {
    if (wide.empty() || wide.back().first != number / 2) wide.emplace_back(number / 2, Waits{});
    wide.back().second.merge(waits);
  }
  slices_.assign(wide.begin(), wide.end());
}

Trend::Quarters Trend::quarters() const {
  Waits all;
  for (const auto& [number, waits] : slices_) all.merge(waits);
  Quarters quarters;
  std::uint64_t before = 0;
  for (const auto& [number, waits] : slices_) {
    quarters[before * quarters.size() / all.count].merge(waits);
    before += waits.count;
  }
  return quarters;
}

// In a growing queue even the luckiest late request waits longer than the early ones did, which a stall or a
// few long prompts do not bring about.
bool keeps_growing(const Trend::Quarters& quarters) {
  constexpr double least_growth = 0.25;  // Seconds.
  if (std::ranges::any_of(quarters, [](const Trend::Waits& waits) { return waits.count < 5; })) return false;
  const double first = quarters.front().mean();
  const double last = quarters.back().mean();
  return std::ranges::is_sorted(quarters, {}, &Trend::Waits::mean) && last >= 2 * first &&
         last - first >= least_growth && last >= 1.1 * quarters[2].mean() &&
         quarters.back().min > 1.1 * first;
}

}  // namespace inferometer::metrics
