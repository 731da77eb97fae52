#include "scoring/json_replies.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "scoring/characters.hpp"

namespace inferometer::scoring {
namespace {

using Json = nlohmann::json;

// The library copies and prints by recursion.
bool is_shallow(std::string_view json) {
  std::size_t depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < json.size(); ++at) {
    const char c = json[at];
    if (c == '"') {
      in_string = !in_string;
    } else if (in_string) {
      at += c == '\\' ? 1 : 0;
    } else if (c == '[' || c == '{') {
      if (++depth > max_answer_depth) return false;
    } else if ((c == ']' || c == '}') && depth > 0) {
      --depth;
    }
  }
  return true;
}

std::optional<Json> parse(std::string_view text) {
  if (!is_shallow(text)) return std::nullopt;
  Json value = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (value.is_discarded()) return std::nullopt;
  return std::make_optional<Json>(std::move(value));
}

// An API sends the arguments as a string of JSON.
Json call_of(Json name, Json arguments) {
  if (arguments.is_string()) {
    const auto& text = arguments.get_ref<const std::string&>();
    if (std::optional<Json> inner = parse(strip(text).empty() ? "{}" : text)) arguments = std::move(*inner);
  }
  Json call = Json::object();
  call["name"] = std::move(name);
  call["arguments"] = std::move(arguments);
  return call;
}

Json::array_t calls_in_array(std::string_view text) {
  const std::optional<Json> items = parse(text);
  if (!items || !items->is_array()) return {};
  Json::array_t calls;
  for (const Json& item : *items) {
    const Json& call = item.contains("function") ? item["function"] : item;
    if (!call.contains("name")) return {};
    calls.push_back(call_of(call["name"], call.contains("arguments") ? call["arguments"] : Json::object()));
  }
  return calls;
}

// It never goes back, even after what only began like a call, so its time is linear.
class CallReader {
 public:
  explicit CallReader(std::string_view text) : rest_{text} {}

  Json::array_t read() {
    Json::array_t calls;
    while (!rest_.empty()) {
      const std::string_view name = take_run("_");
      if (name.empty()) {
        rest_.remove_prefix(1);
      } else if (!is_digit(name.front()) && rest_.starts_with('(')) {
        Json arguments = Json::object();
        if (take('(') && read_items(')', [&] { return read_keyword(arguments); }))
          calls.push_back(call_of(name, std::move(arguments)));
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

  bool read_keyword(Json& arguments) {
    const std::string key{take_run("_")};
    return !key.empty() && take('=') && read_value(arguments[key], 0);
  }

  bool read_member(Json& object, std::size_t depth) {
    Json key;
    if (!read_value(key, depth) || key.is_structured() || !take(':')) return false;
    return read_value(object[key.is_string() ? key.get<std::string>() : key.dump()], depth);
  }

  bool read_value(Json& value, std::size_t depth) {
    if (depth >= max_answer_depth) return false;
    if (take('{')) {
      value = Json::object();
      return read_items('}', [&] { return read_member(value, depth + 1); });
    }
    for (const std::string_view pair : {"[]", "()"}) {
      if (!take(pair.front())) continue;
      value = Json::array();
      return read_items(pair.back(), [&] { return read_value(value.emplace_back(), depth + 1); });
    }
    for (const char quote : {'"', '\''}) {
      if (take(quote)) return read_string(value, quote);
    }
    std::string_view word = take_run("+-.");
    if (word == "True") word = "true";
    if (word == "False") word = "false";
    if (word == "None") word = "null";
    value = Json::parse(word, nullptr, /*allow_exceptions=*/false);
    return !value.is_discarded();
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
    value = Json::parse(json + '"', nullptr, /*allow_exceptions=*/false);
    return !value.is_discarded();
  }

  std::string_view rest_;
};

}  // namespace

std::optional<std::string> find_calls(std::span<const FunctionCall> made, std::string_view text) {
  Json::array_t calls;
  for (const FunctionCall& call : made) calls.push_back(call_of(call.name, call.arguments));
  if (calls.empty()) calls = calls_in_array(text);
  if (calls.empty()) calls = CallReader{text}.read();
  if (calls.empty()) return std::nullopt;
  return Json(std::move(calls)).dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

std::optional<std::string> find_category(std::string_view text) {
  const std::optional<Json> object = parse(text);
  if (!object || !object->contains("category") || !(*object)["category"].is_string()) return std::nullopt;
  return (*object)["category"].get<std::string>();
}

}  // namespace inferometer::scoring
