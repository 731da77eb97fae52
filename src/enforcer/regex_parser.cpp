#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "base/error.hpp"
#include "base/utf8.hpp"
#include "enforcer/regex.hpp"

namespace inferometer::enforcer {
namespace {

// The two dialects read \d, \w and \s differently. Only what both match is allowed, so that output passes a
// validator of either kind.
struct Class {
  Characters ecma, python;

  static Class of(const Characters& characters) { return {characters, characters}; }
  Class negated() const { return {all_but(ecma), all_but(python)}; }
  std::size_t size() const { return ecma.size() + python.size(); }
};

// Python's wider sets are slow to make, and seldom matter.
Class shorthand(char32_t letter, bool negated, Dialects dialects) {
  if (letter == 's') {
    const Characters shared{{9, 13},          {32, 32},         {0xA0, 0xA0},
                            {0x1680, 0x1680}, {0x2000, 0x200A}, {0x2028, 0x2029},
                            {0x202F, 0x202F}, {0x205F, 0x205F}, {0x3000, 0x3000}};
    return {joined(shared, {{0xFEFF, 0xFEFF}}), joined(shared, {{0x1C, 0x1F}, {0x85, 0x85}})};
  }
  const Characters ascii =
      letter == 'd' ? Characters{{'0', '9'}} : Characters{{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}};
  if (dialects == Dialects::either)  // Here a set that is too wide does no harm.
    return {ascii, letter == 'd' ? *category("Nd") : joined(ascii, all_but({{0, 0xA9}}))};
  if (!negated) return Class::of(ascii);
  return {ascii, letter == 'd' ? *category("Nd") : joined(joined(ascii, *category("L")), *category("N"))};
}

class Parser {
 public:
  Parser(std::string_view pattern, Characters alphabet, Budget& budget, Dialects dialects)
      : text_{code_points(pattern, "the regex")},
        alphabet_{std::move(alphabet)},
        budget_{budget},
        dialects_{dialects} {}

  Expression whole(std::vector<LookAhead>* look_aheads) {
    const bool looks_ahead = look_aheads != nullptr && (sees(U"^(?=") || sees(U"^(?!"));
    if (looks_ahead) {
      takes(U"^");
      while (sees(U"(?=") || sees(U"(?!")) look_aheads->push_back(look_ahead());
    }
    Expression result = either(0);
    if (looks_ahead) {
      if (result.parts.size() > 1) refuse("a look-ahead cannot be enforced for only one side of a \"|\"");
      result = {Expression::Kind::sequence, {{Expression::Kind::start}, std::move(result)}};
    }
    if (at_ < text_.size()) refuse("a \")\" has no \"(\"");
    return result;
  }

 private:
  struct Flags {
    bool ignore_case = false, dot_all = false;
  };

  [[noreturn]] void refuse(std::string_view problem) const {
    throw Error{fmt::format("{} (character {} of the regex)", problem, std::max<std::size_t>(at_, 1))};
  }
  bool sees(std::u32string_view text) const {
    return std::u32string_view{text_}.substr(at_).starts_with(text);
  }
  bool takes(std::u32string_view text) {
    const bool found = sees(text);
    at_ += found ? text.size() : 0;
    return found;
  }
  char32_t next(std::string_view if_missing) {
    if (at_ == text_.size()) refuse(if_missing);
    return text_[at_++];
  }

  Expression either(std::size_t depth) {
    if (depth > max_nesting) refuse_over_limit("the regex", max_nesting, "nested groups");
    Expression result{Expression::Kind::either};
    do {
      Expression& sequence = result.parts.emplace_back();
      while (at_ < text_.size() && !sees(U"|") && !sees(U")"))
        sequence.parts.push_back(repeated(atom(depth)));
      budget_.spend(20);
    } while (takes(U"|"));
    return result;
  }

  std::optional<std::uint32_t> number() {
    std::optional<std::uint32_t> value;
    for (; at_ < text_.size() && text_[at_] >= '0' && text_[at_] <= '9'; ++at_) {
      value = value.value_or(0) * 10 + (text_[at_] - '0');
      if (*value > max_states) refuse_over_limit("a count in the regex", max_states, "repeats");
    }
    return value;
  }

  // A brace that starts no count is an ordinary character.
  std::optional<std::pair<std::uint32_t, std::uint32_t>> quantifier() {
    if (takes(U"*")) return {{0, none}};
    if (takes(U"+")) return {{1, none}};
    if (takes(U"?")) return {{0, 1}};
    const std::size_t start = at_;
    if (!takes(U"{")) return std::nullopt;
    const auto min = number();
    const auto max = takes(U",") ? number().value_or(none) : min;
    if (max && takes(U"}")) return {{min.value_or(0), *max}};
    at_ = start;
    return std::nullopt;
  }

