#pragma once

#include "sim/server/connection.hpp"
#include "sim/server/served_model.hpp"

// The routes that list and change what is served. They throw Refusal.
namespace inferometer::sim {

void list_models(Model& model, Connection& connection, HttpRequest& request);
void load_adapter(Model& model, Connection& connection, HttpRequest& request);
void unload_adapter(Model& model, Connection& connection, HttpRequest& request);

}  // namespace inferometer::sim
