#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/findings.hpp"
#include "config/node.hpp"
#include "model/plan.hpp"

namespace inferometer::config {

struct BaseUrl {
  std::string address;  // Without the login, and without a trailing "/", "/v1", route or query.
  // These four are only a model server's.
  std::optional<std::string> route_prefix;
  std::string query;
  std::optional<ApiType> api;  // Whose route it ends in.
  std::string deployment;      // Azure's, which stands for the model.
  std::string password;
  std::string basic_credentials;  // The login as an Authorization header carries it; empty for none.
};

// One, or several joined by commas; none if any is refused. No message shows a URL, which may hold a
// password.
std::vector<BaseUrl> read_base_urls(const Node& node, Findings& findings);

// Sets the plan's URLs. Refuses those that name the route of another API, or differ in their queries.
void take_addresses(const std::vector<BaseUrl>& urls, const Node& node, Plan& plan, Findings& findings);

// Unless api.type is written, makes it the one of the URL's route, or the usual one of a hosted API.
void imply_api(Node& root);

// The one address of a service other than the model's server. Its path is kept, without a trailing "/".
std::optional<BaseUrl> read_service_url(const Node& node, Findings& findings);

}  // namespace inferometer::config
