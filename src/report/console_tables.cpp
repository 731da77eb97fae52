#include "report/console_tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "report/sessions/tables.hpp"
#include "report/structured_output.hpp"

namespace inferometer::report {
namespace {

using metrics::Count;
using metrics::Figures;
using metrics::Quantity;

// It ends with the worse tail, which for a speed is the lower one.
Row distribution_row(std::string name, const std::optional<metrics::Stats>& stats, double scale,
                     bool is_speed = false) {
  Row row{std::move(name), stats ? scaled(stats->mean, scale) : "-"};
  for (const double p : {50, 95, 99}) row.push_back(percentile_cell(stats, is_speed ? 100 - p : p, scale));
  row.push_back(stats ? scaled(stats->worst(is_speed), scale) : "-");
  row.push_back(with_commas(stats ? stats->count : 0));
  return row;
}

std::vector<Row> rows_in(MetricRow::Unit unit, const Figures& figures) {
  std::vector<Row> rows;
  for (const MetricRow& row : metric_rows()) {
    const auto& stats = figures.stats[row.metric];
    if (row.unit != unit || row.shown < MetricRow::Shown::on_console) continue;
    if (!stats && row.metric > Metric::request_latency) continue;  // Only the usual ones are missed.
    std::string name{row.label};
    if (!row.abbreviation.empty()) name += fmt::format(" ({})", row.abbreviation);
    rows.push_back(distribution_row(std::move(name), stats, is_time(row.metric) ? in_ms : 1,
                                    higher_is_better(row.metric)));
  }
  return rows;
}

// "server's count", "our count" or "mixed counts".
std::string length_name(std::string_view name, std::uint64_t from_server, std::uint64_t from_client) {
  if (from_server == 0) return fmt::format("{}{}", name, from_client == 0 ? "" : " (our count)");
  return fmt::format("{} ({})", name, from_client == 0 ? "server's count" : "mixed counts");
}

struct Column {
  std::string_view above, below;
  std::string (*text)(const Section&);
};

std::string whole_number(std::optional<std::int64_t> number) {
  return number ? std::to_string(*number) : "-";
}

// Requests in flight; or sessions, as a rate or as those open.
std::string level_of(const StagePlan& stage) {
  if (!stage.sessions) return whole_number(stage.concurrency);
  if (stage.sessions->rate) return fmt::format("{:g}/s", *stage.sessions->rate);
  return stage.sessions->concurrent > 0 ? std::to_string(stage.sessions->concurrent) : "all";
}

template <Metric Time, int Percentile>
std::string percentile_of(const Section& section) {
  return percentile_cell(section.figures.stats[Time], Percentile);
}

std::string served(const Section& section) { return rounded(section.figures.request_rate()); }

std::string output_rate(const Section& section) {
  return rounded(section.figures.rate_of(Metric::output_tokens));
}

std::string failed(const Section& section) {
  return share(section.figures.counts[Count::failures], section.figures.attempts());
}

std::string good(const Section& section) {
  return share(section.figures.goodput.good_requests, section.figures.attempts());
}

std::string peak(const Section& section) { return whole_number(section.peak_in_flight); }

// One screen may have no room for the last.
constexpr std::array columns{Column{"Served", "req/s", served},
                             Column{"Output", "tok/s", output_rate},
                             Column{"", "Failed", failed},
                             Column{"", "Good", good},
                             Column{"TTFT", "p50 ms", percentile_of<Metric::ttft, 50>},
                             Column{"TTFT", "p99 ms", percentile_of<Metric::ttft, 99>},
                             Column{"TPOT", "p50 ms", percentile_of<Metric::tpot, 50>},
                             Column{"TPOT", "p99 ms", percentile_of<Metric::tpot, 99>},
                             Column{"Request", "p50 ms", percentile_of<Metric::request_latency, 50>},
                             Column{"Request", "p99 ms", percentile_of<Metric::request_latency, 99>},
                             Column{"Peak in", "flight", peak}};

// `rows` holds two headings and then a row for each section, to which this adds the figures.
void add_figures_table(Screen& screen, std::vector<Row> rows, std::span<const Section> sections) {
  const bool has_limits =
      std::ranges::any_of(sections, [](const Section& section) { return section.figures.goodput.applies(); });
  for (const Column& column : columns) {
    if ((column.text == good && !has_limits) || (column.text == peak && sections.front().part)) continue;
    rows[0].emplace_back(column.above);
    rows[1].emplace_back(column.below);
    for (std::size_t i = 0; i < sections.size(); ++i) rows[i + 2].push_back(column.text(sections[i]));
  }
  screen.table(rows, 2);
}

// The end of a name is kept, as that is where paths and URLs differ.
std::string short_name(std::string_view name, std::size_t width) {
  if (const std::size_t scheme = name.find("://"); scheme != std::string_view::npos)
    name.remove_prefix(scheme + 3);
  std::string safe = printable(name);
  if (safe.size() <= width) return safe;
  std::size_t from = safe.size() - (width - 2);
  while (is_utf8_continuation(safe[from])) ++from;
  return ".." + safe.substr(from);
}

void append_rows(std::vector<Row>& rows, const std::vector<Row>& more) {
  rows.insert(rows.end(), more.begin(), more.end());
}

std::vector<Row> latency_rows(const Figures& figures, std::string heading) {
  const auto& stats = figures.stats;
  std::vector<Row> rows{{std::move(heading), "mean", "p50", "p95", "p99", "max", "samples"}};
  append_rows(rows, rows_in(MetricRow::Unit::time, figures));
  rows.push_back(distribution_row("Send lateness (client)", stats[Quantity::send_lateness], in_ms));
  // The rows above leave out a wait in the client, which users would have felt.
  if (figures.counts[Count::late] > 0 || stats[Quantity::held_delay]) {
    rows.push_back(distribution_row("TTFT from planned start", stats[Metric::ttft_from_due], in_ms));
    rows.push_back(
        distribution_row("Latency from planned start", stats[Metric::request_latency_from_due], in_ms));
  }
  return rows;
}

std::vector<Row> length_rows(const Figures& figures) {
  const auto& counts = figures.counts;
  std::vector<Row> rows{{"Length (tokens)", "mean", "p50", "p95", "p99", "max", "samples"},
                        distribution_row(length_name("Prompt", counts[Count::prompt_from_server],
                                                     counts[Count::prompt_from_client]),
                                         figures.stats[Metric::prompt_tokens], 1),
                        distribution_row(length_name("Output", counts[Count::output_from_server],
                                                     counts[Count::output_from_client]),
                                         figures.stats[Metric::output_tokens], 1)};
  append_rows(rows, rows_in(MetricRow::Unit::length, figures));
  return rows;
}

}  // namespace

void add_distribution_table(Screen& screen, const Figures& figures) {
  std::vector<Row> rows = latency_rows(figures, "Latency (ms)");
  if (const std::vector<Row> speeds = rows_in(MetricRow::Unit::speed, figures); !speeds.empty()) {
    append_rows(rows, {{}, {"Speed (tokens/s)", "mean", "p50", "p5", "p1", "min", "samples"}});
    append_rows(rows, speeds);
  }
  rows.emplace_back();
  append_rows(rows, length_rows(figures));
  screen.table(rows);
}

void add_latency_table(Screen& screen, const Figures& figures, bool of_several_stages) {
  screen.table(latency_rows(figures, of_several_stages ? "Latency (ms), all stages" : "Latency (ms)"));
}

void add_length_table(Screen& screen, const Figures& figures) { screen.table(length_rows(figures)); }

void add_short_note(Screen& screen, std::string_view noun, std::span<const Section> stages) {
  std::vector<std::uint32_t> numbers;
  for (const Section& stage : stages) {
    if (stage.figures.pace.basis == metrics::RateBasis::whole_run && stage.figures.request_rate() > 0)
      numbers.push_back(*stage.stage);
  }
  if (numbers.empty() || numbers.size() == stages.size()) return;
  screen.entry("", fmt::format("Too short to leave ramp-up and drain out of its rates: {}{} {}", noun,
                               numbers.size() > 1 ? "s" : "", fmt::join(numbers, ", ")));
}

void add_stage_table(Screen& screen, const LoadPlan& load, const std::vector<Section>& stages) {
  const bool closed = load.type == LoadType::concurrent || load.type == LoadType::trace_session_replay;
  std::vector<Row> rows{{"", "Asked"}, {"Stage", closed ? "load" : "req/s"}};
  for (const Section& stage : stages) {
    const auto verdict = stage.validity.verdict();
    rows.push_back(
        {fmt::format("{}{}{}", *stage.stage, stage.status == Status::completed ? "" : "*",
                     verdict == metrics::Verdict::valid ? "" : fmt::format(" {}", name_of(verdict))),
         closed ? level_of(load.stages[*stage.stage]) : rounded(stage.requested_rate)});
  }
  // Random arrivals over a short stage can miss the rate by far, which would look like the server's doing.
  const auto strays = [](const Section& stage) {
    const auto sent = stage.figures.achieved_rate();
    return sent && stage.requested_rate && std::abs(*sent / *stage.requested_rate - 1) > 0.1;
  };
  if (!closed && std::ranges::any_of(stages, strays)) {
    rows[0].emplace_back("Sent");
    rows[1].emplace_back("req/s");
    for (std::size_t i = 0; i < stages.size(); ++i)
      rows[i + 2].push_back(rounded(stages[i].figures.achieved_rate()));
  }
  add_figures_table(screen, std::move(rows), stages);
  add_short_note(screen, "stage", stages);
}

void add_part_tables(Screen& screen, const RunInfo& info, const std::vector<Section>& parts, Medium medium) {
  constexpr std::size_t max_shown = 20;
  const std::size_t name_width = medium == Medium::terminal ? 16 : 200;
  for (std::size_t i = 0; i < groupings.size(); ++i) {
    const std::span<const Section> all =
        std::ranges::equal_range(parts, i, {}, [](const Section& section) { return section.part->grouping; });
    if (all.empty()) continue;
    const auto first = all.first(std::min(all.size(), max_shown));
    std::vector<Section> shown{first.begin(), first.end()};
    std::ranges::stable_sort(
        shown, {}, [&](const Section& part) { return std::ranges::find(info.urls, part.part->name); });
    std::vector<Row> rows{{"", ""}, {std::string{groupings[i].heading}, "Sent"}};
    for (const Section& part : shown) {
      const std::string& name = part.part->name;
      const bool numbered = std::ranges::find(info.urls, name) != info.urls.end();
      rows.push_back({(numbered ? url_number(info, name) + " " : "") + short_name(name, name_width),
                      with_commas(part.figures.requests())});
    }
    screen.blank_line();
    add_figures_table(screen, std::move(rows), shown);
    if (all.size() > shown.size()) screen.entry("", fmt::format("and {} more", all.size() - shown.size()));
  }
}

void add_thin_note(Screen& screen, const RunSections& sections) {
  const auto has_thin = [](const Section& section) {
    return std::ranges::any_of(
        std::array{Metric::ttft, Metric::tpot, Metric::request_latency}, [&](Metric metric) {
          return section.figures.stats[metric] && metrics::is_thin(99, section.figures.samples(metric));
        });
  };
  const auto& replies = sections.summary.figures.structured;
  if (sections.sessions && has_thin_sessions(*sections.sessions)) {
    screen.entry("", "~ marks too few samples: p90 needs 10, p95 20, and p99 100");
  } else if ((replies && has_thin_cohort(*replies)) || std::ranges::any_of(sections.stages, has_thin) ||
             std::ranges::any_of(sections.parts, has_thin)) {
    screen.entry("", "~ marks too few samples: p95 needs 20, and p99 needs 100");
  }
}

}  // namespace inferometer::report
