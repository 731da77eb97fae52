#include "conformance/schema.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <deque>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <stdexcept>
#include <utility>
#include <valijson/adapters/nlohmann_json_adapter.hpp>
#include <valijson/schema.hpp>
#include <valijson/validation_results.hpp>
#include <valijson/validation_visitor.hpp>

#include "conformance/formats.hpp"
#include "conformance/regex.hpp"
#include "core/error.hpp"
#include "core/text.hpp"
#include "core/utf8.hpp"

// valijson does the validating, but its parser is not used: that knows nothing after draft 7, and passes over
// what it does not know. Where valijson is wrong (lengths stop at a zero, `multipleOf` rounds, 1.0 is no
// integer) or unbounded (std::regex, cycles of `$ref`), a Rule takes the place of its constraint.
namespace inferometer::conformance {
namespace {

namespace constraints = valijson::constraints;
using Json = nlohmann::json;
using Value = valijson::adapters::NlohmannJsonAdapter;
using Path = std::vector<std::string>;
using Results = valijson::ValidationResults;
using valijson::Subschema;

constexpr std::uint64_t max_steps = 2'000'000;
constexpr std::size_t max_open_references = 256;
constexpr std::size_t max_gaps = 20;
constexpr double exact_below = 0x1p53;

// Ends the check of one reply.
struct GaveUp : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Ends the reading of one keyword.
struct Malformed : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Rule final : public constraints::PolyConstraint {
 public:
  using Function = std::function<bool(const Value&, const Path&, Results*)>;

  explicit Rule(Function function) : function_{std::move(function)} {}

  bool validate(const valijson::adapters::Adapter& target, const Path& path,
                Results* results) const override {
    return function_(dynamic_cast<const Value&>(target), path, results);
  }

 private:
  Constraint* cloneInto(void* place) const override { return new (place) Rule{*this}; }
  std::size_t sizeOf() const override { return sizeof(Rule); }

  Function function_;
};

// The state of one reply's check, which the rules share.
struct Evaluation {
  bool passes(const Subschema* schema, const Value& value, const Path& path = {},
              Results* results = nullptr) {
    return valijson::ValidationVisitor<Value>{value, path, true, results, unused_regexes}.validateSchema(
        *schema);
  }

  void spend(std::uint64_t more) {
    steps += more;
    if (steps > max_steps) throw GaveUp{"the schema takes too many steps to check"};
  }

  // Lets a value pass that could not be checked.
  bool pass_in_doubt(const std::string& reason) {
    if (doubt.empty()) doubt = reason;
    return true;
  }

  bool matches(const Regex& regex, std::string_view text) {
    spend(1);
    const Regex::Match match = regex.match(text);
    if (match == Regex::Match::gave_up) throw GaveUp{"a pattern takes too long to match"};
    return match == Regex::Match::yes;
  }

  std::uint64_t steps = 0;
  std::size_t open_references = 0;
  std::string doubt;
  std::unordered_map<std::string, std::regex> unused_regexes;
};

void require(bool condition, const char* expected) {
  if (!condition) throw Malformed{fmt::format("must be {}", expected)};
}

const Json* member(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found == object.end() ? nullptr : &*found;
}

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

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned char byte = 0;
    const char* at = text.data() + i;
    const bool is_escape =
        *at == '%' && i + 2 < text.size() && std::from_chars(at + 1, at + 3, byte, 16).ptr == at + 3;
    decoded += is_escape ? static_cast<char>(byte) : *at;
    if (is_escape) i += 2;
  }
  return decoded;
}

// Null if a `$ref` of the form "#/a/b" leads nowhere.
const Json* resolve(const Json& base, std::string_view reference) {
  try {
    return &base.at(Json::json_pointer{percent_decoded(reference.substr(1))});
  } catch (const Json::exception&) {
    return nullptr;
  }
}

bool is_pointer(std::string_view reference) { return reference == "#" || reference.starts_with("#/"); }

bool holds_inexact_number(const Json& value) {
  if (value.is_number()) return std::abs(value.get<double>()) >= exact_below;
  return value.is_structured() && std::ranges::any_of(value, holds_inexact_number);
}

Path inside(Path path, const std::string& key) {
  path.push_back('[' + key + ']');
  return path;
}

