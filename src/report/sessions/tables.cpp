#include "report/sessions/tables.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "base/text.hpp"

namespace inferometer::report {
namespace {

using metrics::SessionCount;
using metrics::SessionFigures;
using metrics::SessionQuantity;
using metrics::Stats;
using metrics::TurnFigures;
using Style = Screen::Style;

std::string mean_of(const std::optional<Stats>& stats) { return stats ? rounded_count(stats->mean) : "-"; }

std::string hit_rate(const metrics::CacheUse& cache) {
  const auto percent = cache.hit_percent();
  return percent ? fmt::format("{:.1f}%", *percent) : "-";
}

// ", 3 cancelled", or nothing for none.
std::string also(std::uint64_t count, std::string_view what) {
  return count == 0 ? "" : fmt::format(", {} {}", with_commas(count), what);
}

void add_history_notes(Screen& screen, const SessionFigures& figures) {
  std::string_view label = "History";
  const auto note = [&](std::uint64_t count, std::string_view noun, std::string_view what) {
    if (count == 0) return;
    screen.entry(label, fmt::format("{} {}", count_of(count, noun), what), Style::warning);
    label = {};
  };
  const metrics::HistoryCounts& history = figures.turns.history;
  note(history.with_dropped_messages, "request", "left out old messages to fit the context");
  note(history.cut, "request", "had text cut to fit the context");
  note(history.with_recorded_replies, "request", "held a recorded reply, as the live one was empty or unfit");
  note(figures.counts[SessionCount::substitutions], "turn",
       "gave unfit tool calls, which the recorded ones replaced");
}

void add_distributions(Screen& screen, const SessionFigures& figures) {
  std::vector<Row> rows{{"Per session", "mean", "p50", "p90", "max", "samples"}};
  const auto add = [&](const char* name, const std::optional<Stats>& stats) {
    if (!stats) return;
    rows.push_back({name, mean_of(stats), percentile_cell(stats, 50, 1), percentile_cell(stats, 90, 1),
                    rounded_count(stats->max), with_commas(stats->count)});
  };
  add("Duration, with waits (s)", figures.stats[SessionQuantity::duration]);
  add("First user token (s)", figures.stats[SessionQuantity::first_user_token]);
  add("Turns planned", figures.stats[SessionQuantity::events]);
  add("Prompt tokens", figures.stats[SessionQuantity::input_tokens]);
  add("Output tokens", figures.stats[SessionQuantity::output_tokens]);
  add("Cache hits (%)", figures.stats[SessionQuantity::hit_percent]);
  if (rows.size() == 1) return;
  screen.blank_line();
  screen.table(rows);
}

void add_stages(Screen& screen, const std::vector<SessionSection>& stages) {
  std::vector<Row> rows{
      {"", "", "", "", "Sessions", "Duration", "Duration", "Turns", "Prompt", "Output", "Cache"},
      {"Stage", "Sessions", "Failed", "Cancelled", "a second", "p50 s", "p90 s", "mean", "tok/sess",
       "tok/sess", "hits"}};
  for (const SessionSection& stage : stages) {
    const SessionFigures& figures = stage.figures;
    const auto& duration = figures.stats[SessionQuantity::duration];
    rows.push_back({std::to_string(*stage.stage), with_commas(figures.sessions()),
                    with_commas(figures.counts[SessionCount::failed]),
                    with_commas(figures.counts[SessionCount::cancelled]),
                    rounded(figures.sessions_per_second()), percentile_cell(duration, 50, 1),
                    percentile_cell(duration, 90, 1), mean_of(figures.stats[SessionQuantity::events]),
                    mean_of(figures.stats[SessionQuantity::input_tokens]),
                    mean_of(figures.stats[SessionQuantity::output_tokens]), hit_rate(figures.cache)});
  }
  screen.blank_line();
  screen.table(rows, 2);
}

std::vector<Row> turn_headings(std::string name) {
  return {{"", "", "", "Prompt", "Cache", "TTFT", "TTFT", "TPOT", "Request", "Request"},
          {std::move(name), "Sent", "Failed", "mean tok", "hits", "p50 ms", "p90 ms", "p50 ms", "p50 ms",
           "p90 ms"}};
}

Row turn_row(std::string name, const TurnFigures& turns) {
  return {std::move(name),
          with_commas(turns.requests()),
          share(turns.failures, turns.count + turns.failures),
          turns.prompt_tokens ? rounded_count(std::round(turns.prompt_tokens->mean)) : "-",
          hit_rate(turns.cache),
          percentile_cell(turns.ttft, 50),
          percentile_cell(turns.ttft, 90),
          percentile_cell(turns.tpot, 50),
          percentile_cell(turns.request_latency, 50),
          percentile_cell(turns.request_latency, 90)};
}

}  // namespace

void add_session_outcomes(Screen& screen, const SessionSection& summary) {
  using enum SessionCount;
  const SessionFigures& figures = summary.figures;
  const auto& counts = figures.counts;
  std::string text = fmt::format("{}: {} succeeded, {} failed", with_commas(figures.sessions()),
                                 with_commas(counts[succeeded]), with_commas(counts[failed]));
  if (counts[failed] > 0)
    text += fmt::format(" ({})", share(counts[failed], counts[succeeded] + counts[failed]));
  text += also(counts[cancelled], "cancelled");
  if (counts[not_started] > 0)
    text += fmt::format("; {} of them never started", with_commas(counts[not_started]));
  text += fmt::format("; {} finished a second", rounded(figures.sessions_per_second()));
  Style style = counts[succeeded] == figures.sessions() ? Style::good : Style::warning;
  if (counts[failed] * 20 > counts[succeeded] + counts[failed]) style = Style::bad;  // Over 5%.
  screen.entry("Sessions", text, style);
  if (!figures.errors.empty()) {
    const metrics::ErrorGroup& most = figures.errors.front();
    screen.cut_entry("", fmt::format("the commonest cause, in {}: {}{}", with_commas(most.count), most.label,
                                     most.messages.empty() ? "" : ": " + most.messages.front()));
  }
  if (summary.unrecorded > 0) {
    screen.entry("",
                 fmt::format("{} more had not ended when the records did", with_commas(summary.unrecorded)),
                 Style::warning);
  }
  screen.entry("Turns",
               fmt::format("{} planned: {} completed{}{}{}", with_commas(counts[events]),
                           with_commas(counts[events_completed]), also(counts[events_failed], "failed"),
                           also(counts[events_cancelled] - counts[events_skipped], "cut off"),
                           also(counts[events_skipped], "never sent")));
  if (figures.cache.hit_percent()) {
    screen.entry("Cache hits",
                 fmt::format("{} of prompt tokens, by the server's count in {}", hit_rate(figures.cache),
                             count_of(figures.cache.requests, "request")));
  } else if (counts[events_completed] > 0) {
    screen.entry("Cache hits", "unknown for each turn: the server's usage has no count of cached tokens");
  }
  add_history_notes(screen, figures);
}

void add_session_tables(Screen& screen, const SessionSections& sections) {
  add_distributions(screen, sections.summary.figures);
  if (sections.stages.size() > 1) add_stages(screen, sections.stages);
}

void add_turn_table(Screen& screen, const metrics::TurnBreakdown& turns) {
  if (turns.by_few_turns.empty()) return;
  std::vector<Row> rows = turn_headings("Turn");
  for (const metrics::TurnRange& range : turns.by_few_turns)
    rows.push_back(turn_row(turn_name(range), range.figures));
  screen.blank_line();
  screen.table(rows, 2);
}

void add_label_tables(Screen& screen, const metrics::TurnBreakdown& turns, std::size_t name_width,
                      std::size_t max_rows) {
  const auto shown = [&](std::string_view text) { return excerpt(printable(text), name_width); };
  std::map<std::string_view, std::vector<const metrics::LabelledTurns*>> labels;
  for (const metrics::LabelledTurns& labelled : turns.by_label)
    labels[labelled.label.name].push_back(&labelled);
  for (auto& [name, values] : labels) {
    std::ranges::stable_sort(values, std::greater{},
                             [](const auto* each) { return each->figures.requests(); });
    std::vector<Row> rows = turn_headings(shown(name));
    for (const auto* each : std::span{values}.first(std::min(values.size(), max_rows)))
      rows.push_back(
          turn_row(each->label.value.empty() ? "(empty)" : shown(each->label.value), each->figures));
    screen.blank_line();
    screen.table(rows, 2);
    if (values.size() > max_rows) screen.entry("", fmt::format("and {} more", values.size() - max_rows));
  }
  if (turns.labels_left_out > 0) {
    screen.entry(
        "", fmt::format("values of a label after its first {} are left out", metrics::TurnTally::max_values));
  }
}

bool has_thin_sessions(const SessionSections& sections) {
  const auto is_thin = [](const std::optional<Stats>& stats) {
    return stats && metrics::is_thin(90, stats->count);
  };
  const auto has_thin_turns = [&](const auto& row) { return is_thin(row.figures.request_latency); };
  const metrics::TurnBreakdown& turns = sections.summary.figures.turns;
  return std::ranges::any_of(turns.by_few_turns, has_thin_turns) ||
         std::ranges::any_of(turns.by_label, has_thin_turns) ||
         std::ranges::any_of(sections.stages, [&](const SessionSection& stage) {
           return is_thin(stage.figures.stats[SessionQuantity::duration]);
         });
}

std::string turn_name(const metrics::TurnRange& range) {
  return range.first == range.last ? std::to_string(range.first)
                                   : fmt::format("{}-{}", range.first, range.last);
}

}  // namespace inferometer::report
