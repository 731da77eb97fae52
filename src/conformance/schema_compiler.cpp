#include "conformance/schema_compiler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <valijson/constraints/concrete_constraints.hpp>

#include "base/text.hpp"

namespace inferometer::conformance {
namespace {

namespace constraints = valijson::constraints;

constexpr std::size_t max_gaps = 20;

class RuleConstraint final : public constraints::PolyConstraint {
 public:
  explicit RuleConstraint(SchemaCompiler::Rule rule) : rule_{std::move(rule)} {}

  bool validate(const valijson::adapters::Adapter& target, const Path& path,
                Results* results) const override {
    return rule_(dynamic_cast<const Value&>(target), path, results);
  }

 private:
  Constraint* cloneInto(void* place) const override { return new (place) RuleConstraint{*this}; }
  std::size_t sizeOf() const override { return sizeof(RuleConstraint); }

  SchemaCompiler::Rule rule_;
};

}  // namespace

void require(bool condition, const char* expected) {
  if (!condition) throw Malformed{fmt::format("must be {}", expected)};
}

const Subschema* SchemaCompiler::compile(const Json& document) {
  const Subschema* root = subschema(document);
  for (; !waiting_.empty(); waiting_.pop_front()) {
    here_ = waiting_.front();
    read_schema();
    if (here_.json == &document) refuse_wrapper(document);
  }
  return root;
}

const Subschema* SchemaCompiler::subschema(const Json& json) {
  const auto [entry, is_new] = known_.try_emplace(&json);
  if (!is_new) return entry->second;
  entry->second = schema_.createSubschema();
  waiting_.push_back({&json, entry->second});
  return entry->second;
}

const Subschema* SchemaCompiler::child(const Json& json) {
  require(json.is_object() || json.is_boolean(), "a schema, or hold only schemas");
  return subschema(json);
}

const Json* SchemaCompiler::sibling(const char* key) const {
  return json::is_foreign(key, references_.draft_of(*here_.json)) ? nullptr : member(*here_.json, key);
}

const Subschema* SchemaCompiler::child_or_any(const char* key) {
  const Json* json = member(*here_.json, key);
  return json ? child(*json) : schema_.emptySubschema();
}

const Subschema* SchemaCompiler::schema_of(const constraints::Constraint& constraint) {
  const Subschema* own = schema_.createSubschema();
  schema_.addConstraintToSubschema(constraint, own);
  return own;
}

void SchemaCompiler::read_schema() {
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
  const json::Draft draft = references_.draft_of(json);
  const bool only_reference = json::ignores_siblings_of_ref(draft) && json.contains("$ref");
  for (const auto& [key, value] : json.items()) {
    const Keyword* keyword = find_keyword(key);
    // Any other is an annotation.
    if (!keyword || json::is_foreign(key, draft) || (only_reference && key != "$ref")) continue;
    keyword_ = keyword->name;
    try {
      keyword->read(*this, value);
    } catch (const Malformed& fault) {
      add_gap({true, fmt::format("\"{}\": {} {}", key, excerpt(value.dump(), 60), fault.what())});
    }
  }
}

// As a schema, {"name": ..., "schema": ...} allows everything.
void SchemaCompiler::refuse_wrapper(const Json& document) {
  for (const auto& entry : document.items()) {
    if (find_keyword(entry.key())) return;
  }
  for (const char* key : {"schema", "json_schema"}) {
    if (member(document, key))
      add_gap({true, fmt::format("this is a wrapper, and the schema is what its \"{}\" holds", key)});
  }
}

void SchemaCompiler::add(const constraints::Constraint& constraint) {
  schema_.addConstraintToSubschema(constraint, here_.compiled);
}

void SchemaCompiler::add_rule(Rule rule) { add(RuleConstraint{std::move(rule)}); }

void SchemaCompiler::add_test(std::string fault, Test test) {
  add_rule([fault = std::move(fault), test = std::move(test)](const Value& value, const Path& path,
                                                              Results* results) {
    const bool passed = test(value);
    if (!passed && results) results->pushError(path, fault);
    return passed;
  });
}

void SchemaCompiler::add_doubt(const std::string& reason, const Test& applies) {
  add_test({}, [run = run_, reason, applies](const Value& value) {
    return (applies && !applies(value)) || run->pass_in_doubt(reason);
  });
}

void SchemaCompiler::add_gap(Gap gap, const Test& applies) {
  add_doubt(gap.problem, applies);
  if (gaps_.size() < max_gaps && std::ranges::count(gaps_, gap.problem, &Gap::problem) == 0)
    gaps_.push_back(std::move(gap));
}

}  // namespace inferometer::conformance