// Turns a document into valijson's constraints. It keeps a list of work, as `$ref`s chain without limit.
class Compiler {
 public:
  Compiler(valijson::Schema& schema, Evaluation& evaluation, std::vector<Gap>& gaps)
      : schema_{schema}, run_{&evaluation}, gaps_{gaps} {}

  const Subschema* compile(const Json& document) {
    const Json* draft = member(document, "$schema");
    references_stand_alone_ = draft != nullptr && draft->is_string() &&
                              draft->get_ref<const std::string&>().find("/draft-0") != std::string::npos;
    here_.base = &document;
    const Subschema* root = subschema(document);
    for (; !waiting_.empty(); waiting_.pop_front()) {
      here_ = waiting_.front();
      read_schema();
      if (here_.json == &document) refuse_wrapper(document);
    }
    return root;
  }

  // Whether a value that passes a keyword may fail the schema for that reason.
  bool negates() const { return negates_; }

 private:
  struct Place {
    const Json* json = nullptr;
    const Json* base = nullptr;  // What "#" means there.
    const Subschema* compiled = nullptr;
  };
  struct Keyword {
    std::string_view name;
    void (Compiler::*read)(const Json& value);
  };

  static const Keyword* find_keyword(std::string_view name) {
    using namespace constraints;
    static constexpr auto keywords = std::to_array<Keyword>({
        {"$ref", &Compiler::read_reference},
        {"type", &Compiler::read_type},
        {"enum", &Compiler::read_enum},
        {"const", &Compiler::read_const},
        {"allOf", &Compiler::read_branches<AllOfConstraint>},
        {"anyOf", &Compiler::read_branches<AnyOfConstraint>},
        {"oneOf", &Compiler::read_branches<OneOfConstraint>},
        {"not", &Compiler::read_not},
        {"if", &Compiler::read_if},
        {"minimum", &Compiler::read_bound},
        {"maximum", &Compiler::read_bound},
        {"exclusiveMinimum", &Compiler::read_bound},
        {"exclusiveMaximum", &Compiler::read_bound},
        {"multipleOf", &Compiler::read_multiple},
        {"minLength", &Compiler::read_length},
        {"maxLength", &Compiler::read_length},
        {"pattern", &Compiler::read_pattern},
        {"format", &Compiler::read_format},
        {"items", &Compiler::read_items},
        {"prefixItems", &Compiler::read_first_items},
        {"minItems", &Compiler::read_count<MinItemsConstraint, &MinItemsConstraint::setMinItems>},
        {"maxItems", &Compiler::read_count<MaxItemsConstraint, &MaxItemsConstraint::setMaxItems>},
        {"uniqueItems", &Compiler::read_unique},
        {"contains", &Compiler::read_contains},
        {"properties", &Compiler::read_properties},
        {"patternProperties", &Compiler::read_pattern_properties},
        {"additionalProperties", &Compiler::read_additional_properties},
        {"propertyNames", &Compiler::read_property_names},
        {"required", &Compiler::read_required},
        {"minProperties",
         &Compiler::read_count<MinPropertiesConstraint, &MinPropertiesConstraint::setMinProperties>},
        {"maxProperties",
         &Compiler::read_count<MaxPropertiesConstraint, &MaxPropertiesConstraint::setMaxProperties>},
        {"dependencies", &Compiler::read_dependencies},
        {"dependentRequired", &Compiler::read_dependencies},
        {"dependentSchemas", &Compiler::read_dependencies},
        {"unevaluatedProperties", &Compiler::read_unsupported},
        {"unevaluatedItems", &Compiler::read_unsupported},
        {"$dynamicRef", &Compiler::read_unsupported},
        {"$recursiveRef", &Compiler::read_unsupported},
        {"extends", &Compiler::read_unsupported},
        {"disallow", &Compiler::read_unsupported},
        {"divisibleBy", &Compiler::read_unsupported},
    });
    const auto* found = std::ranges::find(keywords, name, &Keyword::name);
    return found == keywords.end() ? nullptr : found;
  }

  const Subschema* subschema(const Json& json) {
    const auto [entry, is_new] = known_.try_emplace(&json);
    if (!is_new) return entry->second;
    const Json* id = member(json, "$id");
    const bool is_base =
        id != nullptr && id->is_string() && !id->get_ref<const std::string&>().starts_with('#');
    entry->second = schema_.createSubschema();
    waiting_.push_back({&json, is_base ? &json : here_.base, entry->second});
    return entry->second;
  }

