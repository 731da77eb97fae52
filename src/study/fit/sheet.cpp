#include "study/fit/sheet.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "base/error.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "input/table.hpp"
#include "input/values.hpp"

namespace inferometer::study {
namespace {

constexpr std::uint64_t most_lines_above_header = 100;
constexpr std::size_t most_row_bytes = std::size_t{64} << 10U;
constexpr std::size_t most_cells = 4'000'000;
constexpr std::size_t most_sheet_bytes = std::size_t{64} << 20U;

// The header's line and separator.
std::optional<std::pair<std::uint64_t, char>> find_names(std::string_view head,
                                                         std::span<const std::string_view> known) {
  const auto is_known = [&](std::string_view cell) {
    return std::ranges::count(known, input::column_key(cell), input::column_key) > 0;
  };
  input::CsvRow row;
  for (std::uint64_t line = 1; line <= most_lines_above_header && !head.empty(); ++line) {
    const std::string_view text = input::take_line(head);
    for (const char separator : input::csv_separators) {
      if (row.start(text, separator) && std::ranges::count_if(row.cells(), is_known) >= 2)
        return {{line, separator}};
    }
  }
  return std::nullopt;
}

bool is_blank(std::string_view cell) {
  constexpr auto blanks = name_list("", "-", "na", "n/a", "#n/a", "nan", "null", "none");
  return std::ranges::count(blanks, lower_case(cell)) > 0;
}

}  // namespace

Sheet::Sheet(input::OpenText text, std::span<const std::string_view> known, std::string hint)
    : file_{text.file}, hint_{std::move(hint)} {
  const auto header = find_names(text.head, known);
  if (!header) refuse(0, "has no header with the names of its columns", hint_);
  std::tie(header_line_, separator_) = *header;
  input::CsvReader csv{{std::move(text), most_row_bytes}, separator_, header_line_ - 1};
  const input::CsvRow& first = *csv.next();
  for (const std::string_view name : first.cells().first(first.width())) {
    names_.emplace_back(name);
    keys_.push_back(input::column_key(name));
  }
  for (const std::string_view name : known) {
    if (std::ranges::count(keys_, input::column_key(name)) > 1)
      refuse(header_line_, fmt::format("has two columns named {}", name), "remove one");
  }
  std::size_t bytes = 0;
  while (const input::CsvRow* read = csv.next()) {
    Row row{csv.line(), {read->cells().begin(), read->cells().end()}};
    row.cells.resize(names_.size());
    const auto same_name = [](const std::string& cell, const std::string& key) {
      return input::column_key(cell) == key;
    };
    if (row.cells.front().starts_with('#') || std::ranges::equal(row.cells, keys_, same_name)) {
      csv.pass_over();
      continue;
    }
    if (read->width() > names_.size()) {
      refuse(row.line, fmt::format("has {} cells, and the header {}", read->width(), names_.size()),
             "quote a cell that holds a separator");
    }
    for (const std::string& cell : row.cells) bytes += cell.size();
    if (bytes > most_sheet_bytes || rows_.size() * names_.size() > most_cells)
      refuse(row.line, fmt::format("is over the limit of {} cells or 64 MiB", with_commas(most_cells)),
             "split it");
    rows_.push_back(std::move(row));
  }
  if (rows_.empty()) refuse(header_line_, "has no rows below its header");
  if (separator_ != ',') find_decimal_mark(known);
}

void Sheet::find_decimal_mark(std::span<const std::string_view> known) {
  decimal_mark_ = 0;
  for (const Row& row : rows_) {
    for (const std::string_view name : known) {
      if (decimal_mark_ == 0) decimal_mark_ = input::decimal_mark_in(text(row, name));
    }
    if (decimal_mark_ != 0) return;
  }
}

std::optional<std::size_t> Sheet::column(std::string_view name) const {
  const auto found = std::ranges::find(keys_, input::column_key(name));
  return found == keys_.end() ? std::nullopt : std::optional{static_cast<std::size_t>(found - keys_.begin())};
}

void Sheet::require(std::string_view name) const {
  if (!column(name)) refuse(header_line_, fmt::format("has no column {}", name), hint_);
}

std::string_view Sheet::text(const Row& row, std::string_view name) const {
  const auto index = column(name);
  return index ? std::string_view{row.cells[*index]} : std::string_view{};
}

std::optional<double> Sheet::as_number(std::string_view cell) const {
  const auto parsed = input::parse_decimal(cell, decimal_mark_);
  if (!parsed.problem.empty()) return std::nullopt;
  return static_cast<double>(parsed.value) / input::billion;
}

std::optional<double> Sheet::number(const Row& row, std::string_view name, double least, double most) const {
  const std::string_view cell = text(row, name);
  if (is_blank(cell)) return std::nullopt;
  const std::optional<double> value = as_number(cell);
  if (value >= least && value <= most) return value;
  const std::string problem = value ? fmt::format("is not from {:g} to {:g}", least, most)
                                    : std::string{input::parse_decimal(cell, decimal_mark_).problem};
  refuse(row.line, fmt::format("{} \"{}\" {}", name, excerpt(cell, 40), problem));
}

std::optional<std::int64_t> Sheet::count(const Row& row, std::string_view name, std::int64_t most) const {
  const std::optional<double> value = number(row, name, 1, static_cast<double>(most));
  if (!value) return std::nullopt;
  if (*value != std::floor(*value))
    refuse(row.line, fmt::format("{} {:g} is not a whole number", name, *value));
  return std::llround(*value);
}

double Sheet::required_number(const Row& row, std::string_view name, double least, double most) const {
  const std::optional<double> value = number(row, name, least, most);
  if (!value) refuse(row.line, fmt::format("{} is blank", name), "fill it in, or remove the row");
  return *value;
}

void Sheet::refuse(std::uint64_t line, std::string problem, std::string hint) const {
  throw Error{Diagnostic{file_, line, std::move(problem), std::move(hint)}};
}

}  // namespace inferometer::study
