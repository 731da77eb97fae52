#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "metrics/bulk.hpp"
#include "metrics/percentiles.hpp"
#include "model/metrics.hpp"

namespace inferometer::metrics {

struct Stats {
  std::uint64_t count = 0;
  double total = 0, mean = 0, min = 0, max = 0;
  Percentiles percentiles;
  bool exact = true;  // Whether the percentiles are. The rest always is.

  double worst(bool higher_is_better) const { return higher_is_better ? min : max; }
};

// Counts positive numbers, each rounded to ten significant bits: within 0.1%, and exact for whole numbers up
// to 1,024. It takes 4 KiB for each doubling between the smallest and the largest.
class Histogram {
 public:
  struct Bucket {
    double value;
    std::uint64_t count;
  };

  void add(double value, std::uint64_t times);
  void merge(const Histogram& other);

  // Those in use, by rising value.
  std::vector<Bucket> buckets() const;

  std::size_t bytes() const { return counts_.capacity() * sizeof(std::uint64_t); }
  void pack(std::string& out) const;
  void unpack(std::string_view& in);

 private:
  std::uint64_t& count_of_key(std::uint64_t key);
  void reach(std::uint64_t key);

  std::uint64_t first_key_ = 0;
  std::vector<std::uint64_t> counts_;
};

// Finite numbers, in bounded memory. The percentiles depend on which were added, never on their order or
// on how they were merged.
class Samples final : public Bulk {
 public:
  // Zeros are only counted, so they do not use this up.
  static constexpr std::size_t exact_limit = 100'000;

  void add(double value) {
    min_ = std::min(min_, value);
    max_ = std::max(max_, value);
    total_ += value;
    ++count_;
    if (value == 0) {
      ++zeros_;
    } else if (value == first_) {
      ++firsts_;
    } else if (values_.size() < values_.capacity()) {
      values_.push_back(value);
    } else {
      keep(value, 1);
    }
  }
  void add(double value, std::uint64_t times);
  void add_zeros(std::uint64_t count) { add(0, count); }
  void merge(const Samples& other);

  bool empty() const { return count_ == 0; }

  // Absent with no samples. Percentiles run from 0 to 100 and interpolate linearly between neighbours.
  // Each value is divided by `unit`.
  std::optional<Stats> stats(std::span<const double> percentiles, double unit = 1) const;

  std::size_t bytes() const override;
  void pack(std::string& out) const override;
  void drop() override;
  void unpack(std::string_view& in) override;

 private:
  bool exact() const { return count_ - zeros_ <= exact_limit; }
  void keep(double value, std::uint64_t times);
  void count_rounded(double value, std::uint64_t times);
  void round_values();
  std::vector<double> exact_at(std::span<const std::size_t> ranks) const;
  std::vector<double> rounded_at(std::span<const std::size_t> ranks) const;

  std::uint64_t count_ = 0, zeros_ = 0;
  double total_ = 0;
  double min_ = std::numeric_limits<double>::infinity(), max_ = -min_;
  // Many quantities never vary, so the first value other than zero is only counted too.
  double first_ = 0;
  std::uint64_t firsts_ = 0;
  std::vector<double> values_;      // All others while exact; after that, the latest.
  std::vector<Histogram> rounded_;  // None, or one of the positive and one of the negative.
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
  void list_bulk(std::vector<Bulk*>& all);

 private:
  std::uint64_t count_ = 0;
  Samples ttft_, tpot_, request_latency_, output_tokens_;
};

}  // namespace inferometer::metrics
