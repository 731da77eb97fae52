#include "compat/endpoints/results/summary.hpp"

#include <fmt/core.h>

#include <cmath>

#include "json/writer.hpp"
#include "report/accuracy/files.hpp"

namespace inferometer::compat::endpoints {
namespace {

std::optional<std::int64_t> ns(std::optional<Duration> time) {
  return time ? std::optional{time->count()} : std::nullopt;
}

std::string_view state_of(const Tracked& tracked) {
  return tracked.is_complete || tracked.status == Status::timed_out ? "complete" : "interrupted";
}

// Writes the parts of a series that both files have.
class SeriesWriter {
 public:
  SeriesWriter(json::Writer& json, const Tracked& tracked, Metric metric)
      : series{tracked.figures[metric]},
        summary{series.summary()},
        json_{json},
        is_whole_{metric != Metric::tpot},
        // What an incomplete run had finished leans to the fast side, so it bounds nothing.
        has_bounds_{tracked.settings.early_stopping && tracked.is_complete && metric <= Metric::latency} {}

  SeriesWriter(json::Writer& json, const Series& lengths)
      : series{lengths}, summary{series.summary()}, json_{json}, is_whole_{true}, has_bounds_{false} {}

  void extent() const {
    amount("total", summary->stats.total);
    amount("min", summary->stats.min);
    amount("max", summary->stats.max);
  }

  void percentiles() const {
    json_.key("percentiles").object([&] {
      for (const double p : Series::grid) json_.field(key_of(p), summary->stats.percentiles.at(p));
    });
    if (!has_bounds_) return;
    json_.key("early_stopping_percentiles").object([&] {
      for (const double p : Series::grid) {
        if (p < 50) break;
        json_.field(key_of(p),
                    summary->bounds.contains(p) ? std::optional{summary->bounds.at(p)} : std::nullopt);
      }
    });
  }

  void edges_of(std::size_t bucket) const {
    json_.array([&] {
      json_.value(series.edges()[bucket]);
      json_.value(series.edges()[bucket + 1]);
    });
  }

  const Series& series;
  const std::optional<Series::Summary> summary;

 private:
  static std::string key_of(double percentile) { return fmt::format("{:.1f}", percentile); }

  void amount(std::string_view name, double value) const {
    if (is_whole_ && std::abs(value) < 9e18) {
      json_.field(name, static_cast<std::int64_t>(value));
    } else {
      json_.field(name, value);
    }
  }

