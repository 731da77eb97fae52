#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "base/text.hpp"
#include "expr/jinja/lexer.hpp"
#include "expr/jinja/limits.hpp"

namespace inferometer::expr::jinja {

// A "word" here is a name or a symbol.
class TokenReader {
 public:
  explicit TokenReader(std::string_view source) : tokens_{tokenize(source)} {}

  const Token& peek(std::size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }
  const Token& take() { return tokens_[std::min(next_++, tokens_.size() - 1)]; }

  bool at(Token::Kind kind) const { return peek().kind == kind; }
  bool at(std::string_view word, std::size_t ahead = 0) const {
    const Token& token = peek(ahead);
    return (token.kind == Token::Kind::name || token.kind == Token::Kind::symbol) && token.text == word;
  }

  bool skip(std::string_view word) {
    if (!at(word)) return false;
    ++next_;
    return true;
  }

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

 private:
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
};

}  // namespace inferometer::expr::jinja
