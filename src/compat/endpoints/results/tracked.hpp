#pragma once

#include <filesystem>
#include <map>
#include <optional>

#include "compat/endpoints/results/figures.hpp"
#include "compat/endpoints/results/settings.hpp"

namespace inferometer::compat::endpoints {

// The part of a run that mlcommons/endpoints' figures cover, from the record log. Times count from the run's
// anchor.
struct Tracked {
  Tracked(const RunInfo& info, Status run_status, const std::filesystem::path& log);

  bool holds(const Record& record) const {
    return record.id.phase == Phase::measure && (!last_issue || record.due <= *last_issue);
  }

  ResultSettings settings;
  Status status;
  bool is_complete = false;  // It ran to its count or its time limit, and no drain timed out.
  Duration start{}, stop{};
  std::optional<Duration> last_issue;  // For conversations: when a place first found none left.
  Figures figures;
  Rates rates;
  std::uint64_t lost_turns = 0;  // Never sent, as an earlier turn of their conversation failed.

  std::map<std::uint32_t, Responses> responses;  // By accuracy phase.
  SampleCounts all;                              // Of every phase.
  Duration run_start{}, run_end{};
};

}  // namespace inferometer::compat::endpoints
