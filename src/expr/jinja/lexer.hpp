#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"
#include "expr/jinja/limits.hpp"
#include "expr/tokens.hpp"

namespace inferometer::expr::jinja {

struct Token {
  enum class Kind : std::uint8_t { text, open_print, open_block, close, name, string, number, symbol, end };

  Kind kind;
  std::string text;  // A string's value, with its escapes resolved.
  int line;

  bool is(std::string_view word) const {
    return (kind == Kind::name || kind == Kind::symbol) && text == word;
  }
};

// Applies white-space control, with trim_blocks and lstrip_blocks on. The last token is `end`.
std::vector<Token> tokenize(std::string_view source);

class TokenReader : public TokenCursor<Token> {
 public:
  explicit TokenReader(std::string_view source) : TokenCursor{tokenize(source)} {}

  void expect(std::string_view word) {
    if (!skip(word)) fail_expecting('"' + std::string{word} + '"');
  }

  const Token& expect(Token::Kind kind, const std::string& what) {
    if (!at(kind)) fail_expecting(what);
    return take();
  }

  [[noreturn]] void fail_expecting(const std::string& what) const {
    throw Fault{"expected " + what + ", but found \"" + excerpt(peek().text, 40) + '"', peek().line};
  }
};

}  // namespace inferometer::expr::jinja
