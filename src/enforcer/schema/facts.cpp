#include "enforcer/schema/facts.hpp"

#include <algorithm>

#include "enforcer/schema/negation.hpp"

namespace inferometer::enforcer {
namespace {

// How far into arrays and objects a contradiction is sought. One that is missed only costs time.
constexpr std::size_t deepest_look = 6;

}  // namespace

void tidy(Terms& terms) {
  std::erase(terms, anything);
  sort_unique(terms);
  if (!terms.empty() && terms.front() == nothing) terms.resize(1);
}

std::size_t Facts::weight() const {
  std::size_t sum = 0;
  for (const Schema* schema : schemas) sum += schema->weight();
  return sum;
}

bool Facts::excludes(const Scalar& value) const {
  return std::ranges::any_of(schemas, [&](const Schema* schema) {
    return std::ranges::binary_search(schema->excluded, value, std::less{});
  });
}

Terms Facts::of_item(std::size_t index) const {
  Terms terms;
  for (const Schema* schema : schemas)
    terms.push_back(index < schema->first_items.size() ? schema->first_items[index] : schema->later_items);
  return terms;
}

std::size_t Facts::listed_items() const {
  std::size_t count = 0;
  for (const Schema* schema : schemas) count = std::max(count, schema->first_items.size());
  return count;
}

std::vector<std::string_view> Facts::listed_keys() const {
  std::vector<std::string_view> names = all(&Schema::required);
  for (const Schema* schema : schemas) {
    for (const auto& property : schema->properties) names.push_back(property.first);
  }
  sort_unique(names);
  return names;
}

void Facts::refuse_alternatives() const {
  const std::string problem =
      "exceeds the limit of " + with_commas(max_alternatives) + " alternatives for one value";
  for (const Schema* schema : schemas) {
    if (!schema->place) continue;
    for (const char* key : {"dependentRequired", "dependentSchemas", "dependencies", "oneOf", "anyOf",
                            "allOf", "if", "not", "enum"}) {
      if (const Json* keyword = schema->place->find(key)) keyword->refuse(problem);
    }
  }
  throw Error{"the schema " + problem};
}

void Agenda::add(const Agenda& more) {
  choices.insert(choices.end(), more.choices.begin(), more.choices.end());
  failed.insert(failed.end(), more.failed.begin(), more.failed.end());
  rivals.insert(rivals.end(), more.rivals.begin(), more.rivals.end());
  witnesses.insert(witnesses.end(), more.witnesses.begin(), more.witnesses.end());
}

bool Reasoner::holds(Term term, const Facts& facts) {
  return term == anything || (role_of(term) == Role::fits &&
                              std::ranges::find(facts.schemas, &reader_[term]) != facts.schemas.end());
}

void Reasoner::include(Term term, Facts& facts, Agenda& agenda, std::size_t depth) {
  if (depth > 2 * max_nesting) refuse_over_limit("a chain of \"$ref\"", max_nesting, "links");
  budget_.spend(4 + facts.schemas.size() / 8);
  if (term == nothing) facts.types = 0;
  if (facts.types == 0 || holds(term, facts)) return;
  if (role_of(term) != Role::fits) {
    (role_of(term) == Role::rival ? agenda.rivals : agenda.failed).push_back(term);
    return;
  }
  const Schema& schema = reader_[term];
  facts.schemas.push_back(&schema);
  facts.types &= schema.types;
  if (schema.interval.low) facts.interval.raise_low(*schema.interval.low);
  if (schema.interval.high) facts.interval.lower_high(*schema.interval.high);
  facts.length.narrow(schema.length);
  facts.items.narrow(schema.items);
  facts.keys.narrow(schema.keys);
  for (const Choice& choice : schema.choices) agenda.choices.push_back(&choice);
  if (schema.witness) agenda.witnesses.push_back(&*schema.witness);
  for (const Term part : schema.parts) include(part, facts, agenda, depth + 1);
}

bool Reasoner::fits(const TextRule& rule, std::string_view text, bool lenient) {
  return texts_.fits(rule, text) || (lenient && !texts_.fits(rule.negation(), text));
}

bool Reasoner::admits(const Schema& schema, const Scalar& value, bool lenient) {
  const auto has = [&](const std::vector<Scalar>& list) {
    return std::ranges::binary_search(list, value, std::less{});
  };
  if ((schema.constants && !has(*schema.constants)) || has(schema.excluded)) return false;
  if (value.is_number()) {
    return schema.interval.contains(value.number) &&
           std::ranges::all_of(schema.steps, [&](const Step& step) { return step.allows(value.text); });
  }
  if (value.type != types::string) return true;
  const bool any_length = schema.length.min == 0 && schema.length.max == none;
  return (any_length || schema.length.contains(codes_in_schema(value.text).size())) &&
         std::ranges::all_of(schema.texts,
                             [&](const TextRule& rule) { return fits(rule, value.text, lenient); });
}

void Reasoner::drop_contradictions(Facts& facts, std::size_t known_before) {
  if (facts.interval.is_empty()) facts.types &= ~types::number;
  if (facts.length.min > facts.length.max) facts.types &= ~types::string;
  if (facts.items.min > facts.items.max) facts.types &= ~types::array;
  if (facts.keys.min > facts.keys.max) facts.types &= ~types::object;
  if (facts.types == 0) return;
  const std::vector<Scalar>* candidates = facts.constants.get();
  std::span<const Schema* const> judges = std::span{facts.schemas}.subspan(known_before);
  if (!candidates) {
    const auto first =
        std::ranges::find_if(judges, [](const Schema* schema) { return schema->constants.has_value(); });
    if (first == judges.end()) {
      if (facts.excludes({types::null, "null"})) facts.types &= ~types::null;
      return;
    }
    candidates = &*(*first)->constants;
    judges = facts.schemas;
  }
  budget_.spend(2 * candidates->size() * (1 + judges.size()));
  std::vector<Scalar> left;
  Types types = 0;
  for (const Scalar& value : *candidates) {
    if (!facts.may_be(value.type) || !std::ranges::all_of(judges, [&](const Schema* schema) {
          return admits(*schema, value, facts.lenient);
        }))
      continue;
    left.push_back(value);
    types |= value.type;
  }
  facts.types = types;
  facts.constants = std::make_shared<std::vector<Scalar>>(std::move(left));
}

void Reasoner::add(Term term, Facts& facts, Agenda& agenda) {
  const std::size_t known_before = facts.schemas.size();
  include(term, facts, agenda);
  drop_contradictions(facts, known_before);
}

Terms Reasoner::of_property(const Facts& facts, std::string_view name) {
  budget_.spend(2 + facts.schemas.size());
  Terms terms;
  for (const Schema* schema : facts.schemas) {
    const auto listed =
        std::ranges::lower_bound(schema->properties, name, {}, [](const auto& one) { return one.first; });
    bool is_additional = listed == schema->properties.end() || listed->first != name;
    if (!is_additional) terms.push_back(listed->second);
    for (const auto& [rule, value] : schema->patterns) {
      if (fits(rule, name, !facts.lenient)) terms.push_back(value);
      is_additional = is_additional && !fits(rule, name, facts.lenient);
    }
    if (is_additional && schema->additional) terms.push_back(*schema->additional);
  }
  return terms;
}

const Terms& Reasoner::ways_to_fail(Term negated) {
  if (const auto found = ways_to_fail_.find(negated); found != ways_to_fail_.end()) return found->second;
  return ways_to_fail_[negated] = enforcer::ways_to_fail(reader_[negated], role_of(negated), reader_.store());
}

Facts Reasoner::lenient_facts(const Terms& terms, Agenda& agenda) {
  Facts facts{.lenient = true};
  for (const Term term : terms) add(term, facts, agenda);
  return facts;
}

std::optional<Tag> Reasoner::tag_of(Term term) {
  Agenda ignored;
  const Facts facts = lenient_facts({term}, ignored);
  if (facts.constants && facts.constants->size() == 1) return Tag{std::nullopt, facts.constants->front()};
  if (facts.types != types::object) return std::nullopt;
  for (const std::string_view name : facts.all(&Schema::required)) {
    const auto constants = lenient_facts(of_property(facts, name), ignored).constants;
    if (constants && constants->size() == 1) return Tag{name, constants->front()};
  }
  return std::nullopt;
}

Types Reasoner::possible_types(Terms terms) {
  tidy(terms);
  if (terms.empty() || nesting_ == deepest_look) return types::all;
  const std::uint32_t question = asked_.intern(terms);
  if (question < answers_.size()) return answers_[question];
  answers_.push_back(types::all);  // For a schema that holds itself.
  Agenda agenda;
  const Facts facts = lenient_facts(terms, agenda);
  ++nesting_;
  const Types answer = possible_types(facts, agenda);
  --nesting_;
  return answers_[question] = answer;
}

bool Reasoner::object_is_possible(const Facts& facts) {
  for (const Schema* schema : facts.schemas) {
    for (const std::string_view name : schema->required) {
      if (facts.keys.max == 0 || possible_types(of_property(facts, name)) == 0) return false;
    }
  }
  return true;
}

bool Reasoner::array_is_possible(const Facts& facts) {
  if (facts.any(&Schema::unique) && facts.any(&Schema::not_unique)) return false;
  const std::size_t listed = facts.listed_items();
  budget_.spend((1 + std::min<std::size_t>(facts.items.min, listed)) * facts.schemas.size());
  for (std::size_t i = 0; i < facts.items.min && i <= listed; ++i) {
    if (possible_types(facts.of_item(i)) == 0) return false;
  }
  return std::ranges::all_of(facts.all(&Schema::quotas), [&](const Quota& quota) {
    if (quota.count.min == 0 || quota.from < listed) return true;
    Terms terms = facts.of_item(listed);
    terms.push_back(quota.item);
    return possible_types(std::move(terms)) != 0;
  });
}

Types Reasoner::possible_types_with(Term term, Facts facts, std::size_t depth) {
  budget_.spend(10);
  facts.lenient = true;
  Agenda agenda;
  add(term, facts, agenda);
  return possible_types(facts, agenda, depth);
}

Types Reasoner::possible_types(const Facts& facts, const Agenda& agenda, std::size_t depth) {
  Types possible = facts.types;
  if (facts.may_be(types::object) && !object_is_possible(facts)) possible &= ~types::object;
  if (facts.may_be(types::array) && !array_is_possible(facts)) possible &= ~types::array;
  const auto need_one_of = [&](const Terms& options) {
    Types found = 0;
    for (const Term option : options) {
      if ((possible & ~found) == 0) break;
      found |= possible_types_with(option, facts, depth - 1);
    }
    possible &= found;
  };
  for (const Terms* negations : {&agenda.failed, &agenda.rivals}) {
    for (const Term negated : *negations) {
      if (holds(opposite(negated), facts)) return 0;
      if (depth > 0) need_one_of(ways_to_fail(negated));
    }
  }
  for (const Choice* choice : agenda.choices) {
    if (depth > 0 && choice->kind != Choice::Kind::condition) need_one_of(choice->terms);
  }
  return possible;
}

}  // namespace inferometer::enforcer
