#pragma once

#include <filesystem>
#include <optional>

#include "metrics/endpoints.hpp"
#include "model/run_info.hpp"

namespace inferometer::report {

// The part of a run that mlcommons/endpoints' figures cover, from the record log. `info.report.endpoints`
// must be set. Times count from the run's anchor.
struct Tracked {
  Tracked(const RunInfo& info, Status run_status, const std::filesystem::path& log);

  bool holds(const Record& record) const {
    return record.id.phase == Phase::measure && (!last_issue || record.due <= *last_issue);
  }

  Status status;
  bool is_complete = false;  // It ran to its count or its time limit, and no drain timed out.
  Duration start{}, stop{};
  std::optional<Duration> last_issue;  // For conversations: when a place first found none left.
  metrics::EndpointsFigures figures;
  metrics::EndpointsRates rates;
  std::uint64_t lost_turns = 0;  // Never sent, as an earlier turn of their conversation failed.

  metrics::SampleCounts all;  // Of every phase.
  Duration run_start{}, run_end{};
};

}  // namespace inferometer::report
