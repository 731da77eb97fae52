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

struct Token {
  enum class Kind : std::uint8_t { name, symbol, literal, end };

  Kind kind = Kind::end;
  std::string_view text;  // As written.
  Value value;
  int column = 0;

  bool is(std::string_view word) const { return text == word; }
};

// The last token is `end`. Throws a Fault.
std::vector<Token> tokenize(std::string_view source);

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

// These throw a Fault, whose `line` is a column.
Node parse(std::string_view source);
Value evaluate(const Node& body, Value record);

}  // namespace inferometer::expr::lambda
