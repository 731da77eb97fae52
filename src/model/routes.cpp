#include "model/routes.hpp"

#include <algorithm>

#include "base/word_list.hpp"
#include "model/servers.hpp"
#include "url/url.hpp"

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
  std::string_view path = split_url(server.base_url).path;
  if (const auto hosted = hosted_at(server.base_url); hosted && !server_of(*hosted).api_path.empty()) {
    const std::string_view whole = server_of(*hosted).api_path;
    return std::string{whole.starts_with(path) ? whole.substr(path.size()) : ""};
  }
  return std::ranges::any_of(items_of(path, '/'), is_version) ? "" : "/v1";
}

std::string path_of_route(const ServerPlan& server, std::string_view route) {
  return route.starts_with("/v1/") ? route_prefix_of(server).append(route.substr(3)) : std::string{route};
}

std::optional<ApiType> api_at(std::string_view path) {
  const ApiTraits* found = nullptr;
  for (const ApiTraits& api : api_table) {
    const bool fits = api.route.starts_with("/v1/") ? path.ends_with(api.route.substr(3)) : path == api.route;
    if (fits && (!found || api.route.size() > found->route.size())) found = &api;
  }
  return found ? from_name<ApiType>(found->name) : std::nullopt;
}

}  // namespace inferometer
