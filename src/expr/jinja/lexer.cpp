#include "expr/jinja/lexer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/encodings.hpp"
#include "base/number.hpp"
#include "base/utf8.hpp"
#include "expr/jinja/strings.hpp"

namespace inferometer::expr::jinja {
namespace {

constexpr std::string_view digits = "0123456789_";

// The size of "{% name" with its marks and spaces, if `text` starts with a tag that holds `name` alone.
std::size_t bare_tag_size(std::string_view text, std::string_view name) {
  std::string_view rest = text.substr(2);
  if (rest.starts_with('-') || rest.starts_with('+')) rest.remove_prefix(1);
  rest = strip(rest, Side::left);
  if (!text.starts_with("{%") || !rest.starts_with(name)) return 0;
  rest = strip(rest.substr(name.size()), Side::left);
  const bool closes = rest.starts_with("%}") || rest.starts_with("-%}") || rest.starts_with("+%}");
  return closes ? text.size() - rest.size() : 0;
}

class Lexer {
 public:
  explicit Lexer(std::string_view source) : source_{source}, rest_{source} {}

  std::vector<Token> run() {
    while (!rest_.empty()) {
      std::size_t at = rest_.find('{');
      while (at != npos && rest_.substr(at + 1, 1).find_first_of("{%#") == npos) at = rest_.find('{', at + 1);
      read_text(std::min(at, rest_.size()));
      if (rest_.starts_with("{#")) {
        read_comment();
      } else if (!rest_.empty() && !read_raw()) {
        read_tag();
      }
    }
    add(Token::Kind::end, "");
    return std::move(tokens_);
  }

