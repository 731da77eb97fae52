#pragma once

#include <cstdint>
#include <optional>

#include "enforcer/automaton.hpp"

// Numbers within bounds, written without an exponent.
namespace inferometer::enforcer {

struct Bound {
  long double value;  // Holds any 64-bit integer.
  bool strict;
};

struct Interval {
  std::optional<Bound> low, high;

  void raise_low(Bound bound);
  void lower_high(Bound bound);
  bool contains(long double value) const;
  bool is_empty() const;
};

Automaton integers(const Interval& interval, std::uint32_t multiple_of, Budget& budget);

// Those with a decimal point. Each stays within the bounds when it is rounded to a double.
Automaton decimals(const Interval& interval, Budget& budget);

}  // namespace inferometer::enforcer
