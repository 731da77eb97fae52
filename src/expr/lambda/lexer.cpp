#include "expr/lambda/lexer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/names.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"

namespace inferometer::expr::lambda {
namespace {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_word(char c) {
  return is_digit(c) || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

class Lexer {
 public:
  explicit Lexer(std::string_view source) : source_{source} {}

  Token next() {
    at_ = std::min(source_.find_first_not_of(" \t\r\n", at_), source_.size());
    start_ = at_;
    if (at_ == source_.size()) return token(Token::Kind::end);
    if (peek() == '\'' || peek() == '"') return token(Token::Kind::literal, Value::string(take_string()));
    if (is_digit(peek()) || (peek() == '.' && is_digit(peek(1))))
      return token(Token::Kind::literal, take_number());
    if (!is_word(peek())) {
      constexpr auto pairs = name_list("==", "!=", "<=", ">=", "//", "**");
      at_ += std::ranges::count(pairs, source_.substr(at_, 2)) > 0 ? 2 : read_utf8(source_.substr(at_)).size;
      return token(Token::Kind::symbol);
    }
    while (is_word(peek())) ++at_;
    if (taken() == "None") return token(Token::Kind::literal, Value::none());
    if (taken() == "True" || taken() == "False")
      return token(Token::Kind::literal, Value::boolean(taken() == "True"));
    return token(Token::Kind::name);
  }

 private:
  char peek(std::size_t ahead = 0) const {
    return at_ + ahead < source_.size() ? source_[at_ + ahead] : '\0';
  }
  std::string_view taken() const { return source_.substr(start_, at_ - start_); }
  int column() const { return static_cast<int>(start_) + 1; }
  Token token(Token::Kind kind, Value value = {}) const {
    return {kind, taken(), std::move(value), column()};
  }

  Value take_number() {
    const auto is_exponent_sign = [&] {
      return (peek() == '+' || peek() == '-') && (taken().ends_with('e') || taken().ends_with('E'));
    };
    while (is_word(peek()) || peek() == '.' || is_exponent_sign()) ++at_;
    std::string digits{taken()};
    std::erase(digits, '_');
    const auto reads_as = [&](auto& number) {
      const char* end = digits.data() + digits.size();
      const auto result = std::from_chars(digits.data(), end, number);
      return result.ec == std::errc{} && result.ptr == end;
    };
    if (std::int64_t whole = 0; reads_as(whole)) return Value::integer(whole);
    if (double real = 0; reads_as(real)) return Value::real(real);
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
    const std::string hex{peek() == 'u' ? source_.substr(at_ + 1, 4) : ""};
    std::uint32_t code = 0;
    const char* end = hex.data() + hex.size();
    if (hex.size() != 4 || std::from_chars(hex.data(), end, code, 16).ptr != end || code >> 11U == 0x1B)
      throw Fault{R"(the escapes in a string are \\, \', \", \n, \r, \t and \uXXXX)", column()};
    append_utf8(text, code);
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
