#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "expr/jmespath/expression.hpp"

namespace inferometer::expr::jmespath {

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

}  // namespace inferometer::expr::jmespath
