#include "core/secrets.hpp"

#include <algorithm>
#include <cctype>
#include <iterator>

#include "core/json_text.hpp"

namespace inferometer {
namespace {

std::string as_in_json(const std::string& secret) {
  const std::string quoted = json_string(secret);
  return quoted.substr(1, quoted.size() - 2);
}

bool stands_for_secret(std::string_view text, std::size_t at, std::size_t size) {
  const auto is_word = [&](std::size_t i) {
    return i < text.size() && std::isalnum(static_cast<unsigned char>(text[i])) != 0;
  };
  if (size >= 6) return true;
  if (is_word(at + size) || (at > 0 && is_word(at - 1))) return false;
  return size >= 4 || text.substr(0, at).ends_with("Bearer ");
}

void blank_out(std::string& text, std::string_view secret) {
  constexpr std::string_view blank = "[redacted]";
  for (std::size_t at = text.find(secret); at != std::string::npos; at = text.find(secret, at + 1)) {
    if (!stands_for_secret(text, at, secret.size())) continue;
    text.replace(at, secret.size(), blank);
    at += blank.size() - 1;
  }
}

}  // namespace

void redact(std::string& text, std::span<const std::string> secrets) {
  for (const std::string& secret : secrets) {
    if (text.empty() || secret.empty()) continue;
    blank_out(text, secret);
    if (const std::string escaped = as_in_json(secret); escaped != secret) blank_out(text, escaped);
  }
}

std::vector<std::string> secrets_in(std::string_view json, std::span<const std::string> secrets) {
  std::vector<std::string> found;
  std::ranges::copy_if(secrets, std::back_inserter(found), [&](const std::string& secret) {
    return json.find(as_in_json(secret)) != std::string_view::npos;
  });
  return found;
}

}  // namespace inferometer
