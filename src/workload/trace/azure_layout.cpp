#include "workload/trace/azure_layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "core/text.hpp"
#include "workload/input/values.hpp"
#include "workload/trace/formats.hpp"

namespace inferometer::workload {
namespace {

constexpr std::uint64_t max_title_lines = 100;
constexpr std::string_view header_hint = "name the columns TIMESTAMP, ContextTokens and GeneratedTokens";

// For each of `azure_column_names`, as `column_key` gives them; the first that a file has is used.
constexpr std::array<std::array<std::string_view, 4>, 3> spellings{{
    {"timestamp", "arrivaltime", "datetime", "time"},
    {"contexttokens", "inputtokens", "prompttokens", "inputlength"},
    {"generatedtokens", "outputtokens", "completiontokens", "outputlength"},
}};

std::vector<std::size_t> columns_named(std::size_t wanted, const CsvRow& row) {
  std::vector<std::size_t> found;
  for (const std::string_view spelling : spellings.at(wanted)) {
    for (std::size_t column = 0; column < row.cells().size(); ++column) {
      if (column_key(row.cell(column)) == spelling) found.push_back(column);
    }
    if (!found.empty()) break;
  }
  return found;
}

std::size_t known_names(const CsvRow& row) {
  std::size_t count = 0;
  for (std::size_t wanted = 0; wanted < spellings.size(); ++wanted) {
    count += columns_named(wanted, row).empty() ? 0 : 1;
  }
  return count;
}

bool starts_with_digit(std::string_view cell) { return !cell.empty() && is_digit(cell.front()); }
bool is_timestamp(std::string_view cell) { return parse_timestamp(cell).problem.empty(); }
bool has_two_numbers(const CsvRow& row) { return std::ranges::count_if(row.cells(), starts_with_digit) >= 2; }

// Good or bad, a request must never be passed over as a title.
bool is_request(const CsvRow& row) {
  return !row.cell(0).starts_with("# ") && (is_timestamp(row.cell(0)) || has_two_numbers(row));
}

struct Line {
  std::uint64_t number = 0;
  std::string_view text;
  char separator = ',';

  CsvRow& split(CsvRow& row) const {
    row.start(text, separator);
    return row;
  }
};

// The first line that passes `test` under some separator; of several, the one that gives most cells.
std::optional<Line> find_line(std::string_view head, std::uint64_t before, bool (*test)(const CsvRow&)) {
  CsvRow row;
  for (std::uint64_t number = 1; number < before && !head.empty(); ++number) {
    const std::string_view text = take_line(head);
    std::optional<Line> best;
    std::size_t most = 1;
    for (const char separator : csv_separators) {
      if (!row.start(text, separator) || row.width() <= most || !test(row)) continue;
      best = Line{number, text, separator};
      most = row.width();
    }
    if (best) return best;
  }
  return std::nullopt;
}

std::optional<Line> find_header(std::string_view head) {
  const auto first_request = find_line(head, max_title_lines, [](const CsvRow& row) {
    return is_timestamp(row.cell(0)) && has_two_numbers(row);
  });
  const std::uint64_t before = first_request ? first_request->number : max_title_lines;
  const auto whole = find_line(head, before, [](const CsvRow& row) { return known_names(row) == 3; });
  return whole ? whole : find_line(head, before, [](const CsvRow& row) { return known_names(row) == 2; });
}

AzureLayout layout_by_name(const Line& header, const std::string& file, Findings& findings) {
  CsvRow row;
  header.split(row);
  AzureLayout layout{.separator = header.separator, .width = row.width(), .lines_to_skip = header.number};
  for (std::size_t wanted = 0; wanted < spellings.size(); ++wanted) {
    const std::vector<std::size_t> found = columns_named(wanted, row);
    if (found.size() != 1) {
      throw Error{
          Diagnostic{file, header.number,
                     fmt::format("the header has {} {} column", found.empty() ? "no" : "more than one",
                                 azure_column_names.at(wanted)),
                     std::string{header_hint}}};
    }
    layout.columns.at(wanted) = found.front();
  }
  if (std::ranges::any_of(row.cells(), [](auto name) { return column_key(name) == "numimages"; })) {
    findings.add_warning({file, header.number, "NumImages is not replayed: the requests have text only"});
  }
  return layout;
}

// A header of other names is read by position, as inference-perf does, unless a name shows that to be wrong.
void check_unknown_header(const Line& header, const AzureLayout& layout, const std::string& file,
                          Findings& findings) {
  CsvRow row;
  if (header.split(row).width() < 3 || header.text.starts_with('#')) return;
  const std::string names = excerpt(header.text, 80);
  const auto elsewhere = [&](std::size_t wanted) {
    const std::vector<std::size_t> found = columns_named(wanted, row);
    return !found.empty() && found.front() != layout.columns.at(wanted);
  };
  if (elsewhere(1) || elsewhere(2) || column_key(row.cell(layout.columns[1])).starts_with("out")) {
    throw Error{Diagnostic{file, header.number,
                           fmt::format("cannot tell which of \"{}\" is the prompt's length", names),
                           std::string{header_hint}}};
  }
  findings.add_warning({file, header.number,
                        fmt::format("reading \"{}\" as time, prompt tokens and output tokens", names),
                        std::string{header_hint}});
}

AzureLayout layout_by_position(const Line& first, const std::string& file) {
  CsvRow row;
  first.split(row);
  const std::size_t time =
      !is_timestamp(row.cell(0)) && is_timestamp(row.cell(1)) ? 1 : 0;  // After an index.
  if (is_timestamp(row.cell(time)) && parse_count(row.cell(time + 3), first.separator).problem.empty()) {
    throw Error{Diagnostic{file, first.number,
                           "cannot tell which two of the numbers after the time are the token counts",
                           fmt::format("add a header, and {}", header_hint)}};
  }
  return {.separator = first.separator,
          .columns = {time, time + 1, time + 2},
          .width = std::max(row.width(), time + 3),
          .lines_to_skip = first.number - 1};
}

Line last_text_before(const Line& first, std::string_view head) {
  Line last{.separator = first.separator};
  for (std::uint64_t number = 1; number < first.number; ++number) {
    const std::string_view text = take_line(head);
    if (!column_key(text).empty()) last = {number, text, first.separator};
  }
  return last;
}

}  // namespace

std::optional<AzureColumns> azure_header(const CsvRow& row) {
  AzureColumns columns{};
  for (std::size_t wanted = 0; wanted < spellings.size(); ++wanted) {
    const std::vector<std::size_t> found = columns_named(wanted, row);
    if (found.size() != 1) return std::nullopt;
    columns.at(wanted) = found.front();
  }
  return columns;
}

bool looks_like_azure(std::string_view head) {
  const bool json = trim(head).find_first_of("{[") == 0;
  return !json && (find_header(head) || find_line(head, max_title_lines, is_request));
}

AzureLayout find_azure_layout(std::string_view head, const std::string& file, Findings& findings) {
  if (const std::optional<Line> header = find_header(head)) return layout_by_name(*header, file, findings);
  const Line first = find_line(head, max_title_lines, is_request).value();
  const AzureLayout layout = layout_by_position(first, file);
  check_unknown_header(last_text_before(first, head), layout, file, findings);
  return layout;
}

}  // namespace inferometer::workload
