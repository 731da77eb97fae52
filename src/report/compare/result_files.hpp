#pragma once

#include <string>
#include <vector>

#include "report/compare/side.hpp"

// Other tools' results. These take a file's text, do no I/O, and throw an Error that names no file.
namespace inferometer::report {

// A lifecycle file, inference-perf's or ours, or the result of `vllm bench serve`.
Side parse_result_file(const std::string& json);

// inference-perf's per-request file, in order of start.
std::vector<metrics::Attempt> parse_per_request_file(const std::string& json);

}  // namespace inferometer::report
