#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "conformance/regex.hpp"

namespace inferometer::conformance {

// One character of a reply.
struct Terminal {
  std::vector<std::pair<char32_t, char32_t>> ranges;
  bool negated = false;
  std::optional<Regex> regex;  // In place of those.
};

struct Symbol {
  enum class Kind : std::uint8_t { rule, terminal, end };
  Kind kind;
  std::uint32_t index;  // For an end, of the rule that it ends.
};

using Symbols = std::vector<Symbol>;

// A grammar in plain BNF.
struct Productions {
  std::vector<Terminal> terminals;
  std::vector<std::vector<Symbols>> rules;  // The alternatives of each.
  std::uint32_t root = 0;
};

// Reads GBNF, xgrammar's EBNF or its Lark, told apart as vLLM does. Throws a Gap.
Productions read_productions(std::string_view text);

}  // namespace inferometer::conformance
