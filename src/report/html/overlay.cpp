#include "report/html/overlay.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/date_text.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "report/console.hpp"
#include "report/headline.hpp"
#include "report/html/answer.hpp"
#include "report/html/run_charts.hpp"

namespace inferometer::report::html {
namespace {

namespace fs = std::filesystem;
using metrics::Count;

constexpr std::size_t max_runs = 10;  // As many as there are colours.

std::string last_parts(const RunFolder& run, std::size_t count) {
  const fs::path path = fs::absolute(run.path("")).lexically_normal();
  std::vector<std::string> parts{path.begin(), path.end()};
  std::erase_if(parts, [](const std::string& part) { return part.empty() || part == "/"; });
  std::string name;
  for (std::size_t i = parts.size() - std::min(count, parts.size()); i < parts.size(); ++i)
    name += (name.empty() ? "" : "/") + parts[i];
  return name;
}

// As little of each path as tells the runs apart: a page that is shared should not show a home folder.
std::vector<std::string> short_names(const std::vector<RunFolder>& sources) {
  constexpr std::size_t deepest = 64;
  for (std::size_t count = 1; count <= deepest; ++count) {
    std::vector<std::string> names(sources.size());
    std::ranges::transform(sources, names.begin(),
                           [&](const RunFolder& run) { return last_parts(run, count); });
    if (std::set(names.begin(), names.end()).size() == names.size()) return names;
  }
  throw UsageError{"the same run is named twice"};
}

Row figures_row(const NamedRun& run) {
  const Section& section = leading_section(run);
  const metrics::Figures& figures = section.figures;
  const auto rate = [&](std::optional<double> amount) { return rounded(figures.rate(amount)); };
  const std::vector<Section>& stages = run.sections.stages;
  Row row{run.name, stages.empty() ? "-" : load_of(run.info, section.stage ? section : stages.front()),
          rate(figures.counts[Count::successes]), rate(figures.total(Metric::output_tokens)),
          share(figures.counts[Count::failures], figures.attempts())};
  for (const Metric metric : {Metric::ttft, Metric::tpot, Metric::request_latency}) {
    for (const double percentile : {50, 99})
      row.push_back(percentile_cell(figures.stats[metric], percentile));
  }
  return row;
}

void add_verdicts(Document& page, Runs runs) {
  std::vector<Screen::Entry> lines;
  std::set<std::string> workloads;
  Screen::Style worst = Screen::Style::good;
  for (const NamedRun& run : runs) {
    Headline headline = headline_of(run.info, run.sections);
    for (const metrics::Reason& reason : run.sections.summary.validity.reasons)
      headline.text += fmt::format(" [{}]", reason.code);
    lines.push_back({run.name, headline.text, headline.style});
    worst = std::max(worst, headline.style);
    workloads.insert(run.info.workload);
  }
  if (workloads.size() > 1) {
    lines.push_back({"Workloads",
                     "The runs had different workloads, which may explain any difference in their results",
                     Screen::Style::warning});
    worst = std::max(worst, Screen::Style::warning);
  }
  page.verdict(worst == Screen::Style::good ? "Every run is valid" : "Compare these runs with care", worst,
               lines);
}

std::string overlay_page(Runs runs) {
  std::string names;
  for (const NamedRun& run : runs) names += (names.empty() ? "" : " \u00B7 ") + run.name;
  Document page{count_of(runs.size(), "run"), names};
  add_verdicts(page, runs);
  Screen::Table figures{{{"Run", "Load", "Served req/s", "Output tok/s", "Failed", "TTFT p50 ms",
                          "TTFT p99 ms", "TPOT p50 ms", "TPOT p99 ms", "Request p50 ms", "Request p99 ms"}}};
  for (const NamedRun& run : runs) figures.rows.push_back(figures_row(run));
  page.note("Each run at its best stage, as on its own page. ~ marks too few samples.");
  page.table(figures, 2);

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
  return page.finish();
}

}  // namespace

void write_overlay(const std::vector<std::string>& folders, const ReportChanges& changes,
                   const std::string& out) {
  std::vector<RunFolder> sources;
  for (const std::string& folder : folders) std::ranges::copy(find_runs(folder), std::back_inserter(sources));
  if (sources.size() > max_runs)
    throw UsageError{fmt::format("a page holds at most {} runs, not {}", max_runs, sources.size())};
  const std::vector<std::string> names = short_names(sources);
  const RunFolder target{out, ""};
  if (std::error_code ignored; fs::exists(target.path(run_file), ignored)) {
    throw Error{Diagnostic{.file = out,
                           .problem = "holds a run, whose own report.html would be replaced",
                           .hint = "choose another folder with --out"}};
  }

  std::vector<StoredRun> stored(sources.size());
  std::vector<NamedRun> runs;
  for (std::size_t i = 0; i < sources.size(); ++i) stored[i] = read_run(sources[i], changes);
  const auto title_of = [](const StoredRun& run) { return run.info.report.title; };
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const std::string title = title_of(stored[i]);
    const bool tells_apart = !title.empty() && std::ranges::count(stored, title, title_of) == 1;
    runs.push_back({tells_apart ? title : names[i], stored[i].info, stored[i].sections});
  }
  const std::string page = overlay_page(runs);
  target.clear(page_file);
  replace_file(target.path(page_file), page);
  print(printable(target.path(page_file).string()) + '\n');
}

}  // namespace inferometer::report::html
