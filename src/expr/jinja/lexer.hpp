#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace inferometer::expr::jinja {

struct Token {
  enum class Kind : std::uint8_t { text, open_print, open_block, close, name, string, number, symbol, end };

  Kind kind;
  std::string text;  // A string's value, with its escapes resolved.
  int line;
};

// Applies white-space control, with trim_blocks and lstrip_blocks on. The last token is `end`.
std::vector<Token> tokenize(std::string_view source);

}  // namespace inferometer::expr::jinja
