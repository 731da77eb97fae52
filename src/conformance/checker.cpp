#include "conformance/checker.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "conformance/grammar/recogniser.hpp"
#include "conformance/regex.hpp"
#include "conformance/schema.hpp"

namespace inferometer::conformance {
namespace {

struct Parsed {
  enum class State : std::uint8_t { whole, unfinished, broken, beyond_limits };

  State state = State::whole;
  std::string problem;
};

struct TooDeep : std::exception {};

Parsed parse(std::string_view text, Json& into) {
  using enum Parsed::State;
  // The parser would skip the one, and take the other for the end.
  if (text.starts_with("\xEF\xBB\xBF")) return {broken, "is not JSON: it starts with a byte-order mark"};
  if (text.find('\0') != std::string_view::npos) return {broken, "is not JSON: it holds a zero byte"};
  const auto watch = [](int depth, Json::parse_event_t /*event*/, Json& value) {
    if (std::cmp_greater(depth, max_json_depth)) throw TooDeep{};
    // valijson would read the largest whole numbers as negative.
    if (value.is_number()) value = value.get<double>();
    return true;
  };
  try {
    into = Json::parse(text, watch);
    return {};
  } catch (const Json::parse_error& error) {
    if (error.byte > text.size()) return {unfinished, "ends before its JSON is complete"};
    if (std::string_view{error.what()}.find("invalid string: surrogate") != std::string_view::npos)
      return {beyond_limits, "holds half of a surrogate pair, which JSON leaves undefined"};
    return {broken, fmt::format("is not JSON from byte {}", error.byte)};
  } catch (const Json::out_of_range&) {
    return {beyond_limits, "holds a number too large to check"};
  } catch (const TooDeep&) {
    return {beyond_limits, fmt::format("nests more than {} levels deep", max_json_depth)};
  }
}

Judgement truncated() {
  return {Conformance::truncated, "the token limit came before the reply was complete"};
}

}  // namespace

Checker::Checker(const ReplyConstraint& constraint) {
  if (constraint.text.size() > max_constraint_bytes) {
    gaps_.push_back({true, "the constraint is over the limit of 4 MiB"});
    return;
  }
  switch (constraint.kind) {
    case ConstraintKind::schema:
      read_schema(constraint.text);
      break;
    case ConstraintKind::json:
      read_schema(R"({"type": "object"})");
      break;
    case ConstraintKind::regex:
      read_regex(constraint.text);
      break;
    case ConstraintKind::choice:
      read_choices(constraint.text);
      break;
    case ConstraintKind::grammar:
      read_grammar(constraint.text);
      break;
  }
}

Checker::Checker(Checker&&) noexcept = default;
Checker& Checker::operator=(Checker&&) noexcept = default;
Checker::~Checker() = default;

void Checker::read_schema(std::string_view text) {
  Json document;
  if (const Parsed parsed = parse(text, document); parsed.state != Parsed::State::whole) {
    gaps_.push_back({true, "the schema " + parsed.problem});
    return;
  }
  schema_ = std::make_unique<Schema>(document, gaps_);
}

void Checker::read_regex(std::string_view text) {
  try {
    regex_ = std::make_unique<Regex>(text, Regex::Extent::whole_text);
  } catch (const Error& error) {
    gaps_.push_back({true, "the regex does not compile: " + error.diagnostics().front().problem});
  }
}

void Checker::read_choices(std::string_view text) {
  Json list;
  parse(text, list);
  if (list.is_array() && !list.empty() && std::ranges::all_of(list, &Json::is_string)) {
    list.get_to(choices_);
  } else {
    gaps_.push_back({true, "the choices are not a list of one or more strings"});
  }
}

void Checker::read_grammar(std::string_view text) {
  try {
    grammar_ = std::make_unique<Recogniser>(read_productions(text));
  } catch (const Gap& gap) {
    gaps_.push_back(gap);
  }
}

Judgement Checker::judge(std::string_view reply, bool met_limit) {
  if (!schema_ && !regex_ && !grammar_ && choices_.empty())
    return {Conformance::unchecked, gaps_.front().problem};
  if (reply.size() > max_reply_bytes) return {Conformance::unchecked, "the reply is over the limit of 4 MiB"};
  if (schema_) return judge_json(reply, met_limit);
  // The limit may fall inside a character, whose start servers send as U+FFFD.
  constexpr std::string_view replacement = "\xEF\xBF\xBD";
  const auto judge_text = [&](std::string_view text) {
    if (grammar_) return judge_grammar(text, met_limit);
    return regex_ ? judge_regex(text, met_limit) : judge_choice(text, met_limit);
  };
  Judgement judgement = judge_text(reply);
  if (judgement.verdict != Conformance::invalid || !met_limit || !reply.ends_with(replacement))
    return judgement;
  while (reply.ends_with(replacement)) reply.remove_suffix(replacement.size());
  return judge_text(reply).verdict == Conformance::invalid ? judgement : truncated();
}

// Prose that runs into the limit is not truncated: that is how a server that ignores the schema answers.
Judgement Checker::judge_json(std::string_view reply, bool met_limit) {
  Json value;
  const Parsed parsed = parse(reply, value);
  const std::string_view text = trim(reply);
  const bool may_go_on = met_limit && (text.empty() || schema_->may_start_with(text.front()));
  if (parsed.state == Parsed::State::unfinished && may_go_on) return truncated();
  if (parsed.state == Parsed::State::unfinished && met_limit)
    return {Conformance::invalid, "the reply starts a value of another type than the schema's"};
  if (parsed.state == Parsed::State::beyond_limits)
    return {Conformance::unchecked, "the reply " + parsed.problem};
  if (parsed.state != Parsed::State::whole)
    return {Conformance::invalid, text.empty() ? "the reply is empty" : "the reply " + parsed.problem};
  Judgement judgement = schema_->judge(value);
  const bool lacks_digits = may_go_on && value.is_number() && reply.ends_with(text);
  return judgement.verdict == Conformance::invalid && lacks_digits ? truncated() : judgement;
}

Judgement Checker::judge_regex(std::string_view reply, bool met_limit) const {
  const Regex::Match match = regex_->match(reply);
  if (match == Regex::Match::yes) return {};
  if (match == Regex::Match::gave_up) return {Conformance::unchecked, "the regex takes too long to match"};
  if (met_limit && (match == Regex::Match::so_far || reply.empty())) return truncated();
  return {Conformance::invalid, "the reply does not match the regex"};
}

Judgement Checker::judge_choice(std::string_view reply, bool met_limit) const {
  if (std::ranges::find(choices_, reply) != choices_.end()) return {};
  const auto goes_on = [&](const std::string& choice) { return choice.starts_with(reply); };
  if (met_limit && std::ranges::any_of(choices_, goes_on)) return truncated();
  return {Conformance::invalid, "the reply is none of the choices"};
}

Judgement Checker::judge_grammar(std::string_view reply, bool met_limit) {
  const auto [match, fitting_bytes] = grammar_->match(reply);
  if (match == Regex::Match::yes) return {};
  if (match == Regex::Match::gave_up)
    return {Conformance::unchecked, "the reply takes too long to check against the grammar"};
  if (match == Regex::Match::no)
    return {Conformance::invalid, fmt::format("the reply leaves the grammar at byte {}", fitting_bytes + 1)};
  if (met_limit) return truncated();
  return {Conformance::invalid, "the reply ends before the grammar is complete"};
}

}  // namespace inferometer::conformance
