#include "datasets/timed_rows.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/error.hpp"

namespace inferometer::workload {

// The two readers pass over different lines, such as a row of units, so a row is known by where it starts.
TimedRows::TimedRows(const Dataset& dataset, const Trace& trace) : rows_(trace.size()) {
  std::vector<std::tuple<std::uint64_t, std::uint32_t, std::size_t>> wanted;
  const std::unique_ptr<TraceRows> times = trace.replay();
  while (const std::optional<TraceRow> time = times->next())
    wanted.emplace_back(time->line, time->place, wanted.size());
  std::ranges::sort(wanted);

  const RawRows pass = dataset.start_pass(std::nullopt);
  std::optional<RawRow> row = pass->next();
  std::uint32_t row_place = 0;
  for (const auto& [line, place, order] : wanted) {
    while (row && std::tie(row->line, row_place) < std::tie(line, place)) {
      const std::uint64_t last_line = row->line;
      row = pass->next();
      row_place = row && row->line == last_line ? row_place + 1 : 0;
    }
    if (!row || row->line != line)
      throw Error{Diagnostic{dataset.name(), line, "this row has a time, but cannot be read as a request"}};
    const bool is_problem = !row->problem.empty();
    rows_.at(order) = {line, row->number, spool_.add(is_problem ? row->problem : row->json), is_problem};
  }
}

RawRows TimedRows::start_pass() const {
  return stream_of([this, kept = rows_.begin()]() mutable -> std::optional<RawRow> {
    if (kept == rows_.end()) return std::nullopt;
    RawRow row{.line = kept->line, .number = kept->number};
    (kept->is_problem ? row.problem : row.json) = spool_.read(kept->place);
    ++kept;
    return row;
  });
}

}  // namespace inferometer::workload
