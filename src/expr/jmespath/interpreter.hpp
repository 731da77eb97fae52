#pragma once

#include <cstdint>

#include "expr/jmespath/syntax.hpp"

namespace inferometer::expr::jmespath {

// One search. Both members throw Fault.
class Interpreter {
 public:
  explicit Interpreter(std::uint64_t max_steps) : steps_left_{max_steps} {}

  Value evaluate(const Node& node, const Value& current);
  void spend(const Node& node, std::uint64_t steps);

 private:
  Value select(const Node& node, const Array& items);
  Value project(const Node& each, const Value& items);
  Value gather(const Node& node, const Value& current);
  Value test(const Node& node, const Value& current);

  std::uint64_t steps_left_;
};

}  // namespace inferometer::expr::jmespath
