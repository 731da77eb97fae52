#pragma once

#include <string_view>

#include "expr/jinja/value.hpp"

namespace inferometer::expr::jinja {

// Keeps the order of keys, which shows in a prompt.
Value from_json(std::string_view json);

}  // namespace inferometer::expr::jinja
