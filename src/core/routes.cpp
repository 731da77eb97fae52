#include "core/routes.hpp"

namespace inferometer {

std::string route_prefix_of(const ServerPlan& server) {
  if (server.route_prefix) return *server.route_prefix;
  const std::string_view url = server.base_url;
  if (url.find("/openai/deployments/") != std::string_view::npos) return {};
  const std::size_t path = url.find('/', url.find("//") + 2);
  for (std::size_t at = url.find("/v", path); at != std::string_view::npos; at = url.find("/v", at + 1)) {
    if (at + 2 < url.size() && url[at + 2] >= '0' && url[at + 2] <= '9') return {};
  }
  return "/v1";
}

std::string path_of_route(const ServerPlan& server, std::string_view route) {
  return route.starts_with("/v1/") ? route_prefix_of(server).append(route.substr(3)) : std::string{route};
}

}  // namespace inferometer
