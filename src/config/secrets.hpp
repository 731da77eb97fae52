#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "config/findings.hpp"
#include "config/node.hpp"
#include "config/setting.hpp"

namespace inferometer::config {

// By its name, such as a cookie's or a token's.
bool is_credential_header(std::string_view name);

// The same where "key" and "token" have other meanings too, so that fewer names count.
bool is_credential_field(std::string_view name);

// Replaces each secret in a checked tree with a placeholder, and returns the secrets. Refuses a
// placeholder that is there already, which would otherwise be sent.
std::vector<std::string> take_secrets(Node& root, const Setting& schema, Findings& findings);

}  // namespace inferometer::config
