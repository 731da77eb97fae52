#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "expr/jinja/value.hpp"

namespace inferometer::expr::jinja {

// As Python's str() writes it; nothing for an undefined value.
void append_text(std::string& out, const Value& value);
std::string to_text(const Value& value);

// The options of Python's json.dumps.
struct JsonStyle {
  bool ensure_ascii = false;
  bool sort_keys = false;
  std::optional<std::string> indent;
  std::string item_separator = ", ", key_separator = ": ";
};

std::string to_json(const Value& value, const JsonStyle& style);

// Python's `pattern % values`, where `values` is a tuple, a dict for fields such as %(name)s, or one value.
std::string percent_format(std::string_view pattern, const Value& values);

}  // namespace inferometer::expr::jinja
