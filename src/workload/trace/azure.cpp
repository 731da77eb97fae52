#include <fmt/core.h>

#include <utility>

#include "core/text.hpp"
#include "workload/input/csv.hpp"
#include "workload/input/values.hpp"
#include "workload/trace/azure_layout.hpp"
#include "workload/trace/formats.hpp"

namespace inferometer::workload {
namespace {

class AzureRows final : public TraceRows {
 public:
  AzureRows(LineReader lines, const AzureLayout& layout, Findings& findings)
      : csv_{std::move(lines), layout.separator}, layout_{layout}, findings_{findings} {}

  std::optional<TraceRow> next() override {
    while (const CsvRow* row = csv_.next()) {
      const auto time = parse_timestamp(row->cell(layout_.columns[0]));
      const auto input = parse_count(row->cell(layout_.columns[1]), layout_.separator);
      const auto output = parse_count(row->cell(layout_.columns[2]), layout_.separator);
      const bool good = time.problem.empty() && input.problem.empty() && output.problem.empty();
      if (good && row->width() <= layout_.width) {
        return TraceRow{time.value.time_since_epoch(), {input.value, output.value}, csv_.line()};
      }
      if (!is_remark(*row)) report(*row, {time.problem, input.problem, output.problem});
    }
    findings_.throw_if_bad_rows();
    return std::nullopt;
  }

 private:
  // A comment, a Markdown fence, or the header again where files were joined.
  bool is_remark(const CsvRow& row) const {
    const std::string_view first = row.cell(0);
    return first == "#" || first.starts_with("# ") || first.starts_with("```") ||
           azure_header(row) == layout_.columns;
  }

  void report(const CsvRow& row, const std::array<std::string_view, 3>& problems) {
    Diagnostic diagnostic{
        csv_.file(), csv_.line(),
        fmt::format("this row has {} cells, but the table has {} columns", row.width(), layout_.width),
        "look for a separator inside a number or a text"};
    for (std::size_t i = 0; i < problems.size(); ++i) {
      if (problems.at(i).empty()) continue;
      diagnostic.problem = fmt::format("{} \"{}\" {}", azure_column_names.at(i),
                                       excerpt(row.cell(layout_.columns.at(i)), 60), problems.at(i));
      diagnostic.hint = "correct the row, or remove it if it is not a request, such as units or a total";
      break;
    }
    findings_.add_bad_row(std::move(diagnostic));
  }

  CsvReader csv_;
  AzureLayout layout_;
  Findings& findings_;
};

}  // namespace

std::unique_ptr<TraceRows> read_azure(LineReader lines, Findings& findings) {
  const AzureLayout layout = find_azure_layout(lines.peek(), lines.file(), findings);
  for (std::uint64_t i = 0; i < layout.lines_to_skip; ++i) lines.next();
  return std::make_unique<AzureRows>(std::move(lines), layout, findings);
}

}  // namespace inferometer::workload