  const Subschema* child(const Json& json) {
    require(json.is_object() || json.is_boolean(), "a schema, or hold only schemas");
    return subschema(json);
  }

  const Subschema* child_or_any(const char* key) {
    const Json* json = member(*here_.json, key);
    return json ? child(*json) : schema_.emptySubschema();
  }

  void read_schema() {
    const Json& json = *here_.json;
    add_rule([run = run_](const Value&, const Path&, Results*) {
      run->spend(1);
      return true;
    });
    if (json == false) add_test("No value is allowed here.", [](const Value&) { return false; });
    if (json.is_boolean()) return;
    if (!json.is_object()) {
      add_gap({true, "a schema must be an object, true or false"});
      return;
    }
    const bool only_reference = references_stand_alone_ && json.contains("$ref");
    for (const auto& [key, value] : json.items()) {
      const Keyword* keyword = find_keyword(key);
      if (!keyword || (only_reference && key != "$ref")) continue;  // Any other is an annotation.
      keyword_ = keyword->name;
      try {
        (this->*keyword->read)(value);
      } catch (const Malformed& fault) {
        add_gap({true, fmt::format("\"{}\": {} {}", key, excerpt(value.dump(), 60), fault.what())});
      }
    }
  }

  // As a schema, {"name": ..., "schema": ...} allows everything.
  void refuse_wrapper(const Json& document) {
    for (const auto& entry : document.items()) {
      if (find_keyword(entry.key())) return;
    }
    for (const char* key : {"schema", "json_schema"}) {
      if (member(document, key))
        add_gap({true, fmt::format("this is a wrapper, and the schema is what its \"{}\" holds", key)});
    }
  }

  void add(const constraints::Constraint& constraint) {
    schema_.addConstraintToSubschema(constraint, here_.compiled);
  }

  void add_rule(Rule::Function function) { add(Rule{std::move(function)}); }

  void add_test(std::string fault, std::function<bool(const Value&)> test) {
    add_rule([fault = std::move(fault), test = std::move(test)](const Value& value, const Path& path,
                                                                Results* results) {
      const bool passed = test(value);
      if (!passed && results) results->pushError(path, fault);
      return passed;
    });
  }

  void add_doubt(const std::string& reason, const std::function<bool(const Value&)>& applies) {
    add_test({}, [run = run_, reason, applies](const Value& value) {
      return (applies && !applies(value)) || run->pass_in_doubt(reason);
    });
  }

  void add_gap(Gap gap, const std::function<bool(const Value&)>& applies = {}) {
    add_doubt(gap.problem, applies);
    if (gaps_.size() < max_gaps && std::ranges::count(gaps_, gap.problem, &Gap::problem) == 0)
      gaps_.push_back(std::move(gap));
  }

  std::string inexact() const {
    return fmt::format("\"{}\" cannot be checked exactly for numbers from 2^53", keyword_);
  }

  void read_unsupported(const Json& value) {
    if (value != true) add_gap({false, fmt::format("\"{}\" cannot be checked", keyword_)});
  }

  void read_reference(const Json& value) {
    require(value.is_string(), "a string");
    const auto& reference = value.get_ref<const std::string&>();
    if (!is_pointer(reference)) {
      add_gap({false, fmt::format(R"("$ref": "{}" cannot be checked, as it is not of the form #/...)",
                                  excerpt(reference, 60))});
      return;
    }
    const Json* target = resolve(*here_.base, reference);
    require(target != nullptr, "a place in this schema");
    add_rule([run = run_, schema = child(*target)](const Value& item, const Path& path, Results* results) {
      if (++run->open_references > max_open_references) throw GaveUp{"\"$ref\" leads too deep to check"};
      const bool passed = run->passes(schema, item, path, results);
      --run->open_references;
      return passed;
    });
  }

