#pragma once

#include <string>

#include "expr/jinja/value.hpp"

namespace inferometer::expr::jinja {

// object.name, where `name` must outlive the result; object[key]; and object[start:stop:step].
Value get_attribute(const Value& object, const std::string& name);
Value get_item(const Value& object, const Value& key);
Value get_slice(const Value& object, const Value& start, const Value& stop, const Value& step);

}  // namespace inferometer::expr::jinja
