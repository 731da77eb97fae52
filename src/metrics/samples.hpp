#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "model/metrics.hpp"

namespace inferometer::metrics {

struct Stats {
  std::uint64_t count = 0;
  double total = 0, mean = 0, min = 0, max = 0;
  std::map<double, double> percentiles;
  bool exact = true;  // Whether the percentiles are. The rest always is.

  double worst(bool higher_is_better) const { return higher_is_better ? min : max; }
};

// Interpolated. `share` runs from 0 to 1.
double percentile_of(std::span<const double> sorted, double share);

// Counts positive numbers, each rounded to ten significant bits: within 0.1%, and exact for whole numbers up
// to 1,024. It takes 4 KiB for each doubling between the smallest and the largest.
class Histogram {
 public:
  struct Bucket {
    double value;
    std::uint64_t count;
  };

  void add(double value, std::uint64_t times = 1);
  void merge(const Histogram& other);

  // Those in use, by rising value.
  std::vector<Bucket> buckets() const;

 private:
  std::uint64_t& count_of_key(std::uint64_t key);

  std::uint64_t first_key_ = 0;
  std::vector<std::uint64_t> counts_;
};

// Finite numbers, in bounded memory. The percentiles depend on which were added, never on their order or
// on how they were merged.
class Samples {
 public:
  // Zeros are only counted, so they do not use this up.
  static constexpr std::size_t exact_limit = 100'000;

  void add(double value, std::uint64_t times = 1);
  void add_zeros(std::uint64_t count);
  void merge(const Samples& other);

  // Absent with no samples. Percentiles run from 0 to 100 and interpolate linearly between neighbours.
  // Each value is divided by `unit`.
  std::optional<Stats> stats(std::span<const double> percentiles, double unit = 1) const;

 private:
  bool exact() const { return non_zeros_ <= exact_limit; }
  void widen(double value);
  void add_to_histograms(double value, std::uint64_t times);
  void spill();
  std::vector<Histogram::Bucket> sorted() const;

  std::uint64_t zeros_ = 0, non_zeros_ = 0;
  double total_ = 0, min_ = 0, max_ = 0;
  std::vector<double> values_;     // While exact.
  Histogram negative_, positive_;  // After that.
};

// Counts lengths in bins of one width, which doubles until few bins span them all.
class LengthBins {
 public:
  static constexpr std::int64_t max_bins = 60;

  void add(std::optional<std::int64_t> length);

  std::int64_t width() const { return width_; }
  // Bin n starts at n times the width. Empty ones are left out.
  const std::map<std::int64_t, std::uint64_t>& counts() const { return counts_; }

 private:
  std::int64_t width_ = 1;
  std::map<std::int64_t, std::uint64_t> counts_;
};

// Some successful requests, to set beside others. Times are in seconds.
struct CohortFigures {
  std::uint64_t count = 0;
  std::optional<Stats> ttft, tpot, request_latency, output_tokens;
};

class Cohort {
 public:
  void add(const RequestFigures& request);
  void merge(const Cohort& other);
  CohortFigures figures(std::span<const double> percentiles) const;

 private:
  std::uint64_t count_ = 0;
  Samples ttft_, tpot_, request_latency_, output_tokens_;
};

}  // namespace inferometer::metrics
