#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "enforcer/regex.hpp"
#include "enforcer/schema/builder.hpp"

namespace inferometer::enforcer {
namespace {

// As the schema has it, and as a program would print it.
std::vector<std::string> spellings(const Scalar& value) {
  if (!value.is_number() || value.text.find_first_of(".eE") == std::string::npos)
    return {std::string{value.text}};
  std::array<char, 400> buffer{};
  const auto number = static_cast<double>(value.number);
  const std::string shortest{buffer.data(), std::to_chars(buffer.begin(), buffer.end(), number).ptr};
  const std::string fixed{buffer.data(),
                          std::to_chars(buffer.begin(), buffer.end(), number, std::chars_format::fixed).ptr};
  return {std::string{value.text}, shortest, fixed};
}

void add_constants(Builder& builder, const std::vector<Scalar>& values, Types types, Nodes& nodes) {
  for (const bool quoted : {false, true}) {
    const Types wanted = types & (quoted ? types::string : ~types::string);
    std::string name;
    for (const Scalar& value : values) {
      if ((value.type & wanted) != 0) name += signature(value.text);
    }
    if (name.empty()) continue;
    nodes.push_back(builder.verbatim(builder.text((quoted ? "quoted " : "bare ") + name, quoted, [&] {
      std::vector<std::u32string> texts;
      for (const Scalar& value : values) {
        if ((value.type & wanted) == 0) continue;
        for (const std::string& text : spellings(value)) texts.push_back(codes_in_schema(text));
      }
      return one_of(std::move(texts), builder.budget);
    })));
  }
}

std::uint32_t string_node(Builder& builder, const Facts& facts) {
  const std::vector<TextRule> rules = facts.all(&Schema::texts);
  std::vector<Scalar> excluded = facts.all(&Schema::excluded);
  std::erase_if(excluded, [](const Scalar& value) { return value.type != types::string; });
  std::string name = fmt::format("string {} {} ", facts.length.min, facts.length.max);
  for (const TextRule& rule : rules) name += signature(rule);
  for (const Scalar& value : excluded) name += signature(value.text);
  // A counter serves for the least length only where any character will do.
  const bool counted = rules.empty() && excluded.empty() && builder.options.alphabet.empty();
  const auto make = [&] { return builder.texts.fitting(rules, counted ? 0 : facts.length.min, excluded); };
  return builder.text(name, true, make, {counted ? facts.length.min : 0, facts.length.max});
}

// What is left between the excluded numbers.
std::vector<Interval> intervals_of(const Facts& facts) {
  std::vector<long double> holes;
  for (const Scalar& value : facts.all(&Schema::excluded)) {
    if (value.is_number()) holes.push_back(value.number);
  }
  sort_unique(holes);
  std::vector<Interval> intervals{facts.interval};
  for (const long double hole : holes) {
    // One past 64 bits was rounded when it was read.
    const long double margin = hole >= 0x1p64L || hole <= -0x1p63L ? std::abs(hole) * 0x1p-52L : 0;
    Interval above = intervals.back();
    above.raise_low({hole + margin, true});
    intervals.back().lower_high({hole - margin, true});
    intervals.push_back(above);
  }
  std::erase_if(intervals, [](const Interval& interval) { return interval.is_empty(); });
  return intervals;
}

std::string describe(const std::optional<Bound>& bound) {
  return bound ? fmt::format("{:a}{}", bound->value, bound->strict ? "!" : "") : "";
}

void add_numbers(Builder& builder, const Facts& facts, const Interval& interval, Nodes& nodes) {
  Budget& budget = builder.budget;
  const bool whole = facts.may_be(types::integer);
  const bool fractions = facts.may_be(types::fraction);
  std::vector<Step> steps = facts.all(&Schema::steps);
  if (!whole) steps.push_back({nullptr, true});
  if (!interval.low && !interval.high && steps.empty()) {
    static const std::array<Automaton, 2> unbounded = [] {
      Budget once;
      const auto compile = [&](const char* regex) {
        return compile_regex(regex, Match::whole, all_but({}), once);
      };
      return std::array{compile(R"(-?(0|[1-9]\d*))"), compile(R"(-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?)")};
    }();
    nodes.push_back(
        builder.text(fractions ? "number" : "integer", false, [&] { return unbounded[fractions ? 1 : 0]; }));
    return;
  }
  std::string name = fmt::format(" {} {}", describe(interval.low), describe(interval.high));
  for (const Step& step : steps)
    name += (step.negated ? " -" : " +") + (step.keyword ? step.keyword->data.text : "1");
  if (whole)
    nodes.push_back(builder.text("integer" + name, false, [&] { return integers(interval, steps, budget); }));
  if (!fractions) return;
  nodes.push_back(builder.text("decimal" + name, false, [&] { return decimals(interval, steps, budget); },
                               {0, longest_decimal(steps)}));
  if (steps.empty())
    nodes.push_back(builder.text("tiny" + name, false, [&] { return tiny_numbers(interval, budget); }));
}

}  // namespace

void add_scalars(Builder& builder, const Facts& facts, Nodes& nodes) {
  if (facts.constants) {
    add_constants(builder, *facts.constants, facts.types, nodes);
    return;
  }
  if (facts.may_be(types::number)) {
    for (const Interval& interval : intervals_of(facts)) add_numbers(builder, facts, interval, nodes);
  }
  if (facts.may_be(types::string)) nodes.push_back(string_node(builder, facts));
  if (facts.may_be(types::null | types::boolean))
    add_constants(builder, literals_in(facts), facts.types, nodes);
}

}  // namespace inferometer::enforcer
