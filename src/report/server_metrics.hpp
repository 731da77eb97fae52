#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "metrics/figures.hpp"
#include "model/server_metrics.hpp"
#include "report/run_folder.hpp"
#include "report/sections.hpp"

namespace inferometer::report {

constexpr std::string_view server_metrics_file = "server_metrics.json";

// Absent if the run gathered none. metrics::ServerFigures turns it into statistics.
std::optional<ServerMetrics> read_server_metrics(const RunFolder& run);

// Writes what was gathered, and the reports that it asks for. The `sections` count the tokens for joules a
// token.
void save_server_metrics(const RunFolder& run, const ServerMetrics& metrics,
                         const RunSections* sections = nullptr);

// inference-perf's Prometheus report on a stage, or on the whole run.
std::string prometheus_json(const ServerMetrics& metrics, std::optional<std::uint32_t> stage,
                            const metrics::Figures* client = nullptr);

// One line for the console. Empty if the GPUs' power is not known.
std::string describe_energy(const ServerMetrics& metrics, const metrics::Figures& client,
                            std::optional<std::int64_t> gpus);

// One line for the console. It says so if the servers' count of requests disagrees with any `client`'s.
std::string describe_server_metrics(const ServerMetrics& metrics, const metrics::Figures* client);

}  // namespace inferometer::report
