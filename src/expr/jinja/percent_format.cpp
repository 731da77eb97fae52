#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/text.hpp"
#include "expr/jinja/printing.hpp"
#include "expr/jinja/strings.hpp"

namespace inferometer::expr::jinja {
namespace {

using Type = Value::Type;
constexpr std::size_t max_width = 10'000;

// %(key)-08.3f
struct Field {
  std::optional<std::string_view> key;
  std::string_view flags;
  std::size_t width = 0;
  std::optional<std::size_t> precision;
  char conversion = 0;

  bool has(char flag) const { return flags.find(flag) != npos; }
};

std::string_view take_front(std::string_view& rest, std::size_t size) {
  if (size > rest.size()) throw Fault{"a \"%\" field is not complete"};
  const std::string_view taken = rest.substr(0, size);
  rest.remove_prefix(size);
  return taken;
}

std::size_t take_number(std::string_view& rest) {
  std::size_t number = 0;
  for (const char digit : take_front(rest, rest.find_first_not_of("0123456789"))) {
    number = number * 10 + static_cast<std::size_t>(digit - '0');
    if (number > max_width)
      throw Fault{fmt::format("a \"%\" field is wider than the limit of {}", max_width)};
  }
  return number;
}

Field take_field(std::string_view& rest) {
  Field field;
  if (rest.starts_with('(')) {
    field.key = take_front(rest, rest.find(')')).substr(1);
    take_front(rest, 1);
  }
  field.flags = take_front(rest, rest.find_first_not_of("-+ 0"));
  field.width = take_number(rest);
  if (rest.starts_with('.')) {
    take_front(rest, 1);
    field.precision = take_number(rest);
  }
  field.conversion = take_front(rest, 1).front();
  return field;
}

// Without the sign.
std::string digits_of(const Field& field, const Value& value) {
  const char conversion = field.conversion;
  if (std::string_view{"eEfFgG"}.find(conversion) != npos) {
    return fmt::format(fmt::runtime(std::string{"{:.{}"} + conversion + '}'), std::abs(value.as_real()),
                       field.precision.value_or(6));
  }
  const bool is_decimal = conversion == 'd' || conversion == 'i';
  if (!is_decimal && std::string_view{"oxX"}.find(conversion) == npos)
    throw Fault{fmt::format("formatting with \"%{}\" is not supported", conversion)};
  std::string digits =
      is_decimal && value.is(Type::real)
          ? fmt::format("{:.0f}", std::trunc(value.as_real()))
          : fmt::format(fmt::runtime(std::string{"{:"} + (is_decimal ? 'd' : conversion) + '}'),
                        value.as_integer());
  if (digits.starts_with('-')) digits.erase(0, 1);
  return digits.insert(0, std::max(field.precision.value_or(0), digits.size()) - digits.size(), '0');
}

std::string number_text(const Field& field, const Value& value) {
  const std::string digits = digits_of(field, value);
  const bool truncates = field.conversion == 'd' || field.conversion == 'i';
  std::string text;
  if (truncates ? value.as_real() <= -1 : std::signbit(value.as_real())) {
    text = "-";
  } else if (field.has('+') || field.has(' ')) {
    text = field.has('+') ? "+" : " ";
  }
  if (field.has('0') && !field.has('-'))
    text.resize(std::max(field.width, text.size() + digits.size()) - digits.size(), '0');
  return text + digits;
}

std::string field_text(const Field& field, const Value& value) {
  std::string text = field.conversion == 's' ? to_text(value) : number_text(field, value);
  if (field.conversion == 's' && field.precision && *field.precision < count_characters(text))
    text.resize(character_offsets(text)[*field.precision]);
  const std::size_t size = count_characters(text);
  return text.insert(field.has('-') ? text.size() : 0, std::max(field.width, size) - size, ' ');
}

}  // namespace

std::string percent_format(std::string_view pattern, const Value& values) {
  const Items listed = values.is(Type::tuple) ? values.items() : Items{values};
  std::size_t used = 0;
  const auto value_for = [&](const Field& field) -> const Value& {
    if (!field.key && used < listed.size()) return listed[used++];
    if (const Value* value = field.key ? find_entry(values.entries(), *field.key) : nullptr) return *value;
    throw Fault{"a \"%\" field has no value"};
  };
  std::string text;
  for (std::size_t at = 0; (at = pattern.find('%')) != npos;) {
    text += take_front(pattern, at);
    take_front(pattern, 1);
    if (pattern.starts_with('%')) {
      text += take_front(pattern, 1);
    } else {
      const Field field = take_field(pattern);
      check_size(text.append(field_text(field, value_for(field))).size());
    }
  }
  // Python lets anything that can be indexed go unused.
  const bool may_be_unused = values.is(Type::dict) || values.is(Type::list) || !values.is_defined();
  if (used < listed.size() && !may_be_unused) throw Fault{"there are more values than \"%\" fields"};
  return text.append(pattern);
}

}  // namespace inferometer::expr::jinja
