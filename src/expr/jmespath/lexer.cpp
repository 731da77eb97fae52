#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/number.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "expr/jmespath/syntax.hpp"
#include "expr/tokens.hpp"

namespace inferometer::expr::jmespath {
namespace {

constexpr std::string_view digits = "0123456789";
constexpr std::string_view spaces = " \t\r\n";

// Longer ones first.
constexpr auto symbols =
    std::to_array<std::string_view>({"[]", "[?", "||", "&&", "==", "!=", "<=", ">=", ".", "*", "[", "]",
                                     "{",  "}",  "(",  ")",  ",",  ":",  "@",  "|",  "&", "!", "<", ">"});

// From a quote to its partner, both included.
std::string_view quoted_part(std::string_view rest, std::size_t offset) {
  for (std::size_t i = 1; i < rest.size(); i += rest[i] == '\\' ? 2U : 1U) {
    if (rest[i] == rest.front()) return rest.substr(0, i + 1);
  }
  throw Fault{offset, fmt::format("this {} is never closed", rest.front())};
}

// What is between the quotes. Only the quote itself loses its backslash.
std::string unquoted(std::string_view text) {
  std::string inner;
  for (std::size_t i = 1; i + 1 < text.size(); ++i) {
    if (text[i] != '\\' || text[i + 1] != text.front() || i + 2 == text.size()) inner += text[i];
  }
  return inner;
}

Value read_literal(std::string_view text, std::size_t offset) {
  const std::string inner = unquoted(text);
  try {
    if (auto value = from_json(inner)) return *value;
    // Early JMESPath let a string go without its quotes, and Python still does.
    if (auto value = from_json('"' + inner.substr(end_of_run(inner, spaces)) + '"')) return *value;
  } catch (const Error& error) {
    throw Fault{offset, error.diagnostics().front().problem};
  }
  throw Fault{offset, "what is between these backticks is not JSON"};
}

Token read_quoted(std::string_view rest, std::size_t offset) {
  const std::string_view text = quoted_part(rest, offset);
  if (text.front() == '\'') return {Token::Kind::literal, offset, text, json::text(unquoted(text))};
  if (text.front() == '`') return {Token::Kind::literal, offset, text, read_literal(text, offset)};
  const auto name = from_json(text);
  if (!name) throw Fault{offset, "this name is not a JSON string"};
  return {Token::Kind::quoted_name, offset, text, *name};
}

Token read_number(std::string_view rest, std::size_t offset) {
  const std::string_view text = rest.substr(0, rest.find_first_not_of(digits, 1));
  if (text == "-") throw Fault{offset, "a digit must follow -; JMESPath has no arithmetic"};
  // An index beyond any array means the same however large it is, and this one is safe to add to.
  constexpr std::int64_t far = std::int64_t{1} << 60U;
  const std::int64_t number = parse_number<std::int64_t>(text).value_or(text.front() == '-' ? -far : far);
  return {Token::Kind::number, offset, text, json::integer(std::clamp(number, -far, far))};
}

Token read_token(std::string_view rest, std::size_t offset) {
  const char first = rest.front();
  if (first == '\'' || first == '"' || first == '`') return read_quoted(rest, offset);
  if (first == '-' || is_digit_at(rest, 0)) return read_number(rest, offset);
  if (const auto name = rest.substr(0, rest.find_first_not_of(name_characters)); !name.empty()) {
    return {Token::Kind::name, offset, name, json::text(std::string{name})};
  }
  for (const std::string_view symbol : symbols) {
    if (rest.starts_with(symbol)) return {Token::Kind::symbol, offset, symbol};
  }
  if (first == '=') throw Fault{offset, "to compare, write =="};
  throw Fault{offset, "unexpected " + printable(rest.substr(0, read_utf8(rest).size))};
}

}  // namespace

std::vector<Token> tokenize(std::string_view source) {
  std::vector<Token> tokens;
  for (std::size_t at = source.find_first_not_of(spaces); at != std::string_view::npos;
       at = source.find_first_not_of(spaces, at + tokens.back().text.size())) {
    tokens.push_back(read_token(source.substr(at), at));
  }
  tokens.push_back({Token::Kind::end, source.size()});
  return tokens;
}

}  // namespace inferometer::expr::jmespath
