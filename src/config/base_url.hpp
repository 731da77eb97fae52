#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config/findings.hpp"
#include "config/node.hpp"

namespace inferometer::config {

struct BaseUrl {
  std::string address;  // Without the login, and without a trailing "/" or "/v1".
  std::string password;
  std::string basic_credentials;  // The login as an Authorization header carries it; empty for none.
};

// One, or several joined by commas; none if any is refused. No message shows a URL, which may hold a
// password.
std::vector<BaseUrl> read_base_urls(const Node& node, Findings& findings);

// The one address of a service other than the model's server. Its path is kept, without a trailing "/".
std::optional<BaseUrl> read_service_url(const Node& node, Findings& findings);

}  // namespace inferometer::config
