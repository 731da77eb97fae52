#pragma once

#include "sim/server/connection.hpp"
#include "sim/server/served_model.hpp"

namespace inferometer::sim {

void route(Model& model, Connection& connection, HttpRequest request);

}  // namespace inferometer::sim
