#include "traces/formats.hpp"

#include <utility>

#include "base/text.hpp"

namespace inferometer::workload {
namespace {

constexpr std::size_t max_line_bytes = std::size_t{1} << 20U;

// Some line starts an object, and is not inside a table's quoted cell.
bool looks_like_json(std::string_view head) {
  while (!head.empty()) {
    const std::string_view line = trim(take_line(head));
    const std::size_t start = line.find_first_not_of("[ \t\x1E");
    if (line == "[]" || (start != std::string_view::npos && line[start] == '{')) return true;
    const bool is_comment = line.starts_with('#') || line.starts_with("//");
    if (!is_comment && line.find('"') != std::string_view::npos) return false;
  }
  return false;
}

}  // namespace

std::unique_ptr<TraceRows> read_trace(std::unique_ptr<ByteSource> bytes, const TracePlan& plan,
                                      Findings& findings) {
  LineReader lines{decode_text(std::move(bytes), plan.file), plan.file, max_line_bytes};
  const std::string_view head = lines.peek();
  if (trim(head).empty()) throw Error{Diagnostic{.file = plan.file, .problem = "the trace is empty"}};
  const auto read = looks_like_json(head) ? read_json_trace : read_csv_trace;
  return read(std::move(lines), plan, findings);
}

}  // namespace inferometer::workload
