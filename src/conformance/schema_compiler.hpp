#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "conformance/checker.hpp"
#include "conformance/schema.hpp"
#include "conformance/schema_references.hpp"

// valijson does the validating, but its parser is not used: that knows nothing after draft 7, and passes over
// what it does not know. Where valijson is wrong (lengths stop at a zero, `multipleOf` rounds, 1.0 is no
// integer) or unbounded (std::regex, cycles of `$ref`), a rule takes the place of its constraint.
namespace inferometer::conformance {

// Ends the reading of one keyword.
struct Malformed : std::runtime_error {
  using std::runtime_error::runtime_error;
};

void require(bool condition, const char* expected);  // Throws Malformed.

// Turns a document into valijson's constraints. It keeps a list of work, as `$ref`s chain without limit.
class SchemaCompiler {
 public:
  using Rule = std::function<bool(const Value&, const Path&, Results*)>;
  using Test = std::function<bool(const Value&)>;

  SchemaCompiler(valijson::Schema& schema, const References& references, Evaluation& evaluation,
                 std::vector<Gap>& gaps)
      : schema_{schema}, references_{references}, run_{&evaluation}, gaps_{gaps} {}

  const Subschema* compile(const Json& document);

  // Whether a value that passes a keyword may fail the schema for that reason.
  bool negates() const { return negates_; }

  // The rest is for the reader of a keyword, and is about the schema that holds it.
  std::string_view keyword() const { return keyword_; }
  const Json* sibling(const char* key) const;  // Null if there is none, or its draft lacks it.
  const Json& holder() const { return *here_.json; }
  const References& references() const { return references_; }
  Evaluation* run() const { return run_; }

  const Subschema* child(const Json& json);
  const Subschema* child_or_any(const char* key);
  const Subschema* any() const { return schema_.emptySubschema(); }
  const Subschema* schema_of(const valijson::constraints::Constraint& constraint);

  void add(const valijson::constraints::Constraint& constraint);
  void add_rule(Rule rule);
  void add_test(std::string fault, Test test);
  void add_doubt(const std::string& reason, const Test& applies);
  void add_gap(Gap gap, const Test& applies = {});
  void note_negation() { negates_ = true; }

 private:
  struct Place {
    const Json* json = nullptr;
    const Subschema* compiled = nullptr;
  };

  const Subschema* subschema(const Json& json);
  void read_schema();
  void refuse_wrapper(const Json& document);

  valijson::Schema& schema_;
  const References& references_;
  Evaluation* run_;
  std::vector<Gap>& gaps_;
  std::map<const Json*, const Subschema*> known_;
  std::deque<Place> waiting_;
  Place here_;
  std::string_view keyword_;
  bool negates_ = false;
};

struct Keyword {
  std::string_view name;
  void (*read)(SchemaCompiler& compiler, const Json& value);  // Throws Malformed.
};

// Null for an annotation.
const Keyword* find_keyword(std::string_view name);

}  // namespace inferometer::conformance
