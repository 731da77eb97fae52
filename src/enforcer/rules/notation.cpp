#include "enforcer/rules/notation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "enforcer/regex.hpp"

namespace inferometer::enforcer {
namespace {

// The anchors "^" and "$" become empty sequences, as xgrammar ignores them.
Term term_of(const Expression& expression, auto&& character) {
  if (expression.kind == Expression::Kind::character) return character(expression.characters);
  Term term{.min = expression.min, .max = expression.max};
  if (expression.kind == Expression::Kind::either) term.kind = Term::Kind::either;
  if (expression.kind == Expression::Kind::repeat) term.kind = Term::Kind::repeat;
  for (const Expression& part : expression.parts) term.parts.push_back(term_of(part, character));
  return term;
}

}  // namespace

Notation::Notation(std::string_view text, Budget& budget) : text_{text}, budget_{budget} {
  if (text_.starts_with("\xEF\xBB\xBF")) text_.remove_prefix(3);
  definitions_.rules.emplace_back();
}

void Notation::refuse(std::size_t where, std::string_view problem) const {
  const std::string_view before = text_.substr(0, where);
  const std::string_view line = before.substr(before.rfind('\n') + 1);
  throw Error{fmt::format("line {}, column {} of the grammar: {}", std::ranges::count(before, '\n') + 1,
                          std::ssize(line) - std::ranges::count_if(line, is_utf8_continuation) + 1, problem)};
}

void Notation::refuse_unsupported(std::size_t where, std::string_view what) const {
  refuse(where, fmt::format("{} is not supported; write it with plain rules", printable(excerpt(what, 60))));
}

bool Notation::takes(std::string_view text) {
  const bool found = sees(text);
  at_ += found ? text.size() : 0;
  return found;
}

void Notation::expect(std::string_view text, std::string_view purpose) {
  skip_space();
  if (!takes(text)) refuse(at_, fmt::format("expected \"{}\" {}", text, purpose));
}

void Notation::skip_line() {
  while (!at_line_end()) ++at_;
}

bool Notation::sees_name_part(std::size_t ahead) const {
  const char c = peek(ahead);
  return (c > 0 && std::isalnum(c) != 0) || c == '_' || (c == '-' && peek(ahead + 1) != '>');
}

char32_t Notation::next_character() {
  if (takes("\\")) return escape();
  const Utf8Character found = read_utf8(text_.substr(at_));
  if (!found.valid) refuse(at_, "this is not UTF-8; save the grammar in that encoding");
  at_ += found.size;
  return found.code;
}

char32_t Notation::hex_digits(std::size_t count) {
  const std::string_view digits = text_.substr(at_, count);
  std::uint32_t code = 0;
  if (std::from_chars(digits.begin(), digits.end(), code, 16).ptr != digits.end() || digits.size() < count)
    refuse(at_, fmt::format("this escape needs {} hex digits", count));
  if (code > last_code) refuse(at_, "this escape names no character; the last is \\U0010FFFF");
  at_ += count;
  return code;
}

std::u32string Notation::quoted() {
  expect("\"", "to start a string");
  const std::size_t opening = at_ - 1;
  std::u32string text;
  while (!takes("\"")) {
    if (at_end()) refuse(opening, "this string never ends; close it with a quote");
    text += next_character();
  }
  return text;
}

std::optional<std::uint32_t> Notation::number() {
  skip_space();
  std::optional<std::uint32_t> value;
  for (const std::size_t start = at_; peek() >= '0' && peek() <= '9'; ++at_) {
    value = value.value_or(0) * 10 + static_cast<std::uint32_t>(peek() - '0');
    if (*value > max_repeats)
      refuse(start, fmt::format("this count exceeds the limit of {} repeats", with_commas(max_repeats)));
  }
  skip_space();
  return value;
}

// Only the options that leave the language as it is.
void Notation::read_options() {
  if (!takes("[")) return;
  do {
    skip_space();
    const std::size_t start = at_;
    while (sees_name_part()) ++at_;
    const std::string_view name = text_.substr(start, at_ - start);
    if (name != "capture" && name != "temperature")
      refuse_unsupported(start, fmt::format("the rule option \"{}\"", name));
    while (!at_line_end() && peek() != ',' && peek() != ']') {
      if (peek() == '"')
        quoted();
      else
        ++at_;
    }
  } while (takes(","));
  expect("]", "after the rule's options");
}

Term Notation::either(std::size_t depth) {
  if (depth > max_nesting) refuse_over_limit("the grammar", max_nesting, "nested groups");
  Term result{Term::Kind::either};
  do {
    count_part();
    Term sequence;
    while (std::optional<Term> part = element(depth)) {
      for (std::size_t stacked = 0; std::optional<Term> outer = repeat_operator(); ++stacked) {
        if (stacked == 3) refuse(at_ - 1, "too many repeats follow each other; keep one");
        outer->parts.push_back(std::move(*part));
        part.swap(outer);
      }
      sequence.parts.push_back(std::move(*part));
    }
    result.parts.push_back(sequence.parts.size() == 1 ? std::move(sequence.parts.front())
                                                      : std::move(sequence));
  } while (takes("|"));
  return result.parts.size() == 1 ? std::move(result.parts.front()) : std::move(result);
}

Term Notation::group(std::string_view closing, std::size_t depth) {
  const std::size_t opening = at_ - 1;
  Term inside = either(depth + 1);
  if (!takes(closing)) refuse(opening, fmt::format("this group never ends; close it with \"{}\"", closing));
  return inside;
}

std::optional<Term> Notation::repeat_operator() {
  skip_space();
  if (takes("*")) return repeat(0, none);
  if (takes("+")) return repeat(1, none);
  if (takes("?")) return repeat(0, 1);
  const std::size_t start = at_;
  if (takes("{")) {
    const auto min = number();
    const auto max = takes(",") ? number().value_or(none) : min;
    if (min && max == none) takes("-1");  // How xgrammar prints that there is no limit.
    if (!max || !takes("}")) refuse(start, "this is not a count; write {2}, {2,} or {2,5}");
    return repeat(min.value_or(0), *max);
  }
  if (!takes("~")) return std::nullopt;
  const auto min = number();
  const auto max = takes("..") ? number() : min;
  if (!min || !max) refuse(start, "this is not a count; write ~2 or ~2..5");
  return repeat(*min, *max);
}

Term Notation::repeat(std::uint32_t min, std::uint32_t max) const {
  if (min > max) refuse(at_ - 1, "this count runs backwards; put the smaller number first");
  return {Term::Kind::repeat, none, min, max};
}

void Notation::count_part() {
  if (++parts_ > max_grammar_parts) refuse_over_limit("the grammar", max_grammar_parts, "parts");
}

Term Notation::character(const Characters& characters) {
  count_part();
  budget_.spend(characters.size());
  // No text holds a surrogate.
  const bool is_low = characters.size() == 1 && characters.front().last < 0xD800;
  std::vector<std::uint32_t> ends;
  for (const Range range : is_low ? characters : all_but(all_but(characters)))
    ends.insert(ends.end(), {range.first, range.last});
  return {Term::Kind::character, definitions_.sets.intern(ends)};
}

Term Notation::literal(std::u32string_view text, bool ignore_case) {
  Term sequence;
  for (const char32_t code : text) {
    const bool has_twin = ignore_case && (code | 0x20U) >= 'a' && (code | 0x20U) <= 'z';
    const char32_t twin = code ^ 0x20U;
    sequence.parts.push_back(
        character(has_twin ? Characters{{code, code}, {twin, twin}} : Characters{{code, code}}));
  }
  return sequence.parts.size() == 1 ? std::move(sequence.parts.front()) : std::move(sequence);
}

Term Notation::regex(std::string_view pattern, std::string_view flags, std::size_t where) {
  std::string source;
  for (const char flag : flags) {
    if (flag == 'i' || flag == 's')
      source += fmt::format("(?{})", flag);
    else if (flag != 'u')
      refuse(where, "a regex takes only the flags i, s and u");
  }
  try {
    return term_of(parse_regex(source.append(pattern), all_but({}), budget_),
                   [&](const Characters& characters) { return character(characters); });
  } catch (const Error& error) {
    refuse(where, error.diagnostics().front().problem);
  }
}

Notation::Name& Notation::entry(std::string_view name, std::size_t where) {
  count_part();
  const auto rule = static_cast<std::uint32_t>(definitions_.rules.size());
  const auto [found, is_new] = names_.try_emplace(name, Name{rule, where});
  if (is_new) definitions_.rules.emplace_back();
  return found->second;
}

Term Notation::call(std::string_view name, std::size_t where) {
  return {Term::Kind::call, entry(name, where).rule};
}

bool Notation::is_defined(std::string_view name) { return entry(name, at_).defined; }

void Notation::define(std::string_view name, Term body) {
  Name& found = entry(name, at_);
  found.defined = true;
  definitions_.rules[found.rule] = std::move(body);
}

Definitions Notation::finish(std::string_view root, Term whole) {
  if (!is_defined(root))
    throw Error{fmt::format("the grammar has no rule \"{}\"; give that name to the whole output", root)};
  for (const auto& [name, found] : names_) {
    if (found.defined) continue;
    refuse(found.first_use, fmt::format("the rule \"{}\" is not defined; define it, or put text in quotes",
                                        excerpt(name, 60)));
  }
  definitions_.rules.front() = std::move(whole);
  return std::move(definitions_);
}

}  // namespace inferometer::enforcer
