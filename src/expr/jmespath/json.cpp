#include <fmt/core.h>

#include <limits>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/json_text.hpp"
#include "base/utf8.hpp"
#include "expr/jmespath/value.hpp"

namespace inferometer::expr::jmespath {
namespace {

using Json = nlohmann::ordered_json;

constexpr int max_json_depth = 100;

Value convert(const Json& json) {
  if (json.is_boolean()) return Value{json.get<bool>()};
  if (json.is_string()) return Value{json.get<std::string>()};
  if (json.is_number()) {
    const bool too_large =
        json.is_number_unsigned() && json.get<std::uint64_t>() > std::numeric_limits<std::int64_t>::max();
    return json.is_number_float() || too_large ? Value{json.get<double>()} : Value{json.get<std::int64_t>()};
  }
  if (json.is_array()) {
    Array items;
    for (const Json& item : json) items.push_back(convert(item));
    return Value{std::move(items)};
  }
  if (json.is_null()) return {};
  Object members;
  for (const auto& [key, value] : json.get_ref<const Json::object_t&>()) {
    members.emplace_back(key, convert(value));
  }
  return Value{std::move(members)};
}

void append_number(std::string& out, const Value& value) {
  if (value.is_integer()) {
    append_integer(out, value.integer());
    return;
  }
  const std::string digits = fmt::format("{}", value.number());
  out += digits;
  if (digits.find_first_not_of("-0123456789") == std::string::npos) out += ".0";
}

void append_string(std::string& out, std::string_view text) {
  constexpr std::string_view escaped = "\"\\\b\f\n\r\t";
  constexpr std::string_view letters = "\"\\bfnrt";
  const auto append_unit = [&](std::uint32_t unit) { out += fmt::format("\\u{:04x}", unit); };
  out += '"';
  while (!text.empty()) {
    const Utf8Character character = read_utf8(text);
    if (const std::size_t at = escaped.find(text.front()); at != std::string_view::npos) {
      out.append({'\\', letters[at]});
    } else if (character.code >= ' ' && character.code <= '~') {
      out += text.front();
    } else if (character.code < 0x10000) {
      append_unit(character.code);
    } else {
      append_unit(0xD800 + ((character.code - 0x10000) >> 10U));
      append_unit(0xDC00 + (character.code & 0x3FFU));
    }
    text.remove_prefix(character.size);
  }
  out += '"';
}

void append(std::string& out, const Value& value) {
  std::string_view separator;
  switch (value.type()) {
    case Type::null:
      out += "null";
      break;
    case Type::boolean:
      out += value.boolean() ? "true" : "false";
      break;
    case Type::number:
      append_number(out, value);
      break;
    case Type::string:
      append_string(out, value.string());
      break;
    case Type::array:
      out += '[';
      for (const Value& item : value.array()) append(out.append(std::exchange(separator, ",")), item);
      out += ']';
      break;
    case Type::object:
      out += '{';
      for (const auto& [key, member] : value.object()) {
        append_string(out.append(std::exchange(separator, ",")), key);
        append(out.append(":"), member);
      }
      out += '}';
      break;
  }
}

}  // namespace

std::optional<Value> from_json(std::string_view text) {
  const auto check_depth = [](int depth, Json::parse_event_t /*event*/, Json& /*parsed*/) {
    if (depth > max_json_depth) throw Error{fmt::format("JSON nests more than {} deep", max_json_depth)};
    return true;
  };
  if (text.find('\0') != std::string_view::npos) return std::nullopt;  // The parser would stop there.
  const Json json = Json::parse(text, check_depth, false);
  return json.is_discarded() ? std::nullopt : std::optional{convert(json)};
}

std::string to_json(const Value& value) {
  std::string out;
  append(out, value);
  return out;
}

}  // namespace inferometer::expr::jmespath
