#include "json/view.hpp"

#include <cmath>

#include "json/mend.hpp"

namespace inferometer::json {

std::optional<View> View::parse(std::string_view text) {
  thread_local simdjson::dom::parser parser;
  if (text.empty()) return std::nullopt;
  simdjson::dom::element root;
  if (parser.parse(text.data(), text.size()).get(root) == simdjson::SUCCESS) return View{root};
  const std::string second_try = mended(text, {.broken_utf8 = true});
  if (parser.parse(second_try.data(), second_try.size()).get(root) == simdjson::SUCCESS) return View{root};
  return std::nullopt;
}

std::optional<std::int64_t> View::present_count() const {
  constexpr double most = 1e9;  // Keeps sums over any run far from overflow.
  double value = 0;
  if (element_.get(value) != simdjson::SUCCESS) return std::nullopt;
  if (value < 0 || value > most || value != std::floor(value)) return std::nullopt;
  return static_cast<std::int64_t>(value);
}

std::string View::dump() const { return present_ ? simdjson::minify(element_) : "null"; }

}  // namespace inferometer::json
