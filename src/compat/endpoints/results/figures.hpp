#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "base/names.hpp"
#include "metrics/samples.hpp"
#include "model/record.hpp"

// A run's figures as mlcommons/endpoints defines them, except that only successes count.
namespace inferometer::compat::endpoints {

// Times are in nanoseconds, and lengths in tokens.
class Series {
 public:
  static constexpr std::array<double, 12> grid{99.9, 99, 97, 95, 90, 80, 75, 50, 25, 10, 5, 1};
  static constexpr std::size_t bucket_count = 30;

  struct Summary {
    metrics::Stats stats;  // With the percentiles of the grid.
    double deviation = 0, sum_of_squares = 0;
    std::map<double, double> bounds;  // Early-stopping estimates, where there are enough values.
  };

  void add(double value);
  // Buckets span the values, so they are filled in a second pass over them.
  void add_to_bucket(double value);

  std::optional<Summary> summary() const;
  // Spaced evenly on a logarithmic scale. There is one more edge than buckets.
  const std::vector<double>& edges() const { return edges_; }
  const std::vector<std::uint64_t>& buckets() const { return buckets_; }

 private:
  metrics::Samples values_;
  std::uint64_t count_ = 0;
  double mean_ = 0, squares_ = 0, min_ = 0, max_ = 0;
  std::vector<double> edges_;
  std::vector<std::uint64_t> buckets_;
};

enum class Metric : std::uint8_t { ttft, tpot, latency, input_length, output_length, chunk_gap };
constexpr auto names_of(Metric /*tag*/) {
  return name_list("ttft_ns", "tpot_ns", "sample_latency_ns", "isl", "osl", "chunk_delta_ns");
}

struct SampleCounts {
  std::uint64_t completed = 0, failed = 0, cancelled = 0;

  void add(Outcome outcome);
  std::uint64_t issued() const { return completed + failed + cancelled; }
};

// Of one accuracy phase. A request that failed counts as empty, and one that was cut off as missing.
struct Responses {
  std::uint64_t scored = 0, empty = 0, missing = 0;
  Series lengths;  // Of the scored.

  void add(const Record& record);
  void add_to_buckets(const Record& record);  // Once all have been added, each again.
  std::uint64_t issued() const { return scored + empty + missing; }
};

struct Rates {
  std::optional<Duration> loadgen_window;  // Present if the rates are over it.
  std::optional<double> queries, tokens;   // A second.
};

// Of the tracked requests.
class Figures {
 public:
  static constexpr auto finish_reasons =
      name_list("stop", "length", "tool_calls", "content_filter", "function_call", "other");

  explicit Figures(bool with_chunk_gaps) : with_chunk_gaps_{with_chunk_gaps} {}

  void add(const Record& record);
  // Once all have been added, each again.
  void add_to_buckets(const Record& record);

  const SampleCounts& counts() const { return counts_; }
  std::uint64_t finished_by(std::size_t reason) const { return finished_by_.at(reason); }
  const Series& operator[](Metric metric) const { return series_.at(static_cast<std::size_t>(metric)); }

  std::optional<Duration> first_issue() const { return first_issue_; }
  // From `start` to the last end.
  std::optional<Duration> duration(Duration start) const;
  // From the first issue to the end of the request that was issued last. Absent if that one was cut off.
  std::optional<Duration> loadgen_window() const;
  Rates rates(Duration start, bool over_loadgen_window) const;

 private:
  void measure(const Record& record, void (Series::*take)(double));

  bool with_chunk_gaps_;
  SampleCounts counts_;
  std::array<std::uint64_t, finish_reasons.size()> finished_by_{};
  std::array<Series, names_of(Metric{}).size()> series_;
  std::optional<double> output_tokens_;
  std::optional<Duration> first_issue_, end_of_last_issued_;
  std::pair<Duration, std::uint64_t> last_issue_{Duration::min(), 0};  // With its index, for a tie.
  Duration last_end_{};
};

}  // namespace inferometer::compat::endpoints
