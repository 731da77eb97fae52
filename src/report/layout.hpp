#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "metrics/samples.hpp"

// Lays out text for a terminal.
namespace inferometer::report {

constexpr std::size_t screen_width = 100;

// "0.042", "1.25", "52.3", "1,250": three digits or so, and "-" for absent.
std::string rounded(std::optional<double> number);
// The same, but "52" and not "52.0".
std::string rounded_count(double number);

// "12.5%". Only none reads "0%", and only all reads "100%".
std::string share(std::uint64_t part, std::uint64_t whole);

// A value times `scale`. With none it is shown as a count.
constexpr double in_ms = 1000;
std::string scaled(double value, double scale);

// "~" marks too few samples, and "-" none.
std::string percentile_cell(const std::optional<metrics::Stats>& stats, double percentile,
                            double scale = in_ms);

using Row = std::vector<std::string>;

// Whether Screen::table can keep these within `screen_width`.
bool fits_screen(const std::vector<Row>& rows);

class Screen {
 public:
  enum class Style : std::uint8_t { plain, bold, good, warning, bad };

  // What was added, before it was wrapped or cut: report.html lays the same out in its own way.
  struct Entry {
    std::string label, text;  // One that continues another has that one's label.
    Style style = Style::plain;
  };
  struct Table {
    std::vector<Row> rows;
    std::size_t headings = 1;
  };

  explicit Screen(bool colour) : colour_{colour} {}

  // A label in the margin, then `text` wrapped at spaces. An empty label continues the entry above.
  void entry(std::string_view label, std::string_view text, Style style = Style::plain);

  // The same on one line, cut to fit.
  void cut_entry(std::string_view label, std::string_view text, Style style = Style::plain);

  // The same on one line of any length, for what people copy.
  void whole_entry(std::string_view label, std::string_view text, Style style = Style::plain);

  // Rows of equal length. The first column is aligned left and the others right. `headings` rows are bold,
  // as is any row after an empty one.
  void table(const std::vector<Row>& rows, std::size_t headings = 1);

  void blank_line() { text_ += '\n'; }

  void copy_entries(const Screen& from, std::initializer_list<std::string_view> labels);

  const std::string& text() const { return text_; }
  const std::vector<Entry>& entries() const { return entries_; }
  const std::vector<Table>& tables() const { return tables_; }

 private:
  void keep(std::string_view label, std::string_view text, Style style);
  void line(std::string_view label, std::string_view safe_text, Style style);
  std::string styled(std::string_view text, Style style) const;

  bool colour_;
  std::string text_;
  std::vector<Entry> entries_;
  std::vector<Table> tables_;
  bool after_table_ = false;
};

}  // namespace inferometer::report
