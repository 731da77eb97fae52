#include "report/server_metrics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "metrics/server_figures.hpp"
#include "records/server_metrics_file.hpp"
#include "report/figures_json.hpp"
#include "report/layout.hpp"

namespace inferometer::report {
namespace {

using metrics::ServerFigures;

std::optional<double> times(std::optional<double> value, double factor) {
  return value ? std::optional{*value * factor} : std::nullopt;
}

std::optional<double> hit_percent(const ServerFigures& figures, const std::string& cache) {
  return times(figures.ratio(cache + "_hits", cache + "_queries"), 100);
}

// Every key is always there, in its shape, with nulls for what the server did not give.
void write_successes(json::Writer& json, const ServerFigures& figures) {
  const auto number = [&](std::string_view key, std::optional<double> value) {
    json.field(key, value ? std::optional{std::round(*value * 1e6) / 1e6} : std::nullopt);
  };
  const auto mean = [&](std::string_view key, std::optional<double> value) {
    json.key(key).object([&] { number("mean", value); });
  };
  const auto stats = [&](std::string_view key, const metrics::ServerStats& values) {
    json.key(key).object([&] {
      number("mean", values.mean);
      number("median", values.median);
      number("p90", values.p90);
      number("p99", values.p99);
    });
  };
  const auto length = [&](std::string_view key, std::string_view counter) {
    json.key(key).object([&] {
      number("mean", figures.ratio(counter, "requests"));
      number("rate", figures.rate(counter));
    });
  };

  number("count", figures.total("requests"));
  number("rate", figures.rate("requests"));
  length("prompt_len", "prompt_tokens");
  length("output_len", "output_tokens");
  for (const char* key : {"queue_len", "num_requests_running", "num_requests_swapped"}) {
    mean(key, figures.gauge(key).mean);
  }
  stats("kv_cache_usage_percentage", figures.gauge("kv_cache_usage_percentage"));
  mean("num_preemptions_total", figures.total("num_preemptions"));
  for (const std::string cache : {"prefix_cache", "external_prefix_cache", "mm_cache"}) {
    mean(cache + "_hit_percent", hit_percent(figures, cache));
  }
  for (const char* key :
       {"request_latency", "time_to_first_token", "time_per_output_token", "inter_token_latency",
        "request_queue_time", "request_inference_time", "request_prefill_time", "request_decode_time",
        "kv_block_idle_before_evict", "kv_block_lifetime", "kv_block_reuse_gap", "request_prompt_tokens",
        "request_generation_tokens", "request_max_num_generation_tokens", "request_params_n",
        "request_params_max_tokens", "request_prefill_kv_computed_tokens", "iteration_tokens"}) {
    stats(key, figures.histogram(key));
  }
  number("request_success_count", figures.total("requests"));
  for (const char* key : {"prompt_tokens_cached", "corrupted_requests"}) number(key, figures.total(key));
}

std::optional<double> joules_per(const ServerFigures& figures, std::optional<double> amount) {
  return amount > 0 ? times(figures.joules(), 1 / *amount) : std::nullopt;
}

void write_energy(json::Writer& json, const ServerFigures& figures, const metrics::Figures* client) {
  json.field("gpus", figures.gauge("gpu_count").mean);
  json.field("mean_watts", joules_per(figures, figures.seconds()));
  json.field("joules", figures.joules());
  json.field("joules_per_output_token",
             client ? joules_per(figures, client->total(Metric::output_tokens)) : std::nullopt);
  json.field("joules_per_total_token", client ? joules_per(figures, client->total_tokens()) : std::nullopt);
}

// More suggests other clients, and fewer a replica that was not scraped.
std::string disagreement(std::uint64_t counted, const metrics::Figures& client) {
  using metrics::Count;
  const std::uint64_t sent = client.requests() + client.counts[Count::retries];
  const std::uint64_t succeeded = client.counts[Count::successes];
  if (counted > sent) return fmt::format(" ({} more than were measured)", with_commas(counted - sent));
  return counted < succeeded ? fmt::format(" ({} fewer than succeeded)", with_commas(succeeded - counted))
                             : "";
}

}  // namespace

std::optional<ServerMetrics> read_server_metrics(const RunFolder& run) {
  std::error_code ignored;
  if (!std::filesystem::exists(run.path(server_metrics_file), ignored)) return std::nullopt;
  return records::read_server_metrics_file(run.path(server_metrics_file));
}

void save_server_metrics(const RunFolder& run, const ServerMetrics& metrics, const RunSections* sections) {
  replace_file(run.path(server_metrics_file), records::to_json(metrics));
  if (metrics.summary && !metrics.stages.empty()) {
    replace_file(run.path("summary_prometheus_metrics.json"),
                 prometheus_json(metrics, std::nullopt, sections ? &sections->summary.figures : nullptr));
  }
  if (!metrics.per_stage) return;
  for (const StageMetrics& stage : metrics.stages) {
    replace_file(
        run.path(fmt::format("stage_{}_prometheus_metrics.json", stage.stage)),
        prometheus_json(metrics, stage.stage, sections ? figures_of_stage(*sections, stage.stage) : nullptr));
  }
}

std::string prometheus_json(const ServerMetrics& metrics, std::optional<std::uint32_t> stage,
                            const metrics::Figures* client) {
  const ServerFigures figures{metrics, stage};
  return json_object([&](json::Writer& json) {
    json.field("benchmark_time_seconds", figures.seconds());
    json.key("load_summary").object([] {});
    json.key("successes").object([&] { write_successes(json, figures); });
    json.key("failures").object([] {});
    json.field("source", name_of(metrics.source));
    write_list(json, "problems", metrics.problems);
    if (figures.joules()) json.key("energy").object([&] { write_energy(json, figures, client); });
  });
}

std::string describe_energy(const ServerMetrics& metrics, const metrics::Figures& client,
                            std::optional<std::int64_t> gpus) {
  const ServerFigures figures{metrics, std::nullopt};
  if (!figures.joules()) return {};
  const double read = std::clamp(figures.gauge("gpu_count").median.value_or(0), 0.0, 1e9);
  const std::optional<double> per_output = joules_per(figures, client.total(Metric::output_tokens));
  std::string text = per_output ? rounded(per_output) + " J per output token"
                                : rounded(joules_per(figures, client.total_tokens())) + " J per token";
  text += fmt::format(", at a mean of {} W over {}", rounded(joules_per(figures, figures.seconds())),
                      count_of(static_cast<std::uint64_t>(read), "GPU"));
  if (gpus && *gpus != std::llround(read))
    text += fmt::format(", and not the {} of --gpus: choose them with metrics.scrape.dcgm_gpus", *gpus);
  return text;
}

std::string describe_server_metrics(const ServerMetrics& metrics, const metrics::Figures* client) {
  const ServerFigures figures{metrics, std::nullopt};
  std::string text;
  const auto add = [&](const std::string& part) { text += (text.empty() ? "" : "; ") + part; };
  const auto count = [&](std::string_view counter, std::string_view noun) {
    const auto total = figures.total(counter);
    if (total >= 0 && total < 1e18) add(count_of(static_cast<std::uint64_t>(*total), noun));
  };
  const auto figure = [&](std::string_view before, std::optional<double> value, std::string_view unit = {}) {
    if (value) add(fmt::format("{} {}{}", before, rounded(value), unit));
  };
  count("requests", "request");
  if (const auto counted = figures.total("requests"); counted && client && !text.empty()) {
    text += disagreement(static_cast<std::uint64_t>(*counted), *client);
  }
  figure("mean running", figures.gauge("num_requests_running").mean);
  figure("mean queued", figures.gauge("queue_len").mean);
  figure("KV cache p99", times(figures.gauge("kv_cache_usage_percentage").p99, 100), "%");
  figure("prefix cache hits", hit_percent(figures, "prefix_cache"), "%");
  if (figures.total("num_preemptions") > 0) count("num_preemptions", "preemption");
  if (!metrics.problems.empty()) add("incomplete, as " + metrics.problems.front());
  return text.empty() ? "none" : text;
}

}  // namespace inferometer::report
