#include "conformance/schema.hpp"

#include <fmt/core.h>

#include <valijson/validation_visitor.hpp>

#include "base/text.hpp"
#include "conformance/schema_compiler.hpp"

namespace inferometer::conformance {
namespace {

std::string first_characters_of(const Json& document, const References& references) {
  const Json* schema = &document;
  if (const Json* reference = member(document, "$ref")) {
    schema = reference->is_string() ? references.find(document, reference->get<std::string>()) : nullptr;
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

const Json* member(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found == object.end() ? nullptr : &*found;
}

bool Evaluation::passes(const Subschema* schema, const Value& value, const Path& path, Results* results) {
  return valijson::ValidationVisitor<Value>{value, path, true, results, unused_regexes}.validateSchema(
      *schema);
}

void Evaluation::spend(std::uint64_t more) {
  steps += more;
  if (steps > max_steps) throw GaveUp{"the schema takes too many steps to check"};
}

bool Evaluation::pass_in_doubt(const std::string& reason) {
  if (doubt.empty()) doubt = reason;
  return true;
}

bool Evaluation::matches(const Regex& regex, std::string_view text) {
  spend(1);
  const Regex::Match match = regex.match(text);
  if (match == Regex::Match::gave_up) throw GaveUp{"a pattern takes too long to match"};
  return match == Regex::Match::yes;
}

Schema::Schema(const Json& document, std::vector<Gap>& gaps) {
  const References references{document};
  first_characters_ = first_characters_of(document, references);
  SchemaCompiler compiler{owner_, references, run_, gaps};
  root_ = compiler.compile(document);
  negates_ = compiler.negates();
}

Judgement Schema::judge(const Json& value) {
  try {
    run_ = {};
    const bool passed = run_.passes(root_, Value{value});
    if (!run_.doubt.empty() && (passed || negates_)) return {Conformance::unchecked, run_.doubt};
    if (passed) return {};
  } catch (const GaveUp& reason) {
    return {Conformance::unchecked, reason.what()};
  }
  Results results;
  try {
    run_ = {.steps = Evaluation::max_steps - Evaluation::max_steps / 20};  // Each step may store an error.
    run_.passes(root_, Value{value}, {}, &results);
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
