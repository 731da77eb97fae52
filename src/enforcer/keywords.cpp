#include "enforcer/keywords.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "base/number.hpp"
#include "base/text.hpp"
#include "base/word_list.hpp"

namespace inferometer::enforcer {
namespace {

bool is_boolean(const Json& value) { return value.is(true) || value.is(false); }
bool is_schema(const Json& value) { return value.data.is_object() || is_boolean(value); }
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
    {"properties", [](const Json& v) { return v.data.is_object(); }, "must be an object"},
    {"required", [](const Json& v) { return is_list_of(v, is_string); }, "must be a list of names"},
    {"additionalProperties additionalItems", is_schema, "must be a schema"},
    {"items", [](const Json& v) { return is_schema(v) || is_list_of(v, is_schema); }, "must be a schema"},
    {"allOf anyOf oneOf prefixItems",
     [](const Json& v) { return is_list_of(v, is_schema) && !v.items.empty(); },
     "must be a list of one or more schemas"},
    {"enum", [](const Json& v) { return v.data.is_list(); }, "must be a list"},
    {"minimum maximum", [](const Json& v) { return v.data.is_number(); }, "must be a number"},
    {"exclusiveMinimum exclusiveMaximum", [](const Json& v) { return v.data.is_number() || is_boolean(v); },
     "must be a number"},
    {"minLength maxLength minItems maxItems minProperties maxProperties",
     [](const Json& v) { return type_of(v) == types::integer && v.number >= 0; },
     "must be a whole number, 0 or more"},
    {"multipleOf",
     [](const Json& v) { return type_of(v) == types::integer && v.number >= 1 && v.number <= 10'000; },
     "can be enforced only for a whole number from 1 to 10,000"},
    {"uniqueItems", [](const Json& v) { return v.is(false); }, "cannot be enforced"},
    {"patternProperties propertyNames dependencies dependentRequired dependentSchemas unevaluatedItems "
     "unevaluatedProperties",
     [](const Json& v) { return v.is(true) || (v.data.is_object() && v.members.empty()); },
     "cannot be enforced"},
    {"not if contains $dynamicRef $recursiveRef extends disallow divisibleBy",
     [](const Json&) { return false; }, "cannot be enforced"},
});

const std::map<std::string_view, const Rule*>& rules_by_keyword() {
  static const auto table = [] {
    std::map<std::string_view, const Rule*> result;
    for (const Rule& rule : rules) {
      for (const std::string_view keyword : items_of(rule.keywords)) result[keyword] = &rule;
    }
    return result;
  }();
  return table;
}

// One step of a JSON pointer in a URI.
std::string unescaped(std::string_view step) {
  std::string result;
  for (std::size_t i = 0; i < step.size(); ++i) {
    const std::string_view rest = step.substr(i);
    if (rest.starts_with("~0") || rest.starts_with("~1")) {
      result += step[++i] == '0' ? '~' : '/';
    } else if (const auto byte = parse_number<unsigned char>(rest.substr(1, 2), 16);
               byte && rest.size() >= 3 && rest[0] == '%') {
      result += static_cast<char>(*byte);
      i += 2;
    } else {
      result += step[i];
    }
  }
  return result;
}

const Json* child(const Json& parent, const std::string& key) {
  if (!parent.data.is_list()) return parent.find(key);
  const std::size_t index = parse_number<std::size_t>(key).value_or(parent.items.size());
  return index < parent.items.size() && parent.items[index]->data.key == key ? parent.items[index] : nullptr;
}

bool starts_resource(const Json& schema) {
  const Json* id = schema.find("$id");
  return schema.parent == nullptr ||
         (id != nullptr && is_string(*id) && !id->data.text.empty() && id->data.text.front() != '#');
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

void check_keywords(const Json& schema) {
  if (!is_schema(schema)) schema.refuse("must be an object, true or false");
  for (const auto& [keyword, value] : schema.members) {
    const auto rule = rules_by_keyword().find(keyword);
    if (rule != rules_by_keyword().end() && !rule->second->fits(*value)) value->refuse(rule->second->problem);
  }
}

const Json& resolve(const Json& ref_keyword) {
  std::string_view pointer = ref_keyword.data.text;
  const std::string shown = "(" + excerpt(pointer, 100) + ")";
  if (pointer != "#" && !pointer.starts_with("#/")) {
    ref_keyword.refuse(shown + " must point into this schema, as \"#/$defs/name\" does");
  }
  const Json* at = ref_keyword.parent;
  while (!starts_resource(*at)) at = at->parent;
  for (pointer.remove_prefix(1); !pointer.empty();) {
    const std::string_view step = pointer.substr(1, pointer.find('/', 1) - 1);
    pointer.remove_prefix(step.size() + 1);
    at = child(*at, unescaped(step));
    if (!at) ref_keyword.refuse(shown + " points to nothing");
  }
  return *at;
}

}  // namespace inferometer::enforcer
