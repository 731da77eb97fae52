#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace inferometer::enforcer {

// A regex for whole strings of this `format`. It is empty for one that any string has, such as "password".
std::optional<std::string> format_regex(std::string_view name);

}  // namespace inferometer::enforcer
