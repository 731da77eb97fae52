#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "base/date_text.hpp"
#include "config/writer.hpp"
#include "report/pipeline_files/pipeline_files.hpp"

namespace inferometer::report {
namespace {

using config::Node;

void put(Node& parent, std::string_view path, Node value) { parent.reach(path, {}).assign(std::move(value)); }

std::string timestamp(WallTime time) {
  const auto micros = std::chrono::duration_cast<std::chrono::microseconds>(time.time_since_epoch() % 1s);
  return fmt::format("{}.{:06}Z", utc_text(time, "%Y-%m-%dT%H:%M:%S"), micros.count());
}

// Only those that a run reports, of the percentiles that the schema has.
void put_stats(Node& parent, std::string_view path, const std::optional<metrics::Stats>& stats,
               const char* units) {
  if (!stats) return;
  Node& block = parent.reach(path, {});
  put(block, "units", config::text_node(units));
  put(block, "mean", config::number_node(stats->mean));
  put(block, "min", config::number_node(stats->min));
  for (const double percentile : {0.1, 1.0, 5.0, 10.0, 25.0, 50.0, 75.0, 90.0, 95.0, 99.0, 99.9}) {
    std::string key = fmt::format("p{:g}", percentile);
    std::ranges::replace(key, '.', 'p');
    if (const double* value = stats->percentiles.find(percentile))
      put(block, key, config::number_node(*value));
  }
  put(block, "max", config::number_node(stats->max));
}

void put_aggregate(Node& all, const metrics::Figures& figures) {
  const auto count = [](std::uint64_t number) {
    return config::integer_node(static_cast<std::int64_t>(number));
  };
  put(all, "requests.total", count(figures.requests()));
  put(all, "requests.failures", count(figures.counts[metrics::Count::failures]));
  put_stats(all, "requests.input_length", figures.stats[Metric::prompt_tokens], "count");
  put_stats(all, "requests.output_length", figures.stats[Metric::output_tokens], "count");
  for (const Metric metric :
       {Metric::ttft, Metric::ntpot, Metric::tpot, Metric::itl, Metric::request_latency}) {
    const bool is_of_a_token = metric != Metric::ttft && metric != Metric::request_latency;
    put_stats(all, fmt::format("latency.{}", row_of(metric).key()), figures.stats[metric],
              is_of_a_token ? "s/token" : "s");
  }
  const auto put_rate = [&](std::string_view name, std::optional<double> amount, const char* units) {
    const std::optional<double> rate = metrics::per_second(amount, figures.windows.all);
    if (!rate) return;
    put(all, fmt::format("throughput.{}.units", name), config::text_node(units));
    put(all, fmt::format("throughput.{}.mean", name), config::number_node(*rate));
  };
  put_rate("input_token_rate", figures.total(Metric::prompt_tokens), "tokens/s");
  put_rate("output_token_rate", figures.total(Metric::output_tokens), "tokens/s");
  put_rate("total_token_rate", figures.total_tokens(), "tokens/s");
  put_rate("request_rate", figures.counts[metrics::Count::successes], "queries/s");
}

}  // namespace

std::string partial_report_file(std::uint32_t stage) {
  return fmt::format("inference-perf.partial.stage_{}.yaml", stage);
}

std::string partial_report_yaml(const RunInfo& info, const Section& stage) {
  // From the run's start, so that a report that is made again has the same.
  const auto id = static_cast<std::uint32_t>(info.anchor.time_since_epoch().count());
  Node root{.kind = Node::Kind::map};
  put(root, "version", config::text_node("0.2.1"));
  put(root, "run.uid", config::text_node(fmt::format("inference-perf-stage-{}-{:08x}", *stage.stage, id)));
  put(root, "run.eid", config::text_node(fmt::format("inference-perf-experiment-{:08x}", id)));
  if (const auto result = std::ranges::find(info.results, *stage.stage, &StageResult::stage);
      result != info.results.end()) {
    put(root, "run.time.start", config::text_node(timestamp(info.anchor + result->start)));
    put(root, "run.time.end", config::text_node(timestamp(info.anchor + result->end)));
    put(root, "run.time.duration",
        config::text_node(fmt::format("PT{:.3f}S", to_seconds(result->end - result->start))));
  }
  put_aggregate(root.reach("results.request_performance.aggregate", {}), stage.figures);
  // As a comment, since the format is another project's.
  return (info.prediction ? "# Predicted, not measured.\n" : "") + config::to_yaml(root);
}

}  // namespace inferometer::report
