#include "core/secrets.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <iterator>

#include "core/json_text.hpp"
#include "core/text.hpp"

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

// How many bytes at the front of `text` spell `c` as JSON, a URL or HTML may; 0 if they do not.
std::size_t escape_length(std::string_view text, char c) {
  if (text.find_first_of("\\%&") != 0) return 0;
  const auto code = static_cast<unsigned char>(c);
  // JSON inside JSON doubles each backslash.
  const std::string_view front = text.substr(0, 16);
  const std::size_t slashes = std::min(front.find_first_not_of('\\'), front.size());
  const std::string_view rest = text.substr(slashes);
  const auto spells = [&](std::string_view form) {
    return equal_ignoring_case(rest.substr(0, form.size()), form);
  };
  if (slashes > 0) {
    if (spells(fmt::format("u{:04x}", code))) return slashes + 5;
    if (c == '\\') return slashes;
    return rest.starts_with(c) && std::isalnum(code) == 0 ? slashes + 1 : 0;
  }
  constexpr std::array names{"&amp;", "&quot;", "&lt;", "&gt;", ""};
  const char* name = names.at(std::min(std::string_view{"&\"<>"}.find(c), names.size() - 1));
  for (const std::string& form : {fmt::format("%{:02x}", code), fmt::format("&#x{:x};", code),
                                  fmt::format("&#{};", code), std::string{name}}) {
    if (spells(form)) return form.size();
  }
  return 0;
}

// How many bytes at the front of `text` spell `secret`, with any of its signs escaped; 0 if they do not.
std::size_t spelling_length(std::string_view text, std::string_view secret) {
  if (text.starts_with(secret)) return secret.size();
  std::size_t length = 0;
  for (const char c : secret) {
    const std::string_view rest = text.substr(length);
    const std::size_t escaped = std::isalnum(static_cast<unsigned char>(c)) != 0 ? 0 : escape_length(rest, c);
    if (escaped == 0 && !rest.starts_with(c)) return 0;
    length += std::max<std::size_t>(escaped, 1);
  }
  return length;
}

void blank_out(std::string& text, std::string_view secret) {
  constexpr std::string_view blank = "[redacted]";
  const std::string starts = secret.front() + std::string{"\\%&"};
  for (std::size_t at = 0; (at = text.find_first_of(starts, at)) != std::string::npos; ++at) {
    const std::size_t length = spelling_length(std::string_view{text}.substr(at), secret);
    if (length == 0 || !stands_for_secret(text, at, length)) continue;
    text.replace(at, length, blank);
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
