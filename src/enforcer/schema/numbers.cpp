#include "enforcer/schema/numbers.hpp"

#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <numeric>

#include "base/number.hpp"
#include "enforcer/interner.hpp"
#include "enforcer/regex.hpp"

namespace inferometer::enforcer {
namespace {

// `digits` times ten to the power of `exponent`.
struct Decimal {
  explicit Decimal(std::string_view text) {
    const std::size_t e = std::min(text.find_first_of("eE"), text.size());
    std::string_view power = text.substr(std::min(e + 1, text.size()));
    if (power.starts_with('+')) power.remove_prefix(1);
    exponent = std::clamp(parse_number<int>(power).value_or(0), -1000, 1000);
    if (const std::size_t point = text.find('.'); point < e) exponent -= static_cast<int>(e - point - 1);
    for (const char digit : text.substr(0, e)) {
      if (digit > '0' || (digit == '0' && !digits.empty())) digits += digit;
    }
    for (; digits.ends_with('0'); ++exponent) digits.pop_back();
  }

  explicit Decimal(const Step& step)
      : Decimal{step.keyword ? std::string_view{step.keyword->data.text} : "1"} {}

  std::string digits;  // With no zero at either end.
  int exponent = 0;
};

// Tells multiples by their remainder, counted in the smallest decimal place of any step.
struct Divisors {
  static constexpr std::uint32_t finer = none;  // The remainder of a number with digits past that place.

  explicit Divisors(std::span<const Step> steps) {
    constexpr std::uint64_t largest = std::uint64_t{1} << 31U;
    for (const Step& step : steps) places = std::max(places, -Decimal{step}.exponent);
    for (const Step& step : steps) {
      const Decimal decimal{step};
      std::uint64_t divisor =
          std::min(parse_number<std::uint64_t>(decimal.digits).value_or(largest), largest);
      for (int i = 0; i < places + decimal.exponent; ++i) divisor = std::min(divisor * 10, largest);
      modulus = std::min(std::lcm(modulus, divisor), largest);
      tests.emplace_back(divisor, step.negated);
    }
    for (int i = 0; i <= places; ++i) worths.push_back(i == 0 ? 1 : worths.back() * 10 % modulus);
    // Each remainder that a number can have is a state.
    const std::uint64_t of_whole_numbers = modulus / std::gcd(modulus, worths.back());
    if (modulus <= 1'000'000 && of_whole_numbers <= max_remainders) return;
    std::ranges::find_if(steps, &Step::keyword)
        ->keyword->refuse(steps.size() == 1 ? "can be enforced only if its digits make a number up to 10,000"
                                            : "cannot be enforced together with the others");
  }

  std::uint32_t after_whole_digit(std::uint64_t remainder, unsigned digit) const {
    return static_cast<std::uint32_t>((remainder * 10 + digit * worths.back()) % modulus);
  }
  std::uint32_t after_fraction_digit(std::uint32_t remainder, unsigned digit, std::uint32_t place) const {
    if (tests.empty() || digit == 0) return remainder;
    if (remainder == finer || place + 1 >= worths.size()) return finer;
    return static_cast<std::uint32_t>((remainder + digit * worths[worths.size() - 2 - place]) % modulus);
  }
  bool allow(std::uint32_t remainder) const {
    return std::ranges::all_of(tests, [&](const auto& test) {
      return (remainder != finer && remainder % test.first == 0) != test.second;
    });
  }

