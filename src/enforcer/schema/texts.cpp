#include "enforcer/schema/texts.hpp"

#include <mutex>

#include "base/error.hpp"
#include "enforcer/regex.hpp"
#include "enforcer/schema/formats.hpp"

namespace inferometer::enforcer {
namespace {

// A format takes longer to compile than most whole schemas, so it is done once in a process.
const Automaton& automaton_of(const Format& format) {
  static std::mutex mutex;
  static std::map<const Format*, Automaton> known;
  const std::scoped_lock lock{mutex};
  if (const auto found = known.find(&format); found != known.end()) return found->second;
  Budget budget;
  return known[&format] = compile_regex(format.surely, Match::whole, all_but({}), budget);
}

}  // namespace

Automaton Texts::compile(const TextRule& rule) {
  const Format* format = rule.is_format ? find_format(rule.source) : nullptr;
  if (rule.negated) {
    const Automaton matched =
        compile_regex(format ? format->perhaps : rule.source, format ? Match::whole : Match::anywhere,
                      all_but({}), budget_, format ? Dialects::both : Dialects::either);
    return all_but(matched, alphabet_, budget_);
  }
  if (!format) return compile_regex(rule.source, Match::anywhere, alphabet_, budget_);
  if (alphabet_ == all_but({})) return automaton_of(*format);
  return compile_regex(format->surely, Match::whole, alphabet_, budget_);
}

const Automaton& Texts::fitting(const TextRule& rule) {
  const std::tuple name{rule.source, rule.is_format, rule.negated};
  if (const auto found = known_.find(name); found != known_.end()) return found->second;
  try {
    return known_[name] = compile(rule);
  } catch (const Error& error) {
    rule.place->refuse("is refused: " + error.diagnostics().front().problem);
  }
}

bool Texts::fits(const TextRule& rule, std::string_view text) {
  budget_.spend(5 + text.size());
  return fitting(rule).matches(codes_in_schema(text));
}

Automaton Texts::fitting(std::span<const TextRule> rules, std::uint32_t min_length,
                         std::span<const Scalar> excluded) {
  Automaton result = rules.empty() ? at_least(min_length, alphabet_, budget_) : fitting(rules.front());
  if (!rules.empty()) {
    for (const TextRule& rule : rules.subspan(1)) result = both(result, fitting(rule), budget_);
    if (min_length > 0) result = both(result, at_least(min_length, all_but({}), budget_), budget_);
  }
  std::vector<std::u32string> texts;
  for (const Scalar& scalar : excluded) {
    if (scalar.type == types::string) texts.push_back(codes_in_schema(scalar.text));
  }
  return texts.empty() ? result : without(result, std::move(texts), budget_);
}

}  // namespace inferometer::enforcer
