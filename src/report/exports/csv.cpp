#include "report/exports/csv.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "report/exports/cells.hpp"
#include "report/log_export.hpp"

namespace inferometer::report {
namespace {

bool opens_formula(std::string_view text) {
  constexpr auto signs = name_list("=", "+", "-", "@", "\uFF1D", "\uFF0B", "\uFF0D", "\uFF20");
  text.remove_prefix(std::min(text.find_first_not_of(" \""), text.size()));
  return std::ranges::any_of(signs, [&](std::string_view sign) { return text.starts_with(sign); });
}

// Writes a row's cells, or their names: a column is declared in one place. An absent value is an empty cell.
class CsvRow {
 public:
  enum class Kind : std::uint8_t { names, values };

  CsvRow(std::string& out, Kind kind) : out_{out}, kind_{kind} {}

  void text(std::string_view name, std::string_view value) { cell(name, csv_text(value)); }
  void category(std::string_view name, std::string_view value) { text(name, value); }
  void number(std::string_view name, auto value) { cell(name, fmt::format("{}", value)); }
  template <class T>
  void number(std::string_view name, std::optional<T> value) {
    value ? number(name, *value) : cell(name, {});
  }
  void seconds(std::string_view name, std::optional<Nanoseconds> time) {
    cell(name, time ? fmt::format("{:.9f}", time->count() / 1e9) : "");
  }
  void end(const RunInfo& info) {
    if (info.prediction) text("predicted", "true");
    out_ += "\r\n";
  }

 private:
  void cell(std::string_view name, std::string_view value) {
    if (!std::exchange(first_, false)) out_ += ',';
    out_ += kind_ == Kind::names ? name : value;
  }

  std::string& out_;
  Kind kind_;
  bool first_ = true;
};

void write_request(CsvRow row, const RunInfo& info, const Record& record) {
  request_cells(row, record);
  row.end(info);
}

void write_section(CsvRow row, const RunInfo& info, const Section& section) {
  section.stage ? row.number("stage", *section.stage) : row.text("stage", "all");
  row.text("group", section.part ? groupings[section.part->grouping].key : "");
  row.text("name", section.part ? section.part->name : "");
  section_cells(row, info, section);
  row.end(info);
}

}  // namespace

std::string csv_text(std::string_view text) {
  if (text.empty()) return {};
  const std::string safe = printable(text);
  std::string cell = "\"";
  for (std::size_t i = 0; i < safe.size(); ++i) {
    // Where the list separator is ";", a spreadsheet starts a cell after one, whatever the quotes say.
    if ((i == 0 || safe[i - 1] == ';') && opens_formula(std::string_view{safe}.substr(i))) cell += '\'';
    cell.append(safe[i] == '"' ? 2 : 1, safe[i]);
  }
  return cell + '"';
}

void write_requests_csv(const RunInfo& info, const std::filesystem::path& log,
                        const std::filesystem::path& target) {
  write_in_parts(target, [&](OutputFile& file) {
    std::string text;
    write_request({text, CsvRow::Kind::names}, info, {});
    read_reported(info, log, [&](const Record& record) {
      write_request({text, CsvRow::Kind::values}, info, record);
      if (text.size() >= block_bytes) file.write(std::exchange(text, {}));
    });
    file.write(text);
  });
}

void append_csv_row(std::string& text, const RunInfo& info, const Section& section) {
  write_section({text, CsvRow::Kind::values}, info, section);
}

std::string stages_csv(const RunInfo& info, const RunSections& sections, std::string_view stage_part_rows) {
  std::string text;
  const auto add = [&](const Section& section) { append_csv_row(text, info, section); };
  write_section({text, CsvRow::Kind::names}, info, sections.summary);
  std::ranges::for_each(sections.stages, add);
  add(sections.summary);
  text += stage_part_rows;
  std::ranges::for_each(sections.parts, add);
  return text;
}

}  // namespace inferometer::report
