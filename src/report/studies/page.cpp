#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "base/text.hpp"
#include "report/html/overlay.hpp"
#include "report/studies/files.hpp"
#include "report/studies/summary.hpp"

namespace inferometer::report {
namespace {

using html::Chart;
using metrics::Estimate;

struct Axis {
  std::function<std::optional<Estimate>(const StudyRow&)> of;
  double scale = 1;
};

Axis axis_of(const expr::Figure& figure) {
  return {[figure](const StudyRow& row) { return row.figure(figure); }, is_time(figure.metric) ? in_ms : 1};
}

Axis throughput_axis(const StudyTable& table) {
  return {[&table](const StudyRow& row) { return table.throughput(row); }};
}

std::string capitalized(std::string text) {
  text.front() = static_cast<char>(text.front() - 'a' + 'A');
  return text;
}

std::optional<html::Point> point_of_row(const StudyRow& row, const Axis& across, const Axis& up) {
  const std::optional<Estimate> x = across.of(row);
  const std::optional<Estimate> y = up.of(row);
  if (!x || !y) return std::nullopt;
  const auto range = [](const Estimate& one, double scale) {
    return one.low && one.high ? std::optional{html::Range{*one.low * scale, *one.high * scale}}
                               : std::nullopt;
  };
  std::string note = excerpt(row.name(), 100);
  if (row.meets_targets == false) note += " | misses a target";
  if (!row.remark.empty()) note += fmt::format(" | {}: {}", name_of(row.standing), excerpt(row.remark, 80));
  return html::Point{.x = x->value * across.scale,
                     .y = y->value * up.scale,
                     .note = note,
                     .doubtful = !row.competes || row.meets_targets == false,
                     .invalid = row.standing > Standing::warning,
                     .x_range = range(*x, across.scale),
                     .y_range = range(*y, up.scale),
                     .tag = row.load ? rounded_count(row.load->value) : ""};
}

// A curve has one colour in all the charts.
std::vector<html::Series> curves_of(const StudyTable& table, const Axis& across, const Axis& up,
                                    const std::function<bool(const StudyRow&)>& is_shown) {
  std::vector<html::Series> curves;
  std::vector<std::vector<const StudyRow*>> members;
  std::map<std::string, std::size_t> places;
  for (const StudyRow& row : table.rows) {
    const auto [place, is_new] = places.try_emplace(row.curve, curves.size());
    if (is_new) {
      curves.push_back({row.curve.empty() ? "Points" : excerpt(row.curve, 200),
                        html::nth_colour(curves.size()),
                        curves.size() / 10 % 2 == 0 ? html::Stroke::line : html::Stroke::dashed});
      members.emplace_back();
    }
    if (is_shown(row)) members[place->second].push_back(&row);
  }
  for (std::size_t i = 0; i < curves.size(); ++i) {
    std::ranges::stable_sort(members[i], {},
                             [](const StudyRow* row) { return row->load.value_or(Estimate{}).value; });
    for (const StudyRow* row : members[i]) {
      if (const auto point = point_of_row(*row, across, up)) curves[i].points.push_back(*point);
    }
  }
  return curves;
}

void add_speed_targets(Chart& chart, const StudyTable& table) {
  for (const expr::Target& target : table.targets) {
    const Metric metric = target.figure.metric;
    if (metric == Metric::output_tokens_per_user)
      chart.marks.push_back({target.limit, excerpt(target.text, 60)});
    if ((metric == Metric::tpot || metric == Metric::itl) && target.limit > 0)
      chart.marks.push_back({1 / target.limit, excerpt(target.text, 60)});
  }
}

void add_levels(Chart& chart, const StudyTable& table, const expr::Figure& figure, double scale) {
  for (const expr::Target& target : table.targets) {
    if (target.figure == figure) chart.levels.push_back({scale * target.limit, excerpt(target.text, 60)});
  }
}

// A target is on the whole server, so it has one height only if every point has as many GPUs.
void add_throughput_targets(Chart& chart, const StudyTable& table) {
  std::set<std::int64_t> counts;
  for (const StudyRow& row : table.rows) {
    if (!row.readings.empty()) counts.insert(table.is_per_gpu ? *row.gpus() : 1);
  }
  if (counts.size() == 1) add_levels(chart, table, table.rate, 1 / static_cast<double>(*counts.begin()));
}

constexpr const char* speed_label = "Tokens/s for each user (median)";

// Of one workload, or of all.
Chart pareto_chart(const StudyTable& table, std::string title, const Winner* only) {
  const Axis speed = axis_of(user_speed);
  const Axis throughput = throughput_axis(table);
  Chart chart{.title = std::move(title),
              .unit = table.throughput_unit(),
              .x_label = speed_label,
              .leads = only == nullptr};
  chart.series = curves_of(table, speed, throughput, [&](const StudyRow& row) {
    return only == nullptr || row.workload == only->workload;
  });
  std::map<std::string, std::vector<html::Point>> fronts;
  for (const StudyRow& row : table.rows) {
    if (row.on_front && (only == nullptr || row.workload == only->workload)) {
      html::Point& point = fronts[row.workload].emplace_back(*point_of_row(row, speed, throughput));
      point = {point.x, point.y, point.note};
    }
  }
  // One series, with a gap between workloads.
  html::Series front{"Pareto front", "muted", html::Stroke::front};
  for (auto& [workload, points] : fronts) {
    std::ranges::sort(points, {}, &html::Point::x);
    if (!front.points.empty()) front.points.push_back({points.front().x, std::nullopt, "-"});
    front.points.insert(front.points.end(), points.begin(), points.end());
  }
  chart.series.push_back(std::move(front));
  if (chart.leads) chart.y_label = capitalized(chart.unit);
  add_speed_targets(chart, table);
  add_throughput_targets(chart, table);
  return chart;
}

void add_pareto_section(html::Document& page, const StudyTable& table) {
  const Chart all = pareto_chart(table, "Throughput against speed", nullptr);
  if (all.empty()) return;
  page.section("Pareto front");
  page.charts({all});
  page.note(
      fmt::format("Up and to the right is better. A number is the load. Bars are 95% intervals: between "
                  "repeats, or else within "
                  "the run. A hollow "
                  "point {}was overloaded, and a cross is invalid or failed.{}",
                  table.targets.empty() ? "" : "misses a target or ",
                  table.is_per_gpu ? "" : " --gpus N gives throughput for each GPU."));
  constexpr std::size_t most_workloads = 9;
  std::set<std::string> curves;
  for (const StudyRow& row : table.rows) curves.insert(row.curve);
  if (const std::size_t count = table.winners.size();
      count < 2 || count > most_workloads || count == curves.size())
    return;
  std::vector<Chart> charts;
  charts.reserve(table.winners.size());
  for (const Winner& one : table.winners)
    charts.push_back(pareto_chart(table, excerpt(one.workload, 80), &one));
  page.charts(charts);
}

// One for each unit of load, since a rate and a concurrency share no axis.
void add_load_charts(std::vector<Chart>& charts, const StudyTable& table, const Chart& empty,
                     const Axis& up) {
  std::set<std::string_view> units;
  for (const StudyRow& row : table.rows) {
    if (row.load) units.insert(row.readings.front().load_unit);
  }
  for (const std::string_view unit : units) {
    Chart& chart = charts.emplace_back(empty);
    chart.x_label = unit == "in flight" ? "Requests in flight" : capitalized(std::string{unit});
    chart.spans_ratios = true;
    const auto load = [](const StudyRow& row) {
      return row.readings.front().is_search ? *row.load : Estimate{row.load->value};
    };
    chart.series = curves_of(table, {load}, up, [&](const StudyRow& row) {
      return row.load && row.readings.front().load_unit == unit;
    });
  }
}

void add_cost_section(html::Document& page, const StudyTable& table) {
  const expr::Figure cost{.metric = Metric::cost_per_million_output_tokens};
  Chart by_speed{.title = "Cost against speed", .unit = "a million output tokens", .x_label = speed_label};
  add_levels(by_speed, table, cost, 1);
  Chart by_load = by_speed;
  by_load.title = "Cost against load";
  by_speed.series =
      curves_of(table, axis_of(user_speed), axis_of(cost), [](const StudyRow&) { return true; });
  add_speed_targets(by_speed, table);
  std::vector<Chart> charts{by_speed};
  add_load_charts(charts, table, by_load, axis_of(cost));
  page.section("Cost");
  page.charts(charts);
  if (std::ranges::all_of(charts, &Chart::empty))
    page.note("Set report.hourly_price to see what a million tokens cost.");
}

void add_latency_section(html::Document& page, const StudyTable& table) {
  std::vector<Chart> charts;
  for (const Metric metric : {Metric::ttft, Metric::tpot, Metric::request_latency}) {
    for (const expr::Figure& figure :
         {expr::Figure{.metric = metric, .percentile = 50}, tail_figure(table, metric)}) {
      Chart chart{fmt::format("{}, {}", row_of(metric).label, statistic_name(figure)), "ms"};
      add_levels(chart, table, figure, in_ms);
      add_load_charts(charts, table, chart, axis_of(figure));
    }
  }
  Chart throughput{"Throughput", table.throughput_unit()};
  add_throughput_targets(throughput, table);
  add_load_charts(charts, table, throughput, throughput_axis(table));
  page.section("Latency against load");
  page.charts(charts);
}

void add_points_section(html::Document& page, const StudyTable& table) {
  const std::vector<std::string> keys = study_keys(table, false);
  Row heading = keys;
  heading.insert(heading.end(), {"Result", "Load", "Repeats", capitalized(table.throughput_unit()), "\u00B1",
                                 "Tokens/s for each user"});
  std::vector<expr::Figure> times;
  for (const Metric metric : {Metric::ttft, Metric::tpot}) {
    times.push_back(tail_figure(table, metric));
    heading.push_back(fmt::format("{} {} ms", row_of(metric).abbreviation, statistic_name(times.back())));
  }
  heading.insert(heading.end(), {"Failed %", "Remarks"});
  Screen::Table points{{heading}};
  for (const StudyRow& row : table.rows) {
    Row& cells = points.rows.emplace_back();
    for (const std::string& key : keys) cells.push_back(excerpt(value_at(row, key), 100));
    cells.insert(cells.end(), {standing_text(row), row.load_text(), std::to_string(row.readings.size()),
                               value_text(table.throughput(row)), margin_text(table.throughput(row)),
                               value_text(row.figure(user_speed))});
    for (const expr::Figure& figure : times) cells.push_back(time_text(row, figure));
    cells.insert(cells.end(),
                 {value_text(row.figure({.metric = Metric::error_rate}), 100), excerpt(row.remark, 100)});
  }
  page.section("Points",
               "Each is the mean of its repeats, and ~ marks too few samples. study.csv has every figure, "
               "with its interval.");
  page.table(points, keys.size() + 1);
  std::vector<Screen::Entry> cases;
  for (const StudyRow& row : table.rows) {
    if (row.settings.empty() || row.values.empty()) continue;
    const Screen::Entry entry{row.values.front().value, describe_values(row.settings)};
    if (std::ranges::count(cases, entry.label, &Screen::Entry::label) == 0) cases.push_back(entry);
  }
  page.facts(cases);
}

}  // namespace

std::string study_page(const StudyTable& table, const std::string& title, html::Runs overlaid) {
  std::vector<std::string> about = study_keys(table, false);
  for (const expr::Target& target : table.targets) about.push_back(target.text);
  html::Document page{title.empty() ? "A study of " + count_of(table.rows.size(), "point") : title,
                      fmt::format("{}", fmt::join(about, " \u00B7 "))};
  const Headline headline = study_headline(table);
  page.verdict(headline.text, headline.style, study_findings(table));
  add_pareto_section(page, table);
  add_cost_section(page, table);
  add_latency_section(page, table);
  add_points_section(page, table);
  if (!overlaid.empty()) html::add_overlay(page, overlaid);
  return page.finish();
}

}  // namespace inferometer::report
