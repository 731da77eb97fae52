#pragma once

#include <optional>
#include <string>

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

}  // namespace inferometer::expr::jinja
