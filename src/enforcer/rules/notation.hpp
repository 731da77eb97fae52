#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "enforcer/characters.hpp"
#include "enforcer/interner.hpp"
#include "enforcer/limits.hpp"

// Reads context-free grammars. Errors name the line and the column.
namespace inferometer::enforcer {

constexpr std::size_t max_grammar_parts = 400'000;  // Characters, names and branches.
constexpr std::uint32_t max_repeats = 100'000;

struct Term {
  enum class Kind : std::uint8_t { sequence, either, repeat, character, call };
  Kind kind = Kind::sequence;
  std::uint32_t id = none;  // Of a set of characters, or of a rule.
  std::uint32_t min = 0, max = 0;
  std::vector<Term> parts;
};

struct Definitions {
  std::vector<Term> rules;       // The first is the whole output.
  Interner<std::uint32_t> sets;  // The first and last character of each range.
};

// GBNF, with what xgrammar's EBNF adds.
Definitions read_ebnf(std::string_view text, Budget& budget);
// xgrammar's dialect.
Definitions read_lark(std::string_view text, Budget& budget);

// What the notations have in common.
class Notation {
 public:
  Notation(std::string_view text, Budget& budget);
  Notation(const Notation&) = delete;
  Notation& operator=(const Notation&) = delete;
  virtual ~Notation() = default;

 protected:
  virtual void skip_space() = 0;
  // Nothing where the sequence ends.
  virtual std::optional<Term> element(std::size_t depth) = 0;
  virtual char32_t escape() = 0;  // After its backslash.

  [[noreturn]] void refuse(std::size_t where, std::string_view problem) const;
  [[noreturn]] void refuse_unsupported(std::size_t where, std::string_view what) const;
  char peek(std::size_t ahead = 0) const { return at_ + ahead < text_.size() ? text_[at_ + ahead] : '\0'; }
  bool at_end() const { return at_ == text_.size(); }
  bool at_line_end() const { return at_end() || peek() == '\n' || peek() == '\r'; }
  bool sees(std::string_view text) const { return text_.substr(at_).starts_with(text); }
  bool takes(std::string_view text);
  void expect(std::string_view text, std::string_view purpose);
  void skip_line();
  bool sees_name_part(std::size_t ahead = 0) const;

  char32_t next_character();
  char32_t hex_digits(std::size_t count);
  std::u32string quoted();
  std::optional<std::uint32_t> number();
  void read_options();

  Term either(std::size_t depth);
  Term group(std::string_view closing, std::size_t depth);  // Just after its opening bracket.
  std::optional<Term> repeat_operator();
  Term repeat(std::uint32_t min, std::uint32_t max) const;
  Term character(const Characters& characters);
  Term literal(std::u32string_view text, bool ignore_case = false);
  Term regex(std::string_view pattern, std::string_view flags, std::size_t where);
  Term call(std::string_view name, std::size_t where);

  bool is_defined(std::string_view name);
  void define(std::string_view name, Term body);
  Definitions finish(std::string_view root, Term whole);

  std::string_view text_;
  std::size_t at_ = 0;

 private:
  struct Name {
    std::uint32_t rule = 0;
    std::size_t first_use = 0;
    bool defined = false;
  };
  Name& entry(std::string_view name, std::size_t where);
  void count_part();

  Budget& budget_;
  Definitions definitions_;
  std::map<std::string_view, Name> names_;
  std::size_t parts_ = 0;
};

}  // namespace inferometer::enforcer