  int places = 0;
  std::uint64_t modulus = 1;
  std::vector<std::uint64_t> worths;                  // The remainders of 1, 10, 100 and so on.
  std::vector<std::pair<std::uint64_t, bool>> tests;  // A divisor, and whether it is negated.
};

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
  Divisors divisors;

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
    std::size_t places = *phase == Phase::fraction ? static_cast<std::size_t>(divisors.places) : 0;
    for (std::size_t i = 0; i < 2; ++i) {
      if (!bounds[i]) continue;
      result.order[i] = bounds[i]->order_after(reading, reading.order[i], next);
      if (*phase < Phase::point) places = std::max(places, bounds[i]->whole.size() + 1);
      if (*phase == Phase::fraction && result.order[i] == 0)
        places = std::max(places, bounds[i]->fraction.size());
    }
    result.place = std::min(reading.place + 1, static_cast<std::uint32_t>(places));
    const auto digit = static_cast<unsigned>(next == '.' ? 0 : next - '0');
    result.remainder = *phase < Phase::point
                           ? divisors.after_whole_digit(reading.remainder, digit)
                           : divisors.after_fraction_digit(reading.remainder, digit, reading.place);
    if (result.remainder == Divisors::finer && !divisors.allow(result.remainder)) return std::nullopt;
    return result;
  }

  bool accepts(const Reading& reading) const {
    const bool complete = with_point ? reading.phase == Phase::fraction
                                     : reading.phase == Phase::zero || reading.phase == Phase::whole;
    if (!complete || !divisors.allow(reading.remainder)) return false;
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

bool Step::allows(std::string_view number) const {
  const Decimal step{*this};
  Decimal value{number};
  const auto divisor = parse_number<std::uint64_t>(step.digits);
  if (step.digits.size() > 18 || !divisor) keyword->refuse("has too many digits to be enforced");
  if (value.digits.empty()) return !negated;
  if (value.exponent < step.exponent) return negated;
  value.digits.append(static_cast<std::size_t>(value.exponent - step.exponent), '0');
  std::uint64_t remainder = 0;
  for (const char digit : value.digits)
    remainder = (remainder * 10 + static_cast<unsigned>(digit - '0')) % *divisor;
  return (remainder == 0) != negated;
}

Automaton integers(const Interval& interval, std::span<const Step> steps, Budget& budget) {
  Numbers numbers{.divisors = Divisors{steps}};
  for (std::size_t i = 0; i < 2; ++i) {
    const std::optional<Bound>& bound = i == 0 ? interval.low : interval.high;
    if (!bound) continue;
    const long double whole = i == 0 ? std::floor(bound->value) : std::ceil(bound->value);
    numbers.bounds[i].emplace(bound->strict || whole != bound->value, whole, 0);
  }
  return numbers.automaton(budget);
}

Automaton decimals(const Interval& interval, std::span<const Step> steps, Budget& budget) {
  Numbers numbers{.with_point = true, .divisors = Divisors{steps}};
  for (std::size_t i = 0; i < 2; ++i) {
    const std::optional<Bound>& bound = i == 0 ? interval.low : interval.high;
    if (!bound) continue;
    const double inside = nearest_inside(*bound, i == 0 ? HUGE_VAL : -HUGE_VAL);
    if (std::isinf(inside)) return one_of({}, budget);
    numbers.bounds[i].emplace(false, inside);
  }
  return numbers.automaton(budget);
}

std::uint32_t longest_decimal(std::span<const Step> steps) {
  if (steps.empty()) return none;
  int longest = 16;  // A point, and the 15 digits that a double always keeps.
  for (const Step& step : steps) longest = std::max(longest, 2 - Decimal{step}.exponent);
  return static_cast<std::uint32_t>(longest);
}

Automaton tiny_numbers(const Interval& interval, Budget& budget) {
  const auto holds = [&](long double sign) {
    return interval.contains(sign * 1e-100L) && interval.contains(sign * 1.001e-4L);
  };
  if (!holds(1) && !holds(-1)) return one_of({}, budget);
  const std::string sign = std::string{holds(-1) ? "-" : ""} + (holds(-1) && holds(1) ? "?" : "");
  return compile_regex(sign + R"([1-9](\.\d+)?e-(0?[5-9]|[1-9]\d))", Match::whole, all_but({}), budget);
}

}  // namespace inferometer::enforcer
