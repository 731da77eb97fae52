#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "report/answers.hpp"
#include "report/compare/comparison.hpp"
#include "report/figures_json.hpp"
#include "report/layout.hpp"

namespace inferometer::report {
namespace {

using metrics::Change;
using metrics::ChangeVerdict;

constexpr int comparison_format_version = 1;

// A change in a figure or in a score, as every format shows it.
struct Line : metrics::Difference {
  std::string figure;
  std::optional<std::size_t> stage;
  std::string base_text, next_text;
  bool in_points = false;
  std::optional<std::string_view> rate_basis;
};

std::vector<Line> lines_of(const Comparison& comparison) {
  using metrics::Difference;
  std::vector<Line> lines;
  lines.reserve(comparison.changes.size() + comparison.scores.size());
  for (const Change& one : comparison.changes) {
    const Metric metric = one.figure.metric;
    lines.push_back({static_cast<const Difference&>(one), expr::figure_name(one.figure),
                     comparison.by_stage ? std::optional{one.pair} : std::nullopt,
                     figure_text(metric, one.base), figure_text(metric, one.next), is_share(metric)});
    if (is_rate(metric))
      lines.back().rate_basis =
          name_of(one.sustained ? metrics::RateBasis::sustained : metrics::RateBasis::whole_run);
  }
  for (const metrics::ScoreChange& one : comparison.scores) {
    lines.push_back({static_cast<const Difference&>(one), "accuracy." + one.dataset, std::nullopt,
                     fmt::format("{:#.4g}", one.base), fmt::format("{:#.4g}", one.next), true});
  }
  return lines;
}

// Empty without rates.
std::string rates_note(const Comparison& comparison) {
  std::size_t rates = 0;
  std::size_t sustained = 0;
  for (const Change& one : comparison.changes) {
    rates += is_rate(one.figure.metric) ? 1 : 0;
    sustained += is_rate(one.figure.metric) && one.sustained ? 1 : 0;
  }
  if (sustained == rates) return rates == 0 ? "" : "Rates are sustained: without ramp and drain.";
  return sustained == 0 ? "Rates are over the whole run, as a side has no sustained rate."
                        : "Rates are sustained, but over the whole stage where a side was too short.";
}

std::string change_text(const Line& line, std::optional<double> share) {
  if (!share) return "?";
  return fmt::format("{:+.1f}{}", *share * 100, line.in_points ? " pt" : "%");
}

std::string interval_text(const Line& line) {
  const metrics::Estimate& size = line.change;
  if (!size.low && !size.high) return "too few samples";
  const std::string low = change_text(line, size.low);
  return low.substr(0, low.find(' ')) + " to " + change_text(line, size.high);
}

Row heading_row(std::string first) {
  return {std::move(first), "BASE", "NEW", "Change", "95% interval", "Verdict"};
}

Row change_row(const Comparison& comparison, const Line& change) {
  std::string verdict{change.verdict == ChangeVerdict::worse ? "WORSE" : name_of(change.verdict)};
  if (change.verdict == ChangeVerdict::within_tolerance)
    verdict = fmt::format("within {:g}%", comparison.tolerance * 100);
  if (change.requests_needed) verdict = "UNSETTLED";
  return {printable(excerpt(change.figure, 60)),    change.base_text,      change.next_text,
          change_text(change, change.change.value), interval_text(change), verdict};
}

// A screen has no room for a column of stages, nor for the longest name of a metric.
std::vector<Row> screen_rows(const Comparison& comparison) {
  std::vector<Row> rows;
  std::optional<std::size_t> stage;
  for (const Line& change : lines_of(comparison)) {
    if (rows.empty() || change.stage != stage) {
      if (!rows.empty()) rows.emplace_back();
      stage = change.stage;
      rows.push_back(heading_row(stage ? fmt::format("Stage {}", *stage) : "Metric"));
    }
    std::string& name = rows.emplace_back(change_row(comparison, change)).front();
    if (name.starts_with("output_tokens_per_user")) name.erase(0, name.find('_') + 1);
  }
  return rows;
}

std::string unsettled_text(const Comparison& comparison, std::uint64_t needed) {
  const auto count = std::ranges::count_if(lines_of(comparison),
                                           [](const Line& one) { return one.requests_needed.has_value(); });
  return fmt::format(
      "Unsettled: {} came out worse by more than {:g}%, which may be noise but is too much to pass. About {} "
      "requests on each side{} would settle it.",
      count_of(static_cast<std::uint64_t>(count), "metric"), 3 * comparison.tolerance * 100,
      with_commas(needed), comparison.by_stage ? ", in each stage," : "");
}

std::string conclusion(const Comparison& comparison) {
  if (!comparison.invalid.empty())
    return fmt::format("Invalid: {} Fix the cause, and run again.", fmt::join(comparison.invalid, " "));
  if (comparison.inconclusive()) {
    return "Nothing could be tested: no time or rate has a confidence interval. Each run needs at least 10 "
           "successes, and hundreds for a small change.";
  }
  if (const auto needed = comparison.requests_needed(); needed && !comparison.regressed())
    return unsettled_text(comparison, *needed);
  const std::size_t worse = comparison.count(ChangeVerdict::worse);
  const std::size_t unclear = comparison.count(ChangeVerdict::unclear);
  std::string text = comparison.regressed() ? "Regression:" : "No regression:";
  for (const std::string& breakdown : comparison.breakdowns) text += ' ' + breakdown;
  if (worse == 0 && comparison.regressed()) return text;
  text += fmt::format(
      " {} of {} significantly worse by more than {:g}%.", worse > 0 ? std::to_string(worse) : "none",
      count_of(comparison.changes.size() + comparison.scores.size(), "metric"), comparison.tolerance * 100);
  if (worse == 0 && unclear > 0)
    text += fmt::format(" {} moved further, but that may be noise; longer runs would tell.", unclear);
  return text;
}

// In a code span nothing is markup, a link or a mention.
std::string code_span(std::string_view text) {
  std::string safe = printable(text);
  std::ranges::replace(safe, '`', '\'');
  return '`' + safe + '`';
}

std::string markdown_row(const Row& row, std::string_view emphasis = {}) {
  std::string line = "|";
  for (const std::string& cell : row) line += fmt::format(" {0}{1}{0} |", emphasis, cell);
  return line + '\n';
}

std::string with_cache(const std::string& name, const std::string& cache) {
  return cache.empty() ? name : fmt::format("{} (cache {})", name, cache);
}

}  // namespace

std::string comparison_text(const Comparison& comparison, bool colour) {
  using Style = Screen::Style;
  Screen screen{colour};
  screen.whole_entry("BASE", with_cache(comparison.base_name, comparison.base_cache));
  screen.whole_entry("NEW", with_cache(comparison.next_name, comparison.next_cache));
  screen.blank_line();
  screen.table(screen_rows(comparison));
  screen.entry("", rates_note(comparison));
  screen.blank_line();
  for (const std::string& warning : comparison.warnings) screen.entry("Warning", warning, Style::warning);
  screen.entry("Result", conclusion(comparison), comparison.passed() ? Style::good : Style::bad);
  return screen.narrow_text();
}

std::string comparison_markdown(const Comparison& comparison) {
  std::string text = fmt::format("**{}**\n\nBASE is {}, and NEW is {}.\n\n", conclusion(comparison),
                                 with_cache(code_span(comparison.base_name), comparison.base_cache),
                                 with_cache(code_span(comparison.next_name), comparison.next_cache));
  Row heading = heading_row("Metric");
  if (comparison.by_stage) heading.insert(heading.begin() + 1, "Stage");
  Row alignment(heading.size(), "---:");
  alignment.front() = alignment.back() = "---";
  text += markdown_row(heading) + markdown_row(alignment);
  for (const Line& change : lines_of(comparison)) {
    Row row = change_row(comparison, change);
    std::ranges::replace(row.front(), '|', '/');  // It would end the cell, even in a code span.
    row.front() = code_span(row.front());
    if (comparison.by_stage) row.insert(row.begin() + 1, change.stage ? std::to_string(*change.stage) : "-");
    text += markdown_row(row, change.verdict == ChangeVerdict::worse || change.requests_needed ? "**" : "");
  }
  if (const std::string note = rates_note(comparison); !note.empty()) text += '\n' + note + '\n';
  if (!comparison.warnings.empty()) text += '\n';
  for (const std::string& warning : comparison.warnings) text += "- Warning: " + code_span(warning) + '\n';
  return text;
}

std::string comparison_json(const Comparison& comparison) {
  const auto write_change = [](json::Writer& json, const Line& change) {
    json.field("stage", change.stage);
    json.field("figure", change.figure);
    json.field("base", change.base);
    json.field("new", change.next);
    json.field("change", change.change.value);
    json.field("low", change.change.low);
    json.field("high", change.change.high);
    json.field("verdict", name_of(change.verdict));
    json.field("requests_needed", change.requests_needed);
    if (change.rate_basis) json.field("rate_basis", change.rate_basis);
  };
  return json_object([&](json::Writer& json) {
    json.field("format_version", comparison_format_version);
    json.field("tolerance", comparison.tolerance);
    json.field("confidence", metrics::usual_confidence);
    for (const auto& [key, cache] :
         {std::pair{"base_cache", &comparison.base_cache}, {"new_cache", &comparison.next_cache}})
      json.field(key, cache->empty() ? std::nullopt : std::optional<std::string_view>{*cache});
    json.field("passed", comparison.passed());
    json.field("regressed", comparison.regressed());
    json.field("inconclusive", comparison.inconclusive());
    json.field("requests_needed", comparison.requests_needed());
    write_list(json, "invalid", comparison.invalid);
    write_list(json, "breakdowns", comparison.breakdowns);
    write_list(json, "warnings", comparison.warnings);
    write_objects(json, "changes", lines_of(comparison),
                  [&](const Line& change) { write_change(json, change); });
  });
}

}  // namespace inferometer::report
