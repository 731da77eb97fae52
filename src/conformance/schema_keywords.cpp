#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <utility>
#include <valijson/constraints/concrete_constraints.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/utf8.hpp"
#include "conformance/regex.hpp"
#include "conformance/schema_compiler.hpp"

namespace inferometer::conformance {
namespace {

namespace constraints = valijson::constraints;

constexpr std::size_t max_open_references = 256;
constexpr double exact_below = 0x1p53;

double as_number(const Json& value) {
  require(value.is_number(), "a number");
  return value.get<double>();
}

std::uint64_t as_count(const Json& value) {
  const double number = value.is_number() ? value.get<double>() : -1;
  require(number >= 0 && number == std::floor(number), "a whole number from 0");
  return static_cast<std::uint64_t>(std::min(number, exact_below));
}

std::vector<std::string> as_names(const Json& value) {
  require(value.is_array() && std::ranges::all_of(value, &Json::is_string), "a list of strings");
  return value.get<std::vector<std::string>>();
}

bool holds_inexact_number(const Json& value) {
  if (value.is_number()) return std::abs(value.get<double>()) >= exact_below;
  return value.is_structured() && std::ranges::any_of(value, holds_inexact_number);
}

Path inside(Path path, const std::string& key) {
  path.push_back('[' + key + ']');
  return path;
}

std::string inexact(const SchemaCompiler& in) {
  return fmt::format("\"{}\" cannot be checked exactly for numbers from 2^53", in.keyword());
}

void read_unsupported(SchemaCompiler& in, const Json& value) {
  if (value != true) in.add_gap({false, fmt::format("\"{}\" cannot be checked", in.keyword())});
}

void read_reference(SchemaCompiler& in, const Json& value) {
  require(value.is_string(), "a string");
  const auto& reference = value.get_ref<const std::string&>();
  if (in.references().leaves_document(in.holder(), reference)) {
    in.add_gap({false, fmt::format(R"("$ref": "{}" cannot be checked, as it leads out of this schema)",
                                   excerpt(reference, 60))});
    return;
  }
  const Json* target = in.references().find(in.holder(), reference);
  require(target != nullptr, "a place in this schema");
  in.add_rule(
      [run = in.run(), schema = in.child(*target)](const Value& item, const Path& path, Results* results) {
        if (++run->open_references > max_open_references) throw GaveUp{"\"$ref\" leads too deep to check"};
        const bool passed = run->passes(schema, item, path, results);
        --run->open_references;
        return passed;
      });
}

void read_type(SchemaCompiler& in, const Json& value) {
  using Type = constraints::TypeConstraint;
  constexpr auto known = name_list("object", "array", "string", "number", "integer", "boolean", "null");
  const std::vector<std::string> names = as_names(value.is_array() ? value : Json::array({value}));
  Type type;
  for (const std::string& name : names) {
    require(std::ranges::count(known, name) > 0, "object, array, string, number, integer, boolean or null");
    type.addNamedType(name == "integer" ? Type::kNumber : Type::jsonTypeFromString(name));
  }
  in.add(type);
  if (std::ranges::count(names, "integer") == 0 || std::ranges::count(names, "number") > 0) return;
  in.add_test("Expected a whole number.", [](const Value& item) {
    return !item.isNumber() || item.getNumber() == std::floor(item.getNumber());
  });
}

void read_enum(SchemaCompiler& in, const Json& value) {
  require(value.is_array(), "a list");
  constraints::EnumConstraint choices;
  for (const Json& choice : value) choices.addValue(Value{choice});
  in.add(choices);
  if (holds_inexact_number(value)) in.add_gap({false, inexact(in)});
}

void read_const(SchemaCompiler& in, const Json& value) { read_enum(in, Json::array({value})); }

template <class Constraint>
void read_branches(SchemaCompiler& in, const Json& value) {
  require(value.is_array() && !value.empty(), "a list of schemas");
  Constraint branches;
  for (const Json& branch : value) branches.addSubschema(in.child(branch));
  in.add(branches);
  if (in.keyword() == "oneOf") in.note_negation();
}

void read_not(SchemaCompiler& in, const Json& value) {
  constraints::NotConstraint negation;
  negation.setSubschema(in.child(value));
  in.add(negation);
  in.note_negation();
}

void read_if(SchemaCompiler& in, const Json& value) {
  constraints::ConditionalConstraint condition;
  condition.setIfSubschema(in.child(value));
  condition.setThenSubschema(in.child_or_any("then"));
  condition.setElseSubschema(in.child_or_any("else"));
  in.add(condition);
  in.note_negation();
}

void read_bound(SchemaCompiler& in, const Json& value) {
  const bool is_upper = in.keyword().ends_with("aximum");
  bool is_exclusive = in.keyword().starts_with("exclusive");
  // In draft 4 it is a flag on the other keyword.
  if (is_exclusive && value.is_boolean()) return;
  const Json* flag = in.sibling(is_upper ? "exclusiveMaximum" : "exclusiveMinimum");
  is_exclusive = is_exclusive || (flag != nullptr && *flag == true);
  const double bound = as_number(value);
  if (std::abs(bound) >= exact_below) {
    in.add_doubt(inexact(in),
                 [bound](const Value& item) { return item.isNumber() && item.getNumber() == bound; });
    is_exclusive = false;
  }
  if (is_upper) {
    constraints::MaximumConstraint maximum;
    maximum.setMaximum(bound);
    maximum.setExclusiveMaximum(is_exclusive);
    in.add(maximum);
  } else {
    constraints::MinimumConstraint minimum;
    minimum.setMinimum(bound);
    minimum.setExclusiveMinimum(is_exclusive);
    in.add(minimum);
  }
}

void read_multiple(SchemaCompiler& in, const Json& value) {
  const double step = as_number(value);
  require(step > 0, "above 0");
  in.add_test(fmt::format("Expected a multiple of {}.", step),
              [run = in.run(), step, why = inexact(in)](const Value& item) {
                if (!item.isNumber()) return true;
                const double number = item.getNumber();
                const double times = std::abs(number / step);
                if (step == std::floor(step) && std::abs(number) < exact_below)
                  return std::fmod(number, step) == 0;
                if (std::abs(number) >= exact_below || times > 1e13) return run->pass_in_doubt(why);
                return std::abs(times - std::round(times)) <= times * 0x1p-50;  // 0.3 is a multiple of 0.1.
              });
}

void read_length(SchemaCompiler& in, const Json& value) {
  const bool is_upper = in.keyword() == "maxLength";
  const std::uint64_t bound = as_count(value);
  in.add_test(fmt::format("Expected at {} {}.", is_upper ? "most" : "least", count_of(bound, "character")),
              [is_upper, bound](const Value& item) {
                if (!item.isString()) return true;
                const auto length = static_cast<std::uint64_t>(
                    std::ranges::count_if(item.getString(), std::not_fn(is_utf8_continuation)));
                return is_upper ? length <= bound : length >= bound;
              });
}

// Absent, with a gap, if it does not compile: it may be right in the server's dialect.
std::optional<Regex> regex_of(SchemaCompiler& in, const std::string& source) {
  try {
    return Regex{source, Regex::Extent::anywhere};
  } catch (const Error& error) {
    in.add_gap({false, fmt::format("the pattern \"{}\" cannot be checked: {}", excerpt(source, 60),
                                   error.diagnostics().front().problem)});
    return std::nullopt;
  }
}

void read_pattern(SchemaCompiler& in, const Json& value) {
  require(value.is_string(), "a string");
  const auto& source = value.get_ref<const std::string&>();
  const std::optional<Regex> regex = regex_of(in, source);
  if (!regex) return;
  in.add_test(fmt::format("Expected a match of the pattern \"{}\".", excerpt(source, 60)),
              [run = in.run(), regex](const Value& item) {
                return !item.isString() || run->matches(*regex, item.getString());
              });
}

void read_format(SchemaCompiler& in, const Json& value) {
  require(value.is_string(), "a string");
  const auto& name = value.get_ref<const std::string&>();
  const FormatTest test = format_test(name);
  if (!test) return;  // The standard makes it an annotation.
  in.add_test(fmt::format("Expected the format \"{}\".", name),
              [test](const Value& item) { return !item.isString() || test(item.getString()); });
}

void read_first_items(SchemaCompiler& in, const Json& value) {
  require(value.is_array(), "a list of schemas");
  constraints::LinearItemsConstraint items;
  for (const Json& item : value) items.addItemSubschema(in.child(item));
  items.setAdditionalItemsSubschema(in.child_or_any(in.keyword() == "items" ? "additionalItems" : "items"));
  in.add(items);
}

void read_items(SchemaCompiler& in, const Json& value) {
  if (value.is_array()) {
    read_first_items(in, value);
  } else if (!in.sibling("prefixItems")) {
    constraints::SingularItemsConstraint items;
    items.setItemsSubschema(in.child(value));
    in.add(items);
  }
}

template <class Constraint, auto Set>
void read_count(SchemaCompiler& in, const Json& value) {
  Constraint constraint;
  (constraint.*Set)(as_count(value));
  in.add(constraint);
}

void read_unique(SchemaCompiler& in, const Json& value) {
  require(value.is_boolean(), "true or false");
  if (value == false) return;
  const Subschema* unique = in.schema_of(constraints::UniqueItemsConstraint{});
  in.add_test("Expected no item twice.", [run = in.run(), unique](const Value& item) {
    if (item.isArray()) run->spend(item.getArraySize() * item.getArraySize() / 2);  // It compares each pair.
    return run->passes(unique, item);
  });
}

void read_contains(SchemaCompiler& in, const Json& value) {
  const Json* least = in.sibling("minContains");
  const Json* most = in.sibling("maxContains");
  if (most) in.note_negation();
  in.add_test("Too few or too many items fit \"contains\".",
              [run = in.run(), schema = in.child(value), min = least ? as_count(*least) : 1,
               max = most ? as_count(*most) : UINT64_MAX](const Value& list) {
                if (!list.isArray()) return true;
                std::uint64_t count = 0;
                for (const Value item : list.getArray()) count += run->passes(schema, item) ? 1 : 0;
                return count >= min && count <= max;
              });
}

void read_properties(SchemaCompiler& in, const Json& value) {
  require(value.is_object(), "an object of schemas");
  constraints::PropertiesConstraint properties;
  for (const auto& [name, schema] : value.items()) properties.addPropertySubschema(name, in.child(schema));
  properties.setAdditionalPropertiesSubschema(in.any());
  in.add(properties);
}

// Holds the members with the chosen names to `json`.
void add_member_rule(SchemaCompiler& in, const Json& json,
                     std::function<bool(const std::string&)> is_chosen) {
  in.add_rule([run = in.run(), schema = in.child(json), is_chosen = std::move(is_chosen)](
                  const Value& object, const Path& path, Results* results) {
    if (!object.isObject()) return true;
    bool passed = true;
    for (const auto& entry : object.getObject()) {
      passed = passed && (!is_chosen(entry.first) ||
                          run->passes(schema, entry.second, inside(path, entry.first), results));
    }
    return passed;
  });
}

void read_pattern_properties(SchemaCompiler& in, const Json& value) {
  require(value.is_object(), "an object of schemas");
  for (const auto& [source, schema] : value.items()) {
    const std::optional<Regex> regex = regex_of(in, source);
    if (!regex) continue;
    add_member_rule(in, schema,
                    [run = in.run(), regex](const std::string& name) { return run->matches(*regex, name); });
  }
}

void read_additional_properties(SchemaCompiler& in, const Json& value) {
  std::set<std::string> listed;
  std::vector<Regex> patterns;
  if (const Json* properties = in.sibling("properties")) {
    for (const auto& entry : properties->items()) listed.insert(entry.key());
  }
  if (const Json* sources = in.sibling("patternProperties")) {
    for (const auto& entry : sources->items()) {
      const std::optional<Regex> regex = regex_of(in, entry.key());
      if (!regex) return;
      patterns.push_back(*regex);
    }
  }
  add_member_rule(in, value, [run = in.run(), listed, patterns](const std::string& name) {
    return !listed.contains(name) &&
           std::ranges::none_of(patterns, [&](const Regex& regex) { return run->matches(regex, name); });
  });
}

void read_property_names(SchemaCompiler& in, const Json& value) {
  in.add_test("A name does not fit \"propertyNames\".",
              [run = in.run(), schema = in.child(value)](const Value& object) {
                if (!object.isObject()) return true;
                bool passed = true;
                for (const auto& entry : object.getObject()) {
                  const Json name = entry.first;
                  passed = passed && run->passes(schema, Value{name});
                }
                return passed;
              });
}

void read_required(SchemaCompiler& in, const Json& value) {
  constraints::RequiredConstraint required;
  for (const std::string& name : as_names(value)) required.addRequiredProperty(name);
  in.add(required);
}

void read_dependencies(SchemaCompiler& in, const Json& value) {
  require(value.is_object(), "an object");
  constraints::DependenciesConstraint dependencies;
  for (const auto& [name, needs] : value.items()) {
    if (needs.is_array()) {
      dependencies.addPropertyDependencies(name, as_names(needs));
    } else {
      dependencies.addSchemaDependency(name, in.child(needs));
    }
  }
  in.add(dependencies);
}

}  // namespace

const Keyword* find_keyword(std::string_view name) {
  using namespace constraints;
  static constexpr auto keywords = std::to_array<Keyword>({
      {"$ref", read_reference},
      {"type", read_type},
      {"enum", read_enum},
      {"const", read_const},
      {"allOf", read_branches<AllOfConstraint>},
      {"anyOf", read_branches<AnyOfConstraint>},
      {"oneOf", read_branches<OneOfConstraint>},
      {"not", read_not},
      {"if", read_if},
      {"minimum", read_bound},
      {"maximum", read_bound},
      {"exclusiveMinimum", read_bound},
      {"exclusiveMaximum", read_bound},
      {"multipleOf", read_multiple},
      {"minLength", read_length},
      {"maxLength", read_length},
      {"pattern", read_pattern},
      {"format", read_format},
      {"items", read_items},
      {"prefixItems", read_first_items},
      {"minItems", read_count<MinItemsConstraint, &MinItemsConstraint::setMinItems>},
      {"maxItems", read_count<MaxItemsConstraint, &MaxItemsConstraint::setMaxItems>},
      {"uniqueItems", read_unique},
      {"contains", read_contains},
      {"properties", read_properties},
      {"patternProperties", read_pattern_properties},
      {"additionalProperties", read_additional_properties},
      {"propertyNames", read_property_names},
      {"required", read_required},
      {"minProperties", read_count<MinPropertiesConstraint, &MinPropertiesConstraint::setMinProperties>},
      {"maxProperties", read_count<MaxPropertiesConstraint, &MaxPropertiesConstraint::setMaxProperties>},
      {"dependencies", read_dependencies},
      {"dependentRequired", read_dependencies},
      {"dependentSchemas", read_dependencies},
      {"unevaluatedProperties", read_unsupported},
      {"unevaluatedItems", read_unsupported},
      {"$dynamicRef", read_unsupported},
      {"$recursiveRef", read_unsupported},
      {"extends", read_unsupported},
      {"disallow", read_unsupported},
      {"divisibleBy", read_unsupported},
  });
  const auto* found = std::ranges::find(keywords, name, &Keyword::name);
  return found == keywords.end() ? nullptr : found;
}

}  // namespace inferometer::conformance
