#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <pugixml.hpp>
#include <span>
#include <sstream>
#include <utility>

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
  Comparison::Pair pair;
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
                     comparison.pairs[one.pair], figure_text(metric, one.base), figure_text(metric, one.next),
                     is_share(metric)});
    if (is_rate(metric))
      lines.back().rate_basis =
          name_of(one.sustained ? metrics::RateBasis::sustained : metrics::RateBasis::whole_run);
  }
  for (const metrics::ScoreChange& one : comparison.scores) {
    lines.push_back({static_cast<const Difference&>(one),
                     "accuracy." + one.dataset,
                     {},
                     fmt::format("{:#.4g}", one.base),
                     fmt::format("{:#.4g}", one.next),
                     true});
  }
  return lines;
}

bool is_failure(const Line& line) { return line.verdict == ChangeVerdict::worse || line.is_unsettled(); }

// Of a study, people see only what moved, and of much only the failures first.
std::vector<Line> shown_lines(const Comparison& comparison) {
  constexpr std::size_t most = 300;
  std::vector<Line> lines = lines_of(comparison);
  if (comparison.pairs.empty() || comparison.pairs.front().point.empty()) return lines;
  std::erase_if(lines, [](const Line& line) { return line.verdict == ChangeVerdict::within_tolerance; });
  if (lines.size() > most && std::ranges::any_of(lines, is_failure))
    std::erase_if(lines, std::not_fn(is_failure));
  lines.resize(std::min(lines.size(), most));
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

std::string table_note(const Comparison& comparison) {
  std::string note = rates_note(comparison);
  if (comparison.between_runs) {
    note += fmt::format(" The intervals are from the spread between runs: {} of BASE, {} of NEW.",
                        comparison.base_runs, comparison.next_runs);
  }
  const std::size_t hidden =
      comparison.changes.size() + comparison.scores.size() - shown_lines(comparison).size();
  if (hidden > 0)
    note += fmt::format(" --json has {} more, such as those within the tolerance.", with_commas(hidden));
  return std::string{trim(note)};
}

std::string tolerance_text(const Comparison& comparison, double times = 1) {
  if (comparison.tolerances.named.empty())
    return fmt::format("{:g}%", times * comparison.tolerances.usual * 100);
  return times == 1 ? "the tolerance" : fmt::format("{:g} times the tolerance", times);
}

std::string change_text(const Line& line, std::optional<double> share) {
  if (!share) return "?";
  if (*share > 100) return ">+10000%";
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

Row change_row(const Line& change) {
  std::string verdict{change.verdict == ChangeVerdict::worse ? "WORSE" : name_of(change.verdict)};
  if (change.verdict == ChangeVerdict::within_tolerance)
    verdict = fmt::format("within {:g}%", change.tolerance * 100);
  if (change.is_unsettled()) verdict = "UNSETTLED";
  return {printable(excerpt(change.figure, 60)),    change.base_text,      change.next_text,
          change_text(change, change.change.value), interval_text(change), verdict};
}

// A screen has no room for a column of stages or points, nor for the longest name of a metric.
void add_changes(Screen& screen, const Comparison& comparison) {
  std::vector<Row> rows;
  std::optional<std::string> pair;
  for (const Line& change : shown_lines(comparison)) {
    if (std::exchange(pair, change.pair.name()) != change.pair.name()) {
      if (!change.pair.point.empty()) {
        if (!rows.empty()) screen.table(std::exchange(rows, {}));
        screen.blank_line();
        screen.entry("At", change.pair.point);
      }
      if (!rows.empty()) rows.emplace_back();
      rows.push_back(heading_row(change.pair.stage ? fmt::format("Stage {}", *change.pair.stage) : "Metric"));
    }
    std::string& name = rows.emplace_back(change_row(change)).front();
    if (name.starts_with("output_tokens_per_user")) name.erase(0, name.find('_') + 1);
  }
  if (!rows.empty()) screen.table(rows);
}

bool has_stages(const Comparison& comparison) {
  return std::ranges::any_of(comparison.pairs,
                             [](const Comparison::Pair& pair) { return pair.stage.has_value(); });
}

std::string unsettled_text(const Comparison& comparison) {
  const auto count = std::ranges::count_if(lines_of(comparison), &Line::is_unsettled);
  const auto runs = comparison.runs_needed();
  return fmt::format(
      "Unsettled: {} came out worse by more than {}, which may be noise but is too much to pass. About {} "
      "on each side{} would settle it.",
      count_of(static_cast<std::uint64_t>(count), "metric"), tolerance_text(comparison, 3),
      runs ? count_of(*runs, "run") : count_of(*comparison.requests_needed(), "request"),
      !runs && has_stages(comparison) ? ", in each stage," : "");
}

// A study may have a sentence for each point.
std::string first_few(const std::vector<std::string>& sentences) {
  constexpr std::size_t most = 5;
  return fmt::format(
      "{}{}", fmt::join(std::span{sentences}.first(std::min(sentences.size(), most)), " "),
      sentences.size() > most ? fmt::format(" There are {} more.", sentences.size() - most) : "");
}

std::string conclusion(const Comparison& comparison) {
  if (!comparison.invalid.empty())
    return fmt::format("Invalid: {} Fix the cause, and run again.", first_few(comparison.invalid));
  if (comparison.inconclusive()) {
    return "Nothing could be tested: no time or rate has a confidence interval. Each run needs at least 10 "
           "successes, and hundreds for a small change.";
  }
  if (!comparison.passed() && !comparison.regressed()) return unsettled_text(comparison);
  const std::size_t worse = comparison.count(ChangeVerdict::worse);
  const std::size_t unclear = comparison.count(ChangeVerdict::unclear);
  std::string text = comparison.regressed() ? "Regression:" : "No regression:";
  if (!comparison.breakdowns.empty()) text += ' ' + first_few(comparison.breakdowns);
  if (worse == 0 && comparison.regressed()) return text;
  text += fmt::format(
      " {} of {} significantly worse by more than {}.", worse > 0 ? std::to_string(worse) : "none",
      count_of(comparison.changes.size() + comparison.scores.size(), "metric"), tolerance_text(comparison));
  if (worse == 0 && unclear > 0)
    text += fmt::format(" {} moved further, but that may be noise; {} runs would tell.", unclear,
                        comparison.between_runs ? "more" : "longer");
  return text;
}

// In a code span nothing is markup, a link or a mention.
std::string code_span(std::string_view text) {
  std::string safe = printable(text);
  std::ranges::replace(safe, '`', '\'');
  return '`' + safe + '`';
}

std::string cell_span(std::string text) {
  std::ranges::replace(text, '|', '/');  // It would end the cell, even in a code span.
  return code_span(text);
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
  add_changes(screen, comparison);
  screen.entry("", table_note(comparison));
  screen.blank_line();
  for (const std::string& warning : comparison.warnings) screen.entry("Warning", warning, Style::warning);
  screen.entry("Result", conclusion(comparison), comparison.passed() ? Style::good : Style::bad);
  return screen.narrow_text();
}

std::string comparison_markdown(const Comparison& comparison) {
  const bool has_points = !comparison.pairs.empty() && !comparison.pairs.front().point.empty();
  const bool has_places = has_points || has_stages(comparison);
  // Only these sentences can name a point.
  const bool is_own_text = (!comparison.pairs.empty() && !has_points) ||
                           (comparison.invalid.empty() && comparison.breakdowns.empty());
  const std::string result = conclusion(comparison);
  std::string text =
      fmt::format("**{}**\n\nBASE is {}, and NEW is {}.\n\n", is_own_text ? result : code_span(result),
                  with_cache(code_span(comparison.base_name), comparison.base_cache),
                  with_cache(code_span(comparison.next_name), comparison.next_cache));
  Row heading = heading_row("Metric");
  if (has_places) heading.insert(heading.begin() + 1, has_points ? "Point" : "Stage");
  Row alignment(heading.size(), "---:");
  alignment.front() = alignment.back() = "---";
  const std::vector<Line> lines = shown_lines(comparison);
  if (!lines.empty()) text += markdown_row(heading) + markdown_row(alignment);
  for (const Line& change : lines) {
    Row row = change_row(change);
    row.front() = cell_span(row.front());
    const std::string stage = change.pair.stage ? std::to_string(*change.pair.stage) : "-";
    if (has_places)
      row.insert(row.begin() + 1, change.pair.point.empty() ? stage : cell_span(change.pair.name()));
    text += markdown_row(row, is_failure(change) ? "**" : "");
  }
  if (const std::string note = table_note(comparison); !note.empty()) text += '\n' + note + '\n';
  if (!comparison.warnings.empty()) text += '\n';
  for (const std::string& warning : comparison.warnings) text += "- Warning: " + code_span(warning) + '\n';
  return text;
}

std::string comparison_json(const Comparison& comparison) {
  const auto write_change = [](json::Writer& json, const Line& change) {
    if (!change.pair.point.empty()) json.field("point", change.pair.point);
    json.field("stage", change.pair.stage);
    json.field("figure", change.figure);
    json.field("base", change.base);
    json.field("new", change.next);
    json.field("change", change.change.value);
    json.field("low", change.change.low);
    json.field("high", change.change.high);
    json.field("verdict", name_of(change.verdict));
    json.field("tolerance", change.tolerance);
    json.field("requests_needed", change.requests_needed);
    json.field("runs_needed", change.runs_needed);
    if (change.rate_basis) json.field("rate_basis", change.rate_basis);
  };
  return json_object([&](json::Writer& json) {
    json.field("format_version", comparison_format_version);
    json.field("tolerance", comparison.tolerances.usual);
    json.field("base_runs", comparison.base_runs);
    json.field("new_runs", comparison.next_runs);
    json.field("confidence", metrics::usual_confidence);
    for (const auto& [key, cache] :
         {std::pair{"base_cache", &comparison.base_cache}, {"new_cache", &comparison.next_cache}})
      json.field(key, cache->empty() ? std::nullopt : std::optional<std::string_view>{*cache});
    json.field("passed", comparison.passed());
    json.field("regressed", comparison.regressed());
    json.field("inconclusive", comparison.inconclusive());
    json.field("requests_needed", comparison.requests_needed());
    json.field("runs_needed", comparison.runs_needed());
    write_list(json, "invalid", comparison.invalid);
    write_list(json, "breakdowns", comparison.breakdowns);
    write_list(json, "warnings", comparison.warnings);
    write_objects(json, "changes", lines_of(comparison),
                  [&](const Line& change) { write_change(json, change); });
  });
}

// A test for each change, and one for the gate itself.
std::string comparison_junit(const Comparison& comparison) {
  pugi::xml_document document;
  pugi::xml_node suite = document.append_child("testsuites").append_child("testsuite");
  std::size_t failures = 0;
  std::size_t skipped = 0;
  const auto add_test = [&](const std::string& group, const std::string& name, const std::string& text,
                            const char* outcome) {
    pugi::xml_node test = suite.append_child("testcase");
    test.append_attribute("classname") =
        printable(group.empty() ? "inferometer" : "inferometer." + group).c_str();
    test.append_attribute("name") = printable(name).c_str();
    if (outcome != nullptr) test.append_child(outcome).append_attribute("message") = printable(text).c_str();
    test.append_child("system-out").text() = printable(text).c_str();
    failures += test.child("failure") ? 1 : 0;
    skipped += test.child("skipped") ? 1 : 0;
  };
  add_test("", "comparison",
           fmt::format("{} {}", conclusion(comparison), fmt::join(comparison.warnings, " ")),
           comparison.passed() ? nullptr : "failure");
  const std::vector<Line> lines = lines_of(comparison);
  for (const Line& line : lines) {
    const Row row = change_row(line);
    const char* doubt = line.verdict == ChangeVerdict::unclear ? "skipped" : nullptr;
    add_test(line.pair.name(), line.figure,
             fmt::format("{}: from {} to {}, {} ({})", row[5], row[1], row[2], row[3], row[4]),
             is_failure(line) ? "failure" : doubt);
  }
  for (pugi::xml_node totals : {suite.parent(), suite}) {
    totals.append_attribute("name") = "inferometer compare";
    totals.append_attribute("tests") = lines.size() + 1;
    totals.append_attribute("failures") = failures;
    totals.append_attribute("errors") = 0;
    totals.append_attribute("skipped") = skipped;
  }
  std::ostringstream text;
  document.save(text, "  ");
  return text.str();
}

}  // namespace inferometer::report
