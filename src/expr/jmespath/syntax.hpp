#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "expr/jmespath/expression.hpp"

namespace inferometer::expr::jmespath {

// What is wrong with an expression, or with its use on one document.
struct Fault : std::runtime_error {
  Fault(std::size_t byte, const std::string& problem) : std::runtime_error{problem}, offset{byte} {}

  std::size_t offset;  // In the expression.
};

struct Token {
  enum class Kind : std::uint8_t { end, symbol, name, quoted_name, number, literal };

  Kind kind = Kind::end;
  std::size_t offset = 0;
  std::string_view text;  // As written.
  Value value;            // Of all but a symbol and the end.

  bool is(std::string_view symbol) const { return kind == Kind::symbol && text == symbol; }
  bool is_name() const { return kind == Kind::name || kind == Kind::quoted_name; }
};

// The last token is the end. Throws Fault.
std::vector<Token> tokenize(std::string_view source);

struct Function;

struct Node {
  enum class Kind : std::uint8_t {
    current,
    literal,
    field,
    index,
    slice,
    flatten,
    values,      // Of an object.
    filter,      // The items for which its child is true.
    chain,       // The second child on the result of the first.
    projection,  // The second child on each item of the first.
    list,
    hash,
    call,
    reference,
    negation,
    either,
    both,
    comparison,
  };

  Kind kind = Kind::current;
  std::size_t offset = 0;
  std::vector<Node> children;
  Value literal;
  std::vector<std::string> names;                      // A field's one, a hash's keys, or an operator.
  std::array<std::optional<std::int64_t>, 3> numbers;  // An index, or a slice's start, stop and step.
  const Function* function = nullptr;
  int height = 1;
};

Node parse(std::string_view source);  // Throws Fault.

}  // namespace inferometer::expr::jmespath
