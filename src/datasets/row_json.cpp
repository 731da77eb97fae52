#include "datasets/row_json.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/text.hpp"

namespace inferometer::workload {

json::Value unpacked(json::Value value) {
  const std::string_view text = trim(value.text);
  if (!value.is_text() || (!text.starts_with('[') && !text.starts_with('{'))) return value;
  try {
    json::Value inner = parse_json(text);
    inner.key = std::move(value.key);
    return inner;
  } catch (const BadRow& bad) {
    throw BadRow{fmt::format("in \"{}\", {}", excerpt(value.key, 40), bad.what())};
  }
}

json::Value unpacked_if_json(const json::Value& value) {
  try {
    return unpacked(value);
  } catch (const BadRow&) {
    return value;
  }
}

bool is_blank(const json::Value& value) {
  return !value.is_set() || (value.is_text() && trim(value.text).empty());
}

}  // namespace inferometer::workload
