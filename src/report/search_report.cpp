#include "report/search_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/text.hpp"
#include "report/answers.hpp"
#include "report/console_tables.hpp"
#include "report/figures_json.hpp"

namespace inferometer::report {
namespace {

using metrics::Point;
using metrics::PointResult;
using metrics::SearchOutcome;

constexpr int search_format_version = 1;

bool is_closed(const RunInfo& info) { return info.load.type == LoadType::concurrent; }

bool is_replay(const RunInfo& info) { return info.load.type == LoadType::trace_replay; }

std::string load_text(const RunInfo& info, double value) {
  if (is_replay(info)) return fmt::format("the trace at {:g}x", value);
  return is_closed(info) ? fmt::format("concurrency {:.0f}", value) : fmt::format("{:g} req/s", value);
}

const Section& stage_of(const RunSections& sections, const Point& point) {
  return *std::ranges::find(sections.stages, point.stage, &Section::stage);
}

std::optional<double> value_of(const RunInfo& info, const Section& stage, Metric metric) {
  return metrics::value_of({.metric = metric}, stage.figures, info.report);
}

std::string missed_targets(const Section& stage) {
  std::string text;
  for (const metrics::TargetResult& result : stage.thresholds) {
    if (result.passed()) continue;
    text +=
        fmt::format("{}{} ({})", text.empty() ? "missed " : " and ", result.target.text, result_text(result));
  }
  return text.empty() ? "missed a target" : text;
}

std::string narrow_target(const Section& stage) {
  const auto found = std::ranges::find_if_not(
      stage.thresholds, [&](const metrics::TargetResult& one) { return has_margin(one, *stage.attempts); });
  return fmt::format("met {} ({}), but another run may reach {}; a longer --duration narrows that",
                     found->target.text, result_text(*found),
                     figure_text(found->target.figure.metric, unluckiest_value(*found, *stage.attempts)));
}

std::string overload(const Point& point, const Section& stage) {
  if (stage.stop_reason == StopReason::grace_expired)
    return "had replies that took longer than load.stage_teardown_grace_seconds";
  if (!stage.figures.pace.fell_behind) return "overloaded the server";
  return fmt::format("overloaded the server, which sustained {} req/s", rounded(point.served));
}

std::string refusals(const metrics::Figures& figures) {
  const std::uint64_t failed = figures.counts[metrics::Count::failures];
  const std::uint64_t throttled = figures.counts[metrics::Count::throttled_requests];
  return fmt::format("had {} of its requests {}", share(std::max(failed, throttled), figures.attempts()),
                     throttled > failed ? "turned away" : "fail");
}

// Continues a sentence about the point.
std::string what_happened(const RunInfo& info, const Point& point, const Section& stage) {
  switch (point.result) {
    case PointResult::pass:
      return "passed";
    case PointResult::overloaded:
      return overload(point, stage);
    case PointResult::marginal:
      return narrow_target(stage);
    case PointResult::invalid:
      return fmt::format("was invalid [{}]", stage.validity.reasons.front().code);
    case PointResult::many_failures:
      return refusals(stage.figures);
    case PointResult::client_limited:
      if (metrics::ended_in_ramp(info.load, info.load.stages[point.stage], stage.figures))
        return "was never reached, as its requests ran out within load.ramp_up";
      for (const metrics::Reason& reason : stage.validity.reasons) {
        if (reason.code.starts_with("client_") || reason.code == "capped")
          return fmt::format("was limited by the client [{}]", reason.code);
      }
      return "was limited by the client";
    case PointResult::cut_short:
      return "was cut short";
    default:
      return missed_targets(stage);
  }
}

void write_load(json::Writer& json, const RunInfo& info, double value) {
  is_closed(info) ? json.value(static_cast<std::int64_t>(value)) : json.value(value);
}

void write_point(json::Writer& json, const RunInfo& info, const Section& stage) {
  const Point point = point_of(info, stage);
  write_load(json.key("value"), info, point.value);
  json.field("stage", point.stage);
  json.field("seed", metrics::seed_of_point(info.seed, point.stage));
  json.field("confirms", point.confirms);
  json.field("result", name_of(point.result));
  json.field("passed", point.result == PointResult::pass);
  json.field("stop_reason", stage.stop_reason ? std::optional{name_of(*stage.stop_reason)} : std::nullopt);
  json.field("validity", name_of(stage.validity.verdict()));
  json.field("requests", stage.figures.requests());
  json.field("rate_basis", name_of(stage.figures.pace.basis));
  for (const Metric metric :
       {Metric::requests_per_sec, Metric::output_tokens_per_sec, Metric::cost_per_million_output_tokens})
    json.field(name_of(metric), value_of(info, stage, metric));
  write_target_results(json, "targets", stage.thresholds);
}

// One screen may have no room for the last cells.
Row point_row(const RunInfo& info, const Section& stage) {
  const Point point = point_of(info, stage);
  std::string result{name_of(point.result)};
  std::ranges::replace(result, '_', ' ');
  Row row{std::to_string(point.stage) + (point.confirms ? " long" : ""), fmt::format("{:g}", point.value),
          result + (stage.stop_reason && stage.status != Status::completed ? "*" : "")};
  for (const metrics::TargetResult& target : stage.thresholds)
    row.push_back((target.thin ? "~" : "") + figure_text(target.target.figure.metric, target.value));
  row.insert(row.end(), {rounded(value_of(info, stage, Metric::requests_per_sec)),
                         rounded(value_of(info, stage, Metric::output_tokens_per_sec)),
                         with_commas(stage.figures.attempts())});
  return row;
}

void add_point_table(Screen& screen, const RunInfo& info, const std::vector<Section>& stages) {
  const char* const unit = is_replay(info) ? "speed" : "req/s";
  std::vector<Row> rows{{"", "Asked", ""}, {"Point", is_closed(info) ? "load" : unit, "Result"}};
  for (const expr::Target& target : metrics::targets_of(info.report)) {
    rows[0].push_back(expr::figure_name(target.figure));
    rows[1].push_back(
        fmt::format("{} {}", name_of(target.comparison), figure_text(target.figure.metric, target.limit)));
  }
  rows[0].insert(rows[0].end(), {"Served", "Output", ""});
  rows[1].insert(rows[1].end(), {"req/s", "tok/s", "Requests"});
  bool has_early = false;
  bool has_thin = false;
  for (const Section& stage : stages) {
    has_early = rows.emplace_back(point_row(info, stage))[2].ends_with('*') || has_early;
    has_thin = has_thin || std::ranges::any_of(stage.thresholds, &metrics::TargetResult::thin);
  }
  screen.table(rows, 2);
  add_short_note(screen, "point", stages);
  if (std::ranges::any_of(stages,
                          [&](const Section& stage) { return info.load.stages[*stage.stage].confirms; }))
    screen.entry("", "long marks a longer run, to confirm a load that had passed");
  if (has_early) screen.entry("", "* marks a point that was ended early");
  if (has_thin) screen.entry("", "~ marks too few samples: give a longer --duration");
}

}  // namespace

Point point_of(const RunInfo& info, const Section& stage) {
  const StagePlan& plan = info.load.stages[*stage.stage];
  const auto attempts = plan.confirms ? std::span{*stage.attempts} : std::span<const metrics::Attempt>{};
  return {
      *stage.stage,
      metrics::load_of(plan),
      metrics::judge_point({info.load, plan, stage.status, stage.stop_reason, stage.figures, stage.validity,
                            stage.thresholds, attempts}),
      plan.confirms,
      stage.figures.pace.basis == metrics::RateBasis::sustained ? stage.figures.request_rate() : std::nullopt,
      stage.stop_reason == StopReason::hopeless || stage.stop_reason == StopReason::overloaded};
}

std::string describe_point(const RunInfo& info, const Section& stage) {
  const Point point = point_of(info, stage);
  return fmt::format("Point {}: {} {}", point.stage, load_text(info, point.value),
                     what_happened(info, point, stage));
}

std::string announce_confirmation(const RunInfo& info, double value) {
  return fmt::format("Confirming {} with a run {} times as long", load_text(info, value),
                     info.load.search->stretch);
}

void conclude_search(const RunInfo& info, RunSections& sections) {
  std::vector<Point> points;
  points.reserve(sections.stages.size());
  for (const Section& stage : sections.stages) points.push_back(point_of(info, stage));
  const metrics::SearchState& search = sections.search.emplace(metrics::assess_search(info.load, points));
  Section& summary = sections.summary;
  summary.status = Status::completed;
  if (search.outcome == SearchOutcome::incomplete) {
    const bool by_breaker = !points.empty() && sections.stages.back().status == Status::breaker_open;
    summary.status = by_breaker ? Status::breaker_open : Status::interrupted;
  }
  if (!search.best) return;
  metrics::RunJudge judge;
  judge.add(search.best->stage, stage_of(sections, *search.best).validity);
  summary.validity = judge.verdict(info, summary.status);
}

std::string search_answer(const RunInfo& info, const RunSections& sections) {
  const metrics::SearchState& search = *sections.search;
  const std::string best = search.best ? load_text(info, search.best->value) : "";
  std::string failure;
  if (const auto& point = search.lowest_failing)
    failure = load_text(info, point->value) + " " + what_happened(info, *point, stage_of(sections, *point));
  switch (search.outcome) {
    case SearchOutcome::found:
      return fmt::format("The highest load that meets every target is {}; {}.", best, failure);
    case SearchOutcome::at_max:
      return fmt::format("Every target is met at {}, the highest load allowed. Raise --max to go on.", best);
    case SearchOutcome::client_limited:
      return fmt::format("The client was the limit, so the server may take more: {}{}.",
                         search.best ? best + " met every target, and " : "", failure);
    case SearchOutcome::incomplete:
      return search.best ? fmt::format("The search did not finish. So far, {} met every target.", best)
                         : "The search did not finish, and no load had met every target.";
    case SearchOutcome::none_passed:
      break;
  }
  std::optional<Point> too_light;
  for (const Section& stage : sections.stages) {
    const Point point = point_of(info, stage);
    if (point.result == PointResult::too_light && (!too_light || point.value >= too_light->value))
      too_light = point;
  }
  if (!too_light) return fmt::format("No load meets every target: even {}.", failure);
  return fmt::format("No load meets every target: {} {}{}.", load_text(info, too_light->value),
                     missed_targets(stage_of(sections, *too_light)),
                     failure.empty() ? "" : ", and " + failure);
}

std::string search_json(const RunInfo& info, const RunSections& sections) {
  const metrics::SearchState& search = *sections.search;
  return json_object([&](json::Writer& json) {
    json.field("format_version", search_format_version);
    const char* const of_open_loop = is_replay(info) ? "speed" : "rate";
    json.field("varies", is_closed(info) ? "concurrency" : of_open_loop);
    if (info.prediction) json.field("predicted", true);
    write_list(json, "targets", info.report.thresholds);
    json.field("outcome", name_of(search.outcome));
    json.field("message", search_answer(info, sections));
    write_object_if(search.best.has_value(), json.key("best"), [&] {
      write_point(json, info, stage_of(sections, *search.best));
      json.field("confirmed", search.confirmed);
    });
    json.key("lowest_failing");
    search.lowest_failing ? write_load(json, info, search.lowest_failing->value) : json.value(std::nullopt);
    write_objects(json, "points", sections.stages,
                  [&](const Section& stage) { write_point(json, info, stage); });
  });
}

void add_search(Screen& screen, const RunInfo& info, const RunSections& sections) {
  const metrics::SearchState& search = *sections.search;
  screen.set_need(Screen::Need::usual);
  add_point_table(screen, info, sections.stages);
  screen.blank_line();
  screen.set_need(Screen::Need::vital);
  if (!search.best) return;
  const Section& best = stage_of(sections, *search.best);
  screen.entry("Throughput", fmt::format("{} req/s, {} output tok/s at that load, {}",
                                         rounded(value_of(info, best, Metric::requests_per_sec)),
                                         rounded(value_of(info, best, Metric::output_tokens_per_sec)),
                                         basis_text(best.figures)));
  add_per_user(screen, best.figures);
  add_per_gpu(screen, info.report, best.figures);
  add_cost(screen, "Cost", info.report, best);
}

}  // namespace inferometer::report
