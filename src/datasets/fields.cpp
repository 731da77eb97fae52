#include "datasets/columns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "base/names.hpp"
#include "base/number.hpp"
#include "base/text.hpp"
#include "input/csv.hpp"

namespace inferometer::workload {
namespace {

enum class Type : std::uint8_t { number, integer, boolean, structure, word_or_object, text_or_list, text };

struct Field {
  std::string_view name;
  Type type;
};

constexpr auto fields = std::to_array<Field>({
    {"tools", Type::structure},
    {"tool_choice", Type::word_or_object},
    {"parallel_tool_calls", Type::boolean},
    {"response_format", Type::structure},
    {"temperature", Type::number},
    {"top_p", Type::number},
    {"top_k", Type::integer},
    {"min_p", Type::number},
    {"frequency_penalty", Type::number},
    {"presence_penalty", Type::number},
    {"repetition_penalty", Type::number},
    {"logit_bias", Type::structure},
    {"stop", Type::text_or_list},
    {"n", Type::integer},
    {"reasoning_effort", Type::word_or_object},
    {"chat_template", Type::text},
    {"chat_template_kwargs", Type::structure},
});

[[noreturn]] void refuse(const json::Value& value, std::string_view expected) {
  throw BadRow{fmt::format("\"{}\" is {}, which is not {}", excerpt(value.key, 40), excerpt(value.json(), 40),
                           expected)};
}

// None of these numbers reaches the thousands, so a comma marks decimals.
std::string number_json(const json::Value& value, bool is_whole) {
  std::string text{trim(value.text)};
  if (text.starts_with("\u2212")) text.replace(0, 3, "-");
  if (text.starts_with('+')) text.erase(0, 1);
  const bool is_percent = text.ends_with('%');
  if (is_percent) text = std::string{trim(std::string_view{text}.substr(0, text.size() - 1))};
  if (!is_whole || text.ends_with(",0") || text.ends_with(",00")) std::ranges::replace(text, ',', '.');
  if (is_percent) text += "e-2";
  const double number = parse_number<double>(text).value_or(NAN);
  if (!std::isfinite(number) || (is_whole && number != std::floor(number)))
    refuse(value, is_whole ? "a whole number" : "a number");
  if (is_whole) return fmt::format("{:.0f}", number);
  return value.is_text() ? fmt::format("{}", number) : value.text;
}

std::string boolean_json(const json::Value& value) {
  const std::string word = lower_case(trim(value.text));
  if (word == "true" || word == "yes" || word == "1") return "true";
  if (word == "false" || word == "no" || word == "0") return "false";
  refuse(value, "true or false");
}

// As pandas, R and spreadsheets write a missing value.
bool is_missing(const json::Value& value) {
  constexpr auto words = name_list("", "na", "n/a", "#n/a", "<na>", "nan", "none", "null", "-");
  return value.is_text() && std::ranges::count(words, lower_case(trim(value.text))) > 0;
}

}  // namespace

std::optional<std::string_view> request_field(std::string_view name) {
  const std::string key = input::column_key(name);
  if (key == "tooldefinitions") return "tools";
  const auto* field =
      std::ranges::find(fields, key, [](const Field& known) { return input::column_key(known.name); });
  return field == fields.end() ? std::nullopt : std::optional{field->name};
}

std::optional<std::string> field_json(const json::Value& value, std::string_view field) {
  const Type type = std::ranges::find(fields, field, &Field::name)->type;
  if (type == Type::text) return value.json();
  if (type == Type::word_or_object) return unpacked(value).json();
  if (type == Type::text_or_list) {
    const bool is_list = value.text.starts_with("[\"") || value.text.starts_with("['") || value.text == "[]";
    return is_list ? unpacked(value).json() : value.json();
  }
  if (is_missing(value)) return std::nullopt;
  if (type == Type::boolean) return boolean_json(value);
  if (type != Type::structure) return number_json(value, type == Type::integer);
  const json::Value structure = unpacked(value);
  if (!structure.is_list() && !structure.is_object()) refuse(value, "a list or an object in JSON");
  return structure.json();
}

}  // namespace inferometer::workload
