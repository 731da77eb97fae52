#include <fmt/core.h>

#include <algorithm>

#include "base/encodings.hpp"
#include "base/names.hpp"
#include "base/number.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "expr/lambda/syntax.hpp"
#include "expr/tokens.hpp"

namespace inferometer::expr::lambda {
namespace {

class Lexer {
 public:
  explicit Lexer(std::string_view source) : source_{source} {}

  Token next() {
    at_ = end_of_run(source_, " \t\r\n", at_);
    start_ = at_;
    if (at_ == source_.size()) return token(Token::Kind::end);
    if (peek() == '\'' || peek() == '"') return token(Token::Kind::literal, Value::string(take_string()));
    if (is_digit_at(source_, at_) || (peek() == '.' && is_digit_at(source_, at_ + 1)))
      return token(Token::Kind::literal, take_number());
    if (!is_in_word()) {
      constexpr auto pairs = name_list("==", "!=", "<=", ">=", "//", "**");
      at_ += std::ranges::count(pairs, source_.substr(at_, 2)) > 0 ? 2 : read_utf8(source_.substr(at_)).size;
      return token(Token::Kind::symbol);
    }
    while (is_in_word()) ++at_;
    if (taken() == "None") return token(Token::Kind::literal, Value::none());
    if (taken() == "True" || taken() == "False")
      return token(Token::Kind::literal, Value::boolean(taken() == "True"));
    return token(Token::Kind::name);
  }

 private:
  char peek() const { return at_ < source_.size() ? source_[at_] : '\0'; }
  bool is_in_word() const { return name_characters.find(peek()) != npos; }
  std::string_view taken() const { return source_.substr(start_, at_ - start_); }
  int column() const { return static_cast<int>(start_) + 1; }
  Token token(Token::Kind kind, Value value = {}) const {
    return {kind, taken(), std::move(value), column()};
  }

  Value take_number() {
    const auto is_exponent_sign = [&] {
      return (peek() == '+' || peek() == '-') && (taken().ends_with('e') || taken().ends_with('E'));
    };
    while (is_in_word() || peek() == '.' || is_exponent_sign()) ++at_;
    std::string digits{taken()};
    std::erase(digits, '_');
    if (const auto whole = parse_number<std::int64_t>(digits)) return Value::integer(*whole);
    if (const auto real = parse_number<double>(digits)) return Value::real(*real);
    throw Fault{fmt::format("\"{}\" is not a decimal number", excerpt(taken(), 40)), column()};
  }

  std::string take_string() {
    const char quote = source_[at_++];
    std::string text;
    while (peek() != quote) {
      if (at_ >= source_.size() || peek() == '\n') throw Fault{"this string does not close", column()};
      const char c = source_[at_++];
      if (c == '\\') {
        take_escape(text);
      } else {
        text += c;
      }
    }
    ++at_;
    return text;
  }

  void take_escape(std::string& text) {
    constexpr std::string_view written = "\\'\"nrt";
    constexpr std::string_view meant = "\\'\"\n\r\t";
    if (const std::size_t found = written.find(peek()); found != std::string_view::npos) {
      text += meant[found];
      ++at_;
      return;
    }
    const std::string_view hex = peek() == 'u' ? source_.substr(at_ + 1, 4) : "";
    const auto code = parse_number<std::uint32_t>(hex, 16);
    if (hex.size() != 4 || !code || is_surrogate(*code))
      throw Fault{R"(the escapes in a string are \\, \', \", \n, \r, \t and \uXXXX)", column()};
    append_utf8(text, *code);
    at_ += 5;
  }

  std::string_view source_;
  std::size_t start_ = 0, at_ = 0;
};

}  // namespace

std::vector<Token> tokenize(std::string_view source) {
  Lexer lexer{source};
  std::vector<Token> tokens{lexer.next()};
  while (tokens.back().kind != Token::Kind::end) tokens.push_back(lexer.next());
  return tokens;
}

}  // namespace inferometer::expr::lambda
