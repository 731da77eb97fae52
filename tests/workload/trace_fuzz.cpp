#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "traces/block_size.hpp"
#include "workload/memory_bytes.hpp"

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using inferometer::workload::TraceRow;
  inferometer::TracePlan plan{.file = "t"};
  if (size % 2 == 1) plan.time_unit = std::chrono::milliseconds{1};  // Gets past an ambiguous unit.
  plan.is_request_log = size % 4 > 1;
  try {
    const auto rows = inferometer::workload::rows_in({reinterpret_cast<const char*>(data), size}, 3, plan);
    inferometer::workload::BlockSize blocks{plan};
    for (const TraceRow& row : rows) blocks.include(row);
    if (blocks.result().value_or(1) < 1) std::abort();
    const auto negative = [](const TraceRow& row) { return row.lengths.input < 0 || row.lengths.output < 0; };
    if (!std::ranges::is_sorted(rows, {}, &TraceRow::time) || std::ranges::any_of(rows, negative))
      std::abort();
  } catch (const inferometer::Error& error) {
    if (error.diagnostics().front().file.empty()) std::abort();
  }
  return 0;
}
