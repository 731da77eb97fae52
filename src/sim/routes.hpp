#pragma once

#include "sim/connection.hpp"
#include "sim/model.hpp"

namespace inferometer::sim {

void route(Model& model, Connection& connection, HttpRequest request);

}  // namespace inferometer::sim
