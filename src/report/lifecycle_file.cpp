#include "report/lifecycle_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "metrics/hit_rates.hpp"
#include "report/answers.hpp"
#include "report/figures_json.hpp"
#include "report/prediction.hpp"
#include "report/structured_output.hpp"

namespace inferometer::report {
namespace {

using metrics::Count;
using metrics::per_second;
using metrics::percent;
using metrics::Quantity;
using metrics::Stats;

// In inference-perf's order.
constexpr std::array latency_keys{Metric::request_latency,
                                  Metric::ntpot,
                                  Metric::tpot,
                                  Metric::ttft,
                                  Metric::itl,
                                  Metric::inter_chunk_latency,
                                  Metric::time_to_first_answer_token};

std::string_view arrival_name(const LoadPlan& load) {
  if (load.type == LoadType::concurrent) return "closed_loop";
  if (load.type == LoadType::trace_replay) return "trace";
  if (load.type == LoadType::trace_session_replay) return "sessions";
  return name_of(load.arrival);
}

void write_prefix_cache(json::Writer& json, const RunInfo& info, const Section& section) {
  const CachePlan& cache = info.load.cache;
  const bool is_fresh = cache.mode == CacheMode::fresh;
  const auto when = [](bool holds, std::string_view text) {
    return holds ? std::optional{text} : std::nullopt;
  };
  const metrics::HitRates rates =
      metrics::hit_rates(info, section.stage, section.part.has_value(), section.figures);
  json.field("mode", name_of(cache.mode));
  json.field("salt_in", when(is_fresh, name_of(cache.place)));
  json.field("namespace", when(is_fresh, fmt::format("{:016x}", cache.name_space)));
  json.field("hit_rate", rates.hit_rate);
  const std::string_view of_counters = rates.is_ours ? "metrics" : "metrics_of_all_clients";
  json.field("hit_rate_source",
             when(rates.hit_rate.has_value(), rates.from_counters ? of_counters : "usage"));
  json.field("implied_hit_rate", rates.implied);
}

class LifecycleWriter {
 public:
  LifecycleWriter(std::string& out, const RunInfo& info, const Section& section)
      : json_{out, json::Writer::Layout::indented},
        info_{info},
        section_{section},
        figures_{section.figures} {}

  void write() {
    json_.object([&] {
      json_.field("benchmark_time_seconds", figures_.windows.all);
      json_.key("load_summary").object([&] { load_summary(); });
      json_.key("successes").object([&] { successes(); });
      json_.key("failures").object([&] { failures(); });
      if (figures_.counts[Count::retried_requests] > 0) json_.key("retries").object([&] { retries(); });
      json_.field("status", name_of(section_.status));
      json_.key("validity").object([&] { validity(); });
      if (const auto& part = section_.part) {
        json_.key("group").object([&] { json_.field(groupings[part->grouping].key, part->name); });
      }
      if (section_.warmup) json_.key("warmup").object([&] { warmup(*section_.warmup); });
      json_.key("prefix_cache").object([&] { write_prefix_cache(json_, info_, section_); });
      json_.key("workload").object([&] { workload(); });
      if (figures_.structured) write_structured_output(json_, *figures_.structured, info_.report.percentiles);
      json_.key("window").object([&] { window(); });
      json_.key("samples").object([&] { samples(); });
      json_.key("client").object([&] { client(); });
      if (section_.intervals) steady_state(section_.steady_state);
      write_answers(json_, info_, section_);
      write_prediction(json_, info_, section_);
    });
  }

