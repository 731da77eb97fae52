#include <fmt/core.h>

#include <cmath>

#include "base/number.hpp"
#include "expr/jinja/builtins.hpp"
#include "expr/jinja/operators.hpp"
#include "expr/jinja/printing.hpp"
#include "expr/jinja/strings.hpp"

// The filters of single values.
namespace inferometer::expr::jinja {
namespace {

using Type = Value::Type;

Value with_default(const Value& self, const Arguments& arguments) {
  const auto [fallback, when_false] = arguments.bind("default_value", "boolean");
  if (when_false.is_true() ? self.is_true() : self.is_defined()) return self;
  return fallback.is_defined() || !arguments.positional.empty() ? fallback : Value::string("");
}

Value string(const Value& self) { return self.is_text() ? self : Value::string(to_text(self)); }

Value safe(const Value& self) { return Value::string(to_text(self), Type::markup); }

Value escape(const Value& self) {
  return self.is(Type::markup) ? self : Value::string(escape_html(to_text(self)), Type::markup);
}

Value trim(const Value& self, const Arguments& arguments) {
  const auto [characters] = arguments.bind("chars");
  const std::string text = to_text(self);
  return Value::string(std::string{characters.is_given() ? strip(text, Side::both, characters.text())
                                                         : strip(text, Side::both)});
}

template <Case style>
Value text_in_case(const Value& self) {
  return Value::string(change_case(to_text(self), style));
}

Value replace_in_text(const Value& self, const Arguments& arguments) {
  const auto [old_part, new_part, count] = arguments.bind("old", "new", "count");
  return Value::string(replace(to_text(self), to_text(old_part), to_text(new_part),
                               count.is_given() ? count.as_integer() : -1));
}

Value percent_formatted(const Value& self, const Arguments& arguments) {
  if (!arguments.positional.empty() && !arguments.named.empty())
    throw Fault{"format takes positional or named arguments, not both"};
  const Value values =
      arguments.named.empty() ? Value::list(arguments.positional, Type::tuple) : Value::dict(arguments.named);
  return apply(Operator::modulo, Value::string(to_text(self)), values);
}

// A width, or the text itself.
std::string indentation(const Value& given) {
  return given.is_text() ? given.text() : apply(Operator::multiply, Value::string(" "), given).text();
}

Value indent(const Value& self, const Arguments& arguments) {
  const auto [width, first, blank] = arguments.bind("width", "first", "blank");
  const std::string prefix = width.is_defined() ? indentation(width) : "    ";
  const std::string text = self.text() + '\n';
  std::string result = first.is_true() ? prefix : "";
  const std::vector<std::string_view> lines = split_lines(text, /*keep_ends=*/false);
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (i > 0) result.append("\n").append(lines[i].empty() && !blank.is_true() ? "" : prefix);
    check_size(result.append(lines[i]).size());
  }
  return Value::string(std::move(result));
}

// With the parameters that transformers gives it, which are not Jinja's.
Value tojson(const Value& self, const Arguments& arguments) {
  const auto [ensure_ascii, width, separators, sort_keys] =
      arguments.bind("ensure_ascii", "indent", "separators", "sort_keys");
  JsonStyle style{.ensure_ascii = ensure_ascii.is_true(), .sort_keys = sort_keys.is_true()};
  if (width.is_given()) {
    style.indent = indentation(width);
    style.item_separator = ",";
  }
  if (separators.is_given()) {
    if (separators.items().size() != 2) throw Fault{"tojson takes two separators"};
    style.item_separator = separators.items()[0].text();
    style.key_separator = separators.items()[1].text();
  }
  return Value::string(to_json(self, style));
}

template <class Number>
std::optional<Number> number_in(const Value& value) {
  if (!value.is_defined()) value.fail_expecting("a number or a string");
  if (!value.is_text()) return std::nullopt;
  std::string_view text = strip(value.text(), Side::both);
  if (text.starts_with('+')) text.remove_prefix(1);
  return parse_number<Number>(text);
}

std::optional<double> real_of(const Value& value) {
  return value.is_number() ? value.as_real() : number_in<double>(value);
}

Value to_float(const Value& self, const Arguments& arguments) {
  const auto [fallback] = arguments.bind("default");
  if (const std::optional<double> number = real_of(self)) return Value::real(*number);
  return fallback.is_defined() ? fallback : Value::real(0);
}

Value to_int(const Value& self, const Arguments& arguments) {
  const auto [fallback] = arguments.bind("default");
  if (self.is_whole()) return Value::integer(self.as_integer());
  if (const auto number = number_in<std::int64_t>(self)) return Value::integer(*number);
  const std::optional<double> number = real_of(self);
  if (!number || std::isnan(*number)) return fallback.is_defined() ? fallback : Value::integer(0);
  if (std::abs(*number) >= 0x1p63) throw Fault{"a whole number does not fit in 64 bits"};
  return Value::integer(static_cast<std::int64_t>(*number));
}

Value absolute(const Value& self) {
  return apply(Operator::multiply, self, Value::integer(self.as_real() < 0 ? -1 : 1));
}

Value rounded(const Value& self, const Arguments& arguments) {
  const auto [precision] = arguments.bind("precision");
  const std::int64_t digits = precision.is_defined() ? precision.as_integer() : 0;
  if (digits < 0 || digits > 100) throw Fault{"round supports a precision from 0 to 100"};
  if (self.is_whole()) return Value::integer(self.as_integer());
  // Through decimal text, as scaling by a power of ten would move the ties.
  return Value::real(parse_number<double>(fmt::format("{:.{}f}", self.as_real(), digits)).value_or(0));
}

constexpr auto filters = std::to_array<NamedBuiltin>({
    {"abs", plain<absolute>},
    {"capitalize", plain<text_in_case<Case::capitalized>>},
    {"d", with_default},
    {"default", with_default},
    {"e", plain<escape>},
    {"escape", plain<escape>},
    {"float", to_float},
    {"format", percent_formatted},
    {"indent", indent},
    {"int", to_int},
    {"lower", plain<text_in_case<Case::lower>>},
    {"replace", replace_in_text},
    {"round", rounded},
    {"safe", plain<safe>},
    {"string", plain<string>},
    {"title", plain<text_in_case<Case::words>>},
    {"tojson", tojson},
    {"trim", trim},
    {"upper", plain<text_in_case<Case::upper>>},
});

}  // namespace

Builtin find_filter(std::string_view name) {
  const Builtin filter = find_in(filters, name);
  return filter ? filter : find_list_filter(name);
}

}  // namespace inferometer::expr::jinja