 private:
  std::string_view take(std::size_t size) {
    const std::string_view taken = rest_.substr(0, size);
    line_ += static_cast<int>(std::ranges::count(taken, '\n'));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  void skip_space() { take(rest_.size() - strip(rest_, Side::left).size()); }
  void add(Token::Kind kind, std::string_view text) { tokens_.push_back({kind, std::string{text}, line_}); }

  // The text before a tag, less the space that the tag removes.
  void read_text(std::size_t size) {
    const bool starts_line =
        rest_.size() == source_.size() || source_[source_.size() - rest_.size() - 1] == '\n';
    const int first_line = line_;
    std::string_view text = take(size);
    const std::string_view mark = rest_.size() > 2 ? rest_.substr(2, 1) : "";
    if (mark == "-") {
      text = strip(text, Side::right);
    } else if (mark != "+" && !rest_.empty() && !rest_.starts_with("{{")) {
      const std::size_t last_line = text.rfind('\n') + 1;
      if ((last_line > 0 || starts_line) && strip(text.substr(last_line), Side::left).empty()) {
        text = text.substr(0, last_line);
      }
    }
    if (!text.empty()) tokens_.push_back({Token::Kind::text, std::string{text}, first_line});
  }

  // Takes the end of a tag, if it is next, and the space that it removes.
  bool read_close(std::string_view close, bool trims_newline) {
    const bool marked = rest_.starts_with('-') || (rest_.starts_with('+') && close != "}}");
    if (!rest_.substr(marked ? 1 : 0).starts_with(close)) return false;
    if (take(close.size() + (marked ? 1 : 0)).starts_with('-')) skip_space();
    if (!marked && trims_newline && rest_.starts_with('\n')) take(1);
    return true;
  }

  void read_open() {
    take(2);
    if (rest_.starts_with('-') || rest_.starts_with('+')) take(1);
  }

  void read_comment() {
    read_open();
    const std::size_t end = rest_.find("#}");
    if (end == npos) throw Fault{"the comment is never closed", line_};
    take(end > 0 && (rest_[end - 1] == '-' || rest_[end - 1] == '+') ? end - 1 : end);
    read_close("#}", /*trims_newline=*/true);
  }

  bool read_raw() {
    const std::size_t size = bare_tag_size(rest_, "raw");
    if (size == 0) return false;
    take(size);
    read_close("%}", /*trims_newline=*/false);
    std::size_t at = rest_.find("{%");
    while (at != npos && bare_tag_size(rest_.substr(at), "endraw") == 0) at = rest_.find("{%", at + 2);
    if (at == npos) throw Fault{R"("raw" has no "endraw")", line_};
    read_text(at);
    take(bare_tag_size(rest_, "endraw"));
    return read_close("%}", /*trims_newline=*/true);
  }

  void read_tag() {
    const bool prints = rest_.starts_with("{{");
    const std::string_view close = prints ? "}}" : "%}";
    const int first_line = line_;
    add(prints ? Token::Kind::open_print : Token::Kind::open_block, rest_.substr(0, 2));
    read_open();
    open_braces_ = 0;
    while (true) {
      skip_space();
      if (rest_.empty()) throw Fault{fmt::format("the tag has no closing \"{}\"", close), first_line};
      const int line = line_;
      if (open_braces_ <= 0 && read_close(close, !prints)) {
        tokens_.push_back({Token::Kind::close, std::string{close}, line});
        return;
      }
      read_token();
    }
  }

  void read_token() {
    const char first = rest_.front();
    if (first == '"' || first == '\'') {
      read_string();
    } else if (is_digit_at(rest_, 0)) {
      add(Token::Kind::number, take(number_size()));
    } else if (const std::size_t size = end_of_run(rest_, name_characters); size > 0) {
      add(Token::Kind::name, take(size));
    } else {
      if (first == '{' || first == '}') open_braces_ += first == '{' ? 1 : -1;
      const auto is_next = [&](std::string_view symbol) { return rest_.starts_with(symbol); };
      const bool pair = std::ranges::any_of(std::array{"//", "**", "==", "!=", "<=", ">="}, is_next);
      add(Token::Kind::symbol, take(pair ? 2 : read_utf8(rest_).size));
    }
  }

  std::size_t number_size() const {
    std::size_t size = end_of_run(rest_, digits);
    if (tokens_.back().kind == Token::Kind::symbol && tokens_.back().text == ".")
      return size;  // As in rows.0.1.
    if (is_digit_at(rest_, size + 1) && rest_[size] == '.') size = end_of_run(rest_, digits, size + 1);
    if (size + 1 < rest_.size() && (rest_[size] == 'e' || rest_[size] == 'E')) {
      const std::size_t exponent = size + (rest_[size + 1] == '-' || rest_[size + 1] == '+' ? 2 : 1);
      if (is_digit_at(rest_, exponent)) size = end_of_run(rest_, digits, exponent);
    }
    return size;
  }

  void read_string() {
    Token token{Token::Kind::string, "", line_};
    const std::string_view quote = take(1);
    while (true) {
      const std::string_view next = take(1);
      if (rest_.empty()) throw Fault{"the string is never closed", token.line};
      if (next == quote) break;
      token.text += next == "\\" ? read_escape() : std::string{next};
    }
    tokens_.push_back(std::move(token));
  }

  // Python's escapes. After any other character the backslash stays.
  std::string read_escape() {
    constexpr std::string_view letters = "abfnrtv\\'\"";
    constexpr std::string_view meanings = "\a\b\f\n\r\t\v\\'\"";
    if (const std::size_t octal = end_of_run(rest_.substr(0, 3), "01234567"); octal > 0)
      return read_code(octal, 8);
    const char letter = take(1).front();
    if (const std::size_t at = letters.find(letter); at != npos) return {meanings[at]};
    if (const std::size_t at = std::string_view{"xuU"}.find(letter); at != npos)
      return read_code(2U << at, 16);
    if (letter == 'N') throw Fault{"\\N{...} escapes are not supported", line_};
    return letter == '\n' ? std::string{} : std::string{'\\', letter};
  }

  std::string read_code(std::size_t size, int base) {
    const std::string_view written = take(size);
    const std::uint32_t code = parse_number<std::uint32_t>(written, base).value_or(UINT32_MAX);
    if (written.size() != size || code > 0x10FFFF || is_surrogate(code)) {
      throw Fault{fmt::format("\"{}\" in an escape is not a character's number", written), line_};
    }
    std::string text;
    append_utf8(text, code);
    return text;
  }

  std::string_view source_, rest_;
  int line_ = 1;
  int open_braces_ = 0;  // Inside a dict, "}}" does not close the tag.
  std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> tokenize(std::string_view source) {
  std::string text = replace(replace(source, "\r\n", "\n", -1), "\r", "\n", -1);
  if (text.ends_with('\n')) text.pop_back();
  return Lexer{text}.run();
}

}  // namespace inferometer::expr::jinja