  json::Writer& json_;
  bool is_whole_, has_bounds_;
};

void write_rollup(json::Writer& json, const SeriesWriter& writer) {
  if (!writer.summary) return;
  writer.extent();
  json.field("median", writer.summary->stats.percentiles.at(50));
  json.field("avg", writer.summary->stats.mean);
  json.field("std_dev", writer.summary->deviation);
  writer.percentiles();
  json.field("exact_percentiles", writer.summary->stats.exact);
  const std::vector<std::uint64_t>& buckets = writer.series.buckets();
  json.key("histogram").object([&] {
    json.key("buckets").array([&] {
      for (std::size_t i = 0; i < buckets.size(); ++i) writer.edges_of(i);
    });
    json.key("counts").array([&] {
      for (const std::uint64_t count : buckets) json.value(count);
    });
  });
}

void write_validity(json::Writer& json, const metrics::Validity& validity) {
  json.field("verdict", name_of(validity.verdict()));
  json.key("reasons").array([&] {
    for (const metrics::Reason& reason : validity.reasons) {
      json.object([&] {
        json.field("code", reason.code);
        json.field("message", reason.message);
      });
    }
  });
}

void write_counters(json::Writer& json, const Tracked& tracked) {
  const auto counter = [&](const std::string& name, auto value) {
    json.object([&] {
      json.field("type", std::string_view{"counter"});
      json.field("name", name);
      json.field("value", value);
    });
  };
  const Figures& figures = tracked.figures;
  for (const auto& [scope, counts] : {std::pair{"total", tracked.all}, {"tracked", figures.counts()}}) {
    counter(fmt::format("{}_samples_issued", scope), counts.issued());
    counter(fmt::format("{}_samples_completed", scope), counts.completed);
    counter(fmt::format("{}_samples_failed", scope), counts.failed);
    counter(fmt::format("{}_samples_cancelled", scope), counts.cancelled);
  }
  for (std::size_t i = 0; i < Figures::finish_reasons.size(); ++i)
    counter(fmt::format("tracked_finish_reason_{}", Figures::finish_reasons[i]), figures.finished_by(i));
  if (const auto duration = figures.duration(tracked.start))
    counter("tracked_duration_ns", duration->count());
  if (const auto window = tracked.rates.loadgen_window)
    counter("legacy_loadgen_window_duration_ns", window->count());
  counter("total_duration_ns", (tracked.run_end - tracked.run_start).count());
}

void write_snapshot_series(json::Writer& json, std::string_view name, const SeriesWriter& writer) {
  json.field("type", std::string_view{"series"});
  json.field("name", name);
  json.field("count", writer.summary ? writer.summary->stats.count : 0);
  if (!writer.summary) return;
  writer.extent();
  json.field("sum_sq", writer.summary->sum_of_squares);
  writer.percentiles();
  json.key("histogram").array([&] {
    for (std::size_t i = 0; i < writer.series.buckets().size(); ++i) {
      json.array([&] {
        writer.edges_of(i);
        json.value(writer.series.buckets()[i]);
      });
    }
  });
}

}  // namespace

std::string result_summary_json(const RunInfo& info, const Tracked& tracked, const report::Section& whole) {
  std::string text;
  json::Writer json{text, json::Writer::Layout::indented};
  const Figures& figures = tracked.figures;
  json.object([&] {
    json.field("version", "inferometer " + info.version);
    json.field("git_sha", std::nullopt);
    json.field("test_started_at", (info.anchor + tracked.start).time_since_epoch().count());
    json.field("n_samples_issued", figures.counts().issued());
    json.field("n_samples_completed", figures.counts().completed);
    json.field("n_samples_failed", figures.counts().failed);
    json.field("n_samples_cancelled", figures.counts().cancelled);
    if (info.has_sessions) json.field("n_turns_lost", tracked.lost_turns);
    json.field("duration_ns", ns(figures.duration(tracked.start)));
    json.field("state", state_of(tracked));
    json.field("complete", tracked.is_complete);
    json.field("status", name_of(tracked.status));
    json.key("validity").object([&] { write_validity(json, whole.validity); });
    json.field("qps", tracked.rates.queries);
    json.field("tps", tracked.rates.tokens);
    json.field("legacy_loadgen_window_duration_ns", ns(tracked.rates.loadgen_window));
    json.key("finish_reason_counts").object([&] {
      for (std::size_t i = 0; i < Figures::finish_reasons.size(); ++i)
        json.field(Figures::finish_reasons[i], figures.finished_by(i));
    });
    const std::string& config = tracked.settings.run_config;
    json.key("run_config").raw(config.empty() ? "null" : config);
    constexpr auto keys =
        name_list("ttft", "tpot", "latency", "input_sequence_lengths", "output_sequence_lengths");
    for (std::size_t i = 0; i < keys.size(); ++i)
      json.key(keys[i]).object([&] { write_rollup(json, {json, tracked, static_cast<Metric>(i)}); });
  });
  return text;
}

std::string accuracy_results_json(const Tracked& tracked, const report::RunSections& sections) {
  std::uint32_t number = 0;
  return report::accuracy_json(sections.accuracy, [&](json::Writer& json, const metrics::Accuracy& phase) {
    if (phase.is_inline) return;
    const auto found = tracked.responses.find(number++);
    const Responses responses = found == tracked.responses.end() ? Responses{} : found->second;
    json.key("response_counts").object([&] {
      json.field("issued", responses.issued());
      json.field("scored", responses.scored);
      json.field("empty", responses.empty);
      json.field("missing", responses.missing);
    });
    if (const SeriesWriter lengths{json, responses.lengths}; lengths.summary)
      json.key("output_sequence_lengths").object([&] { write_rollup(json, lengths); });
  });
}

std::string final_snapshot_json(const Tracked& tracked) {
  std::string text;
  json::Writer json{text, json::Writer::Layout::indented};
  json.object([&] {
    json.field("counter", 1);
    json.field("timestamp_ns", tracked.run_end.count());
    json.field("state", state_of(tracked));
    json.field("n_pending_tasks", 0);
    json.key("metrics").array([&] {
      write_counters(json, tracked);
      for (std::size_t i = 0; i < names_of(Metric{}).size(); ++i) {
        const auto metric = static_cast<Metric>(i);
        json.object([&] { write_snapshot_series(json, name_of(metric), {json, tracked, metric}); });
      }
    });
  });
  return text;
}

}  // namespace inferometer::compat::endpoints
