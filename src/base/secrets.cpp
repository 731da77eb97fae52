#include "base/secrets.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <iterator>

#include "base/json_text.hpp"
#include "base/text.hpp"

namespace inferometer {
namespace {

constexpr std::string_view blank = "[redacted]";
constexpr std::size_t shortest_part = 8;  // Fewer characters of a secret could be those of any text.
constexpr std::size_t longest_escape = 7;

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

struct Spelling {
  std::size_t bytes = 0, characters = 0;  // Of the text, and of the secret.
};

// As much of `secret` as the front of `text` spells, with any of its signs escaped.
Spelling spelling_at(std::string_view text, std::string_view secret) {
  if (text.starts_with(secret)) return {secret.size(), secret.size()};
  Spelling spelling;
  for (const char c : secret) {
    const std::string_view rest = text.substr(spelling.bytes);
    const std::size_t escaped = std::isalnum(static_cast<unsigned char>(c)) != 0 ? 0 : escape_length(rest, c);
    if (escaped == 0 && !rest.starts_with(c)) break;
    spelling.bytes += std::max<std::size_t>(escaped, 1);
    ++spelling.characters;
  }
  return spelling;
}

// Whether so many of a secret's first characters, which `rest` follows, are there because a text was cut.
bool is_cut_off(std::size_t characters, std::string_view rest) {
  if (characters >= 2 * shortest_part) return true;
  const std::size_t slack = rest.find_first_of("\\%&") == 0 ? longest_escape : 0;
  if (characters >= 4 && rest.substr(0, slack + 3).find("...") != std::string_view::npos) return true;
  return characters >= shortest_part && rest.size() <= slack;
}

// A text that is only the tail of a reply may begin inside a secret, and inside one of its escapes.
void blank_out_end(std::string& text, std::string_view secret) {
  for (std::size_t lost = 1; lost + shortest_part <= secret.size(); ++lost) {
    const std::string_view end = secret.substr(lost);
    const bool after_sign = std::isalnum(static_cast<unsigned char>(secret[lost - 1])) == 0;
    for (std::size_t at = 0; at < (after_sign ? longest_escape : 1) && at < text.size(); ++at) {
      const Spelling spelling = spelling_at(std::string_view{text}.substr(at), end);
      if (spelling.characters < end.size()) continue;
      text.replace(at, spelling.bytes, blank);
      return;
    }
  }
}

void blank_out(std::string& text, std::string_view secret) {
  const std::string starts = secret.front() + std::string{"\\%&"};
  for (std::size_t at = 0; (at = text.find_first_of(starts, at)) != std::string::npos; ++at) {
    const std::string_view from = std::string_view{text}.substr(at);
    const auto [bytes, characters] = spelling_at(from, secret);
    const bool is_secret = characters == secret.size() ? stands_for_secret(text, at, bytes)
                                                       : is_cut_off(characters, from.substr(bytes));
    if (!is_secret) continue;
    text.replace(at, bytes, blank);
    at += blank.size() - 1;
  }
}

// Such as the key of "Api-Key KEY", or one value of a cookie, which a server may quote alone. A key may hold
// the later separators itself, so it is looked for whole before its own parts are.
void blank_out_words(std::string& text, std::string_view secret, std::string_view separators) {
  if (separators.empty()) return;
  for (std::string_view rest = secret; rest.size() >= shortest_part;) {
    const std::string_view word = rest.substr(0, rest.find(separators.front()));
    if (word.size() >= shortest_part && word.size() < secret.size()) blank_out(text, word);
    blank_out_words(text, word, separators.substr(1));
    rest.remove_prefix(std::min(word.size() + 1, rest.size()));
  }
}

}  // namespace

void redact(std::string& text, std::span<const std::string> secrets) {
  for (const std::string& secret : secrets) {
    if (text.empty() || secret.empty()) continue;
    blank_out(text, secret);
    if (const std::string escaped = as_in_json(secret); escaped != secret) blank_out(text, escaped);
  }
  if (text.size() < shortest_part) return;
  for (const std::string& secret : secrets) {
    blank_out_end(text, secret);
    blank_out_words(text, secret, " \t,;&\"'=:|./");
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
