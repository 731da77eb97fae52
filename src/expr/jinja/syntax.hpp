#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "expr/jinja/builtins.hpp"
#include "expr/jinja/operators.hpp"
#include "expr/jinja/value.hpp"

namespace inferometer::expr::jinja {

// Each variable's name has a number, so that rendering compares no text to find one.
using Symbol = std::size_t;
constexpr Symbol loop_symbol = 0;

struct Expression {
  // With the operands of each.
  enum class Kind : std::uint8_t {
    constant,
    variable,
    list,
    tuple,
    dict,        // Keys and values in turn.
    attribute,   // The object.
    item,        // The object and the key.
    slice,       // The object, start, stop and step.
    binary,      // Two.
    comparison,  // The first value, then a `binary` for each further one, which holds that one alone.
    logical_not,
    logical_and,
    logical_or,
    conditional,  // The value, the condition, and the other value.
    call,         // The callee, then the arguments.
    filter,       // The value, then the arguments. Also a test.
    named_argument,
    spread_list,  // *argument
    spread_dict,  // **argument
    captured      // What the body of the enclosing `set` or `filter` block gave.
  };

  Kind kind = Kind::constant;
  int line = 0;
  int height = 1;
  Operator op{};
  Symbol symbol = 0;
  Builtin builtin = nullptr;  // A filter's, unless it is unknown; or the function that a variable names.
  std::string name;           // For an unknown filter, the message.
  Value value;                // A constant, or an argument's name.
  std::vector<Expression> operands;
};

struct Statement;
using Body = std::vector<Statement>;

struct Statement {
  // With the expressions and bodies of each. A target is a variable, an attribute, or a tuple of targets.
  enum class Kind : std::uint8_t {
    print,    // The value.
    branch,   // A body for each condition, and one more for `else`.
    loop,     // The target, the items and any condition; the body, and one for `else`.
    set,      // The target and the value.
    macro,    // The name, then each parameter and its default; the body.
    scope,    // Targets and values in turn; the body.
    capture,  // The value, made of `captured`, and a target unless it is printed; the body.
    break_loop,
    continue_loop
  };

  Kind kind;
  std::vector<Expression> expressions;
  std::vector<Body> bodies;
};

struct Template {
  Body body;
  std::map<std::string, Symbol, std::less<>> symbols;
};

// Throws a Fault with its line.
Template parse(std::string_view source);

}  // namespace inferometer::expr::jinja
