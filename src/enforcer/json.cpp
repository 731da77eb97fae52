#include "enforcer/json.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "enforcer/limits.hpp"

namespace inferometer::enforcer {
namespace {

using Kind = Json::Kind;

// Takes nlohmann's parsing events.
struct Builder {
  Json& add(Kind kind, std::string text = {}, long double number = 0) {
    Json& value = values.emplace_back();
    value.kind = kind;
    value.id = static_cast<std::uint32_t>(values.size() - 1);
    value.text = std::move(text);
    value.number = number;
    if (values.size() > max_values) refuse_over_limit("the schema", max_values, "JSON values");
    if (open.empty()) return value;
    Json& parent = *open.back();
    value.parent = &parent;
    value.key = parent.kind == Kind::array ? std::to_string(parent.items.size()) : std::move(next_key);
    if (parent.kind == Kind::array)
      parent.items.push_back(&value);
    else if (!parent.members.emplace(value.key, &value).second)
      value.refuse("is given twice");
    return value;
  }
  bool scalar(Kind kind, std::string text, long double number = 0) {
    add(kind, std::move(text), number);
    return true;
  }
  bool start(Kind kind) {
    if (open.size() == max_nesting) refuse_over_limit("the schema", max_nesting, "levels of nesting");
    open.push_back(&add(kind));
    return true;
  }

  bool null() { return scalar(Kind::null, "null"); }
  bool boolean(bool value) { return scalar(Kind::boolean, value ? "true" : "false"); }
  bool number_integer(std::int64_t value) { return scalar(Kind::number, std::to_string(value), value); }
  bool number_unsigned(std::uint64_t value) { return scalar(Kind::number, std::to_string(value), value); }
  bool number_float(double value, const std::string& text) { return scalar(Kind::number, text, value); }
  bool string(const std::string& text) { return scalar(Kind::string, text); }
  static bool binary(const nlohmann::json::binary_t& /*bytes*/) { return false; }
  bool start_object(std::size_t /*size*/) { return start(Kind::object); }
  bool start_array(std::size_t /*size*/) { return start(Kind::array); }
  bool end_object() { return end_array(); }
  bool end_array() {
    open.pop_back();
    return true;
  }
  bool key(const std::string& text) {
    next_key = text;
    return true;
  }
  static bool parse_error(std::size_t /*at*/, const std::string& /*token*/, const std::exception& error) {
    const std::string_view message = error.what();
    throw Error{"the schema is not JSON: " + printable(excerpt(message.substr(message.find("] ") + 2), 200))};
  }

  std::deque<Json> values;
  std::vector<Json*> open;
  std::string next_key;
};

template <class T>
int order(const T& a, const T& b) {
  return a < b ? -1 : int{b < a};
}

}  // namespace

const Json* Json::find(std::string_view name) const {
  const auto found = members.find(name);
  return found == members.end() ? nullptr : found->second;
}

void Json::refuse(std::string_view problem) const {
  if (!parent) throw Error{fmt::format("the schema {}", problem)};
  std::string path;
  for (const Json* at = parent; at->parent; at = at->parent) path.insert(0, "/" + excerpt(at->key, 60));
  throw Error{printable(fmt::format("\"{}\" at #{} {}", excerpt(key, 60), path, problem))};
}

int compare(const Json& a, const Json& b) {
  if (a.kind != b.kind) return order(a.kind, b.kind);
  if (a.kind == Kind::number) return order(a.number, b.number);
  int result = order(a.items.size() + a.members.size(), b.items.size() + b.members.size());
  for (std::size_t i = 0; result == 0 && i < a.items.size(); ++i) result = compare(*a.items[i], *b.items[i]);
  for (auto x = a.members.begin(), y = b.members.begin(); result == 0 && x != a.members.end(); ++x, ++y) {
    result = x->first == y->first ? compare(*x->second, *y->second) : order(x->first, y->first);
  }
  return result != 0 ? result : a.text.compare(b.text);
}

std::deque<Json> parse_json(std::string_view text) {
  if (text.size() > max_source_bytes) refuse_over_limit("the schema", max_source_bytes, "bytes");
  Builder builder;
  nlohmann::json::sax_parse(text.begin(), text.end(), &builder);
  return std::move(builder.values);
}

}  // namespace inferometer::enforcer
