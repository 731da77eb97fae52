#pragma once

#include <string>

#include "sim/server/connection.hpp"
#include "sim/server/served_model.hpp"

namespace inferometer::sim {

void route(Model& model, Connection& connection, HttpRequest request);

// Answers a request for generated text: prepares it, queues it, writes its tokens when due, and logs it.
void start_generation(Model& model, Connection& connection, Api api, HttpRequest request);

// The body of /metrics: Prometheus' text format, with vLLM's names.
std::string metrics_page(Model& model);

}  // namespace inferometer::sim
