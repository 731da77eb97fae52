#include "datasets/json_value.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>
#include <utility>

#include "base/encodings.hpp"
#include "base/json_text.hpp"
#include "base/text.hpp"

namespace inferometer::workload {
namespace {

using Kind = JsonValue::Kind;

class Copier {
 public:
  void copy(simdjson::dom::element from, JsonValue& to, std::size_t depth) {
    if (depth > max_row_depth) throw BadRow{fmt::format("it nests more than {} levels deep", max_row_depth)};
    if (++values_ > max_row_values)
      throw BadRow{fmt::format("it holds more than {} values", with_commas(max_row_values))};
    if (from.is_string()) {
      to.kind = Kind::text;
      to.text = from.get_string().value_unsafe();
    } else if (from.is_array()) {
      to.kind = Kind::list;
      for (const auto item : simdjson::dom::array{from}) copy(item, to.children.emplace_back(), depth + 1);
    } else if (from.is_object()) {
      to.kind = Kind::object;
      for (const auto member : simdjson::dom::object{from}) {
        copy(member.value, to.children.emplace_back(), depth + 1);
        to.children.back().key = member.key;
      }
    } else if (!from.is_null()) {
      to.kind = from.is_bool() ? Kind::boolean : Kind::number;
      to.text = simdjson::minify(from);
    }
  }

 private:
  std::size_t values_ = 0;
};

bool is_trailing_comma(std::string_view text) {
  if (!text.starts_with(',')) return false;
  const std::size_t next = text.find_first_not_of(" \t\r\n", 1);
  return next != std::string_view::npos && (text[next] == '}' || text[next] == ']');
}

std::string without_python_quirks(std::string_view text) {
  std::string out;
  const auto put = [&](std::size_t taken, std::string_view given) {
    out += given;
    text.remove_prefix(std::min(taken, text.size()));
  };
  for (bool in_string = false; !text.empty();) {
    const char32_t unit = escaped_unit(text);
    if (is_surrogate(unit) && is_surrogate_pair(unit, escaped_unit(text.substr(6)))) {
      put(12, text.substr(0, 12));
    } else if (is_surrogate(unit)) {
      put(6, "\\ufffd");
    } else if (!in_string && text.starts_with("NaN")) {
      put(3, "null");
    } else if (!in_string && (text.starts_with("Infinity") || text.starts_with("-Infinity"))) {
      const std::size_t size = text.find('y') + 1;
      put(size, json_string(text.substr(0, size)));
    } else if (!in_string && is_trailing_comma(text)) {
      put(1, "");
    } else {
      in_string = in_string != (text.front() == '"');
      const std::size_t size = text.front() == '\\' ? 2 : 1;
      put(size, text.substr(0, size));
    }
  }
  return out;
}

std::string describe(simdjson::error_code error, std::string_view text) {
  if (error == simdjson::UTF8_ERROR) return "it is not UTF-8; save the file as UTF-8";
  if (error == simdjson::DEPTH_ERROR) return fmt::format("it nests more than {} levels deep", max_row_depth);
  std::string_view cause = "a bracket, comma or quote is missing or extra";
  if (error == simdjson::UNCLOSED_STRING) cause = "a string does not close on its line";
  if (error == simdjson::UNESCAPED_CHARS) cause = "a string holds a raw tab or control character";
  if (error == simdjson::STRING_ERROR) cause = "a string has a bad backslash escape";
  if (error == simdjson::NUMBER_ERROR) cause = "a number is malformed or over 64 bits";
  return fmt::format("it is not JSON ({}): {}", cause, excerpt(trim(text), 60));
}

}  // namespace

const JsonValue& JsonValue::operator[](std::string_view name) const {
  static const JsonValue null;
  const auto member = std::ranges::find(children, name, &JsonValue::key);
  return member == children.end() ? null : *member;
}

std::string JsonValue::json() const {
  if (!is_set()) return "null";
  if (is_text()) return json_string(text);
  if (!is_list() && !is_object()) return text;
  std::string items;
  for (const JsonValue& child : children) {
    if (!items.empty()) items += ", ";
    if (is_object()) items += json_string(child.key) + ": ";
    items += child.json();
  }
  return is_object() ? '{' + items + '}' : '[' + items + ']';
}

JsonValue parse_json(std::string_view text) {
  thread_local simdjson::dom::parser parser;
  simdjson::dom::element root;
  if (parser.parse(text.data(), text.size()).get(root) != simdjson::SUCCESS) {
    const std::string mended = without_python_quirks(text);
    if (const auto error = parser.parse(mended.data(), mended.size()).get(root); error != simdjson::SUCCESS)
      throw BadRow{describe(error, text)};
  }
  JsonValue value;
  Copier{}.copy(root, value, 0);
  return value;
}

JsonValue unpacked(JsonValue value) {
  const std::string_view text = trim(value.text);
  if (!value.is_text() || (!text.starts_with('[') && !text.starts_with('{'))) return value;
  try {
    JsonValue inner = parse_json(text);
    inner.key = std::move(value.key);
    return inner;
  } catch (const BadRow& bad) {
    throw BadRow{fmt::format("in \"{}\", {}", excerpt(value.key, 40), bad.what())};
  }
}

}  // namespace inferometer::workload
