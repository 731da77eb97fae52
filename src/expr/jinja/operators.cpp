#include "expr/jinja/operators.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "expr/jinja/printing.hpp"
#include "expr/jinja/strings.hpp"

namespace inferometer::expr::jinja {
namespace {

using Type = Value::Type;
__extension__ using Wide = __int128;

std::int64_t narrow(Wide number) {
  if (number != static_cast<std::int64_t>(number)) throw Fault{"a whole number does not fit in 64 bits"};
  return static_cast<std::int64_t>(number);
}

Wide whole_power(Wide base, Wide exponent) {
  Wide result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) result = narrow(result * base);
    if (exponent > 1) base = narrow(base * base);
  }
  return result;
}

// In Python a remainder has the sign of the divisor.
template <class Number>
Number floored(Number remainder, Number divisor) {
  return remainder != 0 && (remainder < 0) != (divisor < 0) ? remainder + divisor : remainder;
}

Wide result_of(Operator op, Wide a, Wide b) {
  if (op == Operator::floor_divide) return (a - floored(a % b, b)) / b;
  return op == Operator::modulo ? floored(a % b, b) : whole_power(a, b);
}

double result_of(Operator op, double a, double b) {
  if (op == Operator::floor_divide) return std::round((a - floored(std::fmod(a, b), b)) / b);
  if (op == Operator::modulo) return floored(std::fmod(a, b), b);
  return op == Operator::divide ? a / b : std::pow(a, b);
}

template <class Number>
Number combined(Operator op, Number a, Number b) {
  if (op == Operator::add) return a + b;
  if (op == Operator::subtract) return a - b;
  return op == Operator::multiply ? a * b : result_of(op, a, b);
}

Value calculate(Operator op, const Value& a, const Value& b) {
  const bool divides = op == Operator::divide || op == Operator::floor_divide || op == Operator::modulo;
  if (divides && !b.is_true()) throw Fault{"division by zero"};
  const bool fraction = op == Operator::divide || (op == Operator::power && b.as_real() < 0);
  if (fraction || !a.is_whole() || !b.is_whole()) return Value::real(combined(op, a.as_real(), b.as_real()));
  return Value::integer(narrow(combined<Wide>(op, a.as_integer(), b.as_integer())));
}

Value add_texts(const Value& a, const Value& b) {
  if (a.is(Type::string) && b.is(Type::string)) return Value::string(a.text() + b.text());
  // Text that is added to markup is escaped, even where autoescape is off.
  const auto markup = [](const Value& value) {
    return value.is(Type::markup) ? value.text() : escape_html(value.text());
  };
  return Value::string(markup(a) + markup(b), Type::markup);
}

Value add_lists(const Value& a, const Value& b) {
  Items items = a.items();
  items.insert(items.end(), b.items().begin(), b.items().end());
  return Value::list(std::move(items), a.type());
}

Value repeat(const Value& value, std::int64_t count) {
  const std::size_t times = count < 0 || value.own_size() == 0 ? 0 : static_cast<std::size_t>(count);
  check_size(std::min(times, max_value_bytes + 1) * value.deep_size());
  const auto repeated = [&]<class Parts>(const Parts& parts) {
    Parts result;
    result.reserve(times * parts.size());
    for (std::size_t i = 0; i < times; ++i) result.insert(result.end(), parts.begin(), parts.end());
    return result;
  };
  return value.is_text() ? Value::string(repeated(value.text()))
                         : Value::list(repeated(value.items()), value.type());
}

Value arithmetic(Operator op, const Value& a, const Value& b) {
  if (op == Operator::add && a.is_text() && b.is_text()) return add_texts(a, b);
  if (a.is_number() && b.is_number()) return calculate(op, a, b);
  if (op == Operator::add && a.is_list() && a.type() == b.type()) return add_lists(a, b);
  if (op == Operator::multiply && (a.is_text() || a.is_list())) return repeat(a, b.as_integer());
  if (op == Operator::multiply && (b.is_text() || b.is_list())) return repeat(b, a.as_integer());
  if (op == Operator::modulo && a.is_text()) return Value::string(percent_format(a.text(), b));
  for (const Value* operand : {&a, &b}) {
    if (!operand->is_defined()) operand->fail_expecting(fmt::format("a value for \"{}\"", name_of(op)));
  }
  throw Fault{fmt::format("\"{}\" cannot combine {} and {}", name_of(op), a.type_name(), b.type_name())};
}

bool contains(const Value& whole, const Value& part) {
  if (whole.is_text()) return find_text(whole.text(), part.text()) != std::string_view::npos;
  if (whole.is(Type::dict)) return find_entry(whole.entries(), part) != nullptr;
  const Value list = to_list(whole);
  return std::ranges::any_of(list.items(), [&](const Value& item) { return equal(item, part); });
}

}  // namespace

Value apply(Operator op, const Value& a, const Value& b) {
  switch (op) {
    case Operator::concatenate:
      return Value::string(to_text(a) + to_text(b));
    case Operator::equal:
      return Value::boolean(equal(a, b));
    case Operator::not_equal:
      return Value::boolean(!equal(a, b));
    case Operator::less:
      return Value::boolean(less(a, b));
    case Operator::less_equal:
      return Value::boolean(less(a, b) || equal(a, b));
    case Operator::greater:
      return Value::boolean(less(b, a));
    case Operator::greater_equal:
      return Value::boolean(less(b, a) || equal(a, b));
    case Operator::in:
      return Value::boolean(contains(b, a));
    case Operator::not_in:
      return Value::boolean(!contains(b, a));
    default:
      return arithmetic(op, a, b);
  }
}

}  // namespace inferometer::expr::jinja
