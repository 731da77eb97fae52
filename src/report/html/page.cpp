#include "report/html/page.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/date_text.hpp"
#include "base/text.hpp"
#include "report/answers.hpp"
#include "report/console.hpp"
#include "report/console_tables.hpp"
#include "report/headline.hpp"
#include "report/html/answer.hpp"
#include "report/html/run_charts.hpp"
#include "report/prediction.hpp"
#include "report/size_report.hpp"
#include "report/structured_output.hpp"

namespace inferometer::report::html {
namespace {

using Entries = std::vector<Screen::Entry>;

// The page says in the console's words whatever it does not draw.
Entries take(Entries& from, std::initializer_list<std::string_view> labels) {
  const auto rest = std::ranges::stable_partition(
      from, [&](const Screen::Entry& entry) { return std::ranges::count(labels, entry.label) == 0; });
  Entries taken{rest.begin(), rest.end()};
  from.erase(rest.begin(), rest.end());
  return taken;
}

void add_verdict(Document& page, const NamedRun& run, Entries& entries) {
  Entries reasons = take(entries, {"Window", "Status", "Requests", "Targets", "Predicted", "Precision"});
  for (const char* label : {"Replies", "Sessions"}) {
    const auto first = std::ranges::find(entries, label, &Screen::Entry::label);
    if (first != entries.end()) reasons.push_back(*first);
  }
  const metrics::Validity& validity = run.sections.summary.validity;
  if (run.sections.search) {
    for (const std::string& target : run.info.report.thresholds) reasons.push_back({"Targets", target});
    reasons.push_back({"Verdict", std::string{name_of(validity.verdict())}});
  }
  for (const metrics::Reason& reason : validity.reasons)
    reasons.push_back({std::string{reason.code}, reason.message});
  const Headline headline = headline_of(run.info, run.sections);
  page.verdict(headline.text, headline.style, reasons);
}

Chart hours_chart(const Sizing& sizing) {
  Series needed{"Needed", nth_colour(0), Stroke::bars};
  for (std::size_t i = 0; i < sizing.hours.size(); ++i) {
    const SizedHour& hour = sizing.hours[i];
    needed.points.push_back({static_cast<double>(i) + 0.5, hour.replicas,
                             fmt::format("Hour {}: {}", i, count_of(hour.requests, "request"))});
  }
  const FleetPlan& fleet = sizing.best().fleet;
  return {.title = fleet.prefill_replicas > 0 ? "Decoders needed in each hour" : "Needed in each hour",
          .unit = "replicas",
          .across = Across::length,
          .x_label = "Hours into the trace",
          .series = {std::move(needed)},
          .levels = {{static_cast<double>(fleet.replicas), fmt::format("the answer: {}", fleet.replicas)}},
          .bar_width = 1};
}

void add_sizing(Document& page, const Sizing& sizing, Entries& of_run) {
  const Screen screen = size_screen(sizing, false);
  Entries entries = screen.entries();
  const Headline answer = headline_of(sizing);
  page.verdict(answer.text, answer.style, take(entries, {"Targets", "Doubts", "Headroom", "Cost"}));
  if (sizing.fleets.size() > 1) page.table(screen.tables().front());
  if (sizing.hours.size() > 1) {
    page.section("Hour by hour", "Each hour by itself, starting with empty queues and caches.");
    page.charts({hours_chart(sizing)});
    page.facts(take(entries, {"By hour"}));
  }
  page.section("The predicted run");
  take(of_run, {"Targets", "Cost"});
  Entries facts = take(of_run, {"Status", "Requests", "Predicted"});
  // Those are among the doubts.
  std::erase_if(facts, [](const Screen::Entry& fact) {
    return fact.label == "Predicted" && fact.style == Screen::Style::warning;
  });
  page.facts(facts);
}

// The console has intervals only for a run of one stage.
void add_headline_facts(Document& page, const NamedRun& run, Entries& entries) {
  take(entries, {"Confidence"});
  Screen screen{false};
  if (!run.sections.search || run.sections.search->best)
    add_intervals(screen, run.info, leading_section(run));
  Entries facts = screen.entries();
  for (const Screen::Entry& entry : take(entries, {"Per GPU", "Energy", "Sweep", "Cost", "Labels"}))
    facts.push_back(entry);
  page.facts(facts);
}

void add_tables(Document& page, const auto& fill) {
  Screen screen{false};
  fill(screen);
  page.tables(screen);
}

// The console of a search has no table but that of its points.
void add_search_points(Document& page, const Screen& console) {
  page.section("Points tried");
  for (const Screen::Table& table : console.tables()) page.table(table);
  for (const Screen::Entry& entry : console.entries()) {
    if (entry.label.empty()) page.note(entry.text);
  }
}

void add_distributions(Document& page, const NamedRun& run) {
  const RunSections& sections = run.sections;
  const Section& shown = sections.search ? leading_section(run) : sections.summary;
  if (shown.figures.counts[metrics::Count::successes] == 0) return;
  if (sections.stages.size() > 1)
    page.note(shown.stage ? fmt::format("At {}:", load_of(run.info, shown)) : "Over all stages together:");
  add_tables(page, [&](Screen& screen) {
    add_distribution_table(screen, shown.figures);
    if (!sections.search) add_part_tables(screen, run.info, sections.parts, Medium::page);
    add_thin_note(screen, sections);
  });
}

void add_tails(Document& page, const NamedRun& run) {
  constexpr std::size_t max_stages = 8;
  const RunTails& tails = run.sections.tails;
  if (run.sections.summary.figures.counts[metrics::Count::successes] == 0) return;
  page.section("Why is the tail slow?", "What the slowest requests have in common.");
  page.facts(describe_tails(run.info, tails, run.sections.server_metrics, max_stages, false).entries());
  for (const auto& [caption, requests] : {std::pair{"Slowest to the first token:", &tails.slowest.by_ttft()},
                                          {"Slowest to the end:", &tails.slowest.by_latency()}}) {
    if (requests->empty()) continue;
    page.note(caption);
    page.table({slowest_table(run.info, *requests, true)});
  }
}

std::string subtitle_of(const RunInfo& info) {
  const std::string stand_in =
      info.prediction ? fmt::format("Predicted \u00B7 {} \u00B7 ", describe_fleet(info.prediction->fleet))
                      : "Simulated server \u00B7 ";
  return fmt::format("{}{}{} \u00B7 {}", info.report.title.empty() ? "" : info.model + " \u00B7 ",
                     info.server_type == ServerType::sim ? stand_in : "", info.workload,
                     utc_text(info.anchor, "%Y-%m-%d %H:%M UTC"));
}

}  // namespace

std::string run_page(const RunInfo& info, const RunSections& sections, const Sizing* sizing) {
  const NamedRun run{"", info, sections};
  const Runs runs{&run, 1};
  const metrics::Figures& figures = sections.summary.figures;
  const Screen console = console_screen(info, sections, false);
  Entries entries = console.entries();
  take(entries,
       {"", "Title", "Answer", "Verdict", "Failures", "Per user"});  // These have a fuller form here.

  Document page{info.report.title.empty() ? info.model : info.report.title, subtitle_of(info)};
  if (sizing != nullptr) {
    add_sizing(page, *sizing, entries);
  } else {
    add_verdict(page, run, entries);
  }
  add_headline_figures(page, run);
  add_headline_facts(page, run, entries);
  take(entries, {"Accuracy"});
  add_accuracy_section(page, sections.accuracy);
  if (sections.search) add_search_points(page, console);

  add_load_charts(page, runs);
  if (sections.stages.size() > 1)
    add_tables(page, [&](Screen& screen) { add_stage_table(screen, info.load, sections.stages); });
  add_percentile_charts(page, runs);
  add_distributions(page, run);
  add_tails(page, run);
  add_sessions(page, runs);
  take(entries, {"Sessions", "Turns", "Cache hits", "History"});
  add_timeline_charts(page, runs);
  add_length_charts(page, runs);
  page.facts(take(entries, {"Lengths"}));

  page.section("Errors");
  page.errors("", figures.errors);
  page.section("Structured output");
  take(entries, {"Replies"});
  if (figures.structured) {
    Screen replies{false};
    add_conformance(replies, *figures.structured);
    page.facts(replies.entries());
    add_tables(page, [&](Screen& screen) { add_constraint_table(screen, *figures.structured); });
  }
  add_server_metrics(page, runs);
  page.facts(take(entries, {"Server says"}));

  page.section("Setup");
  page.facts(entries);
  page.folded_text("config.yaml", info.config_yaml);
  return page.finish();
}

}  // namespace inferometer::report::html
