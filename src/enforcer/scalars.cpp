#include "enforcer/scalars.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/error.hpp"
#include "base/text.hpp"
#include "enforcer/regex.hpp"

namespace inferometer::enforcer {
namespace {

std::u32string codes(std::string_view text) { return code_points(text, "the schema"); }

// As the schema has it, and as a program would print it.
std::vector<std::string> spellings(const Json& value) {
  if (!value.data.is_number() || value.data.text.find_first_of(".eE") == std::string::npos)
    return {value.data.text};
  std::array<char, 400> buffer{};
  const auto number = static_cast<double>(value.number);
  const std::string shortest{buffer.data(), std::to_chars(buffer.begin(), buffer.end(), number).ptr};
  const std::string fixed{buffer.data(),
                          std::to_chars(buffer.begin(), buffer.end(), number, std::chars_format::fixed).ptr};
  return {value.data.text, shortest, fixed};
}

std::string describe(const std::optional<Bound>& bound) {
  return bound ? fmt::format("{:a}{}", bound->value, bound->strict ? "!" : "") : "";
}

}  // namespace

std::uint32_t Scalars::node(const std::string& name, bool quoted, const std::function<Automaton()>& make,
                            Counts length) {
  budget_.spend(10 + name.size() / 8);
  if (const auto found = nodes_.find(name); found != nodes_.end()) return found->second;
  Automaton automaton = make();
  budget_.spend(50 + 2 * (automaton.size() + automaton.edge_count()));
  const auto lexeme = static_cast<std::uint32_t>(grammar_.lexemes.size());
  const auto id = static_cast<std::uint32_t>(grammar_.nodes.size());
  grammar_.lexemes.push_back({std::move(automaton), quoted});
  grammar_.nodes.push_back({.lexeme = lexeme, .min = length.min, .max = length.max});
  if (!name.empty()) nodes_[name] = id;
  return id;
}

const Automaton& Scalars::rule(const Json& keyword) {
  const std::string name = keyword.data.key + keyword.data.text;
  if (const auto found = rules_.find(name); found != rules_.end()) return found->second;
  if (keyword.data.key == "format") {
    return rules_[name] = compile_regex(*format_regex(keyword.data.text), Match::whole, alphabet_, budget_);
  }
  try {
    return rules_[name] = compile_regex(keyword.data.text, Match::anywhere, alphabet_, budget_);
  } catch (const Error& error) {
    keyword.refuse("is refused: " + error.diagnostics().front().problem);
  }
}

std::vector<const Json*> Scalars::rules(const Facts& facts) {
  std::vector<const Json*> found = facts.all("pattern");
  for (const Json* format : facts.all("format")) {
    const auto regex = format_regex(format->data.text);
    if (!regex) format->refuse(fmt::format("cannot be enforced for \"{}\"", excerpt(format->data.text, 60)));
    if (!regex->empty()) found.push_back(format);
  }
  return found;
}

std::uint32_t Scalars::string(const Facts& facts) {
  const std::vector<const Json*> keywords = rules(facts);
  std::string name = fmt::format("string {} {}", facts.length.min, facts.length.max);
  for (const Json* keyword : keywords)
    name += fmt::format(" {} {} {}", keyword->data.key, keyword->data.text.size(), keyword->data.text);
  // A counter serves for the least length only where any character will do.
  const bool counted = keywords.empty() && alphabet_ == all_but({});
  const auto make = [&] {
    if (keywords.empty()) return at_least(counted ? 0 : facts.length.min, alphabet_, budget_);
    Automaton result = rule(*keywords.front());
    for (const Json* keyword : std::span{keywords}.subspan(1)) result = both(result, rule(*keyword), budget_);
    if (facts.length.min == 0) return result;
    return both(result, at_least(facts.length.min, all_but({}), budget_), budget_);
  };
  return node(name, true, make, {counted ? facts.length.min : 0, facts.length.max});
}

std::vector<std::uint32_t> Scalars::numbers(const Facts& facts) {
  const Interval& interval = facts.interval;
  const bool fractions = (facts.types & types::fraction) != 0;
  if (!interval.low && !interval.high && facts.multiple_of == 1) {
    const std::string regex =
        std::string{R"(-?(0|[1-9]\d*))"} + (fractions ? R"((\.\d+)?([eE][+-]?\d+)?)" : "");
    return {node(regex, false, [&] { return compile_regex(regex, Match::whole, alphabet_, budget_); })};
  }
  const std::string name =
      fmt::format("{} {} {}", describe(interval.low), describe(interval.high), facts.multiple_of);
  std::vector result{
      node("integer " + name, false, [&] { return integers(interval, facts.multiple_of, budget_); })};
  if (fractions)
    result.push_back(node("decimal " + name, false, [&] { return decimals(interval, budget_); }));
  return result;
}

std::vector<std::uint32_t> Scalars::constants(const Facts& facts) {
  std::vector<std::u32string> bare;
  std::vector<std::u32string> quoted;
  for (const Json* value : *facts.constants) {
    if ((type_of(*value) & facts.types & ~(types::array | types::object)) == 0) continue;
    for (const std::string& text : spellings(*value)) {
      (value->data.is_text() ? quoted : bare).push_back(codes(text));
    }
  }
  for (const Json* keyword : quoted.empty() ? std::vector<const Json*>{} : rules(facts)) {
    const Automaton& automaton = rule(*keyword);
    std::erase_if(quoted, [&](const std::u32string& text) {
      budget_.spend(1 + text.size());
      return !automaton.matches(text);
    });
  }
  std::vector<std::uint32_t> result;
  if (!bare.empty()) result.push_back(node({}, false, [&] { return one_of(bare, budget_); }));
  if (!quoted.empty()) result.push_back(node({}, true, [&] { return one_of(quoted, budget_); }));
  return result;
}

std::vector<std::uint32_t> Scalars::fitting(const Facts& facts) {
  if (facts.constants) return constants(facts);
  std::vector<std::uint32_t> result;
  if ((facts.types & types::number) != 0) result = numbers(facts);
  if ((facts.types & types::string) != 0) result.push_back(string(facts));
  if ((facts.types & types::boolean) != 0) {
    result.push_back(node("boolean", false, [&] { return one_of({U"true", U"false"}, budget_); }));
  }
  if ((facts.types & types::null) != 0)
    result.push_back(node("null", false, [&] { return one_of({U"null"}, budget_); }));
  return result;
}

std::uint32_t Scalars::key(std::string_view name) {
  return node("key " + std::string{name}, true, [&] { return one_of({codes(name)}, budget_); });
}

std::uint32_t Scalars::other_key(const std::vector<std::string_view>& listed) {
  return node(listed.empty() ? "any key" : "", true, [&] {
    std::vector<std::u32string> names(listed.size());
    std::ranges::transform(listed, names.begin(), codes);
    return all_but(one_of(std::move(names), budget_), alphabet_, budget_);
  });
}

}  // namespace inferometer::enforcer
