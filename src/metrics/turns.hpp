#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "metrics/samples.hpp"
#include "metrics/shelf.hpp"
#include "model/record.hpp"

namespace inferometer::metrics {

// Prompt tokens, over the successes whose usage has both counts.
struct CacheUse {
  double cached = 0, cacheable = 0;
  std::uint64_t requests = 0;

  void add(const Record& record);
  void merge(const CacheUse& other);
  std::optional<double> hit_percent() const;
};

// Of some turns of many sessions. `count` and the Stats are of successes.
struct TurnFigures : CohortFigures {
  std::uint64_t failures = 0, cancelled = 0;
  std::optional<Stats> prompt_tokens;
  CacheUse cache;

  std::uint64_t requests() const { return count + failures + cancelled; }
};

// Turns count from 1.
struct TurnRange {
  std::uint64_t first = 0, last = 0;
  TurnFigures figures;
};

struct LabelledTurns {
  TurnLabel label;
  TurnFigures figures;
};

// Requests, by what their history was made of.
struct HistoryCounts {
  std::uint64_t with_live_replies = 0, with_recorded_replies = 0, with_dropped_messages = 0, cut = 0;
};

struct TurnBreakdown {
  std::vector<TurnRange> by_turn;
  std::vector<TurnRange> by_few_turns;  // The same in a dozen or so rows.
  std::vector<LabelledTurns> by_label;  // By name, then value.
  std::uint64_t labels_left_out = 0;    // Counted once for each request and label.
  std::optional<Stats> wait;            // Before a turn, in seconds.
  HistoryCounts history;
};

// Sorts the requests of sessions by turn and by label, in bounded memory.
class TurnTally {
 public:
  static constexpr std::uint64_t single_turns = 128;  // Later ones share ranges, each twice as long.
  static constexpr std::size_t max_values = 200;      // Of one label.

  explicit TurnTally(std::size_t budget_bytes = Shelf::usual_budget) : shelf_{budget_bytes} {}

  // `record` must have a turn.
  void add(const Record& record);
  void merge(const TurnTally& other);

  TurnBreakdown figures(std::span<const double> percentiles) const;

 private:
  struct Turns {
    void add(const Record& record);
    void merge(const Turns& other);
    TurnFigures figures(std::span<const double> percentiles) const;
    std::vector<Bulk*> bulk();

    TurnFigures counts;
    Cohort successes;
    Samples prompt_tokens;
    std::uint64_t last_turn = 0;
  };

  Turns* turns_of(const std::string& name, const std::string& value);
  void grew_by(std::size_t about_bytes);
  std::vector<TurnRange> ranges(std::uint64_t singles, std::span<const double> percentiles) const;

  std::map<std::uint64_t, Shelved<Turns>> turns_;  // By the first turn of the range.
  std::map<std::string, std::map<std::string, Shelved<Turns>>> labels_;
  Shelf shelf_;
  std::uint64_t labels_left_out_ = 0;
  Samples wait_;
  HistoryCounts history_;
};

}  // namespace inferometer::metrics
