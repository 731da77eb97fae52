#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/names.hpp"

namespace inferometer {

// What is taken from a reply as its answer.
enum class Extractor : std::uint8_t { identity, boxed_math, abcd, python_code, function_call };
constexpr auto names_of(Extractor /*tag*/) {
  return name_list("identity", "boxed_math", "abcd", "python_code", "function_call");
}

// How an answer is held against the truth. `external` leaves that to another program.
enum class Scorer : std::uint8_t { pass_at_1, string_match, rouge, category_f1, external };
constexpr auto names_of(Scorer /*tag*/) {
  return name_list("pass_at_1", "string_match", "rouge", "category_f1", "external");
}

constexpr double best_score(Scorer scorer) { return scorer == Scorer::rouge ? 100 : 1; }

struct FunctionCall {
  std::string name, arguments;

  bool operator==(const FunctionCall&) const = default;
};

// All that scoring one request takes. A request has only the truth, and so has the record of a failure.
struct Sample {
  std::string truth;
  std::string reply;  // Without its reasoning and its calls.
  std::vector<FunctionCall> calls;
};

}  // namespace inferometer
