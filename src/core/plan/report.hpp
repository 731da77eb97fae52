#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/time.hpp"

namespace inferometer {

// From `report.goodput.constraints`.
struct GoodputLimits {
  std::optional<Duration> ttft, tpot, itl, ntpot, request_latency;
};

struct ReportPlan {
  bool summary = true;
  bool per_stage = true;
  bool per_request = false;
  std::vector<double> percentiles{0.1, 1, 5, 10, 25, 50, 75, 90, 95, 99, 99.9};
  std::size_t max_error_messages = 100;
  GoodputLimits goodput;
  // From the SLO headers in `api.headers`. For a streamed reply they replace the limits above.
  std::optional<Duration> header_ttft, header_tpot;
};

struct StoragePlan {
  std::optional<std::string> folder;  // Absent: nothing is saved.
  std::string file_prefix;
};

}  // namespace inferometer
