#include "enforcer/numbers.hpp"

#include <array>
#include <bit>
#include <charconv>
#include <cmath>

#include "enforcer/interner.hpp"

namespace inferometer::enforcer {
namespace {

enum class Phase : std::uint8_t { start, sign, zero, whole, point, fraction };

// What must be remembered of the characters so far.
struct Reading {
  std::uint32_t remainder = 0;
  std::uint32_t place = 0;  // Digits read in this part, until they outnumber those of the bounds.
  Phase phase = Phase::start;
  bool negative = false;
  std::array<std::int8_t, 2> order{};  // Of the digits so far, against those of the low and the high bound.

  bool operator==(const Reading&) const = default;
  std::uint64_t hash() const {
    return std::uint64_t{remainder} << 32U ^ place << 20U ^ std::bit_cast<std::uint16_t>(order) << 4U ^
           static_cast<unsigned>(phase) << 1U ^ (negative ? 1U : 0U);
  }
};

std::int8_t order_of_sizes(std::size_t a, std::size_t b) {
  return static_cast<std::int8_t>(a < b ? -1 : int{a > b});
}

struct Digits {
  template <class... Format>
  explicit Digits(bool is_strict, auto value, Format... precision) : negative{value < 0}, strict{is_strict} {
    std::array<char, 400> buffer{};
    const char* end =
        std::to_chars(buffer.begin(), buffer.end(), std::abs(value), std::chars_format::fixed, precision...)
            .ptr;
    const std::string_view text{buffer.data(), end};
    whole = text.substr(0, text.find('.'));
    fraction = text.substr(std::min(text.size(), whole.size() + 1));
  }

  std::int8_t order_after(const Reading& reading, std::int8_t order, char next) const {
    if (next == '.')
      return reading.place == whole.size() ? order : order_of_sizes(reading.place, whole.size());
    const std::string& digits = reading.phase >= Phase::point ? fraction : whole;
    const char own = reading.place < digits.size() ? digits[reading.place] : '0';
    return order != 0 ? order : order_of_sizes(static_cast<std::size_t>(next), static_cast<std::size_t>(own));
  }

  // Of the whole number, with its sign, against this one.
  int final_order(const Reading& reading, std::int8_t order) const {
    std::int8_t size = order;
    if (reading.phase < Phase::point)
      size = order_after(reading, order, '.');
    else if (order == 0 && reading.place < fraction.size())
      size = -1;
    if (reading.negative == negative || (whole == "0" && fraction.empty()))
      return reading.negative ? -size : size;
    return reading.negative ? -1 : 1;
  }

  std::string whole, fraction;
  bool negative, strict;
};

struct Numbers {
  std::array<std::optional<Digits>, 2> bounds;
  bool with_point = false;
  std::uint32_t multiple_of = 1;

  std::optional<Phase> phase_after(const Reading& reading, char next) const {
    const Phase phase = reading.phase;
    if (next == '-') return phase == Phase::start ? std::optional{Phase::sign} : std::nullopt;
    if (next == '.') {
      return with_point && (phase == Phase::zero || phase == Phase::whole) ? std::optional{Phase::point}
                                                                           : std::nullopt;
    }
    if (phase >= Phase::point) return Phase::fraction;
    if (phase == Phase::zero || (phase == Phase::sign && next == '0' && !with_point)) return std::nullopt;
    return phase != Phase::whole && next == '0' ? Phase::zero : Phase::whole;
  }

  std::optional<Reading> after(const Reading& reading, char next) const {
    const auto phase = phase_after(reading, next);
    if (!phase) return std::nullopt;
    if (next == '-') return Reading{.phase = *phase, .negative = true};
    Reading result{.phase = *phase, .negative = reading.negative};
    std::size_t places = 0;
    for (std::size_t i = 0; i < 2; ++i) {
      if (!bounds[i]) continue;
      result.order[i] = bounds[i]->order_after(reading, reading.order[i], next);
      if (*phase < Phase::point) places = std::max(places, bounds[i]->whole.size() + 1);
      if (*phase == Phase::fraction && result.order[i] == 0)
        places = std::max(places, bounds[i]->fraction.size());
    }
    result.place = std::min(reading.place + 1, static_cast<std::uint32_t>(places));
    if (next != '.')
      result.remainder = (reading.remainder * 10 + static_cast<unsigned>(next - '0')) % multiple_of;
    return result;
  }

  bool accepts(const Reading& reading) const {
    const bool complete = with_point ? reading.phase == Phase::fraction
                                     : reading.phase == Phase::zero || reading.phase == Phase::whole;
    if (!complete || reading.remainder != 0) return false;
    for (std::size_t i = 0; i < 2; ++i) {
      if (!bounds[i]) continue;
      const int inward = bounds[i]->final_order(reading, reading.order[i]) * (i == 0 ? 1 : -1);
      if (inward < (bounds[i]->strict ? 1 : 0)) return false;
    }
    return true;
  }

  Automaton automaton(Budget& budget) const {
    Interner<Reading> readings;
    readings.intern(std::array{Reading{}});
    Automaton result;
    while (result.size() < readings.size()) {
      budget.spend(60);
      const Reading reading = readings[result.size()].front();
      result.add_state(accepts(reading));
      for (const char next : std::string_view{"-.0123456789"}) {
        const auto code = static_cast<char32_t>(next);
        if (const auto then = after(reading, next))
          result.add_edge({code, code, readings.intern(std::array{*then})});
      }
    }
    return result;
  }
};

// The nearest double that satisfies the bound, which `inward` (plus or minus infinity) does.
double nearest_inside(Bound bound, double inward) {
  const auto value = static_cast<double>(bound.value);
  const bool outside = value == bound.value ? bound.strict : (value < bound.value) == (inward > 0);
  return outside ? std::nextafter(value, inward) : value;
}

}  // namespace

void Interval::raise_low(Bound bound) {
  if (!low || bound.value > low->value || (bound.value == low->value && bound.strict)) low = bound;
}

void Interval::lower_high(Bound bound) {
  if (!high || bound.value < high->value || (bound.value == high->value && bound.strict)) high = bound;
}

bool Interval::contains(long double value) const {
  return (!low || (low->strict ? value > low->value : value >= low->value)) &&
         (!high || (high->strict ? value < high->value : value <= high->value));
}

bool Interval::is_empty() const { return low && high && low->value >= high->value && !contains(low->value); }

Automaton integers(const Interval& interval, std::uint32_t multiple_of, Budget& budget) {
  Numbers numbers{.multiple_of = multiple_of};
  for (std::size_t i = 0; i < 2; ++i) {
    const std::optional<Bound>& bound = i == 0 ? interval.low : interval.high;
    if (!bound) continue;
    const long double whole = i == 0 ? std::floor(bound->value) : std::ceil(bound->value);
    numbers.bounds[i].emplace(bound->strict || whole != bound->value, whole, 0);
  }
  return numbers.automaton(budget);
}

Automaton decimals(const Interval& interval, Budget& budget) {
  Numbers numbers{.with_point = true};
  for (std::size_t i = 0; i < 2; ++i) {
    const std::optional<Bound>& bound = i == 0 ? interval.low : interval.high;
    if (!bound) continue;
    const double inside = nearest_inside(*bound, i == 0 ? HUGE_VAL : -HUGE_VAL);
    if (std::isinf(inside)) return one_of({}, budget);
    numbers.bounds[i].emplace(false, inside);
  }
  return numbers.automaton(budget);
}

}  // namespace inferometer::enforcer