  void read_type(const Json& value) {
    using Type = constraints::TypeConstraint;
    constexpr auto known = name_list("object", "array", "string", "number", "integer", "boolean", "null");
    const std::vector<std::string> names = as_names(value.is_array() ? value : Json::array({value}));
    Type type;
    for (const std::string& name : names) {
      require(std::ranges::count(known, name) > 0, "object, array, string, number, integer, boolean or null");
      type.addNamedType(name == "integer" ? Type::kNumber : Type::jsonTypeFromString(name));
    }
    add(type);
    if (std::ranges::count(names, "integer") == 0 || std::ranges::count(names, "number") > 0) return;
    add_test("Expected a whole number.", [](const Value& item) {
      return !item.isNumber() || item.getNumber() == std::floor(item.getNumber());
    });
  }

  void read_enum(const Json& value) {
    require(value.is_array(), "a list");
    constraints::EnumConstraint choices;
    for (const Json& choice : value) choices.addValue(Value{choice});
    add(choices);
    if (holds_inexact_number(value)) add_gap({false, inexact()});
  }

  void read_const(const Json& value) { read_enum(Json::array({value})); }

  template <class Constraint>
  void read_branches(const Json& value) {
    require(value.is_array() && !value.empty(), "a list of schemas");
    Constraint branches;
    for (const Json& branch : value) branches.addSubschema(child(branch));
    add(branches);
    negates_ = negates_ || keyword_ == "oneOf";
  }

  void read_not(const Json& value) {
    constraints::NotConstraint negation;
    negation.setSubschema(child(value));
    add(negation);
    negates_ = true;
  }

  void read_if(const Json& value) {
    constraints::ConditionalConstraint condition;
    condition.setIfSubschema(child(value));
    condition.setThenSubschema(child_or_any("then"));
    condition.setElseSubschema(child_or_any("else"));
    add(condition);
    negates_ = true;
  }

  void read_bound(const Json& value) {
    const bool is_upper = keyword_.ends_with("aximum");
    bool is_exclusive = keyword_.starts_with("exclusive");
    // In draft 4 it is a flag on the other keyword.
    if (is_exclusive && value.is_boolean()) return;
    const Json* flag = member(*here_.json, is_upper ? "exclusiveMaximum" : "exclusiveMinimum");
    is_exclusive = is_exclusive || (flag != nullptr && *flag == true);
    const double bound = as_number(value);
    if (std::abs(bound) >= exact_below) {
      add_doubt(inexact(),
                [bound](const Value& item) { return item.isNumber() && item.getNumber() == bound; });
      is_exclusive = false;
    }
    if (is_upper) {
      constraints::MaximumConstraint maximum;
      maximum.setMaximum(bound);
      maximum.setExclusiveMaximum(is_exclusive);
      add(maximum);
    } else {
      constraints::MinimumConstraint minimum;
      minimum.setMinimum(bound);
      minimum.setExclusiveMinimum(is_exclusive);
      add(minimum);
    }
  }

  void read_multiple(const Json& value) {
    const double step = as_number(value);
    require(step > 0, "above 0");
    add_test(fmt::format("Expected a multiple of {}.", step),
             [run = run_, step, why = inexact()](const Value& item) {
               if (!item.isNumber()) return true;
               const double number = item.getNumber();
               const double times = std::abs(number / step);
               if (step == std::floor(step) && std::abs(number) < exact_below)
                 return std::fmod(number, step) == 0;
               if (std::abs(number) >= exact_below || times > 1e13) return run->pass_in_doubt(why);
               return std::abs(times - std::round(times)) <= times * 0x1p-50;  // 0.3 is a multiple of 0.1.
             });
  }

  void read_length(const Json& value) {
    const bool is_upper = keyword_ == "maxLength";
    const std::uint64_t bound = as_count(value);
    add_test(fmt::format("Expected at {} {}.", is_upper ? "most" : "least", count_of(bound, "character")),
             [is_upper, bound](const Value& item) {
               if (!item.isString()) return true;
               const auto length = static_cast<std::uint64_t>(
                   std::ranges::count_if(item.getString(), std::not_fn(is_utf8_continuation)));
               return is_upper ? length <= bound : length >= bound;
             });
  }

  // Absent, with a gap, if it does not compile: it may be right in the server's dialect.
  std::optional<Regex> regex_of(const std::string& source) {
    try {
      return Regex{source, Regex::Extent::anywhere};
    } catch (const Error& error) {
      add_gap({false, fmt::format("the pattern \"{}\" cannot be checked: {}", excerpt(source, 60),
                                  error.diagnostics().front().problem)});
      return std::nullopt;
    }
  }

