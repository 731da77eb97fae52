#include "enforcer/schema/reader.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "enforcer/interner.hpp"
#include "enforcer/schema/formats.hpp"

namespace inferometer::enforcer {
namespace {

constexpr std::string_view circular = "is defined by a \"$ref\" to itself";

std::uint32_t count_in(const Json& keyword) {
  return static_cast<std::uint32_t>(std::min<long double>(keyword.number, none - 1));
}

// An integer of over 64 bits was rounded when it was read, so it is moved to the safe side.
long double bound_of(const Json& keyword, double inward) {
  const bool rounded = std::abs(keyword.number) >= 0x1p63L &&
                       keyword.data.text.find_first_of(".eE") == std::string::npos &&
                       keyword.data.text + ".000000" != std::to_string(keyword.number);
  return rounded ? std::nextafter(static_cast<double>(keyword.number), inward) : keyword.number;
}

void read_for_scalars(const Json& keyword, Schema& schema) {
  const std::string_view key = keyword.key();
  // In draft 4 the exclusive keywords are flags on the others.
  const auto is_flagged = [&](std::string_view name) {
    const Json* flag = keyword.parent->find(name);
    return flag != nullptr && flag->is(true);
  };
  if (keyword.data.is_number()) {
    if (key == "minimum" || key == "exclusiveMinimum")
      schema.interval.raise_low(
          {bound_of(keyword, HUGE_VAL), key != "minimum" || is_flagged("exclusiveMinimum")});
    if (key == "maximum" || key == "exclusiveMaximum")
      schema.interval.lower_high(
          {bound_of(keyword, -HUGE_VAL), key != "maximum" || is_flagged("exclusiveMaximum")});
  }
  if (key == "multipleOf") schema.steps.push_back({&keyword});
  if (key == "minLength") schema.length.min = count_in(keyword);
  if (key == "maxLength") schema.length.max = count_in(keyword);
  if (key == "pattern") schema.texts.push_back({&keyword, keyword.data.text});
  if (key == "format" && find_format(keyword.data.text))
    schema.texts.push_back({&keyword, keyword.data.text, true});
}

std::vector<std::string_view> names_in(const Json& list) {
  std::vector<std::string_view> names;
  names.reserve(list.items.size());
  for (const Json* name : list.items) names.emplace_back(name->data.text);
  return names;
}

}  // namespace

Term SchemaReader::term_of(const Json& json, std::size_t depth) {
  Known& known = known_[json.id];
  if (known.term != none) return known.term;
  if (known.progress == Progress::under_way) json.refuse(circular);
  if (depth > max_nesting) refuse_over_limit("a chain of \"$ref\"", max_nesting, "links");
  known.progress = Progress::under_way;
  known = {new_term(json, depth)};
  return known.term;
}

// The commonest schemas that say the same get the same term, which saves work and shows contradictions.
Term SchemaReader::new_term(const Json& json, std::size_t depth) {
  if (!is_schema(json)) json.refuse("must be an object, true or false");
  if (json.is(false)) return nothing;
  const Json* only = json::ignores_siblings_of_ref(json.draft) ? json.find("$ref") : nullptr;
  const auto count =
      only ? int{check_keyword(*only)} : std::ranges::count_if(json.members, [&](const Json* member) {
        const bool is_keyword = check_keyword(*member);
        if (is_keyword) only = member;
        return is_keyword;
      });
  if (count == 0) return anything;
  if (count == 1 && only->key() == "type") return store_.of_types(named_types(*only));
  if (count == 1 && only->key() == "$ref") return term_of(references_.resolve(*only), depth + 1);
  return store_.add({.place = &json});
}

Terms SchemaReader::terms_of(const Json& list) {
  Terms terms;
  for (const Json* item : list.items) terms.push_back(term_of(*item));
  return terms;
}

// Also reads the schemas that apply to the same value, which must not lead back to this one.
const Schema& SchemaReader::read(Term term, std::size_t depth) {
  Schema& schema = store_[term];
  if (!schema.place) return schema;
  Progress& progress = known_[schema.place->id].progress;
  if (progress == Progress::read) return schema;
  if (progress == Progress::under_way) schema.place->refuse(circular);
  if (depth > max_nesting) refuse_over_limit("a chain of \"$ref\"", max_nesting, "links");
  progress = Progress::under_way;
  for (const Json* keyword : schema.place->members) {
    foreign_.check(*keyword);
    read_for_any_value(*keyword, schema);
    read_for_scalars(*keyword, schema);
    read_for_arrays(*keyword, schema);
    read_for_objects(*keyword, schema);
  }
  for (const Term part : schema.parts) read(part, depth + 1);
  for (const Choice& choice : schema.choices) {
    for (const Term branch : choice.terms) read(branch, depth + 1);
  }
  progress = Progress::read;
  return schema;
}

void SchemaReader::read_for_any_value(const Json& keyword, Schema& schema) {
  const std::string_view key = keyword.key();
  if (key == "type") {
    schema.types = named_types(keyword);
    schema.names_type = true;
  } else if (key == "$ref") {
    schema.parts.push_back(term_of(references_.resolve(keyword)));
  } else if (key == "enum") {
    schema.parts.push_back(one_of_values(keyword.items));
  } else if (key == "const") {
    schema.parts.push_back(one_of_values(std::array{&keyword}));
  } else if (key == "allOf") {
    for (const Term part : terms_of(keyword)) schema.parts.push_back(part);
  } else if (key == "anyOf" || key == "oneOf") {
    schema.choices.push_back({key == "anyOf" ? Choice::Kind::any : Choice::Kind::one, terms_of(keyword)});
  } else if (key == "not") {
    schema.parts.push_back(opposite(term_of(keyword)));
  } else if (key == "if") {
    const Json* then = keyword.parent->find("then");
    const Json* otherwise = keyword.parent->find("else");
    if (!then && !otherwise) return;
    schema.choices.push_back(
        {Choice::Kind::condition,
         {term_of(keyword), then ? term_of(*then) : anything, otherwise ? term_of(*otherwise) : anything}});
  }
}

void SchemaReader::read_for_arrays(const Json& keyword, Schema& schema) {
  const std::string_view key = keyword.key();
  const Json& holder = *keyword.parent;
  if (key == "minItems") schema.items.min = count_in(keyword);
  if (key == "maxItems") schema.items.max = count_in(keyword);
  if (key == "uniqueItems" && keyword.is(true)) schema.unique = &keyword;
  if (key == "prefixItems") {
    if (!schema.first_items.empty()) keyword.refuse(R"(cannot stand beside a list of "items"; keep one)");
    schema.first_items = terms_of(keyword);
  }
  if (key == "items" && !keyword.data.is_list()) {
    schema.later_items = term_of(keyword);
  } else if (key == "items") {  // Before the 2020 draft, `items` could be what is now `prefixItems`.
    schema.first_items = terms_of(keyword);
    if (const Json* later = holder.find("additionalItems")) schema.later_items = term_of(*later);
  } else if (key == "contains") {
    const Json* min = holder.find("minContains");
    const Json* max = holder.find("maxContains");
    Counts count{min ? count_in(*min) : 1, max ? count_in(*max) : none};
    if (json::is_foreign("minContains", holder.draft) && !json::is_foreign(key, holder.draft))
      count.narrow({1});
    schema.quotas.push_back({&keyword, term_of(keyword), count});
  }
}

void SchemaReader::read_for_objects(const Json& keyword, Schema& schema) {
  const std::string_view key = keyword.key();
  if (key == "properties") {
    schema.lists_keys = true;
    schema.properties.reserve(keyword.members.size());
    for (const Json* property : keyword.members)
      schema.properties.emplace_back(property->key(), term_of(*property));
  } else if (key == "required") {
    schema.required = names_in(keyword);
  } else if (key == "additionalProperties") {
    schema.additional = term_of(keyword);
  } else if (key == "patternProperties") {
    for (const Json* entry : keyword.members)
      schema.patterns.emplace_back(TextRule{entry, entry->key()}, term_of(*entry));
  } else if (key == "propertyNames") {
    schema.names = term_of(keyword);
  } else if (key == "minProperties") {
    schema.keys.min = count_in(keyword);
    schema.key_count = &keyword;
  } else if (key == "maxProperties") {
    schema.keys.max = count_in(keyword);
  } else if (key == "dependencies" || key == "dependentRequired" || key == "dependentSchemas") {
    for (const Json* needs : keyword.members) {
      const Term then = needs->data.is_list() ? store_.add({.required = names_in(*needs)}) : term_of(*needs);
      schema.choices.push_back(
          {Choice::Kind::condition, {store_.having(needs->key(), anything), then, anything}});
    }
  }
}

Term SchemaReader::one_of_values(std::span<const Json* const> values) {
  budget_.spend(10 * values.size());
  std::vector<Scalar> scalars;
  Terms branches;
  for (const Json* value : values) {
    if (value->data.is_list() || value->data.is_object())
      branches.push_back(equal_to(*value));
    else
      scalars.push_back({type_of(*value), value->data.text, value->number});
  }
  std::ranges::stable_sort(scalars, std::less{});
  if (!scalars.empty()) branches.push_back(store_.add({.names_type = true, .constants = std::move(scalars)}));
  if (branches.size() == 1) return branches.front();
  return store_.add({.choices = {{Choice::Kind::any, std::move(branches)}}});
}

Term SchemaReader::equal_to(const Json& container) {
  Schema schema{.types = type_of(container), .names_type = true};
  for (const Json* item : container.items) schema.first_items.push_back(one_of_values(std::array{item}));
  for (const Json* member : container.members) {
    schema.required.push_back(member->key());
    schema.properties.emplace_back(member->key(), one_of_values(std::array{member}));
  }
  const auto size = static_cast<std::uint32_t>(container.items.size());
  if (container.data.is_list())
    schema.items = {size, size};
  else
    schema.additional = nothing;
  return store_.add(std::move(schema));
}

}  // namespace inferometer::enforcer
