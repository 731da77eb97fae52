#include "config/label_matchers.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace inferometer::config {
namespace {

std::string_view take(std::string_view& text, std::size_t size) {
  const std::string_view taken = text.substr(0, size);
  text = trim(text.substr(taken.size()));
  return taken;
}

// Zero unless `text` starts with a whole string.
std::size_t quoted_size(std::string_view text) {
  if (text.find_first_of("\"'`") != 0) return 0;
  for (std::size_t at = 1; at < text.size() && text[at] != '\n'; ++at) {
    if (text[at] == text.front()) return at + 1;
    if (text[at] == '\\' && text.front() != '`') ++at;
  }
  return 0;
}

}  // namespace

std::optional<std::vector<std::string>> split_label_matchers(std::string_view text) {
  constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
  std::vector<std::string> matchers;
  for (text = trim(text); !text.empty();) {
    const std::string_view name = take(text, std::max(quoted_size(text), text.find_first_not_of(letters)));
    const std::string_view test = take(text, text.find_first_not_of("=!~"));
    const std::string_view value = take(text, quoted_size(text));
    const bool is_test = test == "=" || test == "!=" || test == "=~" || test == "!~";
    if (name.empty() || name == "__name__" || !is_test || value.empty()) return std::nullopt;
    if (!text.empty() && take(text, 1) != ",") return std::nullopt;
    matchers.push_back(std::string{name}.append(test).append(value));
  }
  return matchers;
}

}  // namespace inferometer::config
