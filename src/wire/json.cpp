#include "wire/json.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/encodings.hpp"
#include "core/utf8.hpp"

namespace inferometer::wire {
namespace {

// Copies one escape, and returns its size. Half a surrogate pair becomes U+FFFD.
std::size_t copy_escape(std::string_view text, std::string& out) {
  const char32_t unit = escaped_unit(text);
  const bool pair = is_surrogate(unit) && is_surrogate_pair(unit, escaped_unit(text.substr(6)));
  if (!pair && is_surrogate(unit)) {
    out += "\\ufffd";
    return 6;
  }
  const std::string_view escape = text.substr(0, pair ? 12 : 2);
  out += escape;
  return escape.size();
}

std::string repaired(std::string_view text) {
  constexpr std::array<std::string_view, 3> not_numbers{"NaN", "Infinity", "-Infinity"};
  std::string out;
  bool in_string = false;
  while (!text.empty()) {
    const auto* word = std::ranges::find_if(not_numbers, [&](auto name) { return text.starts_with(name); });
    if (in_string && text.front() == '\\') {
      text.remove_prefix(copy_escape(text, out));
    } else if (!in_string && word != not_numbers.end()) {
      out += "null";
      text.remove_prefix(word->size());
    } else {
      const Utf8Character next = read_utf8(text);
      if (next.code == '"') in_string = !in_string;
      append_utf8(out, next.code);
      text.remove_prefix(next.size);
    }
  }
  return out;
}

}  // namespace

std::optional<Json> Json::parse(std::string_view text) {
  thread_local simdjson::dom::parser parser;
  if (text.empty()) return std::nullopt;
  simdjson::dom::element root;
  if (parser.parse(text.data(), text.size()).get(root) == simdjson::SUCCESS) return Json{root};
  const std::string second_try = repaired(text);
  if (parser.parse(second_try.data(), second_try.size()).get(root) == simdjson::SUCCESS) return Json{root};
  return std::nullopt;
}

std::optional<std::int64_t> Json::present_count() const {
  constexpr double most = 1e9;  // Keeps sums over any run far from overflow.
  double value = 0;
  if (element_.get(value) != simdjson::SUCCESS) return std::nullopt;
  if (value < 0 || value > most || value != std::floor(value)) return std::nullopt;
  return static_cast<std::int64_t>(value);
}

std::string Json::dump() const { return present_ ? simdjson::minify(element_) : "null"; }

}  // namespace inferometer::wire
