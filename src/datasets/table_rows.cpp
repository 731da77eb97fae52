#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "base/encodings.hpp"
#include "base/json_text.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "datasets/columns.hpp"
#include "datasets/raw_rows.hpp"
#include "input/table.hpp"

namespace inferometer::workload {
namespace {

constexpr std::uint64_t most_title_lines = 20;
constexpr std::string_view not_utf8 = "it is not UTF-8; save the file as UTF-8";

// Space in a prompt is tokens, unless the header too has space around its cells.
input::CsvStyle style_of(std::string_view head, const TableHeader& header) {
  for (std::uint64_t number = 1; number < header.line; ++number) input::take_line(head);
  const std::string_view line = without_byte_order_mark(input::take_line(head));
  return {.trims = line.find(std::string{header.separator, ' '}) != npos || line != trim(line),
          .is_prose = true};
}

class TableRows final : public Stream<RawRow> {
 public:
  TableRows(input::OpenText text, TableHeader header, input::CsvStyle style)
      : csv_{{std::move(text), max_row_bytes}, header.separator, header.line - 1, style},
        format_{header.separator == '\t' ? "TSV" : "CSV"} {
    if (const input::CsvRow* names = csv_.next()) names_.assign(names->cells().begin(), names->cells().end());
    style.has_one_column = names_.size() == 1;
    csv_.restyle(style);
  }

  std::optional<RawRow> next() override {
    for (; const input::CsvRow* cells = csv_.next(); csv_.pass_over()) {
      RawRow row{.line = csv_.line(), .problem = std::string{csv_.problem()}, .format = format_};
      if (!row.problem.empty()) return row;
      cells_ = cells->cells();
      while (trim(cells_.back()).empty()) cells_ = cells_.first(cells_.size() - 1);
      if (is_header_again()) continue;
      row.problem = check_cells();
      if (row.problem.empty()) row.json = cells_as_json();
      return row;
    }
    return std::nullopt;
  }

 private:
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

  input::CsvReader csv_;
  std::string_view format_;
  std::vector<std::string> names_;
  std::span<const std::string_view> cells_;  // Those of the last row that count.
};

}  // namespace

std::optional<TableHeader> find_table_header(std::string_view head, const DataColumnNames& columns) {
  std::optional<TableHeader> best;
  std::pair<std::ptrdiff_t, std::size_t> best_score;
  const auto is_known = [&](std::string_view name) { return match_column(name, columns).has_value(); };
  const auto is_request = [&](std::string_view name) { return holds_a_request(name, columns); };
  for (std::uint64_t number = 1; number <= most_title_lines && !head.empty(); ++number) {
    const std::string_view line = input::take_line(head);
    for (const char separator : input::csv_separators) {
      input::CsvRow row;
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

RawRows table_rows(input::OpenText text, TableHeader header) {
  const input::CsvStyle style = style_of(text.head, header);
  return std::make_unique<TableRows>(std::move(text), header, style);
}

RawRows text_rows(input::OpenText text) {
  return stream_of([lines = input::LineReader{std::move(text), max_row_bytes},
                    padding = input::Padding{}]() mutable -> std::optional<RawRow> {
    while (const auto line = lines.next_prose()) {
      if (trim(*line).empty()) {
        padding.add(line->size() + 1, lines.file(), lines.line());
        continue;
      }
      padding.add_row();
      return RawRow{json_string(line->substr(0, line->find_last_not_of(" \t") + 1)), lines.line(),
                    std::string{is_valid_utf8(*line) ? "" : not_utf8}, "text"};
    }
    return std::nullopt;
  });
}

}  // namespace inferometer::workload
