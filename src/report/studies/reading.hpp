#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/run_info.hpp"
#include "report/compare/result_files.hpp"
#include "report/sections.hpp"

namespace inferometer::report {

using Estimates = std::vector<std::pair<expr::Figure, metrics::Estimate>>;

std::optional<metrics::Estimate> find_estimate(const Estimates& estimates, const expr::Figure& figure);

// What one run measured at one load.
struct Reading {
  std::optional<std::uint32_t> stage;  // Of a run with several.
  std::optional<double> load;
  std::string_view load_unit;  // Such as "in flight" or "req/s".
  bool is_search = false;      // Then the load is its answer.
  bool is_predicted = false;
  std::string model;
  std::optional<std::int64_t> gpus;
  std::optional<double> hourly_price;
  std::uint64_t successes = 0;
  Estimates figures;
  std::vector<metrics::TargetResult> targets;
  std::vector<std::string> invalid_by, warnings;  // Codes of its verdict.
  std::string problem;                            // Why it has no figures.
};

// One for each stage; for a search, that of its answer.
std::vector<Reading> readings_of(const RunInfo& info, const RunSections& sections);

// `asked` has the targets and the GPUs.
Reading reading_of(const FileResult& result, const ReportPlan& asked);

}  // namespace inferometer::report
