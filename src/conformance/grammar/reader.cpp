#include "conformance/grammar/reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "base/characters.hpp"
#include "base/error.hpp"
#include "base/utf8.hpp"
#include "conformance/checker.hpp"

namespace inferometer::conformance {
namespace {

constexpr std::size_t max_symbols = 2'000'000;
constexpr std::size_t max_terminals = 400'000;
constexpr std::size_t max_patterns = 10'000;

[[noreturn]] void give_up_on_size() {
  throw Gap{false, "the grammar, with its repeats written out, is too large to check"};
}

std::string located(std::string_view before, std::string_view problem) {
  return fmt::format("line {}, column {} of the grammar: {}", 1 + std::ranges::count(before, '\n'),
                     1 + codes_of(before.substr(before.rfind('\n') + 1)).size(), problem);
}

}  // namespace

void Cursor::mistake(std::string_view problem) const {
  throw Gap{true, located(text_.substr(0, text_.size() - rest.size()), problem)};
}

void Cursor::unsupported(std::string_view what) const {
  throw Gap{false,
            located(text_.substr(0, text_.size() - rest.size()), std::string{what} + " cannot be checked")};
}

bool Cursor::eat(std::string_view prefix) {
  if (!rest.starts_with(prefix)) return false;
  rest.remove_prefix(prefix.size());
  return true;
}

void Cursor::need(std::string_view prefix, std::string_view purpose) {
  if (!eat(prefix)) mistake(fmt::format("add \"{}\" {}", prefix, purpose));
}

std::string_view Cursor::eat_all(std::string_view bytes) {
  const std::string_view run = rest.substr(0, rest.find_first_not_of(bytes));
  rest.remove_prefix(run.size());
  return run;
}

std::string_view Cursor::eat_until(std::string_view bytes) {
  const std::string_view run = rest.substr(0, rest.find_first_of(bytes));
  rest.remove_prefix(run.size());
  return run;
}

char32_t Cursor::character() {
  if (rest.empty()) mistake("the text ends too soon; finish the escape");
  const Utf8Character first = read_utf8(rest);
  if (!first.valid) mistake("the text is not UTF-8; save it as that");
  rest.remove_prefix(first.size);
  return first.code;
}

char32_t Cursor::hex(std::size_t digits) {
  std::uint32_t code = 0;
  const std::string_view text = rest.substr(0, digits);
  if (text.size() < digits || std::from_chars(text.begin(), text.end(), code, 16).ptr != text.end())
    mistake(fmt::format("write {} hex digits here", digits));
  if (code > 0x10FFFF) mistake("there is no such character; write at most 10FFFF");
  rest.remove_prefix(digits);
  return code;
}

std::optional<std::uint32_t> read_number(Cursor& cursor) {
  cursor.eat_all(" \t\r\n");
  const std::string_view digits = cursor.eat_all("0123456789");
  if (digits.empty()) return std::nullopt;
  std::uint32_t number = 0;
  if (std::from_chars(digits.begin(), digits.end(), number).ec != std::errc{}) give_up_on_size();
  cursor.eat_all(" \t");
  return number;
}

std::optional<Count> read_count(Cursor& cursor) {
  if (cursor.eat("*")) return Count{0};
  if (cursor.eat("+")) return Count{1};
  if (cursor.eat("?")) return Count{0, 1};
  Cursor ahead = cursor;
  if (!ahead.eat("{")) return std::nullopt;
  const std::optional<std::uint32_t> least = read_number(ahead);
  const bool has_comma = ahead.eat(",");
  const Count count{least.value_or(0), has_comma ? read_number(ahead) : least};
  if (least && !count.most) ahead.eat("-1");
  ahead.eat_all(" \t\r\n");
  if ((!least && !has_comma) || !ahead.eat("}")) return std::nullopt;
  cursor = ahead;
  return count;
}

void skip_rule_options(Cursor& cursor) {
  if (!cursor.eat("[")) return;
  do {
    const Cursor start = cursor;
    const std::string_view option = trim(cursor.eat_until("=,]\n"));
    if (option != "capture" && option != "temperature")
      start.unsupported(fmt::format("the option \"{}\"", printable(excerpt(option, 40))));
    for (cursor.eat_until("\",]\n"); cursor.eat("\""); cursor.eat_until("\",]\n")) {
      cursor.eat_until("\"");
      cursor.eat("\"");
    }
  } while (cursor.eat(","));
  cursor.need("]", "after the options");
}

Symbol ProductionsBuilder::terminal(Terminal terminal) {
  if (result_.terminals.size() == max_terminals) give_up_on_size();
  result_.terminals.push_back(std::move(terminal));
  return {Symbol::Kind::terminal, static_cast<std::uint32_t>(result_.terminals.size() - 1)};
}

Symbol ProductionsBuilder::letter(char32_t code) {
  if (!letters_.contains(code)) letters_.emplace(code, terminal({{{code, code}}}));
  return letters_.at(code);
}

Symbol ProductionsBuilder::pattern(const std::string& regex, const Cursor& where) {
  if (const auto found = patterns_.find(regex); found != patterns_.end()) return found->second;
  if (patterns_.size() == max_patterns) give_up_on_size();
  try {
    return patterns_[regex] = terminal({.regex = Regex{regex, Regex::Extent::whole_text}});
  } catch (const Error& error) {
    where.unsupported(fmt::format("a regex that PCRE2 refuses ({})", error.diagnostics().front().problem));
  }
}

Symbol ProductionsBuilder::choice(std::vector<Symbols> alternatives) {
  if (alternatives.size() == 1 && alternatives[0].size() == 1) return alternatives[0][0];
  for (const Symbols& symbols : alternatives) size_ += 1 + symbols.size();
  if (size_ > max_symbols) give_up_on_size();
  result_.rules.push_back(std::move(alternatives));
  return {Symbol::Kind::rule, static_cast<std::uint32_t>(result_.rules.size() - 1)};
}

Symbol ProductionsBuilder::repeat(Symbol part, Count count, const Cursor& where) {
  if (count.most && *count.most < count.least) where.mistake("the count is backwards; swap its numbers");
  if (count.most.value_or(count.least) > max_symbols) give_up_on_size();
  Symbols whole(count.least, part);
  if (!count.most) {
    const Symbol itself{Symbol::Kind::rule, static_cast<std::uint32_t>(result_.rules.size())};
    whole.push_back(choice({{}, {itself, part}}));
  } else if (*count.most > count.least) {
    Symbol more = choice({{}, {part}});
    for (std::uint32_t i = count.least + 1; i < *count.most; ++i) more = choice({{}, {part, more}});
    whole.push_back(more);
  }
  return choice({std::move(whole)});
}

Symbol ProductionsBuilder::named(std::string_view name, const Cursor& where) {
  if (!names_.contains(name)) names_.emplace(name, Named{choice({}), where});
  return names_.at(name).symbol;
}

bool ProductionsBuilder::define(std::string_view name, Symbol body, const Cursor& where) {
  const std::uint32_t rule = named(name, where).index;
  return std::exchange(result_.rules[rule], {{body}}).empty();
}

Productions ProductionsBuilder::finish(std::string_view root_name, Symbol root) {
  if (result_.rules[names_.at(root_name).symbol.index].empty())
    throw Gap{true, fmt::format("the grammar lacks the rule \"{}\"; add it, for the whole reply", root_name)};
  for (const auto& [name, use] : names_) {
    if (!result_.rules[use.symbol.index].empty()) continue;
    use.first_use.mistake(
        fmt::format("no rule is named \"{}\"; add one, or put text in double quotes", excerpt(name, 60)));
  }
  result_.root = root.index;
  return std::move(result_);
}

Productions read_productions(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  for (Cursor lines{text}; !lines.rest.empty(); lines.eat("\n")) {
    const std::string_view line = lines.eat_until("\n");
    if (line.substr(0, std::min(line.find('#'), line.find("//"))).find("::=") != npos) return read_gbnf(text);
  }
  return read_lark(text);
}

}  // namespace inferometer::conformance
