#include "traces/csv_layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <vector>

#include "base/text.hpp"
#include "input/lines.hpp"
#include "input/values.hpp"

namespace inferometer::workload {
namespace {

constexpr std::uint64_t max_title_lines = 100;

std::ptrdiff_t known_names(const input::CsvRow& row, const TraceColumns& map) {
  return std::ranges::count_if(main_roles,
                               [&](Role role) { return !columns_named(role, row.cells(), map).empty(); });
}

bool starts_with_digit(std::string_view cell) { return !cell.empty() && input::is_digit(cell.front()); }
bool is_timestamp(std::string_view cell) { return input::parse_timestamp(cell).problem.empty(); }
bool is_number(std::string_view cell) { return input::parse_decimal(cell, '.').problem.empty(); }
bool has_two_numbers(const input::CsvRow& row) {
  return std::ranges::count_if(row.cells(), starts_with_digit) >= 2;
}

// Good or bad, a request must never be passed over as a title.
bool is_request(const input::CsvRow& row) {
  return !row.cell(0).starts_with("# ") && (is_timestamp(row.cell(0)) || has_two_numbers(row));
}

struct Line {
  std::uint64_t number = 0;
  std::string_view text;
  char separator = ',';

  input::CsvRow& split(input::CsvRow& row) const {
    row.start(text, separator);
    return row;
  }
};

// The first line that passes `test` under some separator; of several, the one that gives most cells.
std::optional<Line> find_line(std::string_view head, std::uint64_t before,
                              const std::function<bool(const input::CsvRow&)>& test) {
  input::CsvRow row;
  for (std::uint64_t number = 1; number < before && !head.empty(); ++number) {
    const std::string_view text = input::take_line(head);
    std::optional<Line> best;
    std::size_t most = 1;
    for (const char separator : input::csv_separators) {
      if (!row.start(text, separator) || row.width() <= most || !test(row)) continue;
      best = Line{number, text, separator};
      most = row.width();
    }
    if (best) return best;
  }
  return std::nullopt;
}

std::optional<Line> find_header(std::string_view head, const TracePlan& plan) {
  const auto first_request = find_line(head, max_title_lines, [](const input::CsvRow& row) {
    return has_two_numbers(row) &&
           (is_timestamp(row.cell(0)) || std::ranges::count_if(row.cells(), is_number) >= 3);
  });
  const std::uint64_t before = first_request ? first_request->number : max_title_lines;
  // A log that only gives the times need not have lengths.
  const std::ptrdiff_t fewest = (plan.uses_inputs || plan.uses_outputs) && !plan.is_request_log ? 2 : 1;
  for (std::ptrdiff_t known = 3; known >= fewest; --known) {
    const auto has_names = [&](const input::CsvRow& row) { return known_names(row, plan.columns) == known; };
    const auto header = find_line(head, before, has_names);
    if (header) return header;
  }
  return std::nullopt;
}

CsvLayout layout_by_name(const Line& header, std::string_view head, const TracePlan& plan) {
  input::CsvRow row;
  header.split(row);
  CsvLayout layout{.separator = header.separator, .width = row.width(), .lines_to_skip = header.number};
  for (std::uint64_t number = 0; number < header.number; ++number) input::take_line(head);
  input::CsvRow first;
  while (!head.empty() && !has_two_numbers(first)) first.start(input::take_line(head), header.separator);
  layout.header = read_header(row.cells(), first.cells(), plan, header.number);
  layout.names.assign(row.cells().begin(), row.cells().end());
  return layout;
}

// A header of other names is read by position, as inference-perf does, unless a name shows that to be wrong.
void check_unknown_header(const Line& header, const CsvLayout& layout, const TracePlan& plan,
                          Findings& findings) {
  input::CsvRow row;
  header.split(row);
  const std::string names = excerpt(header.text, 80);
  const auto elsewhere = [&](Role role) {
    const std::vector<std::size_t> found = columns_named(role, row.cells(), plan.columns);
    return !found.empty() && found.front() != layout.header.columns[role];
  };
  if (elsewhere(Role::input) || elsewhere(Role::output) ||
      input::column_key(row.cell(layout.header.columns[Role::input].value_or(0))).starts_with("out")) {
    throw Error{Diagnostic{plan.file, header.number,
                           fmt::format("cannot tell which of \"{}\" is the prompt's length", names),
                           columns_hint(plan)}};
  }
  findings.add_warning({plan.file, header.number,
                        fmt::format("reading \"{}\" as time, prompt tokens and output tokens", names),
                        columns_hint(plan)});
}

CsvLayout layout_by_position(const Line& first, const TracePlan& plan) {
  input::CsvRow row;
  first.split(row);
  const std::size_t time =
      !is_timestamp(row.cell(0)) && is_timestamp(row.cell(1)) ? 1 : 0;  // After an index.
  if (input::parse_count(row.cell(time + 3), first.separator).problem.empty()) {
    throw Error{Diagnostic{plan.file, first.number,
                           "cannot tell which two of the numbers after the time are the token counts",
                           "add a header that names the columns timestamp, input_length and output_length"}};
  }
  const TraceFormat format = from_name<TraceFormat>(plan.format).value_or(TraceFormat::generic);
  return {.header = {{{time, time + 1, time + 2}}, {{"timestamp", "input_length", "output_length"}}, format},
          .separator = first.separator,
          .width = std::max(row.width(), time + 3),
          .lines_to_skip = first.number - 1};
}

// The last text above the first request, if it has enough cells to be a header.
std::optional<Line> header_above(const Line& first, std::string_view head) {
  Line last{.separator = first.separator};
  for (std::uint64_t number = 1; number < first.number; ++number) {
    const std::string_view text = input::take_line(head);
    if (text.find_first_not_of(" \t,;|") != std::string_view::npos) last = {number, text, first.separator};
  }
  input::CsvRow row;
  return last.split(row).width() < 3 || last.text.starts_with('#') ? std::nullopt : std::optional{last};
}

CsvLayout layout_without_names(std::string_view head, const TracePlan& plan, Findings& findings) {
  const std::optional<Line> first = find_line(head, max_title_lines, is_request);
  if (!first) {
    std::string_view text = trim(head);
    throw Error{
        Diagnostic{.file = plan.file,
                   .problem = fmt::format("this is not a trace in a known format; it starts with \"{}\"",
                                          excerpt(input::take_line(text), 60)),
                   .hint = fmt::format("a trace is CSV or JSON; {}", columns_hint(plan))}};
  }
  const std::optional<Line> header = header_above(*first, head);
  const TraceColumns& map = plan.columns;
  const bool has_map =
      !(map.timestamp + map.input_length + map.output_length + map.hash_ids + map.images).empty();
  input::CsvRow row;
  // Position is no guide to a table of numbers alone. Reading it by name says which name is missing.
  const bool has_date = std::ranges::any_of(first->split(row).cells(), is_timestamp);
  if (has_map || (header && !has_date)) return layout_by_name(header.value_or(*first), head, plan);
  CsvLayout layout = layout_by_position(*first, plan);
  if (header) check_unknown_header(*header, layout, plan, findings);
  return layout;
}

char find_decimal_mark(std::string_view head, const CsvLayout& layout) {
  const std::optional<std::size_t> column = layout.header.columns[Role::time];
  if (layout.separator == ',' || !column) return '.';
  // A long file's head may end in the middle of a number.
  if (head.size() > std::size_t{32} << 10U) head = head.substr(0, head.find_last_of("\r\n"));
  input::CsvRow row;
  for (std::uint64_t number = 1; !head.empty(); ++number) {
    const std::string_view text = input::take_line(head);
    if (number <= layout.lines_to_skip || !row.start(text, layout.separator)) continue;
    if (const char mark = input::decimal_mark_in(row.cell(*column))) return mark;
  }
  return 0;
}

}  // namespace

CsvLayout find_csv_layout(std::string_view head, const TracePlan& plan, Findings& findings) {
  const std::optional<Line> header = find_header(head, plan);
  CsvLayout layout =
      header ? layout_by_name(*header, head, plan) : layout_without_names(head, plan, findings);
  layout.decimal_mark = find_decimal_mark(head, layout);
  return layout;
}

}  // namespace inferometer::workload
