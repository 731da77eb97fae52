#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/plan/load.hpp"
#include "prompts/lengths.hpp"
#include "traces/rows.hpp"
#include "traces/shared_seconds.hpp"

namespace inferometer::workload {

struct TraceRules {
  BadRows bad_rows = BadRows::error;
  std::optional<Seed> arrival_seed;  // Absent unless requests are sent at the trace's times.
  // A window of up to so many rows is kept; a longer one is read again for each replay. That is also how
  // far a row may be out of order, and how far past the window a sorted file is checked.
  std::size_t rows_held = 250'000;
};

// The window of a trace file that a run replays.
class Trace {
 public:
  explicit Trace(TracePlan plan, TraceRules rules = {});

  // In time order, with times from the window's start and divided by the speed. It must not outlive this.
  std::unique_ptr<TraceRows> replay() const;

  const TracePlan& plan() const { return plan_; }
  std::uint64_t size() const { return size_; }  // At least 1.
  const LengthBounds& bounds() const { return bounds_; }
  // The tokens that a hash id stands for. Absent if the trace has no such ids.
  std::optional<std::int64_t> block_size() const { return block_size_; }
  std::uint64_t images() const { return images_; }
  bool has_text() const { return has_text_; }
  bool has_requests() const { return has_requests_; }        // Each row's content then has a `logged` one.
  const std::string& left_out() const { return left_out_; }  // As Findings describes it.
  // When the last of the first `count` rows is due.
  Duration time_of(std::uint64_t count) const;
  // Throws Error if a replay of the first `count` rows would wait for more than a day between two of them.
  void refuse_long_gap(std::uint64_t count) const;
  // "trace.csv from 10 s for 1 min at 60x"
  std::string describe() const;

 private:
  struct Gap {
    std::uint64_t rows_before, line;
    Duration length;
  };

  void add(const TraceRow& row);
  void meet_whole_seconds(bool is_generic);

  TracePlan plan_;
  TraceRules rules_;
  SharedSeconds seconds_;
  std::optional<Seed> spread_seed_;  // Absent if the times are kept.
  std::vector<TraceRow> rows_;       // Empty if there are too many.
  std::uint64_t size_ = 0;
  std::size_t weight_ = 0;
  std::optional<std::int64_t> block_size_;
  std::uint64_t images_ = 0;
  bool has_text_ = false, has_requests_ = false;
  std::string left_out_;
  Duration last_time_{};
  std::optional<Gap> long_gap_;  // The first.
  LengthBounds bounds_;
};

}  // namespace inferometer::workload
