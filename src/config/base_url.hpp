#pragma once

#include <optional>
#include <string>

#include "config/findings.hpp"
#include "config/node.hpp"

namespace inferometer::config {

struct BaseUrl {
  std::string address;  // Without the login, and without a trailing "/" or "/v1".
  std::string password;
  std::string basic_credentials;  // The login as an Authorization header carries it; empty for none.
};

// No message shows the URL, which may hold a password.
std::optional<BaseUrl> read_base_url(const Node& node, Findings& findings);

}  // namespace inferometer::config