  Expression repeated(Expression part) {
    const auto count = quantifier();
    if (!count) return part;
    if (count->first > count->second) refuse("a count runs backwards");
    if (takes(U"+")) refuse("possessive quantifiers cannot be enforced");
    takes(U"?");  // A lazy quantifier matches the same texts.
    Expression result{Expression::Kind::repeat, {}, {}, count->first, count->second};
    result.parts.push_back(std::move(part));
    return result;
  }

  Expression atom(std::size_t depth) {
    budget_.spend(40);
    if (quantifier()) refuse("there is nothing to repeat");
    if (takes(U"(")) return group(depth);
    if (takes(U"^") || takes(U"\\A")) return {Expression::Kind::start};
    if (takes(U"$") || takes(U"\\Z")) return end();
    if (takes(U"\\z")) return {Expression::Kind::end};
    if (takes(U"\\b") || takes(U"\\B")) refuse("word boundaries (\\b, \\B) cannot be enforced");
    if (takes(U"[")) return bracket();
    if (takes(U".")) {
      const Class line_ends{{{'\n', '\n'}, {'\r', '\r'}, {0x2028, 0x2029}}, {{'\n', '\n'}}};
      return character(flags_.dot_all ? Class{} : line_ends, true);
    }
    if (const auto found = named_class(false)) return character(*found, false);
    const char32_t code = single();
    return character(Class::of({{code, code}}), false);
  }

  // Python's "$" also matches before a final line feed.
  Expression end() const {
    if (dialects_ == Dialects::both) return {Expression::Kind::end};
    const Expression line_feed{Expression::Kind::character, {}, {{'\n', '\n'}}};
    return {Expression::Kind::sequence,
            {{Expression::Kind::repeat, {line_feed}, {}, 0, 1}, {Expression::Kind::end}}};
  }

