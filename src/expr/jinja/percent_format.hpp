#pragma once

#include <string>
#include <string_view>

#include "expr/jinja/value.hpp"

namespace inferometer::expr::jinja {

// Python's `pattern % values`, where `values` is a tuple, a dict for fields such as %(name)s, or one value.
std::string percent_format(std::string_view pattern, const Value& values);

}  // namespace inferometer::expr::jinja
