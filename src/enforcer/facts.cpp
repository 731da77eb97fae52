#include "enforcer/facts.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace inferometer::enforcer {
namespace {

bool precedes(const Json* a, const Json* b) { return compare(*a, *b) < 0; }

void narrow(Counts& counts, const Json* min, const Json* max) {
  const auto count = [](const Json& keyword) {
    return static_cast<std::uint32_t>(std::min<long double>(keyword.number, none - 1));
  };
  if (min) counts.min = std::max(counts.min, count(*min));
  if (max) counts.max = std::min(counts.max, count(*max));
}

// An integer of over 64 bits was rounded when it was read, so it is moved to the safe side.
long double bound_of(const Json& keyword, double inward) {
  const bool rounded = std::abs(keyword.number) >= 0x1p63L &&
                       keyword.data.text.find_first_of(".eE") == std::string::npos &&
                       keyword.data.text + ".000000" != std::to_string(keyword.number);
  return rounded ? std::nextafter(static_cast<double>(keyword.number), inward) : keyword.number;
}

void narrow_numbers(const Json& schema, Facts& facts) {
  const Json* above = schema.find("exclusiveMinimum");
  const Json* below = schema.find("exclusiveMaximum");
  Interval& interval = facts.interval;
  // In draft 4 the exclusive keywords are flags on the others.
  if (const Json* min = schema.find("minimum"))
    interval.raise_low({bound_of(*min, HUGE_VAL), above != nullptr && above->is(true)});
  if (const Json* max = schema.find("maximum"))
    interval.lower_high({bound_of(*max, -HUGE_VAL), below != nullptr && below->is(true)});
  if (above && above->data.is_number()) interval.raise_low({bound_of(*above, HUGE_VAL), true});
  if (below && below->data.is_number()) interval.lower_high({bound_of(*below, -HUGE_VAL), true});
  if (const Json* step = schema.find("multipleOf")) {
    facts.types &= ~types::fraction;
    facts.multiple_of = std::lcm(facts.multiple_of, static_cast<std::uint32_t>(step->number));
    if (facts.multiple_of > 10'000) step->refuse("cannot be enforced together with the others");
  }
}

// Before the 2020 draft, `items` could be what is now `prefixItems`.
std::pair<const Json*, const Json*> listed_and_later_items(const Json& schema) {
  const Json* items = schema.find("items");
  if (items && items->data.is_list()) return {items, schema.find("additionalItems")};
  return {schema.find("prefixItems"), items};
}

bool admits(const Facts& facts, const Json& value) {
  if ((type_of(value) & facts.types) == 0) return false;
  if (value.data.is_text()) return facts.length.contains(code_points(value.data.text, "the schema").size());
  if (value.data.is_list()) return facts.items.contains(value.items.size());
  return !value.data.is_number() ||
         (facts.interval.contains(value.number) &&
          (facts.multiple_of == 1 || std::fmod(value.number, facts.multiple_of) == 0));
}

void drop_contradictions(Facts& facts) {
  if (facts.interval.is_empty()) facts.types &= ~types::number;
  if (facts.length.min > facts.length.max) facts.types &= ~types::string;
  if (facts.items.min > facts.items.max) facts.types &= ~types::array;
  if (!facts.constants) return;
  std::erase_if(*facts.constants, [&](const Json* value) { return !admits(facts, *value); });
  facts.types = 0;
  for (const Json* value : *facts.constants) facts.types |= type_of(*value);
}

std::size_t weight(const Json& value) {
  std::size_t sum = 10 + value.data.text.size() / 8;
  for (const Json* item : value.items) sum += weight(*item);
  for (const auto& [key, member] : value.members) sum += weight(*member);
  return sum;
}

}  // namespace

std::vector<const Json*> Facts::all(std::string_view keyword) const {
  std::vector<const Json*> found;
  for (const Json* schema : schemas) {
    if (const Json* value = schema->find(keyword)) found.push_back(value);
  }
  return found;
}

Terms Facts::of_item(std::size_t index) const {
  Terms terms;
  for (const Json* schema : schemas) {
    const auto [listed, later] = listed_and_later_items(*schema);
    const Json* item = listed && index < listed->items.size() ? listed->items[index] : later;
    if (item) terms.push_back(term(*item));
  }
  return terms;
}

std::size_t Facts::listed_items() const {
  std::size_t count = 0;
  for (const Json* schema : schemas) {
    if (const Json* listed = listed_and_later_items(*schema).first)
      count = std::max(count, listed->items.size());
  }
  return count;
}

Terms Facts::of_property(std::optional<std::string_view> name) const {
  Terms terms;
  for (const Json* schema : schemas) {
    const Json* listed = schema->find("properties");
    const Json* property = listed && name ? listed->find(*name) : nullptr;
    if (!property) property = schema->find("additionalProperties");
    if (property) terms.push_back(term(*property));
  }
  return terms;
}

// Also checks the schemas that apply to the same value, which must not lead back to this one.
void SchemaReader::check(const Json& schema, std::size_t depth) {
  if (checked_[schema.id] == Checked::yes) return;
  if (checked_[schema.id] == Checked::under_way) schema.refuse("is defined by a \"$ref\" to itself");
  if (depth > max_nesting) refuse_over_limit("a chain of \"$ref\"", max_nesting, "links");
  checked_[schema.id] = Checked::under_way;
  check_keywords(schema);
  if (const Json* ref = schema.find("$ref")) check(resolve(*ref), depth + 1);
  for (const std::string_view keyword : {"allOf", "anyOf", "oneOf"}) {
    const Json* list = schema.find(keyword);
    for (std::size_t i = 0; list && i < list->items.size(); ++i) check(*list->items[i], depth + 1);
  }
  checked_[schema.id] = Checked::yes;
}

void SchemaReader::keep_only(std::vector<const Json*> constants, Facts& facts) {
  for (const Json* value : constants) budget_.spend(weight(*value));
  if (!facts.constants) {
    facts.constants = std::move(constants);
    return;
  }
  budget_.spend(4 * facts.constants->size());
  std::ranges::sort(constants, precedes);
  std::erase_if(*facts.constants,
                [&](const Json* value) { return !std::ranges::binary_search(constants, value, precedes); });
}

void SchemaReader::include(const Json& schema, Facts& facts, std::set<std::uint32_t>& included) {
  if (!included.insert(schema.id).second) return;
  budget_.spend(25);
  facts.schemas.push_back(&schema);
  if (schema.is(false)) facts.types = 0;
  if (const Json* type = schema.find("type")) {
    budget_.spend(type->items.size());
    facts.types &= named_types(*type);
  }
  if (const Json* list = schema.find("enum")) keep_only(list->items, facts);
  if (const Json* value = schema.find("const")) keep_only({value}, facts);
  narrow_numbers(schema, facts);
  narrow(facts.length, schema.find("minLength"), schema.find("maxLength"));
  narrow(facts.items, schema.find("minItems"), schema.find("maxItems"));
  if (const Json* names = schema.find("required")) {
    budget_.spend(names->items.size());
    for (const Json* name : names->items) facts.required.push_back(name->data.text);
  }
}

Facts SchemaReader::gather(const Terms& terms) {
  Facts facts;
  std::set<std::uint32_t> included;
  std::set<std::uint32_t> decided;
  budget_.spend(10 + 2 * terms.size());
  for (const std::uint32_t one : terms) {
    const Json& json = values_[one / 4];
    const auto role = static_cast<Role>(one % 4);
    if (role == Role::constant) keep_only({&json}, facts);
    if (role == Role::decided) decided.insert(json.id);
    if (role == Role::rival) facts.rivals.push_back(&json);
    if (role != Role::schema) continue;
    check(json, 0);
    include(json, facts, included);
  }
  for (std::size_t i = 0; i < facts.schemas.size(); ++i) {
    const Json& schema = *facts.schemas[i];
    if (const Json* ref = schema.find("$ref")) {
      budget_.spend(10 + ref->data.text.size() / 4);
      include(resolve(*ref), facts, included);
    }
    if (const Json* list = schema.find("allOf")) {
      for (const Json* part : list->items) include(*part, facts, included);
    }
    for (const Json* list : {schema.find("anyOf"), schema.find("oneOf")}) {
      if (list && !facts.undecided && !decided.contains(list->id)) facts.undecided = list;
    }
  }
  drop_contradictions(facts);
  return facts;
}

Types SchemaReader::possible_types(const Terms& terms, std::size_t depth) {
  constexpr std::size_t deepest = 3;
  const Facts facts = gather(terms);
  Types possible = facts.types;
  if (possible == 0 || depth == deepest) return possible;
  if (facts.undecided) {
    Types in_branches = 0;
    for (const Json* branch : facts.undecided->items) {
      Terms more = terms;
      more.insert(more.end(), {term(*facts.undecided, Role::decided), term(*branch)});
      in_branches |= possible_types(more, depth + 1);
    }
    return possible & in_branches;
  }
  for (const std::string_view name : facts.required) {
    if ((possible & types::object) == 0) break;
    budget_.spend(facts.schemas.size());
    if (possible_types(facts.of_property(name), depth + 1) == 0) possible &= ~types::object;
  }
  if (facts.items.min > 0 && possible_types(facts.of_item(0), depth + 1) == 0) possible &= ~types::array;
  return possible;
}

}  // namespace inferometer::enforcer
