#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "expr/lambda/syntax.hpp"

namespace inferometer::expr::lambda {

struct Token {
  enum class Kind : std::uint8_t { name, symbol, literal, end };

  Kind kind = Kind::end;
  std::string_view text;  // As written.
  Value value;
  int column = 0;
};

// The last token is `end`. Throws a Fault.
std::vector<Token> tokenize(std::string_view source);

}  // namespace inferometer::expr::lambda
