#pragma once

#include <compare>
#include <cstdint>
#include <deque>
#include <vector>

#include "expr/jmespath/syntax.hpp"

namespace inferometer::expr::jmespath {

using Array = std::vector<Value>;

constexpr std::size_t text_bytes_per_step = 16;

// One search. A result is a part of the document or of the expression, or lasts as long as the interpreter. A
// copy costs steps by its size, so the limit on steps is one on memory too. Members throw Fault.
class Interpreter {
 public:
  explicit Interpreter(std::uint64_t max_steps) : steps_left_{max_steps} {}

  const Value& evaluate(const Node& node, const Value& current);
  void spend(const Node& node, std::uint64_t steps);
  const Value& weighed(const Node& node, const Value& value);  // Pays for a walk over all of it, or a copy.

 private:
  const Value& keep(Value made) { return made_.emplace_back(std::move(made)); }
  const Value& select(const Node& node, const Array& items);
  const Value& project(const Node& node, const Array& items);
  const Value& gather(const Node& node, const Value& current);
  const Value& test(const Node& node, const Value& current);

  std::uint64_t steps_left_;
  std::deque<Value> made_;
};

bool are_equal(const Value& a, const Value& b);
std::partial_ordering compare(const Value& a, const Value& b);  // Of two numbers or two strings.

// Throws Fault unless the function exists and takes arguments like those of `call`.
const Function& resolve_function(std::string_view name, const Node& call);

// Throws Fault for an argument of the wrong type.
Value call_function(Interpreter& interpreter, const Node& call, const Value& current);

}  // namespace inferometer::expr::jmespath
