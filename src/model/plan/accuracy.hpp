#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/plan/data.hpp"
#include "model/sample.hpp"

namespace inferometer {

constexpr std::uint64_t max_samples = 10'000'000;  // In one phase.

// One accuracy phase. Its request i is row i modulo `rows`.
struct AccuracyDataset {
  std::string name;
  DataPlan data;
  std::string extra_body;    // In place of the API's.
  std::string ground_truth;  // A column. Empty for none, which only an external scorer allows.
  Extractor extractor = Extractor::identity;
  Scorer scorer = Scorer::pass_at_1;
  std::optional<std::uint64_t> most_rows;
  std::uint64_t rows = 0;  // Counted before the run.
  std::uint64_t repeats = 1;
  std::optional<double> min_score;

  std::uint64_t samples() const { return rows * repeats; }
};

struct AccuracyPlan {
  std::vector<AccuracyDataset> datasets;    // Never empty.
  bool only = false;                        // The plan's own stages are not run.
  std::optional<std::int64_t> concurrency;  // Absent: the load of the plan's first stage.
  std::optional<Duration> drain_timeout;
};

}  // namespace inferometer
