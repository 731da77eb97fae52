#include "config/base_url.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/base64.hpp"
#include "base/names.hpp"
#include "base/text.hpp"
#include "model/routes.hpp"
#include "model/servers.hpp"
#include "url/url.hpp"

namespace inferometer::config {
namespace {

bool is_host_and_port(std::string_view text) {
  const auto [host, port] = split_authority(text);
  const std::string_view allowed =
      text.starts_with('[') ? "0123456789abcdef:." : "abcdefghijklmnopqrstuvwxyz0123456789-._";
  return !host.empty() && lower_case(host).find_first_not_of(allowed) == npos && port != 0;
}

bool remove_suffix(std::string_view& path, std::string_view suffix) {
  if (!path.ends_with(suffix)) return false;
  path.remove_suffix(suffix.size());
  while (path.ends_with('/')) path.remove_suffix(1);
  return true;
}

// Leaves in `path` what comes before any route and its "/v1".
void take_route(std::string_view& path, BaseUrl& url) {
  url.api = api_at(path);
  const std::string_view route = url.api ? traits_of(*url.api).route : "";
  const bool is_versioned = route.starts_with("/v1/");
  remove_suffix(path, is_versioned ? route.substr(3) : route);
  if (is_versioned) url.route_prefix = "";
  if (remove_suffix(path, "/v1")) url.route_prefix = "/v1";
  for (const Server& row : servers()) {
    if (const std::size_t at = path.find(row.model_path); !row.model_path.empty() && at != npos)
      url.deployment = percent_decoded(path.substr(at + row.model_path.size()));
  }
}

std::optional<BaseUrl> read_url(std::string_view text, bool is_model_server, const Node& node,
                                Findings& findings) {
  const auto refuse = [&](std::string_view problem, std::string hint) {
    findings.refuse(node, problem, std::move(hint));
    return std::nullopt;
  };
  const std::string example = "such as http://localhost:8000";
  text = trim(text);
  auto [written_scheme, login, authority, path, query] = split_url(text);
  const std::string scheme = lower_case(written_scheme);
  if (scheme != "http" && scheme != "https") return refuse("must start with http:// or https://", example);
  const auto is_foreign = [&](unsigned char c) {
    return c <= ' ' || c >= 0x7F || c == '#' || (c == '?' && !is_model_server);
  };
  if (std::ranges::any_of(text, is_foreign)) {
    return refuse(fmt::format("has a space, {}a fragment or a character outside ASCII",
                              is_model_server ? "" : "a query, "),
                  is_model_server ? "percent-encode it" : example);
  }

  BaseUrl url{.query = std::string{query}};
  if (url.query.find('@') != npos)
    return refuse("has an @ after a ?", "write ? in a password as %3F, and @ in a query as %40");
  remove_suffix(path, "");
  if (is_model_server) take_route(path, url);
  if (path.find('@') != npos)
    return refuse("has an @ after a /", "write / in a password as %2F, and @ in a path as %40");
  const std::size_t colon = login.find(':');
  if (colon != npos) url.password = percent_decoded(login.substr(colon + 1));
  if (!login.empty())
    url.basic_credentials = base64(percent_decoded(login.substr(0, colon)) + ':' + url.password);
  if (!is_host_and_port(authority))
    return refuse("needs a host, and any port must be from 1 to 65535", example);
  url.address = fmt::format("{}://{}{}", scheme, authority, path);
  return url;
}

// A comma can also be part of a password or a path.
std::size_t next_separator(std::string_view text) {
  for (std::size_t at = text.find(','); at != npos; at = text.find(',', at + 1)) {
    const std::string rest = lower_case(trim(text.substr(at + 1)).substr(0, 8));
    if (rest.starts_with("http://") || rest.starts_with("https://")) return at;
  }
  return text.size();
}

}  // namespace

std::optional<BaseUrl> read_service_url(const Node& node, Findings& findings) {
  return read_url(node.text, /*is_model_server=*/false, node, findings);
}

std::vector<BaseUrl> read_base_urls(const Node& node, Findings& findings) {
  constexpr std::size_t most = 256;
  std::vector<BaseUrl> urls;
  const std::string_view text = node.text;
  for (std::size_t from = 0; from <= text.size();) {
    const std::string_view one = text.substr(from, next_separator(text.substr(from)));
    from += one.size() + 1;
    const std::optional<BaseUrl> url = read_url(one, /*is_model_server=*/true, node, findings);
    if (!url) return {};
    const bool has_login = !url->basic_credentials.empty();
    if (has_login && one.size() < text.size()) {
      findings.refuse(node, "has a login, which several URLs cannot have",
                      "send it as an Authorization header in api.headers");
      return {};
    }
    if (urls.size() == most || std::ranges::count(urls, url->address, &BaseUrl::address) > 0) {
      findings.refuse(node, fmt::format("must list each server once, and at most {}", most));
      return {};
    }
    urls.push_back(*url);
  }
  return urls;
}

void take_addresses(const std::vector<BaseUrl>& urls, const Node& node, Plan& plan, Findings& findings) {
  ServerPlan& server = plan.server;
  for (const BaseUrl& url : urls) {
    if (url.api && url.api != plan.api.type) {
      findings.refuse(node,
                      fmt::format("ends in the route of the {} API, but the run's is {}", name_of(*url.api),
                                  name_of(plan.api.type)),
                      "leave the route out, or choose that API");
    }
    const bool differs = url.route_prefix && server.route_prefix && url.route_prefix != server.route_prefix;
    if (differs || url.query != urls.front().query)
      findings.refuse(node, "has URLs that differ in their routes or queries", "write them all alike");
    if (url.route_prefix) server.route_prefix = url.route_prefix;
    server.query = url.query;
    (&url == &urls.front() ? server.base_url : server.other_urls.emplace_back()) = url.address;
  }
}

void imply_api(Node& root) {
  if (root["api.type"].is_set() || (root["api"].is_set() && !root["api"].is_map())) return;
  Findings told_later;
  const std::vector<BaseUrl> urls = read_base_urls(root["server.base_url"], told_later);
  if (urls.empty()) return;
  std::optional<ServerType> hosted = hosted_at(urls.front().address);
  // `openai` also stands for any strict gateway, which may well have completions.
  if (const auto named = from_name<ServerType>(root["server.type"].text);
      !hosted && named != ServerType::openai)
    hosted = named;
  const std::optional<ApiType> usual = hosted ? server_of(*hosted).usual_api : std::nullopt;
  if (const std::optional<ApiType> api = urls.front().api ? urls.front().api : usual)
    root.reach("api.type", {}).assign(text_node(std::string{name_of(*api)}));
}

}  // namespace inferometer::config
