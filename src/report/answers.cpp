#include "report/answers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"
#include "metrics/intervals.hpp"
#include "report/figures_json.hpp"

namespace inferometer::report {
namespace {

using metrics::TargetResult;
using Style = Screen::Style;

void write_intervals(json::Writer& json, const RunInfo& info, const Section& section) {
  json.field("confidence", metrics::usual_confidence);
  json.key("figures").object([&] {
    for (const expr::Figure& figure : metrics::headline_figures()) {
      const auto found = estimate_of(figure, info, section);
      if (!found) continue;
      json.key(expr::figure_name(figure)).object([&] {
        json.field("value", found->value);
        json.field("low", found->low);
        json.field("high", found->high);
      });
    }
  });
}

struct Precision {
  std::optional<double> achieved;
  bool reached = false;
};

Precision precision_of(const RunInfo& info, const Section& stage) {
  const PrecisionPlan& plan = *info.load.until_precise;
  const std::optional<double> achieved = stage.intervals->precision;
  return {achieved, achieved && *achieved <= plan.within};
}

void write_precision(json::Writer& json, const RunInfo& info, const Section& stage) {
  const Precision precision = precision_of(info, stage);
  json.field("figure", info.load.until_precise->figure);
  json.field("within", info.load.until_precise->within);
  json.field("achieved", precision.achieved);
  json.field("reached", precision.reached);
}

std::optional<double> split_over(std::int64_t gpus, std::optional<double> rate) {
  return rate ? std::optional{*rate / static_cast<double>(gpus)} : std::nullopt;
}

void write_rates(json::Writer& json, const metrics::Figures& figures, std::int64_t gpus = 1) {
  json.field("requests_per_sec", split_over(gpus, figures.request_rate()));
  json.field("input_tokens_per_sec", split_over(gpus, figures.rate_of(Metric::prompt_tokens)));
  json.field("output_tokens_per_sec", split_over(gpus, figures.rate_of(Metric::output_tokens)));
  json.field("total_tokens_per_sec", split_over(gpus, figures.rate(figures.total_tokens())));
}

void write_throughput(json::Writer& json, const ReportPlan& plan, const Section& section) {
  const metrics::Figures& figures = section.figures;
  json.field("basis", name_of(figures.pace.basis));
  write_rates(json, figures);
  if (plan.gpus && !section.part) json.key("per_gpu").object([&] { write_rates(json, figures, *plan.gpus); });
  if (!figures.goodput.applies()) return;
  json.field("request_goodput", figures.rate(figures.goodput.good_requests));
  json.field("token_goodput", figures.rate(figures.good_tokens()));
}

void write_cost(json::Writer& json, const ReportPlan& plan, const metrics::Figures& figures) {
  const auto cost = [&](std::string_view key, std::optional<double> amount) {
    json.field(key, metrics::cost_per_million(amount, figures, plan));
  };
  if (const auto& prices = plan.token_prices) {
    json.key("token_prices").object([&] {
      json.field("input", prices->input);
      json.field("cached_input", prices->cached_input);
      json.field("output", prices->output);
    });
    json.field("total", metrics::bill_of(figures, plan));
  } else {
    json.field("hourly_price", plan.hourly_price);
    json.field("basis", name_of(figures.pace.basis));
  }
  cost("per_million_input_tokens", figures.total(Metric::prompt_tokens));
  cost("per_million_output_tokens", figures.total(Metric::output_tokens));
  cost("per_million_total_tokens", figures.total_tokens());
  cost("per_million_requests", figures.counts[metrics::Count::successes]);
}

void write_run_facts(json::Writer& json, const ReportPlan& plan) {
  json.field("title", plan.title.empty() ? std::nullopt : std::optional{plan.title});
  json.key("labels").object([&] {
    for (const RunLabel& label : plan.run_labels) json.field(label.key, label.value);
  });
  json.field("gpus", plan.gpus);
}

}  // namespace

std::optional<metrics::Estimate> estimate_of(const expr::Figure& figure, const RunInfo& info,
                                             const Section& section) {
  if (!section.intervals) return std::nullopt;
  const auto& all = section.intervals->headline;
  const auto own = std::ranges::find(all, figure, [](const auto& one) { return one.first; });
  const metrics::Estimate* found = own == all.end() ? nullptr : &own->second;
  const auto exact = metrics::value_of(figure, section.figures, info.report);
  // The attempts do not show a stall at a window's edge, which the rate counts.
  if (exact && info.report.window && is_rate(figure.metric)) return metrics::Estimate{*exact};
  return found && exact ? std::optional{found->moved_to(*exact)} : std::nullopt;
}

std::string figure_text(Metric metric, std::optional<double> value) {
  if (!value) return "no data";
  if (is_time(metric)) return rounded(*value * 1000) + " ms";
  return is_share(metric) ? rounded(*value * 100) + "%" : rounded(value);
}

std::string_view basis_text(const metrics::Figures& figures) {
  constexpr auto texts = name_list("over the whole run", "sustained", "sustained in the stages long enough");
  return texts.at(static_cast<std::size_t>(figures.pace.basis));
}

std::string result_text(const TargetResult& result) {
  std::string text = (result.thin ? "~" : "") + figure_text(result.target.figure.metric, result.value);
  if (result.stage) text += fmt::format(" in stage {}", *result.stage);
  const std::string failed = count_of(result.failures, "failed request");
  if (result.obstacle == metrics::Obstacle::cut_short) return text + ", in a run that was cut short";
  if (result.obstacle == metrics::Obstacle::invalid) return text + ", in a run that is invalid";
  if (result.obstacle) return fmt::format("{}, but {} missed it", text, failed);
  if (result.failures == 0 || result.target.figure.is_mean) return text;
  return fmt::format("{}, with {} as the slowest", text, failed);
}

void write_target_results(json::Writer& json, std::string_view key, std::span<const TargetResult> results) {
  write_objects(json, key, results, [&](const TargetResult& result) {
    json.field("target", result.target.text);
    json.field("figure", expr::figure_name(result.target.figure));
    json.field("limit", result.target.limit);
    json.field("value", result.value);
    json.field("passed", result.passed());
    json.field("thin", result.thin);
    json.field("cut_short", result.obstacle == metrics::Obstacle::cut_short);
    json.field("obstacle", result.obstacle ? std::optional{name_of(*result.obstacle)} : std::nullopt);
    json.field("stage", result.stage);
  });
}

void write_answers(json::Writer& json, const RunInfo& info, const Section& section) {
  json.key("throughput").object([&] { write_throughput(json, info.report, section); });
  if (section.stop_reason) json.field("stop_reason", name_of(*section.stop_reason));
  if (section.intervals) json.key("intervals").object([&] { write_intervals(json, info, section); });
  if (section.intervals && info.load.until_precise)
    json.key("precision").object([&] { write_precision(json, info, section); });
  if (info.saturation_rate && !section.stage)
    json.key("sweep").object([&] { json.field("saturation_rate", info.saturation_rate); });
  if (!section.thresholds.empty()) {
    json.key("thresholds").object([&] {
      json.field("passed", metrics::all_passed(section.thresholds));
      write_target_results(json, "results", section.thresholds);
    });
  }
  // A part of the traffic has no share of the servers' time.
  if (info.report.token_prices || (info.report.hourly_price && !section.part))
    json.key("cost").object([&] { write_cost(json, info.report, section.figures); });
  if (const ReportPlan& plan = info.report; !plan.title.empty() || !plan.run_labels.empty() || plan.gpus)
    json.key("run").object([&] { write_run_facts(json, plan); });
}

void add_cost(Screen& screen, std::string_view label, const ReportPlan& plan, const Section& section) {
  if (!metrics::has_price(plan)) return;
  const metrics::Figures& figures = section.figures;
  const auto cost = [&](std::optional<double> amount) {
    return rounded(metrics::cost_per_million(amount, figures, plan));
  };
  screen.entry(label,
               fmt::format("{}{} a million output tokens, or {} with prompt tokens, {}",
                           section.stage ? fmt::format("Stage {}: ", *section.stage) : "",
                           cost(figures.total(Metric::output_tokens)), cost(figures.total_tokens()),
                           plan.hourly_price
                               ? fmt::format("at {:g} an hour, {}", *plan.hourly_price, basis_text(figures))
                               : "and " + rounded(metrics::bill_of(figures, plan)) + " in all"));
}

void add_intervals(Screen& screen, const RunInfo& info, const Section& section) {
  if (info.prediction) return;  // They would hide the profile's error, which is wider.
  using enum Metric;
  constexpr std::array<std::pair<std::string_view, expr::Figure>, 4> shown{
      {{"TTFT p50", {.metric = ttft, .percentile = 50}},
       {"TTFT p95", {.metric = ttft, .percentile = 95}},
       {"TPOT p50", {.metric = tpot, .percentile = 50}},
       {"request p50", {.metric = request_latency, .percentile = 50}}}};
  std::string text;
  for (const auto& [name, figure] : shown) {
    const auto found = estimate_of(figure, info, section);
    if (!found || !found->low || !found->high) continue;
    text += fmt::format("{}{} {}-{}", text.empty() ? "" : ", ", name, rounded(*found->low * 1000),
                        rounded(*found->high * 1000));
  }
  if (!text.empty()) screen.entry("Confidence", "95% intervals, in ms: " + text);
}

void add_per_user(Screen& screen, const metrics::Figures& figures) {
  const auto& speeds = figures.stats[Metric::output_tokens_per_user];
  if (!speeds) return;
  screen.entry("Per user", fmt::format("{} tok/s at the median; slowest 5%: {}, slowest 1%: {}",
                                       percentile_cell(speeds, 50, 1), percentile_cell(speeds, 5, 1),
                                       percentile_cell(speeds, 1, 1)));
}

void add_per_gpu(Screen& screen, const ReportPlan& plan, const metrics::Figures& figures) {
  if (!plan.gpus) return;
  const auto each = [&](std::optional<double> rate) { return rounded(split_over(*plan.gpus, rate)); };
  screen.entry(
      "Per GPU",
      fmt::format("{} req/s, {} output tok/s, {} prompt tok/s, over {}", each(figures.request_rate()),
                  each(figures.rate_of(Metric::output_tokens)), each(figures.rate_of(Metric::prompt_tokens)),
                  count_of(static_cast<std::uint64_t>(*plan.gpus), "GPU")));
}

void add_precision(Screen& screen, const RunInfo& info, const std::vector<Section>& stages) {
  if (!info.load.until_precise) return;
  const PrecisionPlan& plan = *info.load.until_precise;
  std::string_view label = "Precision";
  for (const Section& stage : stages) {
    const auto [achieved, reached] = precision_of(info, stage);
    screen.entry(std::exchange(label, {}),
                 fmt::format("{}{} {} after {}{}",
                             stages.size() > 1 ? fmt::format("Stage {}: ", *stage.stage) : "", plan.figure,
                             achieved ? fmt::format("is within {}%", rounded(*achieved * 100))
                                      : "has no confidence interval",
                             count_of(stage.figures.attempts(), "request"),
                             reached ? "" : fmt::format(", short of the {:g}% asked", plan.within * 100)),
                 reached ? Style::good : Style::warning);
  }
}

// Of many, one screen has room for the first few that failed, and then for the first few that passed.
void add_targets(Screen& screen, std::span<const TargetResult> results) {
  using Need = Screen::Need;
  std::string_view label = "Targets";
  std::size_t passed = 0;
  std::size_t failed = 0;
  for (const TargetResult& result : results) {
    if (result.passed()) {
      screen.set_need(++passed <= 3 ? Need::usual : Need::extra);
    } else {
      screen.set_need(++failed <= 3 ? Need::vital : Need::detail);
    }
    screen.entry(
        std::exchange(label, {}),
        fmt::format("{}  {}: {}", result.passed() ? "pass" : "FAIL", result.target.text, result_text(result)),
        result.passed() ? Style::good : Style::bad);
  }
}

}  // namespace inferometer::report
