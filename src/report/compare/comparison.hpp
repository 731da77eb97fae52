#pragma once

#include <optional>
#include <string>
#include <vector>

#include "metrics/change.hpp"
#include "model/plan/report.hpp"
#include "report/compare/side.hpp"

namespace inferometer::report {

// Repeats of one benchmark.
struct ComparedPoint {
  std::vector<RunLabel> values;  // Those that pair it with a point of the other side.
  std::vector<Side> runs;
  std::string fault;  // Such as "has a failed run".
};

// BASE or NEW.
struct Contender {
  std::string name;
  std::vector<ComparedPoint> points;
};

struct Comparison {
  struct Pair {
    std::string point;  // Empty if there is only one.
    std::optional<std::size_t> stage;

    std::string name() const;
  };

  std::string base_name, next_name;
  metrics::Tolerances tolerances;
  std::string base_cache, next_cache;        // "fresh" or "keep"; empty for another tool's results.
  std::size_t base_runs = 0, next_runs = 0;  // The fewest at any point.
  bool between_runs = false;                 // The intervals are from the spread between runs.
  std::vector<Pair> pairs;                   // A change's `pair` is its place here.
  std::vector<metrics::Change> changes;
  std::vector<metrics::ScoreChange> scores;
  bool only_scores = false;             // Neither run measured speed.
  std::vector<std::string> breakdowns;  // Regressions that no figure need show, as sentences.
  std::vector<std::string> invalid;     // A sentence for each side that is.
  std::vector<std::string> warnings;

  std::size_t count(metrics::ChangeVerdict verdict) const;
  bool regressed() const;
  // Without a regression: no time or rate had the interval that could have shown one.
  bool inconclusive() const;
  // The most that any unclear change needs, of those that are too bad to let pass.
  std::optional<std::uint64_t> requests_needed() const;
  std::optional<std::uint64_t> runs_needed() const;
  bool passed() const {
    return invalid.empty() && !regressed() && !inconclusive() && !requests_needed() && !runs_needed();
  }
};

// Throws an Error if the two have no figure in common, or a point's runs are not repeats.
Comparison compare(const Contender& base, const Contender& next, const metrics::Tolerances& tolerances);

std::string comparison_text(const Comparison& comparison, bool colour);
std::string comparison_markdown(const Comparison& comparison);
std::string comparison_json(const Comparison& comparison);
std::string comparison_junit(const Comparison& comparison);

}  // namespace inferometer::report
