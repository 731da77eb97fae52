#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "enforcer/automaton.hpp"
#include "enforcer/schema/json.hpp"

// Numbers within bounds, and on or off the multiples of others.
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

// A `multipleOf`, which is read as the decimal that was written, and not as the nearest double.
struct Step {
  const Json* keyword;  // Null for a step of 1.
  bool negated = false;

  bool allows(std::string_view number) const;
};

Automaton integers(const Interval& interval, std::span<const Step> steps, Budget& budget);

// Those with a decimal point. Each stays within the bounds when it is rounded to a double.
Automaton decimals(const Interval& interval, std::span<const Step> steps, Budget& budget);

// How many characters a decimal may have, so that rounding cannot move it on or off a step.
std::uint32_t longest_decimal(std::span<const Step> steps);

// Those that programs write with a negative exponent, such as 1.5e-07, if all of one sign are within the
// bounds.
Automaton tiny_numbers(const Interval& interval, Budget& budget);

}  // namespace inferometer::enforcer
