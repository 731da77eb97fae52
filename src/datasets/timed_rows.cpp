#include "datasets/dataset.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/error.hpp"
#include "input/spool.hpp"
#include "traces/trace.hpp"

namespace inferometer::workload {

// The two readers pass over different lines, such as a row of units, so a row is known by where it starts.
std::function<RawRows()> timed_rows(const Dataset& dataset, const Trace& trace) {
  struct Kept {
    std::uint64_t line = 0, number = 0;
    input::Spool::Place place;
    bool is_problem = false;  // The spool has that in place of the row.
  };
  const auto spool = std::make_shared<input::Spool>();
  std::vector<Kept> rows(trace.size());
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
    rows.at(order) = {line, row->number, spool->add(is_problem ? row->problem : row->json), is_problem};
  }
  return [spool, rows = std::move(rows)] {
    return stream_of([&, kept = rows.begin()]() mutable -> std::optional<RawRow> {
      if (kept == rows.end()) return std::nullopt;
      RawRow read{.line = kept->line, .number = kept->number};
      (kept->is_problem ? read.problem : read.json) = spool->read(kept->place);
      ++kept;
      return read;
    });
  };
}

}  // namespace inferometer::workload
