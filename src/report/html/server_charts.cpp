#include <algorithm>
#include <array>
#include <map>

#include "metrics/server_figures.hpp"
#include "report/html/run_charts.hpp"

namespace inferometer::report::html {
namespace {

struct Gauge {
  const char* name;
  const char* title;
  const char* unit;
  double scale;
};

constexpr std::array gauges{Gauge{"num_requests_running", "Running", "requests", 1},
                            Gauge{"queue_len", "Queued", "requests", 1},
                            Gauge{"kv_cache_usage_percentage", "KV cache in use", "%", 100},
                            Gauge{"new_preemptions", "Preemptions", "since the last reading", 1},
                            Gauge{"gpu_watts", "GPU power", "W", 1}};

// Of each run of readings the highest is kept, since a peak is what explains a slow request.
std::vector<Point> peaks_of(const GaugeSeries& series, double scale) {
  constexpr auto most = static_cast<std::size_t>(metrics::Timeline::max_slices);
  const std::size_t count = series.values.size();
  const std::size_t step = (count + most - 1) / most;
  std::vector<Point> points;
  for (std::size_t from = 0; from < count; from += step) {
    const auto readings = std::span{series.values}.subspan(from, std::min(step, count - from));
    const std::size_t at =
        from + static_cast<std::size_t>(std::ranges::max_element(readings) - readings.begin());
    points.push_back({static_cast<double>(series.times_ms[at]) / 1000, scale * series.values[at]});
  }
  return points;
}

Chart gauge_chart(const Gauge& gauge, Runs runs) {
  Chart chart{gauge.title, gauge.unit, Across::time, "Time into the run"};
  const bool alone = runs.size() == 1;
  if (alone) chart.bands = stage_bands(runs.front());
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const auto& server = runs[i].sections.server_metrics;
    if (!server) continue;
    const auto found = std::ranges::find(server->gauges, gauge.name, &GaugeSeries::name);
    if (found == server->gauges.end()) continue;
    chart.series.push_back({alone ? gauge.title : runs[i].name, nth_colour(i),
                            alone ? Stroke::area : Stroke::line, peaks_of(*found, gauge.scale)});
  }
  return chart;
}

Row stage_row(const ServerMetrics& server, std::uint32_t stage) {
  const metrics::ServerFigures figures{server, stage};
  const auto times = [](std::optional<double> value, double scale) {
    return value ? rounded(*value * scale) : "-";
  };
  Row row{std::to_string(stage), rounded(figures.rate("requests")), rounded(figures.rate("output_tokens"))};
  for (const char* name :
       {"request_queue_time", "request_prefill_time", "time_to_first_token", "request_latency"})
    row.push_back(times(figures.histogram(name).mean, 1000));
  row.push_back(times(figures.ratio("prefix_cache_hits", "prefix_cache_queries"), 100));
  row.push_back(rounded(figures.total("num_preemptions")));
  return row;
}

void add_energy_column(Screen::Table& table, const NamedRun& run, const ServerMetrics& server) {
  if (run.info.report.window || std::ranges::count(server.gauges, "gpu_watts", &GaugeSeries::name) == 0)
    return;
  table.rows.front().emplace_back("J per output token");
  for (std::size_t i = 0; i < server.stages.size(); ++i) {
    const std::uint32_t stage = server.stages[i].stage;
    const metrics::Figures* client = figures_of_stage(run.sections, stage);
    const std::optional<double> tokens = client ? client->total(Metric::output_tokens) : std::nullopt;
    const std::optional<double> joules = metrics::ServerFigures{server, stage}.joules();
    table.rows[i + 1].push_back(joules && tokens > 0 ? rounded(*joules / *tokens) : "-");
  }
}

void add_replica_table(Document& page, const ServerMetrics& server) {
  std::map<std::string, ServerMetrics> replicas;
  for (const StageMetrics& stage : server.stages) {
    for (const ReplicaMetrics& replica : stage.replicas)
      replicas[replica.name].stages.push_back(
          {stage.stage, stage.start, stage.end, replica.counters, replica.histograms});
  }
  if (replicas.empty()) return;
  Screen::Table table{{{"Replica", "Served", "Output tok/s", "Mean queue ms", "Mean TTFT ms", "Mean ITL ms",
                        "Mean request ms", "Preemptions"}}};
  for (const auto& [name, own] : replicas) {
    const metrics::ServerFigures figures{own, std::nullopt};
    const auto count = [&](const char* counter) {
      return figures.total(counter) ? rounded_count(*figures.total(counter)) : "-";
    };
    Row& row = table.rows.emplace_back(Row{name, count("requests"), rounded(figures.rate("output_tokens"))});
    for (const char* time :
         {"request_queue_time", "time_to_first_token", "inter_token_latency", "request_latency"}) {
      const std::optional<double> mean = figures.histogram(time).mean;
      row.push_back(mean ? rounded(*mean * in_ms) : "-");
    }
    row.push_back(count("num_preemptions"));
  }
  page.table(table);
}

}  // namespace

void add_server_metrics(Document& page, Runs runs) {
  page.section("Server metrics",
               "What the server says of itself, which includes any other client's traffic.");
  std::vector<Chart> charts(gauges.size());
  std::ranges::transform(gauges, charts.begin(),
                         [&](const Gauge& gauge) { return gauge_chart(gauge, runs); });
  page.charts(charts);

  const auto& server = runs.front().sections.server_metrics;
  if (runs.size() > 1 || !server || server->stages.empty()) return;
  Screen::Table table{{{"Stage", "Served req/s", "Output tok/s", "Mean queue ms", "Mean prefill ms",
                        "Mean TTFT ms", "Mean request ms", "Cache hits %", "Preemptions"}}};
  for (const StageMetrics& stage : server->stages) table.rows.push_back(stage_row(*server, stage.stage));
  add_energy_column(table, runs.front(), *server);
  page.table(table);
  add_replica_table(page, *server);
}

}  // namespace inferometer::report::html
