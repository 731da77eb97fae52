#include "report/structured_output.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"
#include "metrics/figures.hpp"
#include "report/figures_json.hpp"

namespace inferometer::report {
namespace {

using metrics::CohortFigures;
using metrics::ReplyExample;
using metrics::Stats;
using metrics::StructuredFigures;

constexpr std::array faults{Conformance::invalid, Conformance::truncated, Conformance::unchecked};

void write_example(json::Writer& json, const ReplyExample& example) {
  const ConstraintCheck& check = example.check;
  json.object([&] {
    json.field("verdict", name_of(*check.verdict));
    json.field("stage", example.id.stage);
    json.field("index", example.id.index);
    json.field("kind", name_of(check.kind));
    json.field("name", check.name.empty() ? std::nullopt : std::optional{check.name});
    json.field("problem", check.problem);
    json.field("reply", check.excerpt);
  });
}

// A median is not marked, however few its samples.
std::string median_cell(const std::optional<Stats>& stats) {
  return stats ? scaled(stats->percentiles.at(50), in_ms) : "-";
}

Row cohort_row(std::string name, const CohortFigures& cohort) {
  return {std::move(name),
          with_commas(cohort.count),
          median_cell(cohort.ttft),
          percentile_cell(cohort.ttft, 99),
          median_cell(cohort.tpot),
          percentile_cell(cohort.tpot, 99),
          median_cell(cohort.request_latency),
          percentile_cell(cohort.request_latency, 99),
          cohort.output_tokens ? fmt::format("{:.0f}", cohort.output_tokens->percentiles.at(50)) : "-"};
}

// None if there is nothing to compare.
std::vector<Row> cohort_rows(const StructuredFigures& figures) {
  const bool has_both_uses = figures.uses && figures.uses->first.count > 0 && figures.uses->later.count > 0;
  if (figures.free.count == 0 && !has_both_uses) return {};
  std::vector<Row> rows;
  if (figures.free.count > 0) rows.push_back(cohort_row("Free", figures.free));
  rows.push_back(cohort_row("Constrained", figures.constrained));
  if (has_both_uses) {
    rows.push_back(cohort_row("  first use", figures.uses->first));
    rows.push_back(cohort_row("  later use", figures.uses->later));
  }
  return rows;
}

}  // namespace

void write_structured_output(json::Writer& json, const StructuredFigures& figures,
                             std::span<const double> percentiles) {
  const auto write_cohort = [&](std::string_view key, const CohortFigures& cohort) {
    write_object_if(cohort.count > 0, json.key(key), [&] {
      json.field("count", cohort.count);
      write_stats(json.key("time_to_first_token"), cohort.ttft, percentiles);
      write_stats(json.key("time_per_output_token"), cohort.tpot, percentiles);
      write_stats(json.key("request_latency"), cohort.request_latency, percentiles);
      write_stats(json.key("output_tokens"), cohort.output_tokens, percentiles);
    });
  };
  json.key("structured_output").object([&] {
    json.field("requests", figures.requests);
    json.field("checked", figures.checked());
    json.field("valid", figures.count(Conformance::valid));
    for (const Conformance fault : faults) json.field(name_of(fault), figures.count(fault));
    json.key("examples").array([&] {
      for (const Conformance fault : faults) {
        for (const ReplyExample& example : figures.examples_of(fault)) write_example(json, example);
      }
    });
    write_cohort("constrained", figures.constrained);
    write_cohort("free", figures.free);
    write_cohort("first_use", figures.uses ? figures.uses->first : CohortFigures{});
    write_cohort("later_use", figures.uses ? figures.uses->later : CohortFigures{});
  });
}

bool has_thin_cohort(const StructuredFigures& figures) {
  return std::ranges::any_of(cohort_rows(figures), [](const Row& row) {
    return std::ranges::any_of(row, [](const std::string& text) { return text.starts_with('~'); });
  });
}

void add_constraint_table(Screen& screen, const StructuredFigures& figures) {
  const std::vector<Row> cohorts = cohort_rows(figures);
  if (cohorts.empty()) return;
  std::vector<Row> rows{
      {"", "", "TTFT", "TTFT", "TPOT", "TPOT", "Request", "Request", "Output"},
      {"Replies", "Count", "p50 ms", "p99 ms", "p50 ms", "p99 ms", "p50 ms", "p99 ms", "p50 tok"}};
  rows.insert(rows.end(), cohorts.begin(), cohorts.end());
  screen.blank_line();
  screen.table(rows, 2);
}

void add_conformance(Screen& screen, const StructuredFigures& figures) {
  const std::uint64_t replies = figures.constrained.count;
  if (replies == 0) return;
  const std::uint64_t valid = figures.count(Conformance::valid);
  std::string text = fmt::format("{} constrained: {} valid ({})", with_commas(replies), with_commas(valid),
                                 share(valid, replies));
  if (figures.checked() == 0) text = fmt::format("{} constrained: none checked", with_commas(replies));
  for (const Conformance fault : faults) {
    if (figures.checked() > 0 && (figures.count(fault) > 0 || fault != Conformance::unchecked))
      text += fmt::format(", {} {}", with_commas(figures.count(fault)), name_of(fault));
  }
  Screen::Style style = valid == replies ? Screen::Style::good : Screen::Style::warning;
  if (figures.count(Conformance::invalid) > 0) style = Screen::Style::bad;
  screen.entry("Replies", text, style);
  for (const Conformance fault : faults) {
    if (figures.examples_of(fault).empty()) continue;
    const ConstraintCheck& check = figures.examples_of(fault).front().check;
    screen.cut_entry("", fmt::format("{}{}: {}", name_of(fault),
                                     check.name.empty() ? "" : " for " + check.name, check.problem));
    if (!check.excerpt.empty()) screen.cut_entry("", "  " + check.excerpt);
  }
}

}  // namespace inferometer::report
