#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "json/value.hpp"

namespace inferometer::expr::jmespath {

using json::Value;
struct Node;

// Absent if it is not JSON. Of members with one name, the last counts. Throws Error if it nests too deeply.
std::optional<Value> from_json(std::string_view text);

bool is_truthy(const Value& value);  // By JMESPath's rule, in which 0 is true.

using Path = std::vector<std::string>;  // Keys, from the document's top.

// A part of the document that an expression depends on.
struct Reach {
  Path path;
  bool with_contents;  // If not, it matters only whether the part is there.
};

// A JMESPath expression. Each Error that it throws starts with the column at fault.
class Expression {
 public:
  static constexpr std::size_t max_bytes = 8192;
  static constexpr std::uint64_t default_max_steps = 5'000'000;

  // Throws Error for bad syntax, an unknown function, or arguments that no document could make right.
  explicit Expression(std::string_view source);

  // Throws Error for a value of the wrong type, or after too many steps.
  Value search(const Value& document, std::uint64_t max_steps = default_max_steps) const;

  // All that can decide whether a search is true, given a document that is an object and is not empty.
  std::vector<Reach> reach() const;

 private:
  std::string source_;
  std::shared_ptr<const Node> root_;
};

}  // namespace inferometer::expr::jmespath
