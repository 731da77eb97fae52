#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "metrics/tail/findings.hpp"
#include "metrics/tail/slowest.hpp"
#include "model/run_info.hpp"
#include "model/server_metrics.hpp"
#include "report/layout.hpp"
#include "report/run_folder.hpp"

// Why the slowest requests of a run were slow.
namespace inferometer::report {

struct RunTails {
  std::vector<metrics::tail::StageTails> stages;
  metrics::tail::Slowest slowest;
};

// What a run's page has, from the log, without the cost of any other statistic. The servers' metrics are not
// yet weighed.
RunTails read_tails(const RunFolder& source, const RunInfo& info,
                    const std::vector<std::uint64_t>& record_counts, std::optional<std::uint32_t> only_stage,
                    std::size_t slowest);

// Entries only: for each timing, how slow its tail is and why.
Screen describe_tails(const RunInfo& info, const RunTails& tails, const std::optional<ServerMetrics>& server,
                      std::size_t max_stages, bool colour);

// The same with the slowest requests, for a terminal and for a program.
std::string tails_text(const RunInfo& info, const RunTails& tails, const std::optional<ServerMetrics>& server,
                       bool colour);
std::string tails_json(const RunInfo& info, const RunTails& tails,
                       const std::optional<ServerMetrics>& server);

std::string time_text(double seconds);
std::string_view timing_name(metrics::tail::Timing timing);

// "Prompt length", and the evidence in whole sentences.
std::string title_of(const metrics::tail::Finding& finding);
std::string evidence_of(const metrics::tail::Finding& finding, metrics::tail::Timing timing);

// With the ids, and without the columns that no request has. Empty for no request.
std::vector<Row> slowest_table(const RunInfo& info, const std::vector<metrics::tail::SlowRequest>& requests,
                               bool with_names);

}  // namespace inferometer::report
