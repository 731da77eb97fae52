#pragma once

#include <memory>
#include <string_view>

#include "input/lines.hpp"
#include "model/plan/trace.hpp"
#include "traces/rows.hpp"

namespace inferometer::workload {

// The rows of a trace in the file's order. `plan` and `findings` must outlive the result.
std::unique_ptr<TraceRows> read_trace(std::unique_ptr<ByteSource> bytes, const TracePlan& plan,
                                      Findings& findings);

// Any format may come in either container.
std::unique_ptr<TraceRows> read_csv_trace(LineReader lines, const TracePlan& plan, Findings& findings);
std::unique_ptr<TraceRows> read_json_trace(LineReader lines, const TracePlan& plan, Findings& findings);

}  // namespace inferometer::workload
