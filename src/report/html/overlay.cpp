#include "report/html/overlay.hpp"

#include "base/date_text.hpp"
#include "report/console.hpp"

namespace inferometer::report::html {

void add_overlay(Document& page, Runs runs) {
  add_load_charts(page, runs);
  add_percentile_charts(page, runs);
  page.note("Each curve pools its run's stages.");
  add_sessions(page, runs);
  add_timeline_charts(page, runs);
  add_length_charts(page, runs);
  page.section("Errors");
  for (const NamedRun& run : runs) page.errors(run.name, run.sections.summary.figures.errors);
  add_server_metrics(page, runs);
  page.section("Setup");
  for (const NamedRun& run : runs) {
    Screen setup{false};
    setup.entry("Run", run.name + ", " + utc_text(run.info.anchor, "%Y-%m-%d %H:%M UTC"),
                Screen::Style::bold);
    setup.copy_entries(console_screen(run.info, run.sections, false),
                       {"Title", "Labels", "Model", "Server", "Workload", "Load asked", "Window", "Status",
                        "Requests", "Per GPU", "Verdict"});
    page.facts(setup.entries());
    page.folded_text("config.yaml of " + run.name, run.info.config_yaml);
  }
}

}  // namespace inferometer::report::html
