#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text.hpp"
#include "conformance/grammar/productions.hpp"

// What the readers of the notations are made of. Each throws a Gap.
namespace inferometer::conformance {

constexpr std::size_t max_grammar_depth = 200;

// A place in a grammar's text.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : rest{text}, text_{text} {}

  [[noreturn]] void mistake(std::string_view problem) const;
  [[noreturn]] void unsupported(std::string_view what) const;

  bool sees_any(std::string_view bytes) const { return !rest.empty() && bytes.find(rest[0]) != npos; }
  bool eat(std::string_view prefix);
  void need(std::string_view prefix, std::string_view purpose);
  std::string_view eat_all(std::string_view bytes);
  std::string_view eat_until(std::string_view bytes);
  char32_t character();
  char32_t hex(std::size_t digits);

  std::string_view rest;

 private:
  std::string_view text_;
};

struct Count {
  std::uint32_t least = 0;
  std::optional<std::uint32_t> most;
};

// "*", "+", "?", "{2}", "{2,}", "{,5}" or "{2,5}". Moves on only if there is one.
std::optional<Count> read_count(Cursor& cursor);
std::optional<std::uint32_t> read_number(Cursor& cursor);
// Skips "[capture]" and the like, before a rule's definition.
void skip_rule_options(Cursor& cursor);

class ProductionsBuilder {
 public:
  Symbol terminal(Terminal terminal);
  Symbol letter(char32_t code);
  Symbol pattern(const std::string& regex, const Cursor& where);  // For one character.
  Symbol choice(std::vector<Symbols> alternatives);
  Symbol repeat(Symbol part, Count count, const Cursor& where);

  Symbol named(std::string_view name, const Cursor& where);
  // False if that replaces a definition.
  bool define(std::string_view name, Symbol body, const Cursor& where);
  Productions finish(std::string_view root_name, Symbol root);

 private:
  struct Named {
    Symbol symbol;
    Cursor first_use;
  };

  Productions result_;
  std::map<std::string_view, Named> names_;
  std::map<char32_t, Symbol> letters_;
  std::map<std::string, Symbol> patterns_;
  std::size_t size_ = 0;
};

// Errors are reported at `where`.
Symbol read_embedded_regex(std::string_view pattern, std::string_view flags, const Cursor& where,
                           ProductionsBuilder& builder);
Productions read_gbnf(std::string_view text);
Productions read_lark(std::string_view text);

}  // namespace inferometer::conformance
