#include "model/routes.hpp"

#include <algorithm>

#include "model/servers.hpp"

namespace inferometer {
namespace {

// Such as "v4" or "v1beta1", but not "v2-llama".
bool is_version(std::string_view segment) {
  constexpr std::string_view digits = "0123456789";
  if (!segment.starts_with('v') || segment.find_first_of(digits) != 1) return false;
  segment.remove_prefix(std::min(segment.find_first_not_of(digits, 1), segment.size()));
  segment = segment.substr(0, segment.find_last_not_of(digits) + 1);
  return segment.empty() || segment == "alpha" || segment == "beta";
}

}  // namespace

std::string route_prefix_of(const ServerPlan& server) {
  if (server.route_prefix) return *server.route_prefix;
  const std::string_view url = server.base_url;
  std::string_view path = url.substr(std::min(url.find('/', url.find("//") + 2), url.size()));
  if (const auto hosted = hosted_at(url); hosted && !server_of(*hosted).api_path.empty()) {
    const std::string_view whole = server_of(*hosted).api_path;
    return std::string{whole.starts_with(path) ? whole.substr(path.size()) : ""};
  }
  while (!path.empty()) {
    const std::string_view segment = path.substr(1, path.find('/', 1) - 1);
    if (is_version(segment)) return {};
    path.remove_prefix(segment.size() + 1);
  }
  return "/v1";
}

std::string path_of_route(const ServerPlan& server, std::string_view route) {
  return route.starts_with("/v1/") ? route_prefix_of(server).append(route.substr(3)) : std::string{route};
}

}  // namespace inferometer
