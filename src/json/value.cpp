#include "json/value.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>

#include "base/json_text.hpp"
#include "base/number.hpp"
#include "base/text.hpp"

namespace inferometer::json {
namespace {

Malformed too_deep(const Reading& reading) {
  return Malformed{fmt::format("it nests more than {} levels deep", reading.max_depth)};
}

struct Copier {
  void copy(simdjson::dom::element from, Value& to, std::size_t depth) {
    if (depth > reading.max_depth) throw too_deep(reading);
    if (++values > reading.max_values)
      throw Malformed{fmt::format("it holds more than {} values", with_commas(reading.max_values))};
    if (from.is_string()) {
      to.kind = Value::Kind::text;
      to.text = from.get_string().value_unsafe();
    } else if (from.is_array()) {
      to.kind = Value::Kind::list;
      for (const auto item : simdjson::dom::array{from}) copy(item, to.children.emplace_back(), depth + 1);
    } else if (from.is_object()) {
      to.kind = Value::Kind::object;
      for (const auto member : simdjson::dom::object{from}) {
        copy(member.value, to.children.emplace_back(), depth + 1);
        to.children.back().key = member.key;
      }
    } else if (!from.is_null()) {
      to.kind = from.is_bool() ? Value::Kind::boolean : Value::Kind::number;
      to.text = simdjson::minify(from);
    }
  }

  const Reading& reading;
  std::size_t values = 0;
};

Malformed fault_of(simdjson::error_code error, std::string_view source, const Reading& reading) {
  if (error == simdjson::UTF8_ERROR) return Malformed{"it is not UTF-8; save the file as UTF-8"};
  if (error == simdjson::DEPTH_ERROR) return too_deep(reading);
  std::string_view cause = "a bracket, comma or quote is missing or extra";
  if (error == simdjson::UNCLOSED_STRING) cause = "a string does not close on its line";
  if (error == simdjson::UNESCAPED_CHARS) cause = "a string holds a raw tab or control character";
  if (error == simdjson::STRING_ERROR) cause = "a string has a bad backslash escape";
  if (error == simdjson::NUMBER_ERROR) cause = "a number is malformed or over 64 bits";
  return Malformed{fmt::format("it is not JSON ({}): {}", cause, excerpt(trim(source), 60))};
}

void append(std::string& out, const Value& value, std::string_view space) {
  if (value.is_text()) {
    append_json_string(out, value.text);
  } else if (!value.is_list() && !value.is_object()) {
    out += value.is_set() ? std::string_view{value.text} : "null";
  } else {
    out += value.is_object() ? '{' : '[';
    for (const Value& child : value.children) {
      if (&child != value.children.data()) out.append(",").append(space);
      if (value.is_object()) out.append(json_string(child.key)).append(":").append(space);
      append(out, child, space);
    }
    out += value.is_object() ? '}' : ']';
  }
}

}  // namespace

std::optional<double> Value::number() const {
  return is_number() ? parse_number<double>(text) : std::nullopt;
}

std::optional<std::int64_t> Value::integer() const {
  return is_number() ? parse_number<std::int64_t>(text) : std::nullopt;
}

const Value* Value::find(std::string_view name) const {
  const auto member = std::ranges::find(children, name, &Value::key);
  return !is_object() || member == children.end() ? nullptr : &*member;
}

const Value& Value::operator[](std::string_view name) const {
  static const Value null;
  const Value* member = find(name);
  return member ? *member : null;
}

Value& Value::put(std::string_view name, Value member) {
  kind = Kind::object;
  member.key = name;
  const auto same = std::ranges::find(children, name, &Value::key);
  return (same == children.end() ? children.emplace_back() : *same) = std::move(member);
}

Value& Value::add(Value item) {
  kind = Kind::list;
  return children.emplace_back(std::move(item));
}

std::string Value::json() const {
  std::string out;
  append(out, *this, " ");
  return out;
}

std::string Value::compact() const {
  std::string out;
  append(out, *this, "");
  return out;
}

Value parse(std::string_view source, const Reading& reading) {
  thread_local simdjson::dom::parser parser;
  simdjson::dom::element root;
  simdjson::error_code error =
      source.empty() ? simdjson::EMPTY : parser.parse(source.data(), source.size()).get(root);
  if (error != simdjson::SUCCESS && reading.mending)
    error = parser.parse(mended(source, *reading.mending)).get(root);
  if (error != simdjson::SUCCESS) throw fault_of(error, source, reading);
  Value value;
  Copier{reading}.copy(root, value, 0);
  return value;
}

std::optional<Value> try_parse(std::string_view source, const Reading& reading) {
  try {
    return parse(source, reading);
  } catch (const Malformed&) {
    return std::nullopt;
  }
}

}  // namespace inferometer::json