 private:
  void load_summary() {
    const LoadPlan& load = info_.load;
    json_.field("count", figures_.requests());
    stats("schedule_delay", Metric::schedule_delay);
    if (section_.stage) {
      json_.field("send_duration", figures_.windows.starts);
      json_.field("requested_rate", section_.requested_rate);
      json_.field("achieved_rate", figures_.achieved_rate());
      if (load.type == LoadType::concurrent && !section_.part)
        json_.field("concurrency", load.stages[*section_.stage].concurrency);
      if (const auto& sessions = load.stages[*section_.stage].sessions; sessions && !section_.part)
        json_.field("concurrency", sessions->concurrent);
    }
    count("cancelled", Count::cancelled);
    stats("send_lateness", Quantity::send_lateness);
    json_.field("arrival", arrival_name(load));
    if (arrival_name(load) == name_of(Arrival::gamma)) json_.field("burstiness", load.burstiness);
    json_.field("peak_in_flight", section_.peak_in_flight);
    json_.field("mean_in_flight", figures_.mean_in_flight());
    json_.field("held", figures_.samples(Quantity::held_delay));
    count("lacked_socket", Count::lacked_socket);
    count("cancelled_on_purpose", Count::cancelled_on_purpose);
    count("retries", Count::retries);
    count("retried_requests", Count::retried_requests);
    count("throttled_requests", Count::throttled_requests);
    count("resends", Count::resends);
  }

  void retries() {
    count("requests_retried", Count::retried_requests);
    count("attempts", Count::retries);
    count("recovered", Count::recovered_requests);
    json_.field("failed_after_retry",
                figures_.counts[Count::retried_requests] - figures_.counts[Count::recovered_requests]);
    const std::optional<Stats>& waits = figures_.stats[Quantity::retry_wait];
    json_.field("wasted_sec_total", waits ? std::optional{waits->total} : std::nullopt);
    stats("wasted_sec", waits);
  }

  void validity() {
    json_.field("verdict", name_of(section_.validity.verdict()));
    write_objects(json_, "reasons", section_.validity.reasons, [&](const metrics::Reason& reason) {
      json_.field("code", reason.code);
      json_.field("message", reason.message);
    });
  }

  void warmup(const WarmupCounts& counts) {
    json_.field("sent", counts.sent);
    json_.field("failed", counts.failed);
    json_.field("cancelled", counts.cancelled);
    json_.field("salted", counts.salted);
  }

  void workload() {
    const std::uint64_t prompts = figures_.counts[Count::hashed_prompts];
    write_object_if(prompts > 0, json_.key("repeated_prompts"), [&] {
      json_.field("count", figures_.repeated_prompts());
      json_.field("percentage", percent(figures_.repeated_prompts(), prompts));
      json_.field("exact", figures_.counts[Count::estimated_prompts] == 0);
    });
    json_.key("skipped_rows").object([&] {
      count("bad", Count::bad_rows);
      count("filtered", Count::filtered_rows);
      count("too_long", Count::too_long_rows);
    });
  }

  void successes() {
    count("count", Count::successes);
    json_.key("latency").object([&] {
      for (const Metric metric : latency_keys) stats(row_of(metric).key(), metric);
      appended_stats(/*times=*/true);
    });
    json_.key("throughput").object([&] { throughput(); });
    stats("request_size_bytes", Quantity::request_bytes);
    using enum Quantity;
    stats_object("image", {{"count", images},
                           {"pixels", image_pixels},
                           {"bytes", image_bytes},
                           {"aspect_ratio", image_aspect_ratio}});
    stats_object("video", {{"count", videos},
                           {"frames", video_frames},
                           {"pixels", video_pixels},
                           {"bytes", video_bytes},
                           {"aspect_ratio", video_aspect_ratio}});
    stats_object("audio", {{"count", audios}, {"seconds", audio_seconds}, {"bytes", audio_bytes}});
    const std::optional<Stats>& cached = figures_.stats[Quantity::cached_tokens];
    prompt_tokens(figures_.total(Metric::prompt_tokens), cached ? cached->total : 0,
                  figures_.stats[Metric::prompt_tokens]);
    stats("output_len", Quantity::output_len);
    json_.key("output_tokens").object([&] {
      json_.field("total", figures_.total(Metric::output_tokens));
      write_stats_fields(json_, figures_.stats[Metric::output_tokens], info_.report.percentiles);
    });
    count("token_count_mismatches", Count::output_mismatches);
    json_.key("client_fallback_requests").object([&] {
      count("prompt", Count::prompt_from_client);
      count("output", Count::output_from_client);
    });
    if (figures_.goodput.applies()) json_.key("goodput_metrics").object([&] { goodput(); });
    json_.key("latency_from_due").object([&] {
      stats("time_to_first_token", Metric::ttft_from_due);
      stats("request_latency", Metric::request_latency_from_due);
    });
    json_.key("token_counts").object([&] { token_counts(); });
    appended_stats(/*times=*/false);
  }

