#include "report/html/page.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "report/console.hpp"
#include "report/console_tables.hpp"
#include "report/html/answer.hpp"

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
  Entries reasons = take(entries, {"Window", "Status", "Requests", "Thresholds"});
  for (const metrics::Reason& reason : run.sections.summary.validity.reasons)
    reasons.push_back({std::string{reason.code}, reason.message});
  const Headline headline = headline_of(run);
  page.verdict(headline.text, headline.style, reasons);
}

void add_tables(Document& page, const auto& fill) {
  Screen screen{false};
  fill(screen);
  page.tables(screen);
}

}  // namespace

std::string run_page(const RunInfo& info, const RunSections& sections) {
  const NamedRun run{"", info, sections};
  const Runs runs{&run, 1};
  const metrics::Figures& figures = sections.summary.figures;
  Entries entries = console_screen(info, sections, false).entries();
  take(entries, {"", "Validity", "Failures"});  // These have a fuller form here.

  Document page{info.model,
                fmt::format("{} \u00B7 {}", info.workload, utc_text(info.anchor, "%Y-%m-%d %H:%M UTC"))};
  add_verdict(page, run, entries);
  add_headline_figures(page, run);

  add_load_charts(page, runs);
  if (sections.stages.size() > 1)
    add_tables(page, [&](Screen& screen) { add_stage_table(screen, info.load, sections.stages); });
  add_percentile_charts(page, runs);
  add_tables(page, [&](Screen& screen) {
    if (figures.counts[metrics::Count::successes] == 0) return;
    add_distribution_table(screen, figures);
    add_part_tables(screen, info, sections.parts, 200);
    if (sections.stages.size() > 1) screen.entry("", "These tables pool all stages.");
    add_thin_note(screen, sections);
  });
  add_timeline_charts(page, runs);
  add_length_charts(page, runs);
  page.facts(take(entries, {"Lengths"}));

  page.section("Errors");
  page.errors("", figures.errors);

  page.section("Setup");
  page.facts(entries);
  page.folded_text("config.yaml", info.config_yaml);
  return page.finish();
}

}  // namespace inferometer::report::html
