#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "input/table.hpp"
#include "traces/csv_layout.hpp"
#include "traces/row_reader.hpp"

namespace inferometer::workload {
namespace {

constexpr std::size_t max_line_bytes = std::size_t{1} << 20U;

bool is_one_of(std::string_view cell, std::initializer_list<std::string_view> keys) {
  return std::ranges::count(keys, input::column_key(cell)) > 0;
}

bool has_summary_label(const input::CsvRow& row) {
  const auto label = std::ranges::find_if_not(row.cells(), &std::string_view::empty);
  return !input::is_digit(label->front()) &&
         is_one_of(*label, {"total", "totals", "grandtotal", "sum", "average", "mean"});
}

// Words alone, and not those that stand for missing values.
bool is_units(const Cells& cells) {
  if (cells[Role::input].empty() && cells[Role::output].empty())
    return unit_named(cells[Role::time]).has_value();
  return std::ranges::none_of(main_roles, [&](Role role) {
    const std::string_view cell = cells[role];
    return (!cell.empty() && input::is_digit(cell.front())) ||
           input::parse_decimal(cell, '.').problem.empty() ||
           is_one_of(cell, {"na", "nan", "null", "none", "error"});
  });
}

class CsvRows final : public TraceRows {
 public:
  CsvRows(input::OpenText text, CsvLayout layout, const TracePlan& plan, Findings& findings)
      : layout_{std::move(layout)},
        csv_{{std::move(text), max_line_bytes}, layout_.separator, layout_.lines_to_skip},
        reader_{plan, layout_.header, {"CSV", layout_.separator, layout_.decimal_mark}, findings},
        findings_{findings} {
    if (reader_.reads_requests()) log_columns_.emplace(layout_.names, plan.columns);
  }

  std::optional<TraceRow> next() override {
    while (const input::CsvRow* row = csv_.next()) {
      if (is_comment(*row)) continue;
      const Cells cells = cells_of(*row);
      std::optional<LogRow> logged;
      if (log_columns_ && is_header(cells)) continue;
      if (log_columns_ && reader_.leaves_out(logged.emplace(*log_columns_, row->cells()))) continue;
      auto read = logged ? reader_.read_request(cells, *logged, csv_.line())
                         : reader_.read(cells, csv_.line(), !layout_.header.columns[Role::output]);
      TraceRow* request = row->width() <= layout_.width ? std::get_if<TraceRow>(&read) : nullptr;
      if (request == nullptr && is_header(cells)) continue;
      if (std::exchange(is_first_, false) && request == nullptr && is_units(cells)) {
        reader_.times().take_unit_from_units_row(cells[Role::time]);
        note("units");
      } else if (is_totals(*row, cells, request != nullptr)) {
        totals_line_ = csv_.line();
        note("totals");
      } else if (request == nullptr) {
        report(*row, std::get_if<Diagnostic>(&read));
      } else if (admit(*request, cells)) {
        return std::move(*request);
      }
    }
    return std::nullopt;
  }

 private:
  Cells cells_of(const input::CsvRow& row) const {
    Cells cells;
    for (const Role role : all_roles) {
      const std::optional<std::size_t> column = layout_.header.columns[role];
      if (column) cells[role] = role == Role::text ? row.cell(*column) : trim(row.cell(*column));
    }
    return cells;
  }

  // Or a Markdown fence.
  bool is_comment(const input::CsvRow& row) const {
    const std::string_view first = row.cell(0);
    const bool is_marked = first == "#" || first.starts_with("# ") || first.starts_with("```");
    return is_marked && (layout_.header.columns[Role::text] != 0 || row.width() == 1);
  }

  // It comes again where files were joined.
  bool is_header(const Cells& cells) const {
    return std::ranges::all_of(all_roles, [&](Role role) {
      return input::column_key(cells[role]) == input::column_key(layout_.header.names[role]);
    });
  }

  // A label says so, or the sums do. A row that could be a request needs both.
  bool is_totals(const input::CsvRow& row, const Cells& cells, bool could_be_request) const {
    const auto is_sum = [&](Role role, std::uint64_t sum) {
      return sum > 0 && std::cmp_equal(input::parse_count(cells[role], layout_.separator).value, sum);
    };
    const bool adds_up = is_sum(Role::output, output_sum_) && is_sum(Role::input, input_sum_);
    if (could_be_request) return adds_up && has_summary_label(row);
    return has_summary_label(row) || (adds_up && cells[Role::time].empty() && requests_ > 1);
  }

  bool admit(const TraceRow& request, const Cells& cells) {
    if (totals_line_ > 0) {
      findings_.add_bad_row({csv_.file(), std::exchange(totals_line_, 0),
                             "this looks like totals, but requests follow it", "remove the row"});
    }
    ++requests_;
    input_sum_ += static_cast<std::uint64_t>(request.lengths.input);
    output_sum_ += static_cast<std::uint64_t>(request.lengths.output);
    return reader_.admit(request, cells);
  }

  void note(std::string_view kind) {
    constexpr std::size_t max_shown = 10;
    if (findings_.warnings().size() >= max_shown) return;
    findings_.add_warning({csv_.file(), csv_.line(), fmt::format("passed over this row of {}", kind)});
  }

  void report(const input::CsvRow& row, const Diagnostic* fault) {
    findings_.add_bad_row(fault
                              ? *fault
                              : Diagnostic{csv_.file(), csv_.line(),
                                           fmt::format("this row has {} cells, but the table has {} columns",
                                                       row.width(), layout_.width),
                                           "look for a separator inside a number or a text"});
  }

  CsvLayout layout_;
  input::CsvReader csv_;
  RowReader reader_;
  std::optional<LogColumns> log_columns_;
  Findings& findings_;
  bool is_first_ = true;
  std::uint64_t requests_ = 0, input_sum_ = 0, output_sum_ = 0, totals_line_ = 0;
};

}  // namespace

std::unique_ptr<TraceRows> read_csv_trace(input::OpenText text, const TracePlan& plan, Findings& findings) {
  CsvLayout layout = find_csv_layout(text.head, plan, findings);
  return std::make_unique<CsvRows>(std::move(text), std::move(layout), plan, findings);
}

}  // namespace inferometer::workload
