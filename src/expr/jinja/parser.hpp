#pragma once

#include <string_view>

#include "expr/jinja/syntax.hpp"

namespace inferometer::expr::jinja {

// Throws a Fault with its line.
Template parse(std::string_view source);

}  // namespace inferometer::expr::jinja
