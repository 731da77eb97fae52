#include "remote/prometheus/tally.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "base/log.hpp"
#include "base/names.hpp"

namespace inferometer::remote {
namespace {

constexpr std::size_t max_gauge_points = 20'000;
constexpr std::size_t max_problems = 20;
constexpr std::size_t max_series = 1'000'000;
constexpr std::size_t max_replicas = 256;

// What is also kept for each replica.
constexpr auto replica_measures =
    name_list("requests", "output_tokens", "num_preemptions", "request_queue_time", "time_to_first_token",
              "inter_token_latency", "request_latency");

std::string_view replica_of(const MetricsTally::Series& series) {
  for (const std::string_view name :
       {series.server, label_of(series.labels, "pod"), label_of(series.labels, "instance")}) {
    if (!name.empty()) return name;
  }
  return {};
}

// Absent outside the replica's life.
std::optional<double> value_near(const std::vector<Point>& points, Duration time, Duration reach) {
  const auto after = std::ranges::lower_bound(points, time, {}, &Point::time);
  if (points.empty() || time < points.front().time - reach || time > points.back().time + reach) {
    return std::nullopt;
  }
  if (after == points.begin()) return after->value;
  const auto before = std::prev(after);
  return after == points.end() || time - before->time < after->time - time ? before->value : after->value;
}

}  // namespace

std::span<const std::string_view> parts_of(const Measure& measure) {
  static constexpr std::array<std::string_view, 4> parts{"", "_count", "_sum", "_bucket"};
  return measure.kind == Measure::Kind::histogram ? std::span{parts}.subspan(1) : std::span{parts}.first(1);
}

std::vector<Point> combine_replicas(const Measure& gauge, std::span<const std::vector<Point>> replicas,
                                    Duration interval) {
  std::vector<Duration> times;
  for (const std::vector<Point>& points : replicas) {
    for (const Point& point : points) times.push_back(point.time);
  }
  std::ranges::sort(times);
  std::vector<Point> combined;
  for (const Duration time : times) {
    if (!combined.empty() && time - combined.back().time < interval * 9 / 10) continue;
    double sum = 0;
    double count = 0;
    for (const std::vector<Point>& points : replicas) {
      const std::optional<double> value = value_near(points, time, interval);
      sum += value.value_or(0);
      count += value ? 1 : 0;
    }
    combined.push_back({time, gauge.kind == Measure::Kind::averaged_gauge ? sum / count : sum});
  }
  return combined;
}

MetricsTally::MetricsTally(const ServerMetricsPlan& plan)
    : head_{.source = plan.source, .summary = plan.summary, .per_stage = plan.per_stage} {}

void MetricsTally::open_stage(Duration from) {
  // One that was opened and never ran gives way.
  if (!stages_.empty() && !stages_.back().result) stages_.pop_back();
  stages_.emplace_back().from = from;
}

void MetricsTally::close_stage(const StageResult& result, Duration until) {
  stages_.back().result = result;
  stages_.back().until = until;
}

MetricsTally::Stage* MetricsTally::stage_between(Duration earlier, Duration later) {
  Stage* best = nullptr;
  Duration longest{};
  const std::span reached{std::ranges::upper_bound(stages_, earlier, {}, &Stage::until), stages_.end()};
  for (Stage& stage : reached) {
    if (stage.from >= later) break;
    const Duration overlap = std::min(later, stage.until) - std::max(earlier, stage.from);
    if (overlap <= longest) continue;
    best = &stage;
    longest = overlap;
  }
  return best;
}

void MetricsTally::add_count(const Series& series, Point sample, std::optional<Duration> absent_at) {
  if (!is_usable(sample.value)) return;
  const std::string key =
      fmt::format("{} {}{} {}", series.server, series.measure.name, series.part, labels_text(series.labels));
  if (latest_.size() >= max_series && !latest_.contains(key)) {
    note("there are over 1,000,000 series, and the rest are left out");
    return;
  }
  Point& latest = latest_.try_emplace(key, Point{absent_at.value_or(sample.time), 0}).first->second;
  const Point before = std::exchange(latest, sample);
  Stage* stage = stage_between(before.time, sample.time);
  const bool was_reset = sample.value < before.value;
  const double growth = was_reset ? sample.value : sample.value - before.value;
  if (series.measure.name == "num_preemptions") {
    add_preemptions({before.time, 0});
    add_preemptions({sample.time, growth});
  }
  if (stage == nullptr) return;

  if (was_reset) note("a server's counters were reset, and what it counted just before that is lost");
  Growth& total = stage->growth[series.measure.name];
  if (series.part == "_bucket") {
    const std::optional<double> bound = sample_value(label_of(series.labels, "le"));
    if (bound && std::isfinite(*bound)) total.buckets[*bound] += growth;
    return;
  }
  const auto field = series.part == "_sum" ? &Growth::sum : &Growth::total;
  total.*field += growth;
  const std::string_view replica = replica_of(series);
  if (std::ranges::count(replica_measures, series.measure.name) > 0 &&
      (stage->by_replica.size() < max_replicas || stage->by_replica.contains(replica)))
    stage->by_replica[std::string{replica}][series.measure.name].*field += growth;
}

void MetricsTally::add_preemptions(Point growth) {
  preemptions_[growth.time] += growth.value;
  if (preemptions_.size() < max_gauge_points) return;
  for (auto at = preemptions_.begin(); at != preemptions_.end() && std::next(at) != preemptions_.end();
       ++at) {
    std::next(at)->second += at->second;
    at = preemptions_.erase(at);
  }
}

void MetricsTally::add_gauge(std::string_view name, Point point) {
  Gauge& kept = gauges_[name];
  if (kept.seen++ % kept.stride != 0) return;
  kept.points.push_back(
      {point.time, std::max(point.value, 0.0)});  // A difference's sides can be out of step.
  if (kept.points.size() < max_gauge_points) return;
  for (std::size_t i = 0; i < max_gauge_points / 2; ++i) kept.points[i] = kept.points[2 * i];
  kept.points.resize(max_gauge_points / 2);
  kept.stride *= 2;
}

void MetricsTally::note(const std::string& problem, std::string hint) {
  if (head_.problems.size() == max_problems || std::ranges::count(head_.problems, problem) > 0) return;
  head_.problems.push_back(problem);
  log::warning({.problem = "server metrics: " + problem, .hint = std::move(hint)});
}

void MetricsTally::write_growths(const Growths& growths, auto& into) {
  for (const auto& [name, growth] : growths) {
    if (measure_named(name).kind == Measure::Kind::counter) {
      into.counters.push_back({std::string{name}, growth.total});
      continue;
    }
    HistogramGrowth histogram{std::string{name}, growth.total, growth.sum};
    for (const auto& [bound, count] : growth.buckets) {
      histogram.bounds.push_back(bound);
      histogram.counts.push_back(count);
    }
    into.histograms.push_back(std::move(histogram));
  }
}

ServerMetrics MetricsTally::result() const {
  ServerMetrics metrics = head_;
  for (const Stage& stage : stages_) {
    if (!stage.result) continue;
    StageMetrics& whole = metrics.stages.emplace_back(
        StageMetrics{stage.result->stage, stage.result->start, stage.result->end});
    write_growths(stage.growth, whole);
    if (stage.by_replica.size() < 2) continue;
    for (const auto& [name, growths] : stage.by_replica)
      write_growths(growths, whole.replicas.emplace_back(ReplicaMetrics{name}));
  }
  const auto add_point = [&](Point point) {
    GaugeSeries& series = metrics.gauges.back();
    series.times_ms.push_back(std::chrono::floor<std::chrono::milliseconds>(point.time).count());
    series.values.push_back(std::round(point.value * 1e6) / 1e6);
  };
  for (const auto& [name, gauge] : gauges_) {
    metrics.gauges.push_back({std::string{name}});
    std::ranges::for_each(gauge.points, add_point);
  }
  if (std::ranges::any_of(preemptions_, [](const auto& growth) { return growth.second > 0; })) {
    metrics.gauges.push_back({"new_preemptions"});
    for (const auto& [time, count] : preemptions_) add_point({time, count});
  }
  return metrics;
}

}  // namespace inferometer::remote
