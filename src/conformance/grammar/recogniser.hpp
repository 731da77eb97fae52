#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "conformance/grammar/productions.hpp"

namespace inferometer::conformance {

// Earley's algorithm, with Leo's short cut for right recursion.
class Recogniser {
 public:
  struct Result {
    Regex::Match match;
    std::size_t fitting_bytes = 0;  // How much of the text some sentence starts with.
  };

  explicit Recogniser(Productions productions);  // Throws a Gap if nothing fits.

  // Gives up, in a fraction of a second, on a text that is very long or has very many readings.
  Result match(std::string_view text);

 private:
  class Chart;

  std::vector<bool> rules_that_derive(bool only_empty) const;
  bool has(std::uint32_t terminal, char32_t code);

  std::vector<Terminal> terminals_;
  std::vector<std::int8_t> ascii_;                  // 128 answers for each terminal; -1 until known.
  Symbols symbols_;                                 // The alternatives, each with an end.
  std::vector<std::vector<std::uint32_t>> starts_;  // Of each rule's alternatives.
  std::vector<bool> nullable_;
  std::uint32_t root_;
};

}  // namespace inferometer::conformance
