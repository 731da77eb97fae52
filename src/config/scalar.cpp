#include "config/scalar.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/among.hpp"
#include "base/number.hpp"
#include "base/text.hpp"

namespace inferometer::config {
namespace {

using Kind = Node::Kind;

bool only_has(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == std::string_view::npos;
}

// A numeral without its sign and its underscores.
struct Numeral {
  bool negative = false;
  std::string digits;

  explicit Numeral(std::string_view text) : negative{text.starts_with('-')} {
    if (negative || text.starts_with('+')) text.remove_prefix(1);
    digits = text;
    if (!text.starts_with('_')) std::erase(digits, '_');
  }
};

std::optional<double> read_decimal(std::string_view digits) {
  if (!only_has(digits.substr(0, 1), "0123456789.")) return std::nullopt;
  return parse_number<double>(digits);
}

// YAML 1.1 reads 1:30 as 90.
std::optional<double> read_base_60(std::string_view digits) {
  std::size_t colon = digits.find(':');
  if (colon == std::string_view::npos || !only_has(digits.substr(0, colon), "0123456789"))
    return std::nullopt;
  if (digits.starts_with('0') && digits.find('.') == std::string_view::npos) return std::nullopt;
  std::optional<double> total = read_decimal(digits.substr(0, colon));
  while (total && colon != std::string_view::npos) {
    digits.remove_prefix(colon + 1);
    colon = digits.find(':');
    const std::string_view part = digits.substr(0, colon);
    const auto value = read_decimal(part);
    const bool well_formed = only_has(part, colon == std::string_view::npos ? "0123456789." : "0123456789");
    if (!value || !well_formed || *value >= 60 || part.substr(0, part.find('.')).size() > 2)
      return std::nullopt;
    total = *total * 60 + *value;
  }
  return total;
}

// Removes the prefix that gives an integer's base. Absent if `digits` is no integer.
std::optional<int> take_base(std::string_view& digits) {
  const std::string_view rest = digits.substr(std::min<std::size_t>(2, digits.size()));
  const bool hexadecimal = digits.starts_with("0x") && only_has(rest, "0123456789abcdefABCDEF");
  if (hexadecimal || (digits.starts_with("0b") && only_has(rest, "01"))) {
    digits = rest;
    return hexadecimal ? 16 : 2;
  }
  if (digits.starts_with('0')) return only_has(digits, "01234567") ? std::optional{8} : std::nullopt;
  return only_has(digits, "0123456789") ? std::optional{10} : std::nullopt;
}

std::optional<std::int64_t> exact_integer(const Node& node) {
  const Numeral numeral{trim(node.text)};
  std::string_view digits = numeral.digits;
  const int base = node.kind == Kind::integer ? take_base(digits).value_or(10) : 10;
  if (digits.starts_with('-')) return std::nullopt;
  return parse_number<std::int64_t>(std::string{numeral.negative ? "-" : ""}.append(digits), base);
}

}  // namespace

Kind kind_of_plain(std::string_view text) {
  if (is_among(text, {"", "~", "null", "Null", "NULL"})) return Kind::null;
  if (is_among(text, {"true", "True", "TRUE", "false", "False", "FALSE", "yes", "Yes", "YES", "no", "No",
                      "NO", "on", "On", "ON", "off", "Off", "OFF"})) {
    return Kind::boolean;
  }
  const Numeral numeral{text};
  std::string_view digits = numeral.digits;
  if (take_base(digits)) return Kind::integer;
  if (read_base_60(digits)) return digits.find('.') == std::string_view::npos ? Kind::integer : Kind::real;
  if (is_among(digits, {".inf", ".Inf", ".INF", ".nan", ".NaN", ".NAN"})) return Kind::real;
  return digits.find_first_of(".eE") != std::string_view::npos && read_decimal(digits) ? Kind::real
                                                                                       : Kind::text;
}

std::optional<bool> to_boolean(const Node& node) {
  const std::string word = lower_case(node.text);
  if (is_among(word, {"true", "yes", "on", "1", "t", "y"})) return true;
  if (is_among(word, {"false", "no", "off", "0", "f", "n"})) return false;
  return std::nullopt;
}

std::optional<std::int64_t> to_integer(const Node& node) {
  if (const auto exact = exact_integer(node)) return exact;
  const auto value = to_number(node);
  constexpr double largest_exact = 0x1p53;
  if (!value || *value != std::floor(*value) || std::abs(*value) > largest_exact) return std::nullopt;
  return static_cast<std::int64_t>(*value);
}

std::optional<double> to_number(const Node& node) {
  if (const auto exact = exact_integer(node)) return static_cast<double>(*exact);
  const Numeral numeral{trim(node.text)};
  auto value = read_decimal(numeral.digits);
  if (!value && node.kind != Kind::text) value = read_base_60(numeral.digits);
  if (!value || !std::isfinite(*value)) return std::nullopt;
  return numeral.negative ? -*value : *value;
}

std::optional<double> to_time(const Node& node) {
  if (const auto seconds = to_number(node)) return seconds;
  std::string text = node.text;
  std::erase(text, ' ');
  const auto duration = parse_duration(text);
  return duration ? std::optional{to_seconds(*duration)} : std::nullopt;
}

std::string spell_number(double value) {
  std::string text = fmt::format("{}", value);
  if (text.find('.') == std::string::npos) text.insert(std::min(text.find('e'), text.size()), ".0");
  return text;
}

}  // namespace inferometer::config