  void appended_stats(bool times) {
    for (const MetricRow& row : appended_rows()) {
      if (is_time(row.metric) == times) stats(row.key(), row.metric);
    }
  }

  void throughput() {
    const double seconds = figures_.windows.all;
    json_.field("input_tokens_per_sec", per_second(figures_.total(Metric::prompt_tokens), seconds));
    json_.field("output_tokens_per_sec", per_second(figures_.total(Metric::output_tokens), seconds));
    json_.field("total_tokens_per_sec", per_second(figures_.total_tokens(), seconds));
    json_.field("requests_per_sec", per_second(figures_.counts[Count::successes], seconds));
    json_.field("images_per_sec", per_second(figures_.total(Quantity::images), seconds));
    json_.field("videos_per_sec", per_second(figures_.total(Quantity::videos), seconds));
    json_.field("audios_per_sec", per_second(figures_.total(Quantity::audios), seconds));
  }

  void stats_object(std::string_view key,
                    std::initializer_list<std::pair<std::string_view, Quantity>> members) {
    json_.key(key).object([&] {
      for (const auto& [name, quantity] : members) stats(name, quantity);
    });
  }

  void prompt_tokens(std::optional<double> total, double cached, const std::optional<Stats>& each) {
    json_.key("prompt_tokens").object([&] {
      json_.field("total", total);
      json_.field("cached", cached);
      json_.field("uncached", total ? std::optional{std::max(*total - cached, 0.0)} : std::nullopt);
      write_stats_fields(json_, each, info_.report.percentiles);
    });
  }

  void goodput() {
    const auto shares = [&](std::uint64_t requests, double seconds) {
      json_.field("goodput_percentage", percent(figures_.goodput.good_requests, requests));
      json_.field("request_goodput", per_second(figures_.goodput.good_requests, seconds));
      json_.field("token_goodput", per_second(figures_.good_tokens(), seconds));
      json_.field("good_requests", figures_.goodput.good_requests);
      json_.field("total_requests", requests);
    };
    shares(figures_.counts[Count::successes], figures_.windows.successes);
    for (const auto& [limit, applied, met] : figures_.goodput.attainments) {
      if (applied > 0) json_.field(fmt::format("{}_attainment_percentage", limit), percent(met, applied));
    }
    json_.key("all_attempts").object([&] { shares(figures_.attempts(), figures_.windows.all); });
  }

  void token_counts() {
    const std::uint64_t successes = figures_.counts[Count::successes];
    json_.key("prompt").object([&] {
      count("from_server", Count::prompt_from_server);
      count("from_client", Count::prompt_from_client);
      json_.field("unknown", successes - figures_.samples(Metric::prompt_tokens));
      count("compared", Count::prompt_compared);
      count("mismatches", Count::prompt_mismatches);
      json_.field("cache_reported", figures_.samples(Quantity::cached_tokens));
      stats("asked", Quantity::asked_prompt_tokens);
    });
    json_.key("output").object([&] {
      count("from_server", Count::output_from_server);
      count("from_client", Count::output_from_client);
      json_.field("unknown", successes - figures_.samples(Metric::output_tokens));
      count("compared", Count::output_compared);
      count("mismatches", Count::output_mismatches);
      count("shorter_than_asked", Count::output_shorter);
      count("longer_than_asked", Count::output_longer);
      stats("asked", Quantity::asked_output_tokens);
    });
    json_.key("output_len").object([&] {
      const std::uint64_t ours =
          figures_.counts[Count::output_from_client] + figures_.counts[Count::output_compared];
      json_.field("from_server", figures_.samples(Quantity::output_len) - ours);
      json_.field("from_client", ours);
    });
  }

  void failures() {
    count("count", Count::failures);
    stats("request_latency", Quantity::failure_latency);
    prompt_tokens(0, 0, zeros(Count::failures));  // inference-perf credits a failure with no tokens.
    json_.key("by_label").object([&] { write_error_groups(json_, figures_.errors); });
    stats("asked_prompt_tokens", Quantity::failure_prompt_tokens);
    count("client_limit", Count::client_limit_failures);
  }

