#include "enforcer/schema/keywords.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <unordered_map>

#include "base/text.hpp"
#include "base/word_list.hpp"

namespace inferometer::enforcer {
namespace {

bool is_boolean(const Json& value) { return value.is(true) || value.is(false); }
bool is_string(const Json& value) { return value.data.is_text(); }
bool is_list_of(const Json& value, bool (*fits)(const Json&)) {
  return value.data.is_list() &&
         std::ranges::all_of(value.items, [&](const Json* item) { return fits(*item); });
}

struct Rule {
  std::string_view keywords;  // With spaces between.
  bool (*fits)(const Json&);
  std::string_view problem;
};

// As the standard says, any other keyword is a note for people.
const auto rules = std::to_array<Rule>({
    {"$ref pattern format", is_string, "must be a string"},
    {"type const", [](const Json&) { return true; }, ""},
    {"properties patternProperties dependentSchemas", [](const Json& v) { return v.data.is_object(); },
     "must be an object"},
    {"required", [](const Json& v) { return is_list_of(v, is_string); }, "must be a list of names"},
    {"additionalProperties additionalItems propertyNames contains not if then else", is_schema,
     "must be a schema"},
    {"items", [](const Json& v) { return is_schema(v) || is_list_of(v, is_schema); }, "must be a schema"},
    {"allOf anyOf oneOf prefixItems",
     [](const Json& v) { return is_list_of(v, is_schema) && !v.items.empty(); },
     "must be a list of one or more schemas"},
    {"enum", [](const Json& v) { return v.data.is_list(); }, "must be a list"},
    {"minimum maximum", [](const Json& v) { return v.data.is_number(); }, "must be a number"},
    {"exclusiveMinimum exclusiveMaximum", [](const Json& v) { return v.data.is_number() || is_boolean(v); },
     "must be a number"},
    {"minLength maxLength minItems maxItems minProperties maxProperties minContains maxContains",
     [](const Json& v) { return type_of(v) == types::integer && v.number >= 0; },
     "must be a whole number, 0 or more"},
    {"multipleOf", [](const Json& v) { return v.data.is_number() && v.number > 0; },
     "must be a number above 0"},
    {"uniqueItems", is_boolean, "must be true or false"},
    {"dependencies dependentRequired",
     [](const Json& v) {
       return v.data.is_object() && std::ranges::all_of(v.members, [](const Json* needs) {
                return is_schema(*needs) || is_list_of(*needs, is_string);
              });
     },
     "must give a list of names, or a schema, for each key"},
    {"unevaluatedItems unevaluatedProperties",
     [](const Json& v) { return v.is(true) || (v.data.is_object() && v.members.empty()); },
     "cannot be enforced"},
    {"$dynamicRef $recursiveRef extends disallow divisibleBy", [](const Json&) { return false; },
     "cannot be enforced"},
});

const std::unordered_map<std::string_view, const Rule*>& rules_by_keyword() {
  static const auto table = [] {
    std::unordered_map<std::string_view, const Rule*> result;
    for (const Rule& rule : rules) {
      for (const std::string_view keyword : items_of(rule.keywords)) result[keyword] = &rule;
    }
    return result;
  }();
  return table;
}

}  // namespace

Types type_of(const Json& value) {
  if (value.data.is_number())
    return std::floor(value.number) == value.number ? types::integer : types::fraction;
  constexpr std::array by_kind{types::null,   types::boolean, types::number,
                               types::string, types::array,   types::object};
  return by_kind[static_cast<std::size_t>(value.data.kind)];
}

Types named_types(const Json& type_keyword) {
  static const std::map<std::string_view, Types> names{
      {"null", types::null},     {"boolean", types::boolean}, {"integer", types::integer},
      {"number", types::number}, {"string", types::string},   {"array", types::array},
      {"object", types::object}};
  Types result = 0;
  for (const Json* name : type_keyword.data.is_list() ? type_keyword.items : std::vector{&type_keyword}) {
    const auto found = names.find(name->data.text);
    if (!is_string(*name) || found == names.end()) {
      type_keyword.refuse("must be object, array, string, integer, number, boolean or null, in quotes" +
                          (is_string(*name) ? ", not \"" + excerpt(name->data.text, 60) + '"' : ""));
    }
    result |= found->second;
  }
  return result;
}

bool is_schema(const Json& value) { return value.data.is_object() || is_boolean(value); }

bool check_keyword(const Json& keyword) {
  const auto rule = rules_by_keyword().find(keyword.key());
  if (rule == rules_by_keyword().end()) return false;
  if (!rule->second->fits(keyword)) keyword.refuse(rule->second->problem);
  return true;
}

}  // namespace inferometer::enforcer
