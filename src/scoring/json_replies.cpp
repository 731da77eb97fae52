#include "scoring/json_replies.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "scoring/characters.hpp"

namespace inferometer::scoring {
namespace {

using Json = json::Value;

std::optional<Json> parse(std::string_view text) { return read_json(text, max_answer_depth); }

// An API sends the arguments as a string of JSON.
Json call_of(Json name, Json arguments) {
  if (arguments.is_text())
    arguments = parse(strip(arguments.text).empty() ? "{}" : arguments.text).value_or(arguments);
  return json::object({{"name", std::move(name)}, {"arguments", std::move(arguments)}});
}

std::vector<Json> calls_in_array(std::string_view text) {
  const std::optional<Json> items = parse(text);
  if (!items || !items->is_list()) return {};
  std::vector<Json> calls;
  for (const Json& item : items->children) {
    const Json& call = item.find("function") ? item["function"] : item;
    if (!call.find("name")) return {};
    calls.push_back(call_of(call["name"], call.find("arguments") ? call["arguments"] : json::object()));
  }
  return calls;
}

// It never goes back, even after what only began like a call, so its time is linear.
class CallReader {
 public:
  explicit CallReader(std::string_view text) : rest_{text} {}

  std::vector<Json> read() {
    std::vector<Json> calls;
    while (!rest_.empty()) {
      const std::string_view name = take_run("_");
      if (name.empty()) {
        rest_.remove_prefix(1);
      } else if (!is_digit(name.front()) && rest_.starts_with('(')) {
        Json arguments = json::object();
        if (take('(') && read_items(')', [&] { return read_keyword(arguments); }))
          calls.push_back(call_of(json::text(std::string{name}), std::move(arguments)));
      }
    }
    return calls;
  }

 private:
  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool take(char wanted) {
    skip_spaces();
    if (!rest_.starts_with(wanted)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  // Letters, digits and `others`.
  std::string_view take_run(std::string_view others) {
    std::size_t size = 0;
    while (size < rest_.size() &&
           (is_ascii_alphanumeric(rest_[size]) || others.find(rest_[size]) != std::string_view::npos))
      ++size;
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  bool read_items(char closing, const auto& read_item) {
    while (!take(closing)) {
      if (!read_item()) return false;
      if (!take(',')) return take(closing);
    }
    return true;
  }

  // Not by `put`, which searches. Repeated names are dropped at the end.
  bool read_entry(Json& object, std::string key, std::size_t depth) {
    Json& member = object.children.emplace_back();
    const bool is_read = read_value(member, depth);
    member.key = std::move(key);
    return is_read;
  }

  bool read_keyword(Json& arguments) {
    const std::string key{take_run("_")};
    return !key.empty() && take('=') && read_entry(arguments, key, 0);
  }

  bool read_member(Json& object, std::size_t depth) {
    Json key;
    if (!read_value(key, depth) || key.is_list() || key.is_object() || !take(':')) return false;
    return read_entry(object, key.is_text() ? key.text : key.compact(), depth);
  }

  static bool read_scalar(Json& value, std::string_view text) {
    std::optional<Json> scalar = parse(text);
    if (scalar) value = std::move(*scalar);
    return scalar.has_value();
  }

  bool read_value(Json& value, std::size_t depth) {
    if (depth >= max_answer_depth) return false;
    if (take('{')) {
      value = json::object();
      return read_items('}', [&] { return read_member(value, depth + 1); });
    }
    for (const std::string_view pair : {"[]", "()"}) {
      if (!take(pair.front())) continue;
      value = json::list();
      return read_items(pair.back(), [&] { return read_value(value.children.emplace_back(), depth + 1); });
    }
    for (const char quote : {'"', '\''}) {
      if (take(quote)) return read_string(value, quote);
    }
    std::string_view word = take_run("+-.");
    if (word == "True") word = "true";
    if (word == "False") word = "false";
    if (word == "None") word = "null";
    return read_scalar(value, word);
  }

  // Respelled as JSON, which has the same escapes but for the single quote.
  bool read_string(Json& value, char quote) {
    std::string json = "\"";
    while (!rest_.empty() && rest_.front() != '\n' && rest_.front() != quote) {
      const std::string_view piece = rest_.substr(0, rest_.front() == '\\' ? 2 : 1);
      rest_.remove_prefix(piece.size());
      if (piece == "\"") json += '\\';
      json += piece == "\\'" ? piece.substr(1) : piece;
    }
    if (!rest_.starts_with(quote)) return false;
    rest_.remove_prefix(1);
    return read_scalar(value, json + '"');
  }

  std::string_view rest_;
};

}  // namespace

std::optional<json::Value> read_json(std::string_view text, std::size_t max_depth) {
  auto value = json::try_parse(text, {.max_depth = max_depth, .max_values = SIZE_MAX, .as_written = true});
  if (value) json::standardize(*value);
  return value;
}

std::optional<std::string> find_calls(std::span<const FunctionCall> made, std::string_view text) {
  std::vector<Json> calls;
  for (const FunctionCall& call : made)
    calls.push_back(call_of(json::text(call.name), json::text(call.arguments)));
  if (calls.empty()) calls = calls_in_array(text);
  if (calls.empty()) calls = CallReader{text}.read();
  if (calls.empty()) return std::nullopt;
  Json all = json::list(std::move(calls));
  json::standardize(all);
  return all.compact();
}

std::optional<std::string> find_category(std::string_view text) {
  const Json category = parse(text).value_or(Json{})["category"];
  return category.is_text() ? std::optional{category.text} : std::nullopt;
}

}  // namespace inferometer::scoring
