#pragma once

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

// What the lexers and parsers of these languages share.
namespace inferometer::expr {

constexpr std::string_view name_characters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";

constexpr std::size_t end_of_run(std::string_view text, std::string_view characters, std::size_t from = 0) {
  return std::min(text.find_first_not_of(characters, from), text.size());
}

constexpr bool is_digit_at(std::string_view text, std::size_t at) {
  return at < text.size() && text[at] >= '0' && text[at] <= '9';
}

// The last token is the end, and is never passed. A token says whether it `is` a given word or symbol.
template <class Token>
class TokenCursor {
 public:
  explicit TokenCursor(std::vector<Token> tokens) : tokens_{std::move(tokens)} {}

  const Token& peek(std::size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }
  const Token& behind(std::size_t count) const { return tokens_[next_ - count]; }
  const Token& take() { return tokens_[std::min(next_++, tokens_.size() - 1)]; }

  bool at(Token::Kind kind) const { return peek().kind == kind; }
  bool at(std::string_view word, std::size_t ahead = 0) const { return peek(ahead).is(word); }

  bool skip(std::string_view word) {
    if (!at(word)) return false;
    ++next_;
    return true;
  }

 private:
  std::vector<Token> tokens_;
  std::size_t next_ = 0;
};

}  // namespace inferometer::expr
