#include "report/results/result_report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "report/html/document.hpp"

namespace inferometer::report {
namespace {

using metrics::Spread;
using FileResults = std::span<const FileResult>;

constexpr std::string_view thin_note = "~ marks too few samples";

std::string fact_of(const FileResult& result, const char* name) {
  return result.side.facts.contains(name) ? result.side.facts.at(name) : "-";
}

Spread spread_of(const FileResult& result, Metric metric) {
  const auto& times = result.side.whole.times;
  return times.contains(metric) ? times.at(metric) : Spread{};
}

std::string milliseconds(std::optional<double> seconds) { return seconds ? rounded(*seconds * in_ms) : "-"; }

std::string percentile_of(const FileResult& result, Metric metric, double percentile) {
  const Spread spread = spread_of(result, metric);
  const double* value = spread.percentiles.find(percentile);
  if (value == nullptr) return "-";
  const bool is_thin = metric != Metric::itl && metrics::is_thin(percentile, result.side.whole.successes);
  return (is_thin ? "~" : "") + milliseconds(*value);
}

// Those that the file has.
std::vector<Metric> times_in(const FileResult& result) {
  std::vector<Metric> found;
  for (const Metric metric : {Metric::ttft, Metric::tpot, Metric::itl, Metric::request_latency}) {
    const Spread spread = spread_of(result, metric);
    if (spread.mean || spread.percentiles.begin() != spread.percentiles.end()) found.push_back(metric);
  }
  return found;
}

std::vector<Row> latency_rows(const FileResult& result) {
  std::set<double> percentiles;
  for (const Metric metric : times_in(result)) {
    for (const auto& [percentile, value] : spread_of(result, metric).percentiles) {
      if (percentile >= 50) percentiles.insert(percentile);
    }
  }
  std::vector<Row> rows{{"Latency (ms)", "mean"}};
  for (const double percentile : percentiles) rows.front().push_back(fmt::format("p{:g}", percentile));
  for (const Metric metric : times_in(result)) {
    Row& row = rows.emplace_back(
        Row{std::string{row_of(metric).label}, milliseconds(spread_of(result, metric).mean)});
    for (const double percentile : percentiles) row.push_back(percentile_of(result, metric, percentile));
  }
  return rows;
}

std::vector<Row> overview_rows(FileResults results) {
  std::vector<Row> rows{
      {"", "In", "Asked", "Served", "Output", "", "TTFT", "TTFT", "TPOT"},
      {"Result", "flight", "req/s", "req/s", "tok/s", "Failed", "p50 ms", "p99 ms", "p50 ms"}};
  for (const FileResult& result : results) {
    const metrics::Results& whole = result.side.whole;
    rows.push_back({std::to_string(rows.size() - 1),
                    result.concurrency ? rounded_count(*result.concurrency) : "-", rounded(result.rate),
                    rounded(whole.whole_run.requests), rounded(whole.whole_run.output_tokens),
                    whole.failures ? share(*whole.failures, *whole.failures + whole.successes) : "-",
                    percentile_of(result, Metric::ttft, 50), percentile_of(result, Metric::ttft, 99),
                    percentile_of(result, Metric::tpot, 50)});
  }
  return rows;
}

void add_result_facts(Screen& screen, const FileResult& result, const ReportPlan& plan) {
  const metrics::Results& whole = result.side.whole;
  if (!result.label.empty()) screen.cut_entry("Label", result.label);
  screen.cut_entry("Model", fact_of(result, "model"));
  screen.entry("Load asked", fact_of(result, "load"));
  std::vector<std::string> settings;
  settings.reserve(result.settings.size());
  for (const auto& [key, value] : result.settings) settings.push_back(fmt::format("{}={}", key, value));
  if (!settings.empty()) screen.cut_entry("Settings", fmt::to_string(fmt::join(settings, ", ")));
  screen.entry("Requests",
               fmt::format("{} succeeded{}{}", with_commas(whole.successes),
                           whole.failures ? fmt::format(", {} failed", with_commas(*whole.failures)) : "",
                           result.seconds ? fmt::format(" in {} s", rounded(result.seconds)) : ""));
  screen.entry("Lengths", fmt::format("{} prompt and {} output tokens on average",
                                      rounded(whole.mean_prompt_tokens), rounded(whole.mean_output_tokens)));
  screen.entry("Throughput", fmt::format("{} req/s, {} output tokens/s", rounded(whole.whole_run.requests),
                                         rounded(whole.whole_run.output_tokens)));
  if (plan.gpus && whole.whole_run.output_tokens) {
    screen.entry("Per GPU", fmt::format("{} output tokens/s", rounded(*whole.whole_run.output_tokens /
                                                                      static_cast<double>(*plan.gpus))));
  }
}

Screen::Entry verdict_of(FileResults results) {
  std::vector<std::string> invalid;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (results[i].side.invalid_by.empty()) continue;
    invalid.push_back(fmt::format("{}[{}]", results.size() > 1 ? fmt::format("result {} ", i + 1) : "",
                                  fmt::join(results[i].side.invalid_by, ", ")));
  }
  const auto predicted =
      std::ranges::count_if(results, [](const FileResult& one) { return one.side.is_predicted; });
  const std::string origin = predicted == std::ssize(results)
                                 ? "Predicted, not measured"
                                 : fmt::format("{} of {} predicted, not measured", predicted, results.size());
  if (!invalid.empty())
    return {"Verdict",
            fmt::format("{}Invalid: {}", predicted > 0 ? origin + ". " : "", fmt::join(invalid, ", ")),
            Screen::Style::bad};
  if (predicted > 0) return {"Verdict", origin, Screen::Style::warning};
  return {"Verdict", "Not judged: a result file does not show whether its client kept up",
          Screen::Style::warning};
}

Screen results_screen(FileResults results, const ReportPlan& plan, bool colour) {
  Screen screen{colour};
  std::set<std::string> tools;
  for (const FileResult& result : results)
    tools.insert(result.side.is_predicted ? "inferometer's prediction" : fact_of(result, "tool"));
  if (!plan.title.empty()) screen.cut_entry("Title", plan.title, Screen::Style::bold);
  const bool has_prediction =
      std::ranges::any_of(results, [](const FileResult& one) { return one.side.is_predicted; });
  screen.entry(
      has_prediction ? "Source" : "Measured by",
      fmt::format("{}{}", fmt::join(tools, " and "), has_prediction ? "" : ", with its own definitions"));
  for (const RunLabel& label : plan.run_labels) screen.cut_entry("Labels", label.key + "=" + label.value);
  if (results.size() == 1) {
    add_result_facts(screen, results.front(), plan);
  } else {
    for (std::size_t i = 0; i < results.size(); ++i) {
      const std::string name = std::filesystem::path{results[i].side.name}.is_absolute()
                                   ? std::filesystem::path{results[i].side.name}.filename().string()
                                   : results[i].side.name;
      screen.cut_entry(fmt::format("Result {}", i + 1),
                       results[i].label.empty() ? name : fmt::format("{} ({})", results[i].label, name));
    }
  }
  screen.blank_line();
  const std::vector<Row> rows = results.size() == 1 ? latency_rows(results.front()) : overview_rows(results);
  screen.table(rows, results.size() == 1 ? 1 : 2);
  const auto has_mark = [](const Row& row) {
    return std::ranges::any_of(row, [](const std::string& cell) { return cell.starts_with('~'); });
  };
  if (std::ranges::any_of(rows, has_mark)) screen.entry("", thin_note);
  screen.blank_line();
  const Screen::Entry verdict = verdict_of(results);
  screen.entry(verdict.label, verdict.text, verdict.style);
  return screen;
}

// From the single requests where the file has them.
std::vector<html::Point> percentile_curve(const FileResult& result, Metric metric) {
  const metrics::AttemptSource& attempts = result.side.whole.attempts;
  std::vector<double> times = attempts ? metrics::times_of(attempts(), metric) : std::vector<double>{};
  std::ranges::sort(times);
  std::vector<html::Point> points;
  if (times.empty()) {
    for (const auto& [percentile, value] : spread_of(result, metric).percentiles)
      points.push_back({percentile, value * in_ms});
    return points;
  }
  for (const double percentile : curve_percentiles) {
    if (percentile <= 50 || !metrics::is_thin(percentile, times.size()))
      points.push_back({percentile, metrics::percentile_of(times, percentile / 100) * in_ms});
  }
  return points;
}

std::string results_page(FileResults results, const ReportPlan& plan, const std::string& file) {
  const Screen screen = results_screen(results, plan, false);
  html::Document page{plan.title.empty() ? file : plan.title,
                      screen.entries()[plan.title.empty() ? 0 : 1].text};
  const Screen::Entry verdict = verdict_of(results);
  page.verdict(verdict.text, verdict.style, {});
  page.section("Results");
  std::vector<Screen::Entry> facts = screen.entries();
  std::erase_if(
      facts, [](const Screen::Entry& entry) { return entry.label == "Verdict" || entry.text == thin_note; });
  page.facts(facts);
  page.table(screen.tables().front());
  page.note(thin_note);
  if (results.size() == 1) {
    std::vector<html::Chart> charts;
    for (const Metric metric : times_in(results.front())) {
      charts.push_back(
          {std::string{row_of(metric).label},
           "ms",
           html::Across::percentile,
           "Percentile",
           {{file, html::nth_colour(0), html::Stroke::line, percentile_curve(results.front(), metric)}}});
    }
    page.section("Percentiles", "Of successful requests.");
    page.charts(charts);
  }
  return page.finish();
}

// A file's page is named after it, as its folder may hold others.
RunFolder beside(const std::filesystem::path& source) {
  if (std::error_code ignored; std::filesystem::is_directory(source, ignored)) return {source, ""};
  return {source.parent_path(), source.stem().string() + "."};
}

}  // namespace

void report_results(const std::filesystem::path& source, FileResults results, const ReportPlan& plan,
                    const RebuildOptions& options, std::string page) {
  std::error_code ignored;
  const RunFolder target = options.out.empty() ? beside(source) : RunFolder{options.out, ""};
  Screen screen = results_screen(results, plan, options.terminal && colour_allowed());
  print(screen.narrow_text());
  if (std::filesystem::exists(target.path(log_file), ignored)) {
    throw Error{Diagnostic{.file = target.folder(),
                           .problem = "holds a run, whose own report.html would be replaced",
                           .hint = "choose another folder with --out"}};
  }
  const std::filesystem::path whole = std::filesystem::weakly_canonical(source, ignored);
  if (page.empty()) page = results_page(results, plan, whole.filename());
  target.clear(page_file);
  replace_file(target.path(page_file), page);
  Screen saved{false};
  saved.whole_entry("Saved as", target.path(page_file).string());
  print(saved.narrow_text());
}

}  // namespace inferometer::report
