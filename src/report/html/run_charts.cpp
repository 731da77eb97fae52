#include "report/html/run_charts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <tuple>

#include "base/text.hpp"

namespace inferometer::report::html {
namespace {

using metrics::Count;
using metrics::Moment;

double scale_of(Metric metric) { return is_time(metric) ? in_ms : 1; }

// At most `limit`, evenly spread, with the first and the last.
std::vector<const Section*> some_of(const std::vector<Section>& stages, std::size_t limit) {
  const std::size_t count = std::min(stages.size(), limit);
  std::vector<const Section*> chosen(count);
  for (std::size_t i = 0; i < count; ++i)
    chosen[i] = &stages[i == 0 ? 0 : i * (stages.size() - 1) / (count - 1)];
  return chosen;
}

// A search tries its points out of order, and throughput may fall under overload, so neither gives the order.
std::vector<const Section*> by_load(const NamedRun& run, std::size_t limit) {
  std::vector<const Section*> stages = some_of(run.sections.stages, limit);
  std::ranges::sort(stages, {}, [&](const Section* stage) {
    const StagePlan& plan = run.info.load.stages[*stage->stage];
    const SessionStagePlan sessions = plan.sessions.value_or(SessionStagePlan{});
    return std::tuple{plan.concurrency, stage->requested_rate, sessions.rate, sessions.concurrent,
                      stage->stage};
  });
  return stages;
}

Chart metric_chart(const MetricRow& row, Across across, std::string x_label, Runs runs) {
  Chart chart{std::string{row.label}, is_time(row.metric) ? "ms" : "tokens/s", across, std::move(x_label)};
  if (runs.size() > 1) return chart;
  const ReportPlan& plan = runs.front().info.report;
  for (const expr::Target& target : metrics::targets_of(plan)) {
    if (target.figure.metric == row.metric && chart.levels.size() < 3)
      chart.levels.push_back({scale_of(row.metric) * target.limit, excerpt(target.text, 60)});
  }
  if (const auto limit = metrics::limit_on(row.metric, plan.goodput); limit && chart.levels.empty())
    chart.levels.push_back({1000 * to_seconds(*limit), "goodput limit"});
  return chart;
}

bool counts_tokens(const NamedRun& run) {
  return run.sections.summary.figures.total(Metric::output_tokens) > 0;
}

std::vector<Point> load_points(const NamedRun& run, Metric metric, double percentile, bool by_tokens) {
  std::vector<Point> points;
  for (const Section* stage : by_load(run, 100)) {
    const metrics::Figures& figures = stage->figures;
    const auto& stats = figures.stats[metric];
    const auto rate = by_tokens ? figures.rate_of(Metric::output_tokens) : figures.request_rate();
    // A point that a search gave up on was cut off with most of its work in flight.
    if (!stats || !rate || stage->stop_reason == StopReason::hopeless) continue;
    std::string doubts = metrics::is_thin(percentile, stats->count) ? ", too few samples" : "";
    for (const metrics::Reason& reason : stage->validity.reasons) doubts += fmt::format(", {}", reason.code);
    points.push_back({*rate, scale_of(metric) * stats->percentiles.at(percentile),
                      fmt::format("Stage {}: {}{}", *stage->stage, load_of(run.info, *stage), doubts),
                      !doubts.empty()});
  }
  return points;
}

// It ends where the samples do.
std::vector<Point> curve_points(const Section& section, Metric metric) {
  const auto& stats = section.figures.stats[metric];
  std::vector<Point> points;
  for (const double percentile : curve_percentiles) {
    if (stats && (percentile <= 50 || !metrics::is_thin(percentile, stats->count)))
      points.push_back({percentile, scale_of(metric) * stats->percentiles.at(percentile)});
  }
  return points;
}

std::vector<Series> curves(Runs runs, Metric metric) {
  std::vector<Series> series;
  const auto add = [&](std::string name, const Section& section) {
    series.push_back(
        {std::move(name), nth_colour(series.size()), Stroke::line, curve_points(section, metric)});
  };
  if (runs.size() > 1) {
    for (const NamedRun& run : runs) add(run.name, run.sections.summary);
    return series;
  }
  for (const Section* stage : by_load(runs.front(), 8)) add(load_of(runs.front().info, *stage), *stage);
  return series;
}

struct Track {
  const char* name;
  const char* colour;
  Stroke stroke;
  std::function<std::optional<double>(const Moment&)> value;
  bool overlaid = true;
};

Chart timeline_chart(Runs runs, const char* title, const char* unit, const std::vector<Track>& tracks) {
  Chart chart{title, unit, Across::time, "Time into the run"};
  if (runs.size() == 1) chart.bands = stage_bands(runs.front());
  for (std::size_t i = 0; i < runs.size(); ++i) {
    const std::vector<Moment> moments = runs[i].sections.shapes.timeline.moments();
    for (const Track& track : tracks) {
      Series series{track.name, track.colour, track.stroke};
      if (runs.size() > 1) {
        if (!track.overlaid) continue;
        const bool dashed = track.stroke == Stroke::dashed;
        series = {dashed ? fmt::format("{} {}", runs[i].name, track.name) : runs[i].name, nth_colour(i),
                  dashed ? Stroke::dashed : Stroke::line};
      }
      for (const Moment& moment : moments)
        series.points.push_back({(moment.from + moment.to) / 2, track.value(moment)});
      chart.series.push_back(std::move(series));
    }
  }
  return chart;
}

template <std::optional<double> Moment::* Seconds>
std::optional<double> moment_ms(const Moment& moment) {
  return moment.*Seconds ? std::optional{1000 * *(moment.*Seconds)} : std::nullopt;
}

// `width` is a multiple of the bins' own, so that several runs can share one.
std::vector<Point> length_points(const metrics::LengthBins& bins, std::int64_t width) {
  std::map<std::int64_t, double> counts;
  double total = 0;
  for (const auto& [bin, count] : bins.counts()) {
    counts[bin / (width / bins.width())] += static_cast<double>(count);
    total += static_cast<double>(count);
  }
  std::vector<Point> points;
  for (const auto& [bin, count] : counts) {
    const std::int64_t least = bin * width;
    const std::int64_t most = least + (width - 1);
    points.push_back(
        {(static_cast<double>(least) + static_cast<double>(most)) / 2, 100 * count / total,
         width == 1 ? fmt::format("{} tokens", least) : fmt::format("{} to {} tokens", least, most)});
  }
  return points;
}

}  // namespace

void add_load_charts(Document& page, Runs runs) {
  if (runs.size() == 1 && runs.front().sections.stages.size() < 2) return;
  page.section("Latency against throughput",
               "A point for each stage. A hollow one has a warning, or too few samples for its percentile.");
  const bool by_tokens = std::ranges::all_of(runs, counts_tokens);
  std::vector<Chart> charts;
  for (const MetricRow& row : metric_rows()) {
    if (row.shown < MetricRow::Shown::in_charts) continue;
    const double tail = tail_of(row.metric, 99);
    Chart chart = metric_chart(row, Across::load, by_tokens ? "Output tokens/s" : "Requests/s", runs);
    for (std::size_t i = 0; i < runs.size(); ++i) {
      const bool alone = runs.size() == 1;
      chart.series.push_back({alone ? "p50" : runs[i].name, nth_colour(i), Stroke::line,
                              load_points(runs[i], row.metric, 50, by_tokens)});
      chart.series.push_back({fmt::format("{}p{}", alone ? "" : runs[i].name + " ", tail),
                              nth_colour(alone ? 1 : i), Stroke::dashed,
                              load_points(runs[i], row.metric, tail, by_tokens)});
    }
    charts.push_back(std::move(chart));
  }
  page.charts(charts);
}

void add_percentile_charts(Document& page, Runs runs) {
  page.section("Percentiles", "Of successful requests. A curve ends where its samples run out.");
  std::vector<Chart> charts;
  for (const MetricRow& row : metric_rows()) {
    // The axis stretches the upper tail, which of a speed is the good one.
    if (row.shown < MetricRow::Shown::in_charts || !is_time(row.metric)) continue;
    charts.push_back(metric_chart(row, Across::percentile, "Percentile", runs));
    charts.back().series = curves(runs, row.metric);
  }
  page.charts(charts);
}

void add_timeline_charts(Document& page, Runs runs) {
  page.section("Timeline",
               "Offered is what the schedule asked for. A gap to sent is the client's doing; a gap to "
               "succeeded is the server's.");
  std::vector<Track> load{{"offered", "muted", Stroke::dashed, &Moment::due},
                          {"sent", "c1", Stroke::line, &Moment::started, false},
                          {"succeeded", "good", Stroke::line, &Moment::succeeded}};
  if (runs.front().sections.summary.figures.counts[Count::failures] > 0)
    load.push_back({"failed", "bad", Stroke::area, &Moment::failed, false});
  page.charts(
      {timeline_chart(runs, "Offered and achieved load", "requests/s", load),
       timeline_chart(runs, "In flight", "requests", {{"mean", "c1", Stroke::area, &Moment::in_flight}}),
       timeline_chart(runs, "Output", "tokens/s", {{"received", "c1", Stroke::area, &Moment::output_tokens}}),
       timeline_chart(runs, "Time to first token", "ms",
                      {{"mean", "c1", Stroke::line, moment_ms<&Moment::mean_ttft>},
                       {"max", "c2", Stroke::dashed, moment_ms<&Moment::max_ttft>, false}})});
}

void add_length_charts(Document& page, Runs runs) {
  page.section("Lengths");
  std::vector<Screen::Entry> fixed;
  std::vector<Chart> charts;
  for (const auto& [title, bins] : {std::pair{"Prompts", &Shapes::prompts}, {"Replies", &Shapes::outputs}}) {
    Chart chart{title, "% of requests", Across::length, "Tokens"};
    std::int64_t width = 1;
    for (const NamedRun& run : runs) width = std::max(width, (run.sections.shapes.*bins).width());
    chart.bar_width = static_cast<double>(width);
    for (std::size_t i = 0; i < runs.size(); ++i) {
      chart.series.push_back({runs.size() == 1 ? title : runs[i].name, nth_colour(i), Stroke::bars,
                              length_points(runs[i].sections.shapes.*bins, width)});
    }
    const std::vector<Point>& bars = chart.series.front().points;
    if (runs.size() == 1 && bars.size() == 1) {
      fixed.push_back({title, "each has " + bars.front().note});
    } else {
      charts.push_back(std::move(chart));
    }
  }
  page.facts(fixed);
  page.charts(charts);
}

std::string load_of(const RunInfo& info, const Section& stage) {
  const StagePlan& plan = info.load.stages[*stage.stage];
  if (plan.speed) return fmt::format("{:g}x", *plan.speed);
  if (plan.concurrency) return fmt::format("{} in flight", *plan.concurrency);
  if (plan.sessions && plan.sessions->rate) return fmt::format("{:g} sessions/s", *plan.sessions->rate);
  if (plan.sessions)
    return plan.sessions->concurrent > 0 ? count_of(plan.sessions->concurrent, "session") : "all sessions";
  if (!stage.requested_rate) return "trace";
  return *stage.requested_rate >= 1000 ? rounded(stage.requested_rate) + " req/s"
                                       : fmt::format("{:.3g} req/s", *stage.requested_rate);
}

std::vector<Band> stage_bands(const NamedRun& run) {
  std::vector<Band> bands;
  const bool windowed = run.info.report.window.has_value();
  if (run.sections.stages.size() < 2 && !windowed) return bands;
  for (const Section* stage : some_of(run.sections.stages, 60)) {
    const metrics::Windows& span = stage->figures.windows;
    bands.push_back(
        {span.first_start, span.last_end, windowed ? "in the window" : load_of(run.info, *stage)});
  }
  return bands;
}

}  // namespace inferometer::report::html
