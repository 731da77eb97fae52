#pragma once

#include <set>
#include <string>

#include "datasets/json_value.hpp"

// Tells the calls that answer a person from those that answer a program, by inference-perf's rules.
namespace inferometer::workload {

bool asks_for_json(const JsonValue& attributes);
bool ends_in_tool_call(const JsonValue& attributes);  // By its finish reasons.

// The ids of the spans that lie beneath a tool's execution.
std::set<std::string> spans_inside_tools(const JsonValue& spans);

}  // namespace inferometer::workload
