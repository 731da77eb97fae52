#pragma once

#include <cstdint>
#include <regex>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>
#include <valijson/adapters/nlohmann_json_adapter.hpp>
#include <valijson/schema.hpp>
#include <valijson/validation_results.hpp>
#include <vector>

#include "conformance/checker.hpp"
#include "conformance/regex.hpp"

namespace inferometer::conformance {

using Json = nlohmann::json;

// Null if there is none.
const Json* member(const Json& object, const char* key);

using Value = valijson::adapters::NlohmannJsonAdapter;
using Path = std::vector<std::string>;
using Results = valijson::ValidationResults;
using valijson::Subschema;

// Ends the check of one reply.
struct GaveUp : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The state of one reply's check, which the rules share.
struct Evaluation {
  static constexpr std::uint64_t max_steps = 2'000'000;

  bool passes(const Subschema* schema, const Value& value, const Path& path = {}, Results* results = nullptr);
  bool matches(const Regex& regex, std::string_view text);
  void spend(std::uint64_t more);
  // Lets a value pass that could not be checked.
  bool pass_in_doubt(const std::string& reason);

  std::uint64_t steps = 0;
  std::size_t open_references = 0;
  std::string doubt;
  std::unordered_map<std::string, std::regex> unused_regexes;
};

// A JSON Schema of any draft from 4 to 2020-12. All numbers given to it must be stored as doubles.
class Schema {
 public:
  Schema(const Json& document, std::vector<Gap>& gaps);

  Judgement judge(const Json& value);
  // By the top level's `type` alone.
  bool may_start_with(char first) const;

 private:
  valijson::Schema owner_;
  Evaluation run_;  // The rules point at it.
  const Subschema* root_ = nullptr;
  bool negates_ = false;
  std::string first_characters_;  // Empty for any.
};

}  // namespace inferometer::conformance
