#include "report/exports/peer_report.hpp"

#include <fmt/core.h>

#include <array>
#include <map>
#include <set>

#include "base/steering.hpp"
#include "base/text.hpp"
#include "report/console.hpp"
#include "report/console_tables.hpp"
#include "report/exports/vllm_result.hpp"
#include "report/figures_json.hpp"
#include "report/log_export.hpp"

namespace inferometer::report {
namespace {

using metrics::Peer;
using metrics::PeerMetric;

constexpr std::array differences{
    "vllm bench serve: chunks are timed even if their text is empty, but not a chat's role, and ITL is the "
    "gap "
    "between chunks",
    "guidellm: time per output token includes the wait for the first; it and ITL are weighted by tokens",
    "aiperf: a request ends at its last token, and ITL is one mean for each request",
    "MLPerf (mlcommons/endpoints): times count from when a request was due, TPOT runs to the end of the "
    "reply, and percentiles take the lower rank",
    "SGLang's bench_serving: chunks with text are timed, and a request and its TPOT run to the end of the "
    "reply",
    "InferenceX: every chunk with a choice is timed, even a role or a finish reason alone"};

struct Gathered {
  Gathered(Peer peer, const RunInfo& info, const Section& whole)
      : section{whole}, figures{peer}, vllm{info, whole, {}} {}

  const Section& section;
  metrics::PeerFigures figures;
  ServingFigures vllm;  // In place of `figures`.
};

std::string vllm_json(const RunInfo& info, Gathered& gathered, const std::vector<double>& percentiles) {
  gathered.vllm.finish();
  json::Value result = vllm_setup(info, gathered.section);
  if (info.prediction) result.put("predicted", json::boolean(true));
  put_vllm_load(result, info, gathered.section);
  put_vllm_figures(result, info, gathered.section, gathered.vllm, {.percentiles = percentiles});
  std::string text = result.json();
  escape_steering(text);
  return text + '\n';
}

void write_peer_stats(json::Writer& json, const PeerMetric& metric) {
  json.field("samples", metric.samples);
  write_stats_fields(json, metric.stats, {});
  for (const auto& [p, value] : metric.stats->percentiles) json.field(fmt::format("p{}", p), value);
}

std::string peer_json(Peer peer, const RunInfo& info, std::span<const PeerMetric> latencies) {
  return json_object([&](json::Writer& json) {
    json.field("format_version", 1);
    if (info.prediction) json.field("predicted", true);
    json.field("definitions", name_of(peer));
    json.key("latency_ms").object([&] {
      for (const PeerMetric& metric : latencies)
        write_object_if(metric.stats.has_value(), json.key(metric.name),
                        [&] { write_peer_stats(json, metric); });
    });
  });
}

Row table_row(const PeerMetric& metric) {
  const auto& stats = metric.stats;
  Row row{std::string{metric.name}, stats ? rounded(stats->mean) : "-"};
  for (const double p : {50, 95, 99}) {
    row.push_back(stats ? (metrics::is_thin(p, metric.samples) ? "~" : "") + rounded(stats->percentiles.at(p))
                        : "-");
  }
  row.push_back(stats ? rounded(stats->max) : "-");
  row.push_back(with_commas(metric.samples));
  return row;
}

}  // namespace

PeerReport report_as(Peer peer, const RunInfo& info, const RunSections& sections,
                     const std::filesystem::path& log, bool colour) {
  constexpr std::int64_t whole_run = -1;
  std::map<std::int64_t, Gathered> gathered;
  gathered.try_emplace(whole_run, peer, info, sections.summary);
  if (info.load.stages.size() > 1) {
    for (const Section& stage : sections.stages) gathered.try_emplace(*stage.stage, peer, info, stage);
  }
  read_reported(info, log, [&](const Record& record) {
    for (const std::int64_t key : {whole_run, std::int64_t{record.id.stage}}) {
      const auto found = gathered.find(key);
      if (found == gathered.end()) continue;
      if (peer == Peer::vllm) {
        found->second.vllm.add(record);
      } else if (record.outcome == Outcome::success) {
        found->second.figures.add(metrics::peer_samples(peer, record, info.api));
      }
    }
  });

  std::set<double> distinct{50, 95, 99};
  distinct.insert(info.report.percentiles.begin(), info.report.percentiles.end());
  const std::vector<double> percentiles{distinct.begin(), distinct.end()};

  PeerReport report{.screen = Screen{colour}};
  const Screen console = console_screen(info, sections, colour);
  report.screen.blank_line();
  report.screen.entry("Defined as", differences[static_cast<std::size_t>(peer)]);
  report.screen.copy_entries(console, {"Model", "Window", "Status", "Requests", "Throughput"});
  for (auto& [key, each] : gathered) {
    const std::vector<PeerMetric> latencies =
        (peer == Peer::vllm ? each.vllm.latencies() : each.figures).metrics(percentiles);
    const std::string name = key == whole_run ? "summary" : fmt::format("stage_{}", key);
    report.files.emplace_back(
        fmt::format("{}_as_{}.json", name, name_of(peer)),
        peer == Peer::vllm ? vllm_json(info, each, percentiles) : peer_json(peer, info, latencies));
    const std::string heading = key == whole_run ? "Whole run (ms)" : fmt::format("Stage {} (ms)", key);
    std::vector<Row> rows{{heading, "mean", "p50", "p95", "p99", "max", "samples"}};
    for (const PeerMetric& metric : latencies) rows.push_back(table_row(metric));
    report.screen.blank_line();
    report.screen.table(rows);
  }
  add_thin_note(report.screen, sections);
  report.screen.blank_line();
  report.screen.copy_entries(console, {"Verdict"});
  return report;
}

}  // namespace inferometer::report
