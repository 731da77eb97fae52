#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "report/html/run_charts.hpp"
#include "report/sessions/tables.hpp"

namespace inferometer::report::html {
namespace {

using metrics::TurnFigures;

struct Curve {
  const char* name;
  std::optional<double> (*value)(const TurnFigures&);
};

// A tail is drawn only as far as its samples reach.
template <auto Time, int Percentile>
std::optional<double> milliseconds(const TurnFigures& turns) {
  const auto& stats = turns.*Time;
  if (!stats || (Percentile > 50 && metrics::is_thin(Percentile, stats->count))) return std::nullopt;
  return 1000 * stats->percentiles.at(Percentile);
}

std::optional<double> hit_percent(const TurnFigures& turns) { return turns.cache.hit_percent(); }

std::optional<double> mean_prompt(const TurnFigures& turns) {
  return turns.prompt_tokens ? std::optional{turns.prompt_tokens->mean} : std::nullopt;
}

std::vector<Point> points_of(const SessionSections& sessions, const Curve& curve) {
  std::vector<Point> points;
  points.reserve(sessions.summary.figures.turns.by_turn.size());
  for (const metrics::TurnRange& range : sessions.summary.figures.turns.by_turn) {
    points.push_back(
        {static_cast<double>(range.first + range.last) / 2, curve.value(range.figures),
         fmt::format("Turn {}: {}", turn_name(range), count_of(range.figures.requests(), "request"))});
  }
  return points;
}

// Several runs get only the first curve.
Chart turn_chart(Runs runs, const char* title, const char* unit, const std::vector<Curve>& curves) {
  Chart chart{title, unit, Across::turn, "Turn"};
  const bool alone = runs.size() == 1;
  for (std::size_t run = 0; run < runs.size(); ++run) {
    const auto& sessions = runs[run].sections.sessions;
    for (std::size_t i = 0; sessions && i < (alone ? curves.size() : 1); ++i) {
      chart.series.push_back({alone ? curves[i].name : runs[run].name, nth_colour(run + i),
                              i == 0 ? Stroke::line : Stroke::dashed, points_of(*sessions, curves[i])});
    }
  }
  return chart;
}

template <auto Time>
Chart latency_by_turn(Runs runs, const char* title) {
  return turn_chart(runs, title, "ms", {{"p50", milliseconds<Time, 50>}, {"p90", milliseconds<Time, 90>}});
}

}  // namespace

void add_sessions(Document& page, Runs runs) {
  if (std::ranges::none_of(runs, [](const NamedRun& run) { return run.sections.sessions.has_value(); }))
    return;
  page.section(
      "Sessions",
      runs.size() == 1
          ? "Over all stages, by a request's turn in its session. Waits between turns are in no latency."
          : "Over all stages, by a request's turn in its session. Latencies are medians.");
  Screen screen{false};
  if (runs.size() == 1) {
    add_session_outcomes(screen, runs.front().sections.sessions->summary);
    page.facts(screen.entries());
  }
  page.charts({latency_by_turn<&TurnFigures::ttft>(runs, "Time to first token"),
               latency_by_turn<&TurnFigures::request_latency>(runs, "Request latency"),
               turn_chart(runs, "Cache hits", "% of prompt tokens", {{"cached", hit_percent}}),
               turn_chart(runs, "Prompt length", "tokens", {{"mean", mean_prompt}})});
  if (runs.size() > 1) return;
  const SessionSections& sessions = *runs.front().sections.sessions;
  Screen tables{false};
  add_session_tables(tables, sessions);
  add_turn_table(tables, sessions.summary.figures.turns);
  add_label_tables(tables, sessions.summary.figures.turns, 200, 50);
  if (has_thin_sessions(sessions))
    tables.entry("", "~ marks a percentile with too few samples: p90 needs 10");
  page.tables(tables);
}

}  // namespace inferometer::report::html
