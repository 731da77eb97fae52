#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "expr/jinja/operators.hpp"
#include "expr/jinja/value.hpp"

// Values and operators are those of the template language, which has Python's.
namespace inferometer::expr::lambda {

using jinja::Fault;
using jinja::Operator;
using jinja::Value;

constexpr std::size_t max_source_bytes = 65'536;
constexpr int max_depth = 100;

struct Node {
  enum class Kind : std::uint8_t {
    literal,
    variable,
    list,
    tuple,
    comprehension,  // Of a source, an element and any conditions.
    conditional,    // Of a value, a condition and another value.
    logical_or,
    logical_and,
    logical_not,
    comparison,  // A first operand, then a `link` for each further one.
    link,
    negation,
    arithmetic,
    index,
    method,
    function
  };

  Kind kind = Kind::literal;
  std::vector<Node> operands;
  Value value;
  std::string name;      // Of a method or function. On a link, "is" or nothing.
  std::size_t slot = 0;  // Of a variable: 0 is the record, and each comprehension adds one.
  Operator op = Operator::add;
  int height = 1;
};

struct Function {
  Node body;
};

// These throw a Fault, whose `line` is a column.
Function parse(std::string_view source);
Value evaluate(const Function& function, Value record);

}  // namespace inferometer::expr::lambda
