#include "report/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/text.hpp"
#include "base/utf8.hpp"
#include "metrics/figures.hpp"

namespace inferometer::report {
namespace {

constexpr std::size_t margin = 12;

// Counted in bytes, which are never fewer than the columns they fill.
constexpr std::size_t entry_width = screen_width - margin;

std::size_t line_break(std::string_view text) {
  if (text.size() <= entry_width) return text.size();
  std::size_t at = text.rfind(' ', entry_width);
  if (at != std::string_view::npos) return at;
  at = entry_width;
  while (is_utf8_continuation(text[at])) --at;
  return at;
}

std::vector<std::size_t> column_widths(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  return widths;
}

}  // namespace

std::string rounded(std::optional<double> number) {
  if (!number) return "-";
  const double size = std::abs(*number);
  if (size == 0) return "0";
  if (size < 0.0005 || size >= 1e15) return fmt::format("{:.1g}", *number);
  if (size < 0.9995) return fmt::format("{:.3f}", *number);
  if (size < 9.995) return fmt::format("{:.2f}", *number);
  if (size < 999.95) return fmt::format("{:.1f}", *number);
  return (*number < 0 ? "-" : "") + with_commas(static_cast<std::uint64_t>(std::round(size)));
}

std::string rounded_count(double number) {
  return std::abs(number) < 1000 && number == std::round(number) ? fmt::format("{}", number)
                                                                 : rounded(number);
}

std::string scaled(double value, double scale) {
  return scale == 1 ? rounded_count(value) : rounded(scale * value);
}

std::string percentile_cell(const std::optional<metrics::Stats>& stats, double percentile, double scale) {
  if (!stats) return "-";
  return (metrics::is_thin(percentile, stats->count) ? "~" : "") +
         scaled(stats->percentiles.at(percentile), scale);
}

std::string share(std::uint64_t part, std::uint64_t whole) {
  if (whole == 0) return "-";
  if (part == 0) return "0%";
  if (part == whole) return "100%";
  const double percent = metrics::percent(part, whole);
  if (percent < 0.1) return "<0.1%";
  return percent > 99.9 ? ">99.9%" : fmt::format("{:.1f}%", percent);
}

bool fits_screen(const std::vector<Row>& rows) {
  const std::vector<std::size_t> widths = column_widths(rows);
  return std::reduce(widths.begin(), widths.end()) + widths.size() <= screen_width + 1;
}

void Screen::entry(std::string_view label, std::string_view text, Style style) {
  keep(label, text, style);
  const std::string safe = printable(text);
  for (std::string_view rest = trim(safe); !rest.empty(); label = {}) {
    const std::size_t end = line_break(rest);
    line(label, trim(rest.substr(0, end)), style);
    rest = trim(rest.substr(end));
  }
}

void Screen::cut_entry(std::string_view label, std::string_view text, Style style) {
  keep(label, text, style);
  line(label, excerpt(printable(text), entry_width - std::string_view{"..."}.size()), style);
}

void Screen::whole_entry(std::string_view label, std::string_view text, Style style) {
  keep(label, text, style);
  line(label, printable(text), style);
}

void Screen::table(const std::vector<Row>& rows, std::size_t headings) {
  tables_.push_back({rows, headings});
  after_table_ = true;
  const std::vector<std::size_t> widths = column_widths(rows);
  const std::size_t used = std::min(screen_width, std::reduce(widths.begin(), widths.end()));
  const std::size_t gap = std::clamp<std::size_t>((screen_width - used) / (widths.size() - 1), 1, 4);
  for (std::size_t number = 0; number < rows.size(); ++number) {
    const Row& row = rows[number];
    std::string text;
    for (std::size_t i = 0; i < row.size(); ++i) {
      text +=
          i == 0 ? fmt::format("{:<{}}", row[i], widths[i]) : fmt::format("{:>{}}", row[i], widths[i] + gap);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    const bool heading = number < headings || rows[number - 1].empty();
    text_ += styled(text, heading ? Style::bold : Style::plain) + '\n';
  }
}

void Screen::copy_entries(const Screen& from, std::initializer_list<std::string_view> labels) {
  std::string_view last;
  for (const auto& [label, text, style] : from.entries_) {
    if (std::ranges::count(labels, label) > 0) entry(label == last ? "" : label, text, style);
    last = label;
  }
}

void Screen::keep(std::string_view label, std::string_view text, Style style) {
  if (text.empty()) return;
  // A note under a table continues nothing.
  const bool continues = label.empty() && !entries_.empty() && !after_table_;
  entries_.push_back({continues ? entries_.back().label : std::string{label}, std::string{text}, style});
  after_table_ = false;
}

void Screen::line(std::string_view label, std::string_view safe_text, Style style) {
  text_ +=
      styled(label, Style::bold) + std::string(margin - label.size(), ' ') + styled(safe_text, style) + '\n';
}

std::string Screen::styled(std::string_view text, Style style) const {
  constexpr std::array codes{0, 1, 32, 33, 31};
  if (!colour_ || style == Style::plain || text.empty()) return std::string{text};
  return fmt::format("\x1b[{}m{}\x1b[0m", codes[static_cast<std::size_t>(style)], text);
}

}  // namespace inferometer::report
