#include "report/console_tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/text.hpp"

namespace inferometer::report {
namespace {

using metrics::Count;
using metrics::Figures;
using metrics::Quantity;

// Times are in milliseconds.
std::string cell(Quantity quantity, double value) {
  if (is_time(quantity)) return rounded(value * 1000);
  return std::abs(value) < 1000 && value == std::round(value) ? fmt::format("{}", value) : rounded(value);
}

std::string percentile_cell(const Figures& figures, Quantity quantity, double percentile) {
  const auto& stats = figures.stats[quantity];
  return stats ? cell(quantity, stats->percentiles.at(percentile)) : "-";
}

Row distribution_row(std::string name, const Figures& figures, Quantity quantity) {
  const auto& stats = figures.stats[quantity];
  Row row{std::move(name), stats ? cell(quantity, stats->mean) : "-"};
  for (const double percentile : {50, 95, 99}) row.push_back(percentile_cell(figures, quantity, percentile));
  row.push_back(stats ? cell(quantity, stats->max) : "-");
  row.push_back(with_commas(figures.samples(quantity)));
  return row;
}

// "server's count", "our count" or "mixed counts".
std::string length_name(std::string_view name, std::uint64_t from_server, std::uint64_t from_client) {
  if (from_server == 0) return fmt::format("{}{}", name, from_client == 0 ? "" : " (our count)");
  return fmt::format("{} ({})", name, from_client == 0 ? "server's count" : "mixed counts");
}

Row stage_row(const LoadPlan& load, const Section& stage, bool with_goodput) {
  const Figures& figures = stage.figures;
  const double seconds = figures.windows.all;
  const auto concurrency = load.stages[*stage.stage].concurrency;
  Row row{fmt::format("{}{}", *stage.stage, stage.status == Status::completed ? "" : "*"),
          concurrency ? std::to_string(*concurrency) : rounded(requested_rate(load, stage)),
          rounded(metrics::per_second(figures.counts[Count::successes], seconds)),
          rounded(metrics::per_second(figures.total(Quantity::output_tokens), seconds)),
          share(figures.counts[Count::failures], figures.attempts())};
  if (with_goodput) row.push_back(share(figures.goodput.good_requests, figures.attempts()));
  for (const Quantity quantity : {Quantity::ttft, Quantity::tpot, Quantity::request_latency}) {
    for (const double percentile : {50, 99}) row.push_back(percentile_cell(figures, quantity, percentile));
  }
  return row;
}

}  // namespace

void add_distribution_table(Screen& screen, const Figures& figures) {
  const auto& counts = figures.counts;
  const auto heading = [](const char* name) {
    return Row{name, "mean", "p50", "p95", "p99", "max", "samples"};
  };
  const auto row = [&](std::string name, Quantity quantity) {
    return distribution_row(std::move(name), figures, quantity);
  };
  screen.table(
      {heading("Time (ms)"),
       row("Time to first token (TTFT)", Quantity::ttft),
       row("Time per output token (TPOT)", Quantity::tpot),
       row("Inter-token latency (ITL)", Quantity::itl),
       row("Request latency", Quantity::request_latency),
       row("Send lateness (client)", Quantity::send_lateness),
       {},
       heading("Length (tokens)"),
       row(length_name("Prompt", counts[Count::prompt_from_server], counts[Count::prompt_from_client]),
           Quantity::prompt_tokens),
       row(length_name("Output", counts[Count::output_from_server], counts[Count::output_from_client]),
           Quantity::output_tokens)});
}

void add_stage_table(Screen& screen, const LoadPlan& load, const std::vector<Section>& stages) {
  const bool closed = load.type == LoadType::concurrent;
  const bool with_goodput =
      std::ranges::any_of(stages, [](const Section& stage) { return stage.figures.goodput.applies(); });
  std::vector<Row> rows{{"", closed ? "In" : "Asked", "Served", "Output", "", "", "TTFT", "TTFT", "TPOT",
                         "TPOT", "Request", "Request"},
                        {"Stage", closed ? "flight" : "req/s", "req/s", "tok/s", "Failed", "Good", "p50 ms",
                         "p99 ms", "p50 ms", "p99 ms", "p50 ms", "p99 ms"}};
  if (!with_goodput) {
    const auto column = std::ranges::find(rows.back(), "Good") - rows.back().begin();
    for (Row& heading : rows) heading.erase(heading.begin() + column);
  }
  for (const Section& stage : stages) rows.push_back(stage_row(load, stage, with_goodput));
  screen.table(rows, 2);
}

}  // namespace inferometer::report
