#pragma once

#include <fmt/core.h>

#include <cstddef>
#include <optional>
#include <set>
#include <span>
#include <string_view>

#include "metrics/request_figures.hpp"
#include "model/record.hpp"
#include "model/run_info.hpp"
#include "report/sections.hpp"

// The columns of the CSV files and of Python's data frames. A `row` takes each cell with its column's name. A
// category is text of which many rows have the same, and empty text is absent.
namespace inferometer::report {

void request_cells(auto& row, const Record& record) {
  const bool succeeded = record.outcome == Outcome::success;
  const RequestFigures request = succeeded ? metrics::figures_of(record) : RequestFigures{};
  row.number("stage", record.id.stage);
  row.number("index", record.id.index);
  row.category("outcome", name_of(record.outcome));
  row.seconds("due_s", record.due);
  row.seconds("start_s", record.start);
  row.seconds("end_s", record.end);
  row.seconds("ttft_s", request.ttft);
  row.seconds("tpot_s", request.tpot);
  row.seconds("ntpot_s", request.ntpot);
  row.seconds("mean_itl_s", request.mean_itl);
  row.seconds("request_latency_s", request.request_latency);
  row.number("prompt_tokens", request.prompt_tokens);
  row.number("cached_tokens", record.usage.cached_tokens);
  row.number("output_tokens", request.output_tokens);
  row.number("asked_prompt_tokens", record.client_prompt_tokens);
  row.number("asked_output_tokens", record.max_tokens > 0 ? std::optional{record.max_tokens} : std::nullopt);
  row.number("retries", record.retries);
  row.category("finish_reason", record.finish_reason);
  // Later columns go last, so that none moves.
  constexpr std::size_t first_groupings = 3;
  const auto write_tags = [&](std::span<const Grouping> some) {
    for (const Grouping& grouping : some) row.category(grouping.key, record.tags.*grouping.tag);
  };
  write_tags(std::span{groupings}.first(first_groupings));
  row.category("conformance",
               record.constraint && record.constraint->verdict ? name_of(*record.constraint->verdict) : "");
  row.category("error_type", record.error ? record.error->type : "");
  row.text("error_message", record.error ? record.error->message : "");
  for (const MetricRow& metric : appended_rows()) {
    const std::optional<double> value = succeeded ? metric.of(record, request) : std::nullopt;
    is_time(metric.metric)
        ? row.seconds(fmt::format("{}_s", metric.name()), std::optional<Nanoseconds>{value})
        : row.number(metric.name(), value);
  }
  write_tags(std::span{groupings}.subspan(first_groupings));
  row.text("request_id", record.request_id);
  row.text("reply_id", record.reply_id);
}

void distribution_cells(auto& row, Metric metric, const ReportPlan& plan, const metrics::Figures& figures) {
  const auto& stats = figures.stats[metric];
  const auto write = [&](std::string_view statistic, double value) {
    row.number(fmt::format("{}_{}{}", name_of(metric), statistic, is_time(metric) ? "_s" : ""),
               stats ? std::optional{value} : std::nullopt);
  };
  row.number(fmt::format("{}_samples", name_of(metric)), figures.samples(metric));
  write("mean", stats ? stats->mean : 0);
  for (const double p : std::set(plan.percentiles.begin(), plan.percentiles.end()))
    write(fmt::format("p{}", p), stats ? stats->percentiles.at(p) : 0);
  write(higher_is_better(metric) ? "min" : "max", stats ? stats->worst(higher_is_better(metric)) : 0);
}

// Those that follow the cells which say what the section is about.
void section_cells(auto& row, const RunInfo& info, const Section& section) {
  using metrics::Count;
  const metrics::Figures& figures = section.figures;
  row.category("status", name_of(section.status));
  row.category("verdict", name_of(section.validity.verdict()));
  row.number("concurrency",
             section.stage && !section.part ? info.load.stages[*section.stage].concurrency : std::nullopt);
  row.number("requested_rate", section.requested_rate);
  row.number("achieved_rate", figures.achieved_rate());
  row.number("duration_s", figures.windows.all);
  row.number("successes", figures.counts[Count::successes]);
  row.number("failures", figures.counts[Count::failures]);
  row.number("cancelled", figures.counts[Count::cancelled]);
  row.number("good_requests",
             figures.goodput.applies() ? std::optional{figures.goodput.good_requests} : std::nullopt);
  row.number("requests_per_sec", figures.request_rate());
  row.number("input_tokens_per_sec", figures.rate_of(Metric::prompt_tokens));
  row.number("output_tokens_per_sec", figures.rate_of(Metric::output_tokens));
  for (const Metric metric :
       {Metric::ttft, Metric::tpot, Metric::ntpot, Metric::itl, Metric::request_latency})
    distribution_cells(row, metric, info.report, figures);
  row.category("rate_basis", name_of(figures.pace.basis));
  for (const MetricRow& metric : appended_rows())
    distribution_cells(row, metric.metric, info.report, figures);
}

}  // namespace inferometer::report
