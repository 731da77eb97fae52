#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "model/plan/tracing.hpp"

namespace inferometer::remote::otlp {

// A variable's value; empty if it is unset.
using Environment = std::function<std::string(const std::string& name)>;

// From the OTEL_ variables, with the route in the endpoint. Absent if tracing is off. Throws an Error for a
// value that cannot be honoured.
std::optional<TracingPlan> read_settings(const Environment& environment);

// What must stay out of logs and files.
std::vector<std::string> secrets_of(const TracingPlan& plan);

}  // namespace inferometer::remote::otlp