  void read_pattern(const Json& value) {
    require(value.is_string(), "a string");
    const auto& source = value.get_ref<const std::string&>();
    const std::optional<Regex> regex = regex_of(source);
    if (!regex) return;
    add_test(fmt::format("Expected a match of the pattern \"{}\".", excerpt(source, 60)),
             [run = run_, regex](const Value& item) {
               return !item.isString() || run->matches(*regex, item.getString());
             });
  }

  void read_format(const Json& value) {
    require(value.is_string(), "a string");
    const auto& name = value.get_ref<const std::string&>();
    if (const FormatTest test = format_test(name)) {
      add_test(fmt::format("Expected the format \"{}\".", name),
               [test](const Value& item) { return !item.isString() || test(item.getString()); });
    } else {
      add_gap({false, fmt::format("the format \"{}\" cannot be checked", excerpt(name, 60))},
              [](const Value& item) { return item.isString(); });
    }
  }

  void read_items(const Json& value) {
    if (value.is_array()) {
      read_first_items(value);
    } else if (!here_.json->contains("prefixItems")) {
      constraints::SingularItemsConstraint items;
      items.setItemsSubschema(child(value));
      add(items);
    }
  }

  void read_first_items(const Json& value) {
    require(value.is_array(), "a list of schemas");
    constraints::LinearItemsConstraint items;
    for (const Json& item : value) items.addItemSubschema(child(item));
    items.setAdditionalItemsSubschema(child_or_any(keyword_ == "items" ? "additionalItems" : "items"));
    add(items);
  }

  template <class Constraint, auto Set>
  void read_count(const Json& value) {
    Constraint constraint;
    (constraint.*Set)(as_count(value));
    add(constraint);
  }

  void read_unique(const Json& value) {
    require(value.is_boolean(), "true or false");
    if (value == false) return;
    const Subschema* unique = schema_.createSubschema();
    schema_.addConstraintToSubschema(constraints::UniqueItemsConstraint{}, unique);
    add_test("Expected no item twice.", [run = run_, unique](const Value& item) {
      if (item.isArray())
        run->spend(item.getArraySize() * item.getArraySize() / 2);  // It compares each pair.
      return run->passes(unique, item);
    });
  }

  void read_contains(const Json& value) {
    const Json* least = member(*here_.json, "minContains");
    const Json* most = member(*here_.json, "maxContains");
    negates_ = negates_ || most != nullptr;
    add_test("Too few or too many items fit \"contains\".",
             [run = run_, schema = child(value), min = least ? as_count(*least) : 1,
              max = most ? as_count(*most) : UINT64_MAX](const Value& list) {
               if (!list.isArray()) return true;
               std::uint64_t count = 0;
               for (const Value item : list.getArray()) count += run->passes(schema, item) ? 1 : 0;
               return count >= min && count <= max;
             });
  }

  void read_properties(const Json& value) {
    require(value.is_object(), "an object of schemas");
    constraints::PropertiesConstraint properties;
    for (const auto& [name, schema] : value.items()) properties.addPropertySubschema(name, child(schema));
    properties.setAdditionalPropertiesSubschema(schema_.emptySubschema());
    add(properties);
  }

