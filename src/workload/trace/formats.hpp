#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "workload/input/lines.hpp"
#include "workload/trace/rows.hpp"

namespace inferometer::workload {

// The rows of a trace in the file's order. An empty `format` is detected. `findings` must outlive the result.
std::unique_ptr<TraceRows> read_trace(std::unique_ptr<ByteSource> bytes, const std::string& file,
                                      std::string_view format, Findings& findings);

// One pair for each format. `head` is the start of the file.
bool looks_like_azure(std::string_view head);
std::unique_ptr<TraceRows> read_azure(LineReader lines, Findings& findings);

}  // namespace inferometer::workload
