#include "report/exports/vllm_result.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/date_text.hpp"
#include "report/figures_json.hpp"
#include "report/layout.hpp"

namespace inferometer::report {
namespace {

using metrics::Count;
using metrics::PeerSample;

std::optional<double> value_of(std::span<const PeerSample> samples, std::string_view metric) {
  const auto found = std::ranges::find(samples, metric, &PeerSample::metric);
  return found == samples.end() ? std::nullopt : std::optional{found->ms};
}

bool within(std::optional<double> ms, std::optional<Duration> limit) {
  return !limit || (ms && *ms <= std::chrono::duration<double, std::milli>{*limit}.count());
}

std::string_view backend_of(ApiType api) {
  return traits_of(api).vllm_backend.empty() ? name_of(api) : traits_of(api).vllm_backend;
}

// The shape of gamma gaps, which only drawn arrivals have.
std::optional<double> burstiness_of(const LoadPlan& load) {
  if (load.type == LoadType::concurrent) return 1;  // vLLM's default, unused at an infinite rate.
  if (load.type == LoadType::trace_replay || load.arrival == Arrival::even) return std::nullopt;
  return load.arrival == Arrival::gamma ? load.burstiness : 1;
}

void write_setup(json::Writer& json, const RunInfo& info, const Section& section) {
  json.field("date", utc_text(info.anchor, "%Y%m%d-%H%M%S"));
  json.field("endpoint_type", backend_of(info.api));
  json.field("backend", backend_of(info.api));
  json.field("label", std::nullopt);
  json.field("model_id", info.model);
  json.field("tokenizer_id", info.tokenizer.empty() ? std::nullopt : std::optional{info.tokenizer});
  json.field("num_prompts", section.figures.requests());

  const LoadPlan& load = info.load;
  const bool one_load = section.stage || load.stages.size() == 1;
  const StagePlan stage = one_load ? load.stages[section.stage.value_or(0)] : StagePlan{};
  if (load.type == LoadType::concurrent) {
    json.field("request_rate", std::string_view{"inf"});
  } else {
    json.field("request_rate", stage.rate ? stage.rate : section.figures.due_rate());
  }
  json.field("burstiness", burstiness_of(load));
  json.field("max_concurrency", stage.concurrency ? stage.concurrency : load.max_in_flight);
}

std::optional<std::int64_t> whole(std::optional<double> total) {
  return total && std::abs(*total) < 1e18 ? std::optional<std::int64_t>{std::llround(*total)} : std::nullopt;
}

void write_latency(json::Writer& json, const metrics::PeerMetric& metric,
                   std::span<const double> percentiles) {
  const auto write = [&](const std::string& statistic, const auto& value) {
    json.key(fmt::format("{}_{}_ms", statistic, metric.name));
    metric.stats ? json.value(value()) : json.value(std::nullopt);
  };
  write("mean", [&] { return metric.stats->mean; });
  write("median", [&] { return metric.stats->percentiles.at(50); });
  write("std", [&] { return metric.deviation; });
  for (const double p : percentiles)
    write(fmt::format("p{}", p), [&] { return metric.stats->percentiles.at(p); });
}

}  // namespace

void VllmResult::add(const Record& record, std::span<const PeerSample> samples) {
  const auto second = [&](double time) -> Second& {
    return seconds_[static_cast<std::int64_t>(std::floor(time - section_.figures.windows.first_start))];
  };
  const double latency_ms = value_of(samples, "e2el").value();
  latencies_.push_back(latency_ms / 1000);
  queue_times_.push_back(record.held ? to_seconds(record.start - record.due) : 0);
  ++second(to_seconds(record.start)).started;
  ++second(to_seconds(record.start) + latencies_.back()).ended;
  for (const Duration time : metrics::vllm_chunk_times(record, info_.api)) ++second(to_seconds(time)).chunks;

  const GoodputLimits& limits = info_.report.goodput;
  const auto ttft = value_of(samples, "ttft");
  // For vLLM, a stream of one token meets any limit on TPOT.
  const auto tpot = ttft ? std::optional{value_of(samples, "tpot").value_or(0)} : std::nullopt;
  if (within(ttft, limits.ttft) && within(tpot, limits.tpot) && within(latency_ms, limits.request_latency))
    ++good_;
}

std::string VllmResult::json(std::span<const metrics::PeerMetric> latencies,
                             std::span<const double> percentiles) const {
  std::int64_t most_chunks = 0;
  std::int64_t most_active = 0;
  for (std::int64_t active = 0; const auto& [number, second] : seconds_) {
    most_chunks = std::max(most_chunks, second.chunks);
    most_active = std::max(most_active, active + second.started);
    active += second.started - second.ended;
  }
  const metrics::Figures& figures = section_.figures;
  const auto rate = [&](std::optional<double> amount) {
    return metrics::per_second(amount, figures.windows.all);
  };
  const GoodputLimits& limits = info_.report.goodput;

  const auto write = [&](json::Writer& json) {
    write_setup(json, info_, section_);
    json.field("duration", figures.windows.all);
    json.field("completed", figures.counts[Count::successes]);
    json.field("failed", figures.counts[Count::failures]);
    json.field("total_input_tokens", whole(figures.total(Metric::prompt_tokens)));
    json.field("total_output_tokens", whole(figures.total(Metric::output_tokens)));
    json.field("request_throughput", rate(figures.counts[Count::successes]));
    json.field("request_goodput",
               limits.ttft || limits.tpot || limits.request_latency ? rate(good_) : std::nullopt);
    json.field("output_throughput", rate(figures.total(Metric::output_tokens)));
    json.field("total_token_throughput", rate(figures.total_tokens()));
    json.field("max_output_tokens_per_s",
               most_chunks > 0 ? std::optional{static_cast<double>(most_chunks)} : std::nullopt);
    json.field("max_concurrent_requests", most_active);
    for (const metrics::PeerMetric& metric : latencies) write_latency(json, metric, percentiles);
    write_list(json, "latencies", latencies_);
    write_list(json, "queue_times", queue_times_);
  };
  return json_object(write, json::Writer::Layout::one_line);
}

}  // namespace inferometer::report