  // Holds the members with the chosen names to `json`.
  void add_member_rule(const Json& json, std::function<bool(const std::string&)> is_chosen) {
    add_rule([run = run_, schema = child(json), is_chosen = std::move(is_chosen)](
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

  void read_pattern_properties(const Json& value) {
    require(value.is_object(), "an object of schemas");
    for (const auto& [source, schema] : value.items()) {
      const std::optional<Regex> regex = regex_of(source);
      if (!regex) continue;
      add_member_rule(schema,
                      [run = run_, regex](const std::string& name) { return run->matches(*regex, name); });
    }
  }

  void read_additional_properties(const Json& value) {
    std::set<std::string> listed;
    std::vector<Regex> patterns;
    if (const Json* properties = member(*here_.json, "properties")) {
      for (const auto& entry : properties->items()) listed.insert(entry.key());
    }
    if (const Json* sources = member(*here_.json, "patternProperties")) {
      for (const auto& entry : sources->items()) {
        const std::optional<Regex> regex = regex_of(entry.key());
        if (!regex) return;
        patterns.push_back(*regex);
      }
    }
    add_member_rule(value, [run = run_, listed, patterns](const std::string& name) {
      return !listed.contains(name) &&
             std::ranges::none_of(patterns, [&](const Regex& regex) { return run->matches(regex, name); });
    });
  }

  void read_property_names(const Json& value) {
    add_test("A name does not fit \"propertyNames\".",
             [run = run_, schema = child(value)](const Value& object) {
               if (!object.isObject()) return true;
               bool passed = true;
               for (const auto& entry : object.getObject()) {
                 const Json name = entry.first;
                 passed = passed && run->passes(schema, Value{name});
               }
               return passed;
             });
  }

  void read_required(const Json& value) {
    constraints::RequiredConstraint required;
    for (const std::string& name : as_names(value)) required.addRequiredProperty(name);
    add(required);
  }

  void read_dependencies(const Json& value) {
    require(value.is_object(), "an object");
    constraints::DependenciesConstraint dependencies;
    for (const auto& [name, needs] : value.items()) {
      if (needs.is_array()) {
        dependencies.addPropertyDependencies(name, as_names(needs));
      } else {
        dependencies.addSchemaDependency(name, child(needs));
      }
    }
    add(dependencies);
  }

  valijson::Schema& schema_;
  Evaluation* run_;
  std::vector<Gap>& gaps_;
  std::map<const Json*, const Subschema*> known_;
  std::deque<Place> waiting_;
  Place here_;
  std::string_view keyword_;
  bool references_stand_alone_ = false;  // Up to draft 7.
  bool negates_ = false;
};

std::string first_characters_of(const Json& document) {
  const Json* schema = &document;
  if (const Json* reference = member(document, "$ref")) {
    const std::string text = reference->is_string() ? reference->get<std::string>() : "";
    schema = is_pointer(text) ? resolve(document, text) : nullptr;
  }
  const Json* type = schema ? member(*schema, "type") : nullptr;
  if (!type) return {};
  std::string characters;
  for (const Json& name : *type) {  // A string gives itself.
    if (name == "object") characters += '{';
    if (name == "array") characters += '[';
    if (name == "string") characters += '"';
    if (name == "number" || name == "integer") characters += "-0123456789";
    if (name == "boolean") characters += "tf";
    if (name == "null") characters += 'n';
  }
  return characters;
}

// The first error is the innermost.
std::string describe_first(Results& results) {
  Results::Error error;
  if (!results.popError(error)) return "the reply does not fit the schema";
  std::string place = "$";
  for (const std::string& step : error.context) place += excerpt(step, 60);
  return fmt::format("at {}: {}", excerpt(place, 200), excerpt(error.description, 200));
}

}  // namespace

struct Schema::Compiled {
  valijson::Schema owner;
  Evaluation run;
  const Subschema* root = nullptr;
  bool negates = false;
};

Schema::Schema(const Json& document, std::vector<Gap>& gaps)
    : compiled_{std::make_unique<Compiled>()}, first_characters_{first_characters_of(document)} {
  Compiler compiler{compiled_->owner, compiled_->run, gaps};
  compiled_->root = compiler.compile(document);
  compiled_->negates = compiler.negates();
}

Schema::~Schema() = default;

Judgement Schema::judge(const Json& value) {
  Evaluation& run = compiled_->run;
  try {
    run = {};
    const bool passed = run.passes(compiled_->root, Value{value});
    if (!run.doubt.empty() && (passed || compiled_->negates)) return {Conformance::unchecked, run.doubt};
    if (passed) return {};
  } catch (const GaveUp& reason) {
    return {Conformance::unchecked, reason.what()};
  }
  Results results;
  try {
    run = {.steps = max_steps - max_steps / 20};  // Each step may store an error.
    run.passes(compiled_->root, Value{value}, {}, &results);
  } catch (const GaveUp&) {
    // Only the explanation may be lost.
    return {Conformance::invalid, describe_first(results)};
  }
  return {Conformance::invalid, describe_first(results)};
}

bool Schema::may_start_with(char first) const {
  return first_characters_.empty() || first_characters_.find(first) != std::string::npos;
}

}  // namespace inferometer::conformance
