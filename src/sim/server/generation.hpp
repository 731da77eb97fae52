#pragma once

#include "sim/server/connection.hpp"
#include "sim/server/served_model.hpp"

namespace inferometer::sim {

// Answers a request for generated text: prepares it, queues it, writes its tokens when due, and logs it.
void start_generation(Model& model, Connection& connection, Api api, HttpRequest request);

}  // namespace inferometer::sim
