#include "conformance/schema.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "conformance/schema_compiler.hpp"

namespace inferometer::conformance {
namespace {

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
  SchemaCompiler compiler{compiled_->owner, compiled_->run, gaps};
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
    run = {.steps = Evaluation::max_steps - Evaluation::max_steps / 20};  // Each step may store an error.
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
