#include "json/value.hpp"

#include <fmt/core.h>
#include <simdjson.h>

#include <algorithm>

#include "base/json_text.hpp"
#include "base/number.hpp"
#include "base/text.hpp"

namespace inferometer::json {
namespace {

TooDeep too_deep(const Reading& reading) {
  return TooDeep{fmt::format("it nests more than {} levels deep", reading.max_depth)};
}

// simdjson keeps no spelling, and refuses a whole number over 64 bits unless it has a fraction. So this notes
// each number, and gives the text with a fraction on all.
std::string with_fractions(std::string_view source, const Reading& reading,
                           std::vector<std::string>& numbers) {
  if (source.starts_with("\xEF\xBB\xBF")) source.remove_prefix(3);
  numbers.clear();
  std::string out;
  std::size_t copied = 0;
  std::size_t depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < source.size(); ++at) {
    const char c = source[at];
    in_string = in_string != (c == '"');
    if (c == '\\') ++at;
    if (in_string) continue;
    // Here, as simdjson would only say that the brackets do not close.
    if ((c == '[' || c == '{') && ++depth > reading.max_depth) throw too_deep(reading);
    if ((c == ']' || c == '}') && depth > 0) --depth;
    if (c != '-' && (c < '0' || c > '9')) continue;
    const std::size_t end = std::min(source.find_first_not_of("0123456789+-.eE", at), source.size());
    if (numbers.emplace_back(source.substr(at, end - at)).find_first_of(".eE") == npos) {
      out.append(source.substr(copied, end - copied)).append(".0");
      copied = end;
    }
    at = end - 1;
  }
  return out.append(source.substr(copied));
}

struct Copier {
  void copy(simdjson::dom::element from, Value& to, std::size_t depth) {
    if (depth > reading.max_depth) throw too_deep(reading);
    if (++values > reading.max_values)
      throw TooManyValues{fmt::format("it holds more than {} values", with_commas(reading.max_values))};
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
      to.text = to.is_number() && reading.as_written ? std::move(numbers.at(next_number++))
                                                     : simdjson::minify(from);
    }
  }

  const Reading& reading;
  std::vector<std::string> numbers;
  std::size_t values = 0, next_number = 0;
};

Malformed fault_of(simdjson::error_code error, std::string_view source) {
  if (error == simdjson::UTF8_ERROR) return Malformed{"it is not UTF-8; save the file as UTF-8"};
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

Value integer(std::int64_t number) { return {.kind = Value::Kind::number, .text = std::to_string(number)}; }

Value real(double number) {
  Value value{.kind = Value::Kind::number, .text = fmt::format("{}", number)};
  if (value.text.find_first_of(".e") == npos) value.text += ".0";
  return value;
}

Value list(std::vector<Value> items) { return {.kind = Value::Kind::list, .children = std::move(items)}; }

Value object(std::initializer_list<std::pair<std::string_view, Value>> members) {
  Value value{.kind = Value::Kind::object};
  for (const auto& [name, member] : members) value.put(name, member);
  return value;
}

void standardize(Value& value) {
  if (value.is_number() && !parse_number<std::uint64_t>(value.text))
    value.text =
        (value.integer() ? integer(value.integer().value_or(0)) : real(value.number().value_or(0))).text;
  for (Value& child : value.children) standardize(child);
  if (!value.is_object()) return;
  std::ranges::reverse(value.children);
  std::ranges::stable_sort(value.children, {}, &Value::key);
  value.children.erase(std::ranges::unique(value.children, {}, &Value::key).begin(), value.children.end());
}

Value parse(std::string_view source, const Reading& reading) {
  thread_local simdjson::dom::parser parser;
  simdjson::dom::element root;
  Copier copier{reading};
  const auto read = [&](std::string_view text) {
    if (text.empty()) return simdjson::EMPTY;
    if (reading.as_written) return parser.parse(with_fractions(text, reading, copier.numbers)).get(root);
    return parser.parse(text.data(), text.size()).get(root);
  };
  simdjson::error_code error = read(source);
  if (error != simdjson::SUCCESS && reading.mending) error = read(mended(source, *reading.mending));
  if (error == simdjson::DEPTH_ERROR) throw too_deep(reading);
  if (error != simdjson::SUCCESS) throw fault_of(error, source);
  Value value;
  copier.copy(root, value, 0);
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