  void window() {
    json_.field("start_seconds", figures_.windows.first_start);
    json_.field("end_seconds", figures_.windows.last_end);
    json_.field("pause_seconds", figures_.windows.pauses);
    if (const auto& asked = info_.report.window) {
      json_.field("from_seconds", to_seconds(asked->from));
      json_.field("to_seconds", asked->to ? std::optional{to_seconds(*asked->to)} : std::nullopt);
    }
  }

  void steady_state(const std::optional<metrics::SteadyState>& steady) {
    write_object_if(steady.has_value(), json_.key("steady_state"), [&] {
      json_.field("start_seconds", steady->start);
      json_.field("end_seconds", steady->end);
      json_.key("throughput").object([&] {
        json_.field("requests_per_sec", figures_.request_rate());
        json_.field("input_tokens_per_sec", figures_.rate_of(Metric::prompt_tokens));
        json_.field("output_tokens_per_sec", figures_.rate_of(Metric::output_tokens));
      });
      json_.field("requests", steady->requests);
      json_.key("latency").object([&] {
        stats("request_latency", steady->request_latency);
        stats("time_to_first_token", steady->ttft);
        stats("time_per_output_token", steady->tpot);
      });
    });
  }

  void samples() {
    const auto write = [&](std::string_view key, const std::optional<Stats>& found) {
      json_.key(key).object([&] {
        json_.field("count", found ? found->count : 0);
        json_.field("exact", !found || found->exact);
        json_.key("thin_percentiles").array([&] {
          for (const double p : std::set(info_.report.percentiles.begin(), info_.report.percentiles.end())) {
            if (found && metrics::is_thin(p, found->count)) json_.value(percentile_key(p));
          }
        });
      });
    };
    for (const Metric metric : latency_keys) write(row_of(metric).key(), figures_.stats[metric]);
    write("schedule_delay", figures_.stats[Metric::schedule_delay]);
    write("send_lateness", figures_.stats[Quantity::send_lateness]);
    for (const MetricRow& row : appended_rows()) write(row.key(), figures_.stats[row.metric]);
  }

  void client() {
    const std::optional<ClientUse>& use = section_.client;
    json_.field("cpu_seconds", use ? std::optional{use->cpu_seconds} : std::nullopt);
    json_.field("cpu_cores", use ? use->cores() : std::nullopt);
    json_.field("threads", use ? std::optional{use->threads} : std::nullopt);
    json_.field("timestamp_source", figures_.timestamp_source());
    json_.field("io_backend",
                use && use->io_backend ? std::optional{name_of(*use->io_backend)} : std::nullopt);
    json_.field("connections_opened", figures_.samples(Quantity::connect_time));
    stats("connect_time", Quantity::connect_time);
    stats("tls_time", Quantity::tls_time);
    stats("retry_wait", Quantity::retry_wait);
    stats("read_lag", Quantity::read_lag);
    stats("loop_lag", Quantity::loop_lag);
    json_.field("busiest_thread_share", use ? use->busiest_thread_share : std::nullopt);
  }

  void count(std::string_view key, Count what) { json_.field(key, figures_.counts[what]); }

  std::optional<Stats> zeros(Count how_many) const {
    metrics::Samples all_zero;
    all_zero.add_zeros(figures_.counts[how_many]);
    return all_zero.stats(info_.report.percentiles);
  }

  void stats(std::string_view key, metrics::Measured auto name) { stats(key, figures_.stats[name]); }

  void stats(std::string_view key, const std::optional<Stats>& found) {
    write_stats(json_.key(key), found, info_.report.percentiles);
  }

  json::Writer json_;
  const RunInfo& info_;
  const Section& section_;
  const metrics::Figures& figures_;
};

}  // namespace

std::string lifecycle_json(const RunInfo& info, const Section& section) {
  std::string text;
  LifecycleWriter{text, info, section}.write();
  return text;
}

}  // namespace inferometer::report
