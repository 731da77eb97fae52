#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>

#include "core/plan/report.hpp"
#include "core/record.hpp"
#include "metrics/figures.hpp"

namespace inferometer::metrics {

// Gathers any set of records, such as a stage's or a whole run's, one at a time and in bounded memory.
class Group {
 public:
  explicit Group(ReportPlan plan);

  void add(const Record& record);
  void merge(const Group& other);

  std::uint64_t count(Count what) const { return counts_[what]; }

  // Sorts the samples, so it is not for every record.
  Figures figures(std::span<const double> percentiles) const;

 private:
  struct Span {
    Duration first = Duration::max(), last = Duration::min();

    void cover(Duration from, Duration to);
    double seconds() const { return first < last ? to_seconds(last - first) : 0; }
  };
  struct StageSpans {
    Span all, successes, starts, dues;
  };

  void add_success(const Record& record);
  void add_token_counts(const Record& record, const RequestFigures& request);
  void add_time(Quantity quantity, std::optional<Nanoseconds> time);
  void add_size(Quantity quantity, std::optional<std::int64_t> size);
  void count_if(Count what, bool condition) { counts_[what] += condition ? 1 : 0; }
  Windows windows() const;

  ReportPlan plan_;
  EnumArray<Count, std::uint64_t> counts_;
  EnumArray<Quantity, Samples> samples_;  // `itl` holds only its zeros; its gaps are `inter_chunk_latency`.
  std::map<std::uint32_t, StageSpans> stages_;
  Goodput goodput_;
  ErrorTally errors_;
};

}  // namespace inferometer::metrics
