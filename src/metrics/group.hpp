#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "metrics/figures.hpp"
#include "metrics/repeats.hpp"
#include "model/plan/report.hpp"
#include "model/record.hpp"

namespace inferometer::metrics {

// The time from each chunk to the next, in nanoseconds.
void add_gaps(std::span<const Chunk> chunks, Samples& gaps);

// Gathers records of one stage, one at a time and in bounded memory, or the groups of several stages.
class Group {
 public:
  explicit Group(ReportPlan plan);

  // `request` holds its figures, if it succeeded.
  void add(const Record& record, const RequestFigures& request, Sighting prompt = {});
  // For a record that ended outside the plan's window: its stage's time in the window counts all the same.
  void add_outside(const Record& record);
  // `other` is of one stage, later than any before it.
  void merge(const Group& other);
  std::vector<Bulk*> bulk();

  bool has_requests() const {
    return count(Count::successes) + count(Count::failures) + count(Count::cancelled) > 0;
  }
  std::uint64_t count(Count what) const { return counts_[what]; }

  // Sorts the samples, so it is not for every record.
  Figures figures(std::span<const double> percentiles) const;

 private:
  struct Span {
    Duration first = Duration::max(), last = Duration::min();

    void cover(Duration from, Duration to);
    bool is_empty() const { return first > last; }
    double seconds() const { return first < last ? to_seconds(last - first) : 0; }
  };
  struct StageSpans {
    Span all, successes, starts, dues;
  };
  struct StageSums {
    Windows windows;
    Span whole;

    void add(const StageSpans& stage);
  };

  void add_life(const Record& record);
  void add_attempt(const Record& record, Sighting prompt);
  void add_media(const std::vector<MediaInfo>& media);
  void add_token_shares(const Record& record, const RequestFigures& request);
  void add_success(const Record& record, const RequestFigures& request);
  void add_token_counts(const Record& record, const RequestFigures& request);
  void add_missing_tokens(const Record& record, const RequestFigures& request);
  void add_time(Quantity quantity, std::optional<Nanoseconds> time);
  void add_size(Quantity quantity, std::optional<std::int64_t> size);
  void add_cache_shares(const Record& record, const RequestFigures& request);
  void add_tokens(Tokens what, double part, double whole);
  void count_if(Count what, bool condition) { counts_[what] += condition ? 1 : 0; }
  Windows windows() const;

  ReportPlan plan_;
  EnumArray<Count, std::uint64_t> counts_;
  MeasuredArray<Samples> samples_;
  Samples paced_gaps_;  // What `itl` and `inter_chunk_latency` share, and neither holds.
  StageSpans spans_;
  StageSums merged_;
  EnumArray<Tokens, TokenShare> tokens_;
  Nanoseconds busy_{};
  Goodput goodput_;
  ErrorTally errors_;
  StructuredTally structured_;
};

}  // namespace inferometer::metrics