  Expression character(Class set, bool negated) {
    budget_.spend(4 * (set.size() + alphabet_.size()));
    if (flags_.ignore_case) {
      budget_.spend(10'000);
      // Only Python pairs ASCII letters with others, such as "k" with the Kelvin sign.
      const bool ascii = !set.ecma.empty() && set.ecma.back().last < 0x80;
      set = {with_other_cases(set.ecma), with_other_cases(set.python)};
      if (ascii) set.ecma = common(set.ecma, {{0, 0x7F}});
    }
    // Negation turns what either dialect matches into what both do.
    Characters listed = negated == (dialects_ == Dialects::both) ? joined(set.ecma, set.python)
                                                                 : common(set.ecma, set.python);
    return {
        Expression::Kind::character, {}, negated ? common(all_but(listed), alphabet_) : std::move(listed)};
  }

  // What must not match is read generously, and the other way round.
  LookAhead look_ahead() {
    const bool negated = takes(U"(?!") || !takes(U"(?=");
    const Dialects outer = dialects_;
    const Characters alphabet = std::exchange(alphabet_, all_but({}));
    if (negated) dialects_ = outer == Dialects::both ? Dialects::either : Dialects::both;
    Expression expression = rest_of_group(0, flags_);
    dialects_ = outer;
    alphabet_ = alphabet;
    return {{Expression::Kind::sequence, {{Expression::Kind::start}, std::move(expression)}}, negated};
  }

  Expression group(std::size_t depth) {
    const Flags outer = flags_;
    if (takes(U"?=") || takes(U"?!") || takes(U"?<=") || takes(U"?<!")) {
      refuse(R"(look-behind cannot be enforced, nor look-ahead except just after a leading "^")");
    }
    if (takes(U"?P=")) refuse("back-references cannot be enforced");
    if (takes(U"?P<") || takes(U"?<")) {
      while (next("a group's name has no \">\"") != '>') continue;
    } else if (takes(U"?") && read_flags()) {
      return {};
    }
    return rest_of_group(depth, outer);
  }

  Expression rest_of_group(std::size_t depth, Flags outer) {
    Expression result = either(depth + 1);
    if (!takes(U")")) refuse("a \"(\" has no \")\"");
    flags_ = outer;
    return result;
  }

  // True for "(?i)", which holds from here on, and false for "(?i:".
  bool read_flags() {
    for (bool on = true;;) {
      const char32_t letter = next("a \"(\" has no \")\"");
      if (letter == ':' || letter == ')') return letter == ')';
      if (letter == '-')
        on = false;
      else if (letter == 'i')
        flags_.ignore_case = on;
      else if (letter == 's')
        flags_.dot_all = on;
      else
        refuse(
            "of the groups that start \"(?\", only plain ones, named ones and the flags i and s are "
            "supported");
    }
  }

  Expression bracket() {
    const bool negated = takes(U"^");
    Class set;
    // A "]" that comes first is a member, as in Python.
    for (bool first = true; first || !takes(U"]"); first = false) {
      if (at_ == text_.size()) refuse(R"(a "[" has no "]")");
      if (sees(U"[:")) refuse("POSIX classes such as [:alpha:] are not supported");
      std::optional<Class> more = named_class(negated);
      if (!more) more = Class::of({range()});
      budget_.spend(4 * more->size());
      set.ecma.insert(set.ecma.end(), more->ecma.begin(), more->ecma.end());
      set.python.insert(set.python.end(), more->python.begin(), more->python.end());
    }
    return character({tidied(set.ecma), tidied(set.python)}, negated);
  }

  Range range() {
    const char32_t first = single();
    if (sees(U"-]") || !takes(U"-")) return {first, first};
    const char32_t last = single();
    if (last < first) refuse("a range runs backwards");
    return {first, last};
  }

  std::optional<Class> named_class(bool under_negation) {
    if (!sees(U"\\") || at_ + 1 == text_.size()) return std::nullopt;
    const char32_t letter = text_[at_ + 1] | 0x20U;
    const bool negated = letter != text_[at_ + 1];
    if (letter != 'd' && letter != 'w' && letter != 's' && letter != 'p') return std::nullopt;
    at_ += 2;
    Class set = letter == 'p' ? property() : shorthand(letter, negated || under_negation, dialects_);
    budget_.spend(20 * set.size());
    if (!negated) return set;
    return Class{common(set.negated().ecma, alphabet_), common(set.negated().python, alphabet_)};
  }

  Class property() {
    std::string name;
    if (takes(U"{")) {
      while (!takes(U"}")) append_utf8(name, next(R"(a "\p{" has no "}")"));
    }
    const auto found = category(name);
    if (!found) refuse(R"(\p takes a general category, such as \p{L} or \p{Nd})");
    return Class::of(*found);
  }

  char32_t single() {
    const char32_t code = next("the regex ends too soon");
    if (code != '\\') return code;
    const char32_t letter = next("the regex ends in a backslash");
    if (const auto index = std::u32string_view{U"abfnrtv"}.find(letter); index != std::u32string_view::npos) {
      return U"\a\b\f\n\r\t\v"[index];
    }
    if (letter == 'x') return digits(2, 2, 16);
    if (letter == 'U') return digits(8, 8, 16);
    if (letter == 'u') return unicode_escape();
    if (letter == '0') return digits(0, 2, 8);
    if ((letter >= '1' && letter <= '9') || letter == 'k') refuse("back-references cannot be enforced");
    if ((letter | 0x20U) >= 'a' && (letter | 0x20U) <= 'z') {
      refuse(fmt::format("the escape \\{} is not supported here", static_cast<char>(letter)));
    }
    return letter;
  }

  char32_t unicode_escape() {
    if (takes(U"{")) {
      const char32_t code = digits(1, 6, 16);
      if (!takes(U"}")) refuse(R"(a "\u{" has no "}")");
      return code;
    }
    const char32_t code = digits(4, 4, 16);
    const std::size_t after = at_;
    if (code >> 10U == 0xD800 >> 10U && takes(U"\\u")) {
      const char32_t low = digits(4, 4, 16);
      if (low >> 10U == 0xDC00 >> 10U) return 0x10000 + ((code & 0x3FFU) << 10U) + (low & 0x3FFU);
    }
    at_ = after;
    return code;
  }

  char32_t digits(std::size_t min, std::size_t max, std::size_t base) {
    std::size_t value = 0;
    std::size_t count = 0;
    for (; count < max && at_ < text_.size(); ++count, ++at_) {
      const std::size_t digit =
          std::u32string_view{U"0123456789abcdef"}.find(text_[at_] < 'A' ? text_[at_] : text_[at_] | 0x20U);
      if (digit >= base) break;
      value = value * base + digit;
    }
    if (count < min || value > last_code) refuse("an escape does not name a character");
    return static_cast<char32_t>(value);
  }

  std::u32string text_;
  std::size_t at_ = 0;
  Flags flags_;
  Characters alphabet_;
  Budget& budget_;
  Dialects dialects_;
};

}  // namespace

Expression parse_regex(std::string_view pattern, const Characters& alphabet, Budget& budget,
                       Dialects dialects, std::vector<LookAhead>* look_aheads) {
  if (pattern.size() > max_source_bytes) refuse_over_limit("the regex", max_source_bytes, "bytes");
  return Parser{pattern, alphabet, budget, dialects}.whole(look_aheads);
}

}  // namespace inferometer::enforcer
