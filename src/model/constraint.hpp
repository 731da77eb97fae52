#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/names.hpp"

namespace inferometer {

enum class ConstraintKind : std::uint8_t { schema, json, regex, choice, grammar };
constexpr auto names_of(ConstraintKind /*tag*/) {
  return name_list("schema", "json", "regex", "choice", "grammar");
}

// The form that a reply must have, in no server's spelling.
struct ReplyConstraint {
  ConstraintKind kind = ConstraintKind::schema;
  std::string text;  // A schema, or an array of choices, as JSON; a regex; a grammar; nothing for any JSON.
  std::string name;  // For people, such as a schema's file.
};

// Which server's fields carry a constraint.
enum class ConstraintStyle : std::uint8_t {
  response_format,
  guided,
  structured_outputs,
  sglang,
  tgi,
  llamacpp,
  trtllm
};
constexpr auto names_of(ConstraintStyle /*tag*/) {
  return name_list("response_format", "guided", "structured_outputs", "sglang", "tgi", "llamacpp", "trtllm");
}

// It has one of `constraint`, `schema_path` and `schema_column`.
struct StructuredOutputPlan {
  std::optional<ReplyConstraint> constraint;
  std::string schema_path;    // A file, or a folder of them.
  std::string schema_column;  // Of the dataset, whose rows each bring a schema.
  bool fresh = false;         // Each request's schema differs, so that no server has compiled it before.
  std::optional<ConstraintStyle> style;  // Absent: the one that the server reads.
  std::string backend;
  double ratio = 1;  // The share of requests that are constrained.
};

// A truncated reply met its token limit before it was complete.
enum class Conformance : std::uint8_t { valid, invalid, truncated, unchecked };
constexpr auto names_of(Conformance /*tag*/) {
  return name_list("valid", "invalid", "truncated", "unchecked");
}

// How a request's reply fared against its constraint.
struct ConstraintCheck {
  ConstraintKind kind = ConstraintKind::schema;
  std::uint64_t hash = 0;  // Equal for equal constraints.
  std::string name;
  std::optional<Conformance> verdict;  // Absent unless the request succeeded.
  std::string problem, excerpt;        // Why it is not valid, and the reply's start.

  bool operator==(const ConstraintCheck&) const = default;
};

}  // namespace inferometer
