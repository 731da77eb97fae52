#include "conformance/schema_evaluation.hpp"

#include <valijson/validation_visitor.hpp>

namespace inferometer::conformance {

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

}  // namespace inferometer::conformance
