#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/plan/server.hpp"

namespace inferometer {

// What stands for "/v1" on this server: nothing where its URL has a version or a deployment of its own.
std::string route_prefix_of(const ServerPlan& server);

// What follows the base URL for a route such as "/v1/models" or "/generate", without the query.
std::string path_of_route(const ServerPlan& server, std::string_view route);

// The API whose route, less its "/v1", is the longest that ends `path`. One without a "/v1" must be all of
// it.
std::optional<ApiType> api_at(std::string_view path);

inline std::string with_query(const ServerPlan& server, const std::string& path) {
  return server.query.empty() ? path : path + '?' + server.query;
}

}  // namespace inferometer
