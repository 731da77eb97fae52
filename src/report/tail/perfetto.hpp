#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "model/run_info.hpp"
#include "model/server_metrics.hpp"

namespace inferometer::report {

// Writes the requests in the Trace Event format, which Perfetto opens: a process for each replica, a track
// for each request in flight, and the servers' gauges as counters.
void write_perfetto_trace(const RunInfo& info, const std::filesystem::path& log,
                          const std::optional<ServerMetrics>& server, std::optional<std::uint32_t> only_stage,
                          const std::filesystem::path& target);

}  // namespace inferometer::report
