#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "model/run_info.hpp"

namespace inferometer::cli {

// The flags of `report` that change what a finished run reports.
class ReportFlags {
 public:
  // This must outlive the parsing.
  void add_to(Options& options);
  void add_window_to(Options& options);  // Only --from and --to.

  // Throws UsageError for a target, limit or label that cannot be read, and for an empty window.
  void check() const;

  // Changes the run's report plan. Throws UsageError for what would judge a search's points anew.
  void apply(RunInfo& info) const;

  bool has_targets() const { return !targets_.empty(); }
  bool is_for_one_run() const { return csv_; }
  bool needs_records() const { return has_targets() || csv_ || percentiles_ || goodput_ || from_ || to_; }

  // The flags that `apply` would make the same results with.
  Arguments words() const;

  // Such as "window-10s-to-end", if a window was given.
  std::optional<std::string> window_name() const;

 private:
  void check_for_search(const ReportPlan& plan) const;

  std::optional<std::vector<double>> percentiles_;
  std::vector<std::string> targets_;
  std::optional<std::string> goodput_;
  std::optional<Duration> from_, to_;
  bool csv_ = false;
  std::optional<std::string> title_;
  std::vector<std::string> labels_;
  std::optional<std::int64_t> gpus_;
};

}  // namespace inferometer::cli
