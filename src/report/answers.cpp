#include "report/answers.hpp"

#include <fmt/core.h>

namespace inferometer::report {
namespace {

using metrics::Quantity;
using metrics::TargetResult;
using records::JsonWriter;
using Style = Screen::Style;

// A part of the traffic has no price of its own.
bool has_cost(const RunInfo& info, const Section& section) {
  return info.report.hourly_price && !section.part;
}

void write_cost(JsonWriter& json, const ReportPlan& plan, const metrics::Figures& figures) {
  const auto cost = [&](std::string_view key, std::optional<double> amount) {
    json.field(key, metrics::cost_per_million(amount, figures, plan));
  };
  json.field("hourly_price", plan.hourly_price);
  cost("per_million_input_tokens", figures.total(Quantity::prompt_tokens));
  cost("per_million_output_tokens", figures.total(Quantity::output_tokens));
  cost("per_million_total_tokens", figures.total_tokens());
  cost("per_million_requests", figures.counts[metrics::Count::successes]);
}

void add_cost(Screen& screen, std::string_view label, const ReportPlan& plan, const Section& section) {
  const auto cost = [&](std::optional<double> amount) {
    return rounded(metrics::cost_per_million(amount, section.figures, plan));
  };
  screen.entry(label, fmt::format("{}{} a million output tokens, or {} with prompt tokens, at {:g} an hour",
                                  section.stage ? fmt::format("Stage {}: ", *section.stage) : "",
                                  cost(section.figures.total(Quantity::output_tokens)),
                                  cost(section.figures.total_tokens()), *plan.hourly_price));
}

void add_thresholds(Screen& screen, std::span<const TargetResult> results) {
  std::string_view label = "Thresholds";
  for (const TargetResult& result : results) {
    screen.entry(label,
                 fmt::format("{}  {}: {}{}", result.passed() ? "pass" : "FAIL", result.target.text,
                             result.thin ? "~" : "", figure_text(result.target.figure.metric, result.value)),
                 result.passed() ? Style::good : Style::bad);
    label = {};
  }
}

}  // namespace

std::string figure_text(expr::Metric metric, std::optional<double> value) {
  if (!value) return "no data";
  if (is_time(metric)) return rounded(*value * 1000) + " ms";
  return is_share(metric) ? rounded(*value * 100) + "%" : rounded(value);
}

void write_target_results(JsonWriter& json, std::span<const TargetResult> results) {
  json.array([&] {
    for (const TargetResult& result : results) {
      json.object([&] {
        json.field("target", result.target.text);
        json.field("figure", expr::figure_name(result.target.figure));
        json.field("limit", result.target.limit);
        json.field("value", result.value);
        json.field("passed", result.passed());
        json.field("thin", result.thin);
      });
    }
  });
}

void write_answers(JsonWriter& json, const RunInfo& info, const Section& section) {
  if (!section.thresholds.empty()) {
    json.key("thresholds").object([&] {
      json.field("passed", metrics::all_passed(section.thresholds));
      write_target_results(json.key("results"), section.thresholds);
    });
  }
  if (has_cost(info, section))
    json.key("cost").object([&] { write_cost(json, info.report, section.figures); });
}

void add_answers(Screen& screen, const RunInfo& info, const RunSections& sections) {
  if (has_cost(info, sections.summary)) {
    add_cost(screen, "Cost", info.report, sections.summary);
    if (sections.stages.size() > 1) {
      for (const Section& stage : sections.stages) add_cost(screen, "", info.report, stage);
    }
  }
  add_thresholds(screen, sections.summary.thresholds);
}

}  // namespace inferometer::report
