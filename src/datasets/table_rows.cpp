#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "base/encodings.hpp"
#include "base/json_text.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "datasets/columns.hpp"
#include "datasets/json_value.hpp"
#include "datasets/raw_rows.hpp"
#include "input/csv.hpp"
#include "input/lines.hpp"
#include "input/padding.hpp"

namespace inferometer::workload {
namespace {

constexpr std::uint64_t most_title_lines = 20;
constexpr std::string_view not_utf8 = "it is not UTF-8; save the file as UTF-8";

// Without the byte-order marks of joined files, the code fence of a pasted one, or DOS's final Ctrl-Z.
std::optional<std::string_view> next_line(LineReader& lines) {
  std::optional<std::string_view> line = lines.next();
  if (line) line = without_byte_order_mark(*line);
  const bool is_fence =
      line && line->starts_with("```") && line->find_first_of(" `,", 3) == std::string_view::npos;
  return line == "\x1A" || is_fence ? "" : line;
}

class TableRows final : public RawRows {
 public:
  TableRows(OpenText text, TableHeader header)
      : lines_{std::move(text), max_row_bytes}, separator_{header.separator} {
    while (lines_.line() + 1 < header.line) lines_.next();
    const std::string_view line = next_line(lines_).value_or("");
    // Space in a prompt is tokens, unless the header too has space around its cells.
    const bool is_padded =
        line.find(std::string{separator_, ' '}) != std::string_view::npos || line != trim(line);
    row_ = CsvRow{{.trims = is_padded, .is_prose = true}};
    split(line);
    names_.assign(cells_.begin(), cells_.end());
    row_ = CsvRow{{.trims = is_padded, .is_prose = true, .has_one_column = names_.size() == 1}};
  }

  std::optional<RawRow> next() override {
    while (const auto line = next_line(lines_)) {
      if (line->empty()) {
        padding_.add(1, lines_.file(), lines_.line());
        continue;
      }
      RawRow row{.line = lines_.line()};
      row.problem = split(*line);
      while (!cells_.empty() && trim(cells_.back()).empty()) cells_ = cells_.first(cells_.size() - 1);
      if (row.problem.empty() && (cells_.empty() || is_header_again())) {
        padding_.add(line->size() + 1, lines_.file(), row.line);
        continue;
      }
      padding_.add_row();
      if (row.problem.empty()) row.problem = check_cells();
      if (row.problem.empty()) row.json = cells_as_json();
      return row;
    }
    return std::nullopt;
  }

  std::string_view format() const override { return separator_ == '\t' ? "TSV" : "CSV"; }

 private:
  // Returns what is wrong, if anything.
  std::string_view split(std::string_view line) {
    cells_ = {};
    std::size_t bytes = line.size();
    for (bool is_closed = row_.start(line, separator_); !is_closed;) {
      const auto more = bytes <= max_row_bytes ? lines_.next() : std::nullopt;
      if (!more) return "a quote opens here and does not close";
      is_closed = row_.extend(*more);
      bytes += more->size() + 1;
    }
    cells_ = row_.cells();
    return row_.has_text_after_quote() ? "text follows a closing quote; double a quote in a cell" : "";
  }

  bool is_header_again() const {
    return names_.size() > 1 && cells_.size() > 1 && cells_.size() <= names_.size() &&
           std::equal(cells_.begin(), cells_.end(), names_.begin());
  }

  std::string check_cells() const {
    if (!std::ranges::all_of(cells_, is_valid_utf8)) return std::string{not_utf8};
    if (cells_.size() > 1 && equal_ignoring_case(trim(cells_.front()), "total"))
      return "it looks like a spreadsheet's total, not a prompt";
    if (cells_.size() <= names_.size()) return {};
    return fmt::format("it has {} cells and the header has {}; quote a cell that holds a separator",
                       cells_.size(), names_.size());
  }

  std::string cells_as_json() const {
    std::string json = "{";
    for (std::size_t i = 0; i < cells_.size(); ++i) {
      if (i > 0) json += ',';
      append_json_string(json, names_[i]);
      json += ':';
      append_json_string(json, cells_[i]);
    }
    return json + '}';
  }

  LineReader lines_;
  Padding padding_;
  char separator_;
  CsvRow row_;
  std::vector<std::string> names_;
  std::span<const std::string_view> cells_;  // Those of `row_` that count.
};

class TextRows final : public RawRows {
 public:
  explicit TextRows(OpenText text) : lines_{std::move(text), max_row_bytes} {}

  std::optional<RawRow> next() override {
    while (const auto line = next_line(lines_)) {
      if (trim(*line).empty()) {
        padding_.add(line->size() + 1, lines_.file(), lines_.line());
        continue;
      }
      padding_.add_row();
      const std::string_view text = line->substr(0, line->find_last_not_of(" \t") + 1);
      RawRow row{.json = json_string(text), .line = lines_.line()};
      if (!is_valid_utf8(*line)) row.problem = not_utf8;
      return row;
    }
    return std::nullopt;
  }

  std::string_view format() const override { return "text"; }

 private:
  LineReader lines_;
  Padding padding_;
};

}  // namespace

std::optional<TableHeader> find_table_header(std::string_view head, const DataColumnNames& columns) {
  std::optional<TableHeader> best;
  std::pair<std::ptrdiff_t, std::size_t> best_score;
  const auto is_known = [&](std::string_view name) { return match_column(name, columns).has_value(); };
  const auto is_request = [&](std::string_view name) { return holds_a_request(name, columns); };
  for (std::uint64_t number = 1; number <= most_title_lines && !head.empty(); ++number) {
    const std::string_view line = take_line(head);
    for (const char separator : csv_separators) {
      CsvRow row;
      if (!row.start(line, separator) || std::ranges::none_of(row.cells(), is_request)) continue;
      // A later line takes over from a title, such as "Prompts", but not from a header.
      if (best && best->line < number && best->width > 1) return best;
      const std::pair score{std::ranges::count_if(row.cells(), is_known), row.cells().size()};
      if (best && (score <= best_score || (best->line < number && score.first < 2))) continue;
      best = {number, separator, row.width()};
      best_score = score;
    }
  }
  return best;
}

std::unique_ptr<RawRows> table_rows(OpenText text, TableHeader header) {
  return std::make_unique<TableRows>(std::move(text), header);
}

std::unique_ptr<RawRows> text_rows(OpenText text) { return std::make_unique<TextRows>(std::move(text)); }

}  // namespace inferometer::workload
