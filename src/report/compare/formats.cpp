#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"
#include "records/json_writer.hpp"
#include "report/answers.hpp"
#include "report/compare/comparison.hpp"
#include "report/layout.hpp"

namespace inferometer::report {
namespace {

using metrics::Change;
using metrics::ChangeVerdict;

constexpr int comparison_format_version = 1;

// A change in a figure or in a score, as every format shows it.
struct Line {
  std::string figure;
  std::optional<std::size_t> stage;
  double base = 0, next = 0;
  std::string base_text, next_text;
  metrics::Estimate change;
  bool in_points = false;
  ChangeVerdict verdict = ChangeVerdict::unclear;
};

std::vector<Line> lines_of(const Comparison& comparison) {
  std::vector<Line> lines;
  lines.reserve(comparison.changes.size() + comparison.scores.size());
  for (const Change& one : comparison.changes) {
    const expr::Metric metric = one.figure.metric;
    lines.push_back({expr::figure_name(one.figure),
                     comparison.by_stage ? std::optional{one.pair} : std::nullopt, one.base, one.next,
                     figure_text(metric, one.base), figure_text(metric, one.next), one.change,
                     is_share(metric), one.verdict});
  }
  for (const metrics::ScoreChange& one : comparison.scores) {
    lines.push_back({"accuracy." + one.dataset, std::nullopt, one.base, one.next,
                     fmt::format("{:#.4g}", one.base), fmt::format("{:#.4g}", one.next), one.change, true,
                     one.verdict});
  }
  return lines;
}

std::string change_text(const Line& line, std::optional<double> share) {
  if (!share) return "?";
  return fmt::format("{:+.1f}{}", *share * 100, line.in_points ? " pt" : "%");
}

Row heading_row(const Comparison& comparison) {
  Row row{"Figure", "BASE", "NEW", "Change", "95% interval", "Verdict"};
  if (comparison.by_stage) row.insert(row.begin() + 1, "Stage");
  return row;
}

Row change_row(const Comparison& comparison, const Line& change) {
  const metrics::Estimate& size = change.change;
  std::string verdict{change.verdict == ChangeVerdict::worse ? "WORSE" : name_of(change.verdict)};
  std::ranges::replace(verdict, '_', ' ');
  Row row{printable(excerpt(change.figure, 60)),
          change.base_text,
          change.next_text,
          change_text(change, size.value),
          size.low || size.high ? change_text(change, size.low) + " to " + change_text(change, size.high)
                                : "too few samples",
          verdict};
  if (comparison.by_stage) row.insert(row.begin() + 1, change.stage ? std::to_string(*change.stage) : "-");
  return row;
}

std::string conclusion(const Comparison& comparison) {
  if (comparison.inconclusive()) {
    return "Nothing could be tested: no time or rate has an interval. Each run needs at least 10 successes, "
           "and "
           "hundreds for a small change.";
  }
  const std::size_t worse = comparison.count(ChangeVerdict::worse);
  const std::size_t unclear = comparison.count(ChangeVerdict::unclear);
  std::string text = comparison.regressed() ? "Regression:" : "No regression:";
  for (const std::string& breakdown : comparison.breakdowns) text += ' ' + breakdown;
  if (worse == 0 && comparison.regressed()) return text;
  text += fmt::format(
      " {} of {} significantly worse by more than {:g}%.", worse > 0 ? std::to_string(worse) : "none",
      count_of(comparison.changes.size() + comparison.scores.size(), "figure"), comparison.tolerance * 100);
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

}  // namespace

std::string comparison_text(const Comparison& comparison, bool colour) {
  using Style = Screen::Style;
  Screen screen{colour};
  screen.whole_entry("BASE", comparison.base_name);
  screen.whole_entry("NEW", comparison.next_name);
  screen.blank_line();
  std::vector<Row> rows{heading_row(comparison)};
  for (const Line& change : lines_of(comparison)) rows.push_back(change_row(comparison, change));
  screen.table(rows);
  screen.blank_line();
  for (const std::string& warning : comparison.warnings) screen.entry("Warning", warning, Style::warning);
  screen.entry("Result", conclusion(comparison),
               comparison.regressed() || comparison.inconclusive() ? Style::bad : Style::good);
  return screen.text();
}

std::string comparison_markdown(const Comparison& comparison) {
  std::string text = fmt::format("**{}**\n\nBASE is {}, and NEW is {}.\n\n", conclusion(comparison),
                                 code_span(comparison.base_name), code_span(comparison.next_name));
  const Row heading = heading_row(comparison);
  Row alignment(heading.size(), "---:");
  alignment.front() = alignment.back() = "---";
  text += markdown_row(heading) + markdown_row(alignment);
  for (const Line& change : lines_of(comparison)) {
    Row row = change_row(comparison, change);
    std::ranges::replace(row.front(), '|', '/');  // It would end the cell, even in a code span.
    row.front() = code_span(row.front());
    text += markdown_row(row, change.verdict == ChangeVerdict::worse ? "**" : "");
  }
  if (!comparison.warnings.empty()) text += '\n';
  for (const std::string& warning : comparison.warnings) text += "- Warning: " + code_span(warning) + '\n';
  return text;
}

std::string comparison_json(const Comparison& comparison) {
  std::string text;
  records::JsonWriter json{text, records::JsonWriter::Layout::indented};
  const auto write_change = [&](const Line& change) {
    json.field("stage", change.stage);
    json.field("figure", change.figure);
    json.field("base", change.base);
    json.field("new", change.next);
    json.field("change", change.change.value);
    json.field("low", change.change.low);
    json.field("high", change.change.high);
    json.field("verdict", name_of(change.verdict));
  };
  json.object([&] {
    json.field("format_version", comparison_format_version);
    json.field("tolerance", comparison.tolerance);
    json.field("confidence", metrics::usual_confidence);
    json.field("regressed", comparison.regressed());
    json.field("inconclusive", comparison.inconclusive());
    json.key("breakdowns").array([&] {
      for (const std::string& breakdown : comparison.breakdowns) json.value(breakdown);
    });
    json.key("warnings").array([&] {
      for (const std::string& warning : comparison.warnings) json.value(warning);
    });
    json.key("changes").array([&] {
      for (const Line& change : lines_of(comparison)) json.object([&] { write_change(change); });
    });
  });
  return text;
}

}  // namespace inferometer::report
