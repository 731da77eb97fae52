#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "base/utf8.hpp"
#include "enforcer/rules/notation.hpp"

namespace inferometer::enforcer {
namespace {

class Ebnf final : Notation {
 public:
  using Notation::Notation;

  Definitions read() {
    for (skip_space(); !at_end();) {
      const std::string_view rule = name();
      if (rule.empty()) refuse(at_, "expected a rule, such as: root ::= \"text\"");
      read_options();
      expect("::=", "after the rule's name");
      define(rule, either(0));  // As in llama.cpp, a later definition replaces an earlier one.
      // What follows "(=" only tells xgrammar what the other rules say already.
      if (takes("(=")) group(")", 0);
      skip_space();
      if (sees(")")) refuse(at_, "this \")\" closes nothing; remove it, or put it in quotes");
    }
    return finish("root", call("root", 0));
  }

 private:
  void skip_space() override {
    while (takes(" ") || takes("\t") || takes("\n") || takes("\r") || sees("#")) {
      if (sees("#")) skip_line();
    }
  }

  // A dot is part of a name to xgrammar, and any character to llama.cpp.
  std::string_view name() {
    const std::size_t start = at_;
    while (sees_name_part() || (at_ > start && peek() == '.' && sees_name_part(1))) ++at_;
    return text_.substr(start, at_ - start);
  }

  // After a name. Options look like a class of characters until the "::=".
  bool sees_definition() {
    const std::size_t start = at_;
    if (sees("[")) {
      while (!at_line_end() && !takes("]")) ++at_;
    }
    skip_space();
    const bool found = sees("::=");
    at_ = start;
    return found;
  }

  std::optional<Term> element(std::size_t depth) override {
    skip_space();
    const std::size_t start = at_;
    if (at_end() || sees("|") || sees(")") || sees("(=")) return std::nullopt;
    if (sees("\"")) return literal(quoted());
    if (takes("[")) return bracket();
    if (takes("(")) return group(")", depth);
    if (takes(".")) return character(all_but({}));
    if (sees("<") || sees("!<")) refuse_unsupported(start, "a token in angle brackets");
    const std::string_view word = name();
    if (word.empty())
      refuse(start, "expected a string, a [class], a rule's name or a group; put text in double quotes");
    if (sees_definition()) {
      at_ = start;
      return std::nullopt;
    }
    if (word == "Regex" && takes("(")) return regex_macro(start);
    for (const char* macro : {"Substring", "TagDispatch", "Token", "ExcludeToken", "TokenTagDispatch"}) {
      if (word == macro && sees("(")) refuse_unsupported(start, fmt::format("the macro {}", word));
    }
    return call(word, start);
  }

  Term bracket() {
    const std::size_t opening = at_ - 1;
    const bool negated = takes("^");
    const auto member = [&] {
      if (at_end()) refuse(opening, "this class never ends; close it with \"]\"");
      return next_character();
    };
    Characters members;
    while (!takes("]")) {
      const std::size_t start = at_;
      const char32_t first = member();
      const char32_t last = !sees("-]") && takes("-") ? member() : first;
      if (last < first) refuse(start, "this range runs backwards; swap its ends, or write the hyphen last");
      members.push_back({first, last});
    }
    return character(negated ? all_but(members) : members);
  }

  char32_t escape() override {
    if (takes("u")) return hex_digits(4);
    if (takes("U")) return hex_digits(8);
    if (takes("x")) return byte_escape();
    const char letter = peek();
    const std::size_t control = std::string_view{"abefnrtv0"}.find(letter);
    const bool is_itself = std::string_view{R"("'\/?^$.*+()[]{}|-)"}.find(letter) != std::string_view::npos;
    if (control == std::string_view::npos && !is_itself)
      refuse(at_ - 1, R"(this escape is unknown; write \\ for a backslash, and ranges such as 0-9 for \d)");
    ++at_;
    return is_itself ? static_cast<char32_t>(letter) : U"\a\b\x1B\f\n\r\t\v\0"[control];
  }

  char32_t byte_escape() {
    const std::string_view rest = text_.substr(at_);
    std::uint32_t code = 0;
    const auto [end, error] = std::from_chars(rest.begin(), rest.end(), code, 16);
    const auto digits = static_cast<std::size_t>(end - rest.begin());
    if (digits > 2 && error == std::errc{} && code <= last_code) {
      refuse(at_ - 2,
             "llama.cpp reads two hex digits after \\x, and xgrammar reads them all; "
             "write \\u with four digits, or \\U with eight");
    }
    return hex_digits(digits == 1 ? 1 : 2);
  }

  std::string quoted_bytes() {
    std::string bytes;
    for (const char32_t code : quoted()) append_utf8(bytes, code);
    return bytes;
  }

  Term regex_macro(std::size_t start) {
    const std::string pattern = quoted_bytes();
    std::string flags = "s";
    for (skip_space(); takes(","); skip_space()) {
      skip_space();
      const std::string_view argument = name();
      expect("=", "after the argument's name");
      skip_space();
      if (argument == "flags")
        flags = quoted_bytes();
      else if (argument != "json_string" || !takes("false"))
        refuse_unsupported(start, fmt::format("the argument \"{}\"", argument));
    }
    expect(")", "after the arguments");
    return regex(pattern, flags, start);
  }
};

}  // namespace

Definitions read_ebnf(std::string_view text, Budget& budget) { return Ebnf{text, budget}.read(); }

}  // namespace inferometer::enforcer
