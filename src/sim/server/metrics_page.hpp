#pragma once

#include <string>

#include "sim/server/served_model.hpp"

namespace inferometer::sim {

// The body of /metrics: Prometheus' text format, with vLLM's names.
std::string metrics_page(Model& model);

}  // namespace inferometer::sim
