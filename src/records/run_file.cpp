#include "records/run_file.hpp"

#include <algorithm>

#include "base/encodings.hpp"
#include "json/value.hpp"
#include "model/plan/accuracy.hpp"
#include "model/prediction.hpp"
#include "records/sharding_codec.hpp"

namespace inferometer::records {

// These stay out of the unnamed namespace, where the codec's argument-dependent look-up would miss them.
// NOLINTBEGIN(misc-use-internal-linkage)
void describe(auto& io, Stored<Distribution> auto& lengths) {
  io.required("type", lengths.type);
  io.optional("min", lengths.min);
  io.optional("max", lengths.max);
  io.optional("mean", lengths.mean);
  io.optional("std_dev", lengths.std_dev);
  io.sparse("skew", lengths.skew);
  io.sparse("lognormal_from_min", lengths.lognormal_from_min);
}

void describe(auto& io, Stored<SessionStagePlan> auto& sessions) {
  io.required("concurrent", sessions.concurrent);
  io.optional("rate", sessions.rate);
  io.optional("count", sessions.count);
  io.optional("timeout_ns", sessions.timeout);
}

void describe(auto& io, Stored<RateRamp> auto& ramp) {
  io.required("to", ramp.to);
  io.required("shape", ramp.shape);
}

void describe(auto& io, Stored<StagePlan> auto& stage) {
  io.optional("rate", stage.rate);
  io.optional("concurrency", stage.concurrency);
  io.optional("num_requests", stage.num_requests);
  io.optional("duration_ns", stage.duration);
  io.optional("input_length", stage.input_length);
  io.optional("output_length", stage.output_length);
  io.optional("sessions", stage.sessions);
  io.sparse("confirms", stage.confirms);
  io.optional("speed", stage.speed);
  io.optional("ramp", stage.ramp);
}

void describe(auto& io, Stored<TraceColumns> auto& columns) {
  io.optional("timestamp", columns.timestamp);
  io.optional("input_length", columns.input_length);
  io.optional("output_length", columns.output_length);
  io.optional("hash_ids", columns.hash_ids);
  io.optional("images", columns.images);
}

void describe(auto& io, Stored<TracePlan> auto& trace) {
  io.optional("file", trace.file);
  io.optional("format", trace.format);
  io.optional("speed", trace.speed);
  io.optional("start_ns", trace.start);
  io.optional("duration_ns", trace.duration);
  io.optional("columns", trace.columns);
  io.optional("time_unit_ns", trace.time_unit);
  io.optional("block_size", trace.block_size);
  io.optional("uses_times", trace.uses_times);
}

void describe(auto& io, Stored<WarmupPlan> auto& warmup) {
  io.optional("num_requests", warmup.num_requests);
  io.optional("duration_ns", warmup.duration);
  io.required("salt", warmup.salt);
  io.optional("drain_timeout_ns", warmup.drain_timeout);
  io.optional("seed", warmup.seed);
}

void describe(auto& io, Stored<CachePlan> auto& cache) {
  io.required("mode", cache.mode);
  io.required("namespace", cache.name_space);
  io.required("salt_in", cache.place);
}

void describe(auto& io, Stored<CacheCounts> auto& counts) {
  io.required("queries", counts.queries);
  io.required("hits", counts.hits);
}

void describe(auto& io, Stored<SpeculationCounts> auto& counts) {
  io.required("drafts", counts.drafts);
  io.required("draft_tokens", counts.draft_tokens);
  io.required("accepted_tokens", counts.accepted_tokens);
  io.optional("verified_tokens", counts.verified_tokens);
  io.optional("accepted_by_position", counts.accepted_by_position);
}

void describe(auto& io, Stored<ServerIdentity> auto& identity) {
  io.required("type", identity.type);
  io.optional("version", identity.version);
  io.sparse("is_routed", identity.is_routed);
}

void describe(auto& io, Stored<AdapterShare> auto& adapter) {
  io.required("name", adapter.name);
  io.required("share", adapter.share);
}

void describe(auto& io, Stored<RetryPlan> auto& retry) {
  io.optional("rate_limited", retry.rate_limited);
  io.optional("unanswered", retry.unanswered);
  io.optional("backoff_ns", retry.backoff);
}

void describe(auto& io, Stored<CancellationPlan> auto& cancellation) {
  io.optional("share", cancellation.share);
  io.optional("after_ns", cancellation.after);
}

void describe(auto& io, Stored<BreakerTrigger> auto& trigger) {
  io.required("threshold", trigger.threshold);
  io.optional("window_ns", trigger.window);
  io.sparse("min_samples", trigger.min_samples);
}

void describe(auto& io, Stored<BreakerPlan> auto& breaker) {
  io.required("name", breaker.name);
  io.optional("matches", breaker.matches);
  io.optional("rules", breaker.rules);
  io.optional("triggers", breaker.triggers);
}

void describe(auto& io, Stored<SweepPlan> auto& sweep) {
  io.required("spacing", sweep.spacing);
  io.required("timeout_ns", sweep.timeout);
  io.required("stages", sweep.stages);
  io.required("stage_duration_ns", sweep.stage_duration);
  io.required("saturation_percentile", sweep.saturation_percentile);
}

void describe(auto& io, Stored<SearchPlan> auto& search) {
  io.required("min", search.min);
  io.required("max", search.max);
  io.required("resolution", search.resolution);
  io.optional("stretch", search.stretch);
}

void describe(auto& io, Stored<PrecisionPlan> auto& precision) {
  io.required("figure", precision.figure);
  io.required("within", precision.within);
}

void describe(auto& io, Stored<LoadPlan> auto& load) {
  io.required("type", load.type);
  io.required("arrival", load.arrival);
  io.optional("burstiness", load.burstiness);
  io.required("stages", load.stages);
  io.optional("interval_ns", load.interval);
  io.optional("ramp_up_ns", load.ramp_up);
  io.optional("trace", load.trace);
  io.optional("threads", load.threads);
  io.optional("max_in_flight", load.max_in_flight);
  io.optional("request_timeout_ns", load.request_timeout);
  io.optional("connect_timeout_ns", load.connect_timeout);
  io.optional("open_connections", load.open_connections);
  io.optional("stall_timeout_ns", load.stall_timeout);
  io.optional("give_up_after_ns", load.give_up_after);
  io.optional("retry", load.retry);
  io.optional("cancellation", load.cancellation);
  io.optional("breakers", load.breakers);
  io.optional("warmup", load.warmup);
  io.optional("cache", load.cache);
  io.optional("adapters", load.adapters);
  io.optional("shard", load.shard);
  io.optional("sweep", load.sweep);
  io.optional("search", load.search);
  io.optional("until_precise", load.until_precise);
  io.sparse("on_overload", load.on_overload);
  io.optional("teardown_grace_ns", load.teardown_grace);
  io.sparse("python_arrivals", load.python_arrivals);
  io.sparse("all_at_once", load.all_at_once);
  io.optional("time_limit_ns", load.time_limit);
  io.optional("drain_timeout_ns", load.drain_timeout);
}

void describe(auto& io, Stored<AccuracyDataset> auto& dataset) {
  io.required("name", dataset.name);
  io.optional("ground_truth", dataset.ground_truth);
  io.required("extractor", dataset.extractor);
  io.required("scorer", dataset.scorer);
  io.required("rows", dataset.rows);
  io.required("repeats", dataset.repeats);
  io.optional("min_score", dataset.min_score);
  if (dataset.rows == 0 || dataset.repeats == 0 || dataset.rows > max_samples / dataset.repeats)
    throw Error{fmt::format(R"("rows" times "repeats" must be from 1 to {})", with_commas(max_samples))};
}

void describe(auto& io, Stored<AccuracyPlan> auto& accuracy) {
  io.required("datasets", accuracy.datasets);
  io.sparse("only", accuracy.only);
  io.optional("concurrency", accuracy.concurrency);
}

void describe(auto& io, Stored<GoodputLimits> auto& limits) {
  io.optional("ttft_ns", limits.ttft);
  io.optional("tpot_ns", limits.tpot);
  io.optional("itl_ns", limits.itl);
  io.optional("ntpot_ns", limits.ntpot);
  io.optional("request_latency_ns", limits.request_latency);
}

void describe(auto& io, Stored<PerRequestFields> auto& fields) {
  io.optional("request", fields.request);
  io.optional("response", fields.response);
  io.optional("info", fields.info);
  io.optional("response_chunks", fields.response_chunks);
  io.optional("computed_metrics", fields.computed_metrics);
}

void describe(auto& io, Stored<GroupReports> auto& reports) {
  io.optional("summary", reports.summary);
  io.optional("per_stage", reports.per_stage);
}

void describe(auto& io, Stored<SessionReports> auto& reports) {
  io.optional("summary", reports.summary);
  io.optional("per_stage", reports.per_stage);
  io.optional("per_session", reports.per_session);
}

void describe(auto& io, Stored<TokenPrices> auto& prices) {
  io.required("input", prices.input);
  io.required("cached_input", prices.cached_input);
  io.required("output", prices.output);
}

void describe(auto& io, Stored<RunLabel> auto& label) {
  io.required("key", label.key);
  io.required("value", label.value);
}

void describe(auto& io, Stored<ReportPlan> auto& report) {
  io.required("summary", report.summary);
  io.required("per_stage", report.per_stage);
  io.required("per_request", report.per_request);
  io.optional("per_request_fields", report.per_request_fields);
  io.optional("adapters", report.adapters);
  io.optional("labels", report.labels);
  io.optional("urls", report.urls);
  io.optional("upstreams", report.upstreams);
  io.optional("sessions", report.sessions);
  if constexpr (!std::same_as<decltype(io), Decoder&>) {
    if (report.tool) io.raw(report.tool->name, report.tool->settings);
  }
  io.required("percentiles", report.percentiles);
  io.required("max_error_messages", report.max_error_messages);
  io.optional("goodput", report.goodput);
  io.optional("header_ttft_ns", report.header_ttft);
  io.optional("header_tpot_ns", report.header_tpot);
  io.sparse("thresholds", report.thresholds);
  io.optional("hourly_price", report.hourly_price);
  io.optional("token_prices", report.token_prices);
  io.sparse("csv", report.csv);
  io.sparse("omits_log_blocks", report.omits_log_blocks);
  io.optional("title", report.title);
  io.sparse("run_labels", report.run_labels);
  io.optional("gpus", report.gpus);
}

void describe(auto& io, Stored<StageResult> auto& result) {
  io.required("stage", result.stage);
  io.required("status", result.status);
  io.required("start_ns", result.start);
  io.required("end_ns", result.end);
  io.required("cpu_ns", result.cpu);
  io.required("threads", result.threads);
  io.optional("peak_in_flight", result.peak_in_flight);
  io.optional("busiest_thread_cpu_ns", result.busiest_thread_cpu);
  io.optional("stop_reason", result.stop_reason);
  io.optional("peak_sessions", result.peak_sessions);
  io.optional("prefix_cache", result.cache);
  io.optional("speculation", result.speculation);
  io.optional("io_backend", result.io_backend);
}

void describe(auto& io, Stored<Prediction> auto& prediction) {
  auto& fleet = prediction.fleet;
  io.required("profile", fleet.profile);
  io.required("replicas", fleet.replicas);
  io.required("router", fleet.router);
  io.sparse("prefill_replicas", fleet.prefill_replicas);
  io.optional("transfer_latency_ns", fleet.transfer_latency);
  io.optional("transfer_per_token_ns", fleet.transfer_per_token);
  io.optional("hourly_price", fleet.hourly_price);
  io.required("profile_yaml", prediction.profile_text);
}

void describe(auto& io, Stored<RunFile> auto& run) {
  auto& info = run.info;
  io.required("definitions_version", run.definitions);
  io.required("inferometer_version", info.version);
  io.required("anchor_unix_ns", info.anchor);
  io.required("seed", info.seed);
  io.required("server_type", info.server_type);
  io.optional("server_identity", info.server_identity);
  io.optional("url", info.url);
  io.sparse("urls", info.urls);
  io.optional("model", info.model);
  io.required("api", info.api);
  io.required("streaming", info.streaming);
  io.optional("tokenizer", info.tokenizer);
  io.optional("workload", info.workload);
  io.optional("prompts_meant_cold", info.prompts_meant_cold);
  io.optional("ignore_eos", info.ignore_eos);
  io.sparse("has_sessions", info.has_sessions);
  io.required("load", info.load);
  io.optional("accuracy", info.accuracy);
  io.required("report", info.report);
  io.optional("sharding", info.sharding);
  io.optional("predicted", info.prediction);
  io.optional("saturation_rate", info.saturation_rate);
  io.optional("results", info.results);
  io.optional("record_counts", run.record_counts);
  io.optional("config_yaml", info.config_yaml);
}
// NOLINTEND(misc-use-internal-linkage)

namespace {

constexpr std::size_t max_file_bytes = std::size_t{64} << 20U;

void check_version(Decoder& decoder) {
  std::int64_t version = 0;
  if (!decoder.optional("format_version", version) || version < 1) {
    throw Error{R"(not an inferometer run: it has no "format_version")"};
  }
  if (version > format_version) {
    throw Error{
        fmt::format("has format version {}, and this release reads up to {}", version, format_version),
        "use a newer inferometer"};
  }
}

// A tool's settings stand under its name, among those of the reports.
void read_tool(RunFile& run, std::string_view text) try {
  const json::Value ours = json::parse(to_json(run));
  const json::Value stored = json::parse(text);
  for (const json::Value& member : stored["report"].children) {
    if (!member.is_object() || ours["report"].find(member.key)) continue;
    ToolPlan& tool = run.info.report.tool.emplace(ToolPlan{member.key, member.json()});
    for (const json::Value& topic : member["advice"].children) tool.advice.push_back({topic.key, topic.text});
  }
} catch (const json::Malformed& fault) {
  throw Error{fault.what()};
}

void check_ranges(const RunInfo& info) {
  if (std::ranges::any_of(info.report.percentiles, [](double p) { return p < 0 || p > 100; })) {
    throw Error{R"("percentiles" must be from 0 to 100)"};
  }
  if (info.report.gpus.value_or(1) < 1) throw Error{R"("gpus" must be 1 or more)"};
  for (const StageResult& result : info.results) {
    if (result.stage >= info.load.stages.size()) {
      throw Error{fmt::format(R"("results" names stage {}, which "stages" lacks)", result.stage)};
    }
  }
}

}  // namespace

void refuse_surplus(const RunFile& run, const std::vector<std::uint64_t>& found, const std::string& log) {
  for (const StageResult& result : run.info.results) {
    const std::uint32_t stage = result.stage;
    if (stage >= run.record_counts.size() || found[stage] <= run.record_counts[stage]) continue;
    throw Error{Diagnostic{
        .file = log,
        .problem = fmt::format("holds {} of stage {}, but the run wrote {}", count_of(found[stage], "record"),
                               stage, with_commas(run.record_counts[stage])),
        .hint = "it was appended to, or is another run's; restore the run's own log"}};
  }
}

std::string to_json(const RunFile& run) {
  return versioned_json(format_version, json::Writer::Layout::indented, run);
}

RunFile parse_run_file(std::string_view json) {
  simdjson::dom::parser parser;
  Decoder decoder{parser, without_byte_order_mark(json)};
  check_version(decoder);
  RunFile run;
  describe(decoder, run);
  check_ranges(run.info);
  read_tool(run, without_byte_order_mark(json));
  return run;
}

RunFile read_run_file(const std::filesystem::path& path) {
  return read_stored(path, max_file_bytes, parse_run_file);
}

}  // namespace inferometer::records
