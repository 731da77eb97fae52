#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/header.hpp"
#include "base/time.hpp"

namespace inferometer {

// From `report.goodput.constraints`.
struct GoodputLimits {
  std::optional<Duration> ttft, tpot, itl, ntpot, request_latency;
};

// What the per-request report holds.
struct PerRequestFields {
  bool request = true, response = true, info = true, response_chunks = true;
  bool computed_metrics = false;
};

// Which files each adapter, label or URL gets.
struct GroupReports {
  bool summary = true;
  bool per_stage = false;
};

struct SessionReports {
  bool summary = true, per_stage = true;
  bool per_session = false;
};

// A part of a run, from its anchor.
struct TimeWindow {
  Duration from{};
  std::optional<Duration> to;

  bool holds(Duration time) const { return time >= from && (!to || time < *to); }
};

// What a hosted API charges for a million tokens, in any currency.
struct TokenPrices {
  double input = 0, cached_input = 0, output = 0;
};

// A replaced tool that the run stands in for. Its folder under compat/ writes its files from the records.
struct ToolPlan {
  std::string name;
  std::string settings;        // A JSON object, which only that folder reads.
  std::vector<Header> advice;  // By topic, in the words of its config.
  bool needs_texts = false;    // Records keep what was said.
};

// A fact that the user notes about a run, such as its commit.
struct RunLabel {
  std::string key, value;

  bool operator==(const RunLabel&) const = default;
};

struct ReportPlan {
  std::optional<TimeWindow> window;  // Only requests that ended in it count. Set by `report`, never by a run.
  bool summary = true;
  bool per_stage = true;
  bool per_request = false;
  PerRequestFields per_request_fields;
  GroupReports adapters, labels, urls, upstreams;
  std::vector<double> percentiles{0.1, 1, 5, 10, 25, 50, 75, 90, 95, 99, 99.9};
  std::size_t max_error_messages = 100;
  GoodputLimits goodput;
  // From the SLO headers in `api.headers`. For a streamed reply they replace the limits above.
  std::optional<Duration> header_ttft, header_tpot;
  std::vector<std::string> thresholds;  // Such as "ttft.p95 < 200ms", which expr/target.hpp reads.
  std::optional<double> hourly_price;   // Of the servers under test, in any currency.
  std::optional<TokenPrices> token_prices;
  SessionReports sessions;
  std::optional<ToolPlan> tool;
  bool csv = false;
  bool omits_log_blocks = false;  // Those that scripts read from inference-perf's log.
  std::string title;
  std::vector<RunLabel> run_labels;
  std::optional<std::int64_t> gpus;  // Of all the servers under test.

  // What to tell the user to change: `ours`, unless the tool has other words for it.
  std::string advice(std::string_view topic, std::string_view ours) const {
    for (std::size_t i = 0; tool && i < tool->advice.size(); ++i) {
      if (tool->advice[i].name == topic) return tool->advice[i].value;
    }
    return std::string{ours};
  }
};

struct StoragePlan {
  std::optional<std::string> folder;  // Absent: nothing is saved.
  std::string file_prefix;
  bool timestamped = false;  // The folder is named for the time, so a run found there is not one to replace.
};

}  // namespace inferometer
