#include "study/fit/measurements.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <iterator>
#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "input/bytes.hpp"
#include "input/table.hpp"
#include "metrics/percentiles.hpp"
#include "records/log.hpp"
#include "records/run_file.hpp"
#include "report/compare/result_files.hpp"
#include "report/run_folder.hpp"
#include "report/server_metrics.hpp"
#include "report/studies/index.hpp"
#include "sim/model/profile.hpp"
#include "study/fit/points_file.hpp"

namespace inferometer::study {
namespace {

using Measurements = std::vector<Measurement>;

constexpr std::size_t most_kept_of_a_stage = 200'000;
constexpr double fewest_tokens_to_gauge = 200;  // Below that, rounding to blocks matters.

// What the streaming requests held, over the share of the cache that the server said was in use. A reading
// during a wait for a first token tells nothing, as that prompt may or may not be in memory.
std::vector<double> cache_sizes_by(const GaugeSeries& usage, const sim::Point& point) {
  std::vector<double> sizes;
  for (std::size_t i = 0; i < usage.values.size(); ++i) {
    const Duration at =
        from_seconds(std::clamp(static_cast<double>(usage.times_ms[i]) / 1e3, 0.0, max_seconds));
    if (!(usage.values[i] > 1e-6) || at < point.recorded.front().start || at > point.recorded.back().start)
      continue;
    double held = 0;
    bool is_clear = true;
    for (const sim::Observation& request : point.recorded) {
      if (at < request.start || at >= request.end) continue;
      const Duration first = request.start + from_seconds(*request.latencies.ttft);
      is_clear = at >= first && request.cached_tokens == 0;
      if (!is_clear) break;
      held += static_cast<double>(request.prompt_tokens) + static_cast<double>(request.output_tokens) *
                                                               to_seconds(at - first) /
                                                               to_seconds(request.end - first);
    }
    if (is_clear && held >= fewest_tokens_to_gauge) sizes.push_back(held / usage.values[i]);
  }
  return sizes;
}

// Absent unless several readings agree.
std::optional<std::int64_t> scraped_cache_size(const report::RunFolder& run, const Measurements& stages) {
  const std::optional<ServerMetrics> scraped = report::read_server_metrics(run);
  if (!scraped || scraped->source != MetricsSource::scrape) return std::nullopt;
  const auto usage = std::ranges::find(scraped->gauges, "kv_cache_usage_percentage", &GaugeSeries::name);
  if (usage == scraped->gauges.end()) return std::nullopt;
  std::vector<double> sizes;
  for (const Measurement& stage : stages)
    std::ranges::copy(cache_sizes_by(*usage, stage.point), std::back_inserter(sizes));
  std::ranges::sort(sizes);
  if (sizes.size() < 3 || metrics::percentile_of(sizes, 0.75) > 1.1 * metrics::percentile_of(sizes, 0.25))
    return std::nullopt;
  return std::llround(metrics::percentile_of(sizes, 0.5));
}

[[noreturn]] void refuse_prediction(const std::string& source) {
  throw Error{Diagnostic{source, 0, "is a prediction", "fit to a run of a server"}};
}

Measurements read_run(const std::string& folder) {
  const std::vector<report::RunFolder> runs = report::find_runs(folder);
  if (runs.size() > 1) throw Error{Diagnostic{folder, 0, "holds several runs", "name the run.json of one"}};
  const RunInfo info = records::read_run_file(runs.front().path(report::run_file)).info;
  if (info.prediction) refuse_prediction(folder);
  if (info.urls.size() > 1) {
    throw Error{
        Diagnostic{folder, 0, "measured several servers, and a profile is of one", "run against one URL"}};
  }
  RunMeasurements stages;
  records::read_log(runs.front().path(report::log_file), [&](const Record& record) { stages.add(record); });
  Measurements found = stages.take(info);
  const std::optional<std::int64_t> kv_tokens = scraped_cache_size(runs.front(), found);
  for (Measurement& stage : found) stage.shown.kv_tokens = kv_tokens;
  return found;
}

bool describes_load(const RunLabel& label) {
  constexpr auto flags = name_list("concurrency", "rate", "input-len", "output-len", "requests", "duration",
                                   "dataset", "trace", "seed");
  return std::ranges::count(flags, label.key) > 0 || label.key.starts_with("load.") ||
         label.key.starts_with("data.");
}

// Whatever else a study varies may be another server.
Measurements read_study(const std::filesystem::path& folder) {
  Measurements all;
  for (const report::StudyPoint& point : report::read_study_index(folder).points) {
    std::vector<RunLabel> deployment = point.values;
    std::erase_if(deployment, describes_load);
    for (std::size_t repeat = 0; repeat < point.runs.size(); ++repeat) {
      if (point.runs[repeat].state != report::RunState::finished) continue;
      for (Measurement& stage : read_run(folder / point.run_folder(repeat))) {
        if (!deployment.empty()) stage.series = report::describe_values(deployment);
        stage.number = all.size();
        all.push_back(std::move(stage));
      }
    }
  }
  return all;
}

std::optional<double> mean_time(const metrics::Results& results, Metric metric) {
  const auto found = results.times.find(metric);
  return found != results.times.end() && found->second.mean > 0 ? found->second.mean : std::nullopt;
}

bool is_length(std::optional<double> tokens) { return tokens >= 1 && tokens <= max_point_tokens; }

// Empty unless the file has each request's start and lengths.
std::vector<sim::Observation> requests_in(const metrics::Results& results) {
  std::vector<sim::Observation> requests;
  for (const metrics::Attempt& attempt :
       results.attempts ? results.attempts() : std::vector<metrics::Attempt>{}) {
    if (attempt.failed || !(attempt.ttft > 0) || !is_length(attempt.prompt_tokens) ||
        !is_length(attempt.output_tokens))
      continue;
    if (!(attempt.end > attempt.start + 1e-6) || !(attempt.end - attempt.start < max_point_seconds)) continue;
    requests.push_back({.start = from_seconds(attempt.start),
                        .end = from_seconds(attempt.end),
                        .prompt_tokens = std::llround(attempt.prompt_tokens),
                        .output_tokens = std::llround(attempt.output_tokens),
                        .latencies = {attempt.ttft, attempt.tpot}});
  }
  const bool is_whole =
      requests.size() >= sim::fewest_requests_to_fit && 10 * requests.size() >= 9 * results.successes;
  return is_whole && requests.front().start != requests.back().start ? requests
                                                                     : std::vector<sim::Observation>{};
}

std::optional<sim::Point> point_of(const report::FileResult& result) {
  const metrics::Results& results = result.side.whole;
  sim::Point point{.prompt_tokens = results.mean_prompt_tokens.value_or(0),
                   .output_tokens = results.mean_output_tokens.value_or(0),
                   .measured = {mean_time(results, Metric::ttft), mean_time(results, Metric::tpot)},
                   .throughput = results.whole_run.requests};
  const auto count = static_cast<double>(results.successes);
  const double in_flight =
      point.throughput.value_or(0) * mean_time(results, Metric::request_latency).value_or(0);
  // A cap that was reached made the loop a closed one. With no load named, all may have been sent at once.
  std::optional<double> concurrency = result.concurrency;
  if (result.rate && in_flight < 0.8 * concurrency.value_or(0)) concurrency.reset();
  if (!result.rate && !result.concurrency && in_flight >= count / 4) concurrency = count;
  if (concurrency) concurrency = std::clamp(std::round(*concurrency), 1.0, std::max(count, 1.0));
  if (std::vector<sim::Observation> requests = requests_in(results); !requests.empty()) {
    return sim::recorded_point(std::move(requests),
                               concurrency ? std::optional<std::int64_t>{*concurrency} : std::nullopt);
  }
  if (!is_length(point.prompt_tokens) || !is_length(point.output_tokens) || !point.measured.ttft ||
      results.successes < sim::fewest_requests_to_fit || !(concurrency || result.rate > 0)) {
    return std::nullopt;
  }
  point.pacing = concurrency ? sim::Pacing::concurrency : sim::Pacing::poisson;
  point.level = concurrency ? *concurrency : *result.rate;
  point.requests = std::llround(std::min(count, std::max(4000.0, 10 * concurrency.value_or(0))));
  return point;
}

// Those of several engines behind one address are not one replica's.
void add_recorded_limits(const report::FileResult& result, Measurement& one) {
  const auto count = [&](std::initializer_list<const char*> keys, std::int64_t most) {
    std::optional<std::int64_t> found;
    for (const char* key : keys) {
      const auto setting = result.settings.find(key);
      if (setting == result.settings.end()) continue;
      const std::int64_t value = std::strtoll(setting->second.c_str(), nullptr, 10);
      if (value > 0) found = std::min(value, most);
    }
    return found;
  };
  one.shown.caches_prefixes = result.caches_prefixes;
  if (count({"dp_size", "data_parallel_size"}, 2) > 1) return;
  one.point.slots = count({"max_num_seqs", "max_running_requests"}, sim::max_slots);
  one.point.token_budget = count({"max_num_batched_tokens", "chunked_prefill_size"}, sim::max_context);
  if (result.kv_tokens >= 1 && result.kv_tokens < 1e12) one.shown.kv_tokens = std::llround(*result.kv_tokens);
}

Measurements read_foreign(const std::string& path) {
  Measurements all;
  for (const report::FileResult& result : report::read_results(path)) {
    if (result.side.is_predicted) refuse_prediction(result.side.name);
    std::optional<sim::Point> point = point_of(result);
    if (!point) {
      log::warning({.file = result.side.name,
                    .problem = "left out, as it lacks its load, its mean lengths or its TTFT"});
      continue;
    }
    Measurement& one = all.emplace_back(Measurement{std::move(*point), all.size()});
    if (const auto model = result.side.facts.find("model"); model != result.side.facts.end())
      one.model = model->second;
    add_recorded_limits(result, one);
    one.series = one.model;
    constexpr auto of_server =
        name_list("tensor_parallel_size", "tp_size", "tp", "max_num_seqs", "max_num_batched_tokens");
    for (const auto& [key, value] : result.settings) {
      if (std::ranges::count(of_server, key) > 0) one.series += fmt::format(", {}={}", key, value);
    }
  }
  return all;
}

Measurements read_results_or_runs(const std::string& path) {
  if (report::is_study(path)) return read_study(path);
  return report::is_foreign(path) ? read_foreign(path) : read_run(path);
}

bool is_table(const std::string& path) {
  std::error_code failure;
  if (std::filesystem::is_directory(path, failure)) return false;
  if (!std::filesystem::is_regular_file(path, failure))
    return true;  // Such as a pipe, which reads only once.
  return !input::looks_like_json(input::open_text(input::open_bytes(path), path).head, true);
}

}  // namespace

void RunMeasurements::add(const Record& record) {
  if (record.id.phase != Phase::measure) return;
  Stage& stage = stages_[record.id.stage];
  const std::optional<sim::Observation> request = sim::observation_of(record);
  if (!request) {
    ++stage.unusable;
    return;
  }
  reports_cached_tokens_ = reports_cached_tokens_ || record.usage.cached_tokens.has_value();
  if (stage.requests.size() < most_kept_of_a_stage) stage.requests.push_back(*request);
}

Measurements RunMeasurements::take(const RunInfo& info, std::size_t fewest) {
  const LoadPlan& load = info.load;
  const bool has_cache =
      reports_cached_tokens_ || std::ranges::any_of(info.results, [](const StageResult& result) {
        return result.cache && result.cache->queries > 0;
      });
  Measurements usable;
  for (auto& [number, stage] : stages_) {
    if (stage.requests.size() < fewest || number >= load.stages.size()) continue;
    if (stage.unusable > 0) {
      log::warning({.problem = fmt::format("stage {}: left out {} that failed, or lack token times or counts",
                                           number, count_of(stage.unusable, "request")),
                    .hint = "any load that they put on the server is blamed on the others"});
    }
    std::optional<std::int64_t> level = load.stages[number].concurrency;
    if (level) level = std::max<std::int64_t>(std::min(*level, load.max_in_flight.value_or(*level)), 1);
    usable.push_back({sim::recorded_point(std::move(stage.requests), level),
                      number,
                      info.model,
                      info.model,
                      {.caches_prefixes = has_cache},
                      info.server_type == ServerType::trtllm});
  }
  if (const std::size_t missing = load.stages.size() - usable.size(); missing > 0 && !usable.empty())
    log::warning(
        {.problem = fmt::format("left out {} with too few usable requests", count_of(missing, "stage"))});
  return usable;
}

Measurements read_measurements(const std::string& path) {
  if (is_table(path)) return parse_measured_file(input::open_text(input::open_bytes(path), path));
  Measurements found = read_results_or_runs(path);
  if (!found.empty()) return found;
  throw Error{Diagnostic{path, 0,
                         fmt::format("has no load with {} successful streamed replies and their token counts",
                                     sim::fewest_requests_to_fit),
                         "send more requests, with api.streaming: true"}};
}

}  // namespace inferometer::study
