#pragma once

#include <optional>
#include <string>
#include <vector>

#include "metrics/change.hpp"
#include "report/compare/side.hpp"

namespace inferometer::report {

struct Comparison {
  std::string base_name, next_name;
  double tolerance = 0;
  std::string base_cache, next_cache;  // "fresh" or "keep"; empty for another tool's results.
  bool by_stage = false;               // Then a change's `pair` is its stage.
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
  bool passed() const { return invalid.empty() && !regressed() && !inconclusive() && !requests_needed(); }
};

// Throws an Error if the two have no figure in common.
Comparison compare(const Side& base, const Side& next, double tolerance);

std::string comparison_text(const Comparison& comparison, bool colour);
std::string comparison_markdown(const Comparison& comparison);
std::string comparison_json(const Comparison& comparison);

}  // namespace inferometer::report
