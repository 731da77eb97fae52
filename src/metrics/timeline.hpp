#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "model/metrics.hpp"
#include "model/record.hpp"

namespace inferometer::metrics {

// What happened in one slice of a run. Times are seconds, and rates are per second.
struct Moment {
  double from = 0, to = 0;  // From the run's anchor.
  double due = 0, started = 0, succeeded = 0, failed = 0;
  double in_flight = 0;                       // The mean.
  std::optional<double> output_tokens;        // As they arrived. Absent if no reply of the run has a count.
  std::optional<double> mean_ttft, max_ttft;  // Of the requests that started.
};

// A run over time, in slices that double in width as it goes on, so that their number is bounded.
class Timeline {
 public:
  static constexpr std::int64_t max_slices = 240;

  // `request` holds its figures, if it succeeded.
  void add(const Record& record, const RequestFigures& request);

  // Without gaps. Slices are widened until they hold enough requests to show rates rather than chance.
  std::vector<Moment> moments() const;

 private:
  static constexpr std::size_t ring_size = 256;

  struct Slice {
    double due = 0, started = 0, succeeded = 0, failed = 0, ended = 0, tokens = 0;
    double ends_less_starts = 0;  // The sum of the end times, less that of the start times.
    double ttfts = 0, ttft_sum = 0, ttft_max = 0;

    void merge(const Slice& other);
  };

  std::int64_t number_of(Duration time) const;
  // Those of the run are never more than the ring holds.
  Slice& slice(std::int64_t number) { return ring_[static_cast<std::uint64_t>(number) % ring_size]; }
  Slice& at(Duration time) { return slice(number_of(time)); }
  std::int64_t count() const { return number_of(last_) - number_of(first_) + 1; }
  void cover(Duration from, Duration to);
  void add_even_tokens(std::span<const Chunk> runs);
  void add_tokens(const Record& record, const RequestFigures& request);
  void widen();

  Duration width_ = 15625us;  // Doubles to whole seconds.
  Duration first_ = Duration::max(), last_ = Duration::min();
  std::vector<Slice> ring_ = std::vector<Slice>(ring_size);
  std::int64_t requests_ = 0;
  bool has_tokens_ = false;
};

}  // namespace inferometer::metrics
