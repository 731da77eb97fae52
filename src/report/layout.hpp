#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "metrics/samples.hpp"

// Lays out text for a terminal.
namespace inferometer::report {

constexpr std::size_t screen_width = 80;
constexpr std::size_t screen_height = 50;
// Beside a label. Counted in bytes, which are never fewer than the columns they fill.
constexpr std::size_t entry_width = 68;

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

class Screen {
 public:
  enum class Style : std::uint8_t { plain, bold, good, warning, bad };

  // What `one_screen` finds room for first is `vital`.
  enum class Need : std::uint8_t { extra, detail, usual, vital };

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

  // Of all that is added from here on.
  void set_need(Need need) { need_ = need; }

  // A label in the margin, then `text` wrapped at spaces. An empty label continues the entry above.
  void entry(std::string_view label, std::string_view text, Style style = Style::plain);

  // The same for a user's or a server's text, of which `one_screen` shows only the start.
  void cut_entry(std::string_view label, std::string_view text, Style style = Style::plain);

  // The same for what people copy, which `text` leaves on one line of any length.
  void whole_entry(std::string_view label, std::string_view text, Style style = Style::plain);

  // Rows of equal length. The first column is aligned left and the others right. `headings` rows are bold,
  // as is any row after an empty one.
  void table(const std::vector<Row>& rows, std::size_t headings = 1);

  void blank_line() { ++paragraph_; }

  void copy_entries(const Screen& from, std::initializer_list<std::string_view> labels);

  // Everything, with each table as wide as it needs.
  std::string text() const;
  // Everything within `screen_width`: columns that do not fit go on in a table below.
  std::string narrow_text() const;
  // Within `screen_width` and `height`, without such columns. If it leaves anything out, it ends by saying
  // `more`.
  std::string one_screen(std::size_t height, std::string_view more) const;

  const std::vector<Entry>& entries() const { return entries_; }
  const std::vector<Table>& tables() const { return tables_; }

 private:
  enum class Kind : std::uint8_t { entry, cut_entry, whole_entry, table };
  enum class Width : std::uint8_t { any, continued, cropped };

  struct Item {
    Kind kind;
    std::size_t index;  // In `tables_` or `entries_`.
    Need need;
    std::size_t paragraph;
    bool continues = false;  // The entry above, or as a note the table above.
  };
  struct Block;

  void keep(Kind kind, std::string_view label, std::string_view text, Style style);
  std::vector<Block> blocks(Width width) const;
  std::string render(const std::vector<Block>& blocks) const;
  std::string styled(std::string_view text, Style style) const;

  bool colour_;
  Need need_ = Need::usual;
  std::size_t paragraph_ = 0;
  std::vector<Item> items_;
  std::vector<Entry> entries_;
  std::vector<Table> tables_;
};

}  // namespace inferometer::report
