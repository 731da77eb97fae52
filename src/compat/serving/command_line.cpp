#include "compat/serving/command_line.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/log.hpp"
#include "base/number.hpp"
#include "base/text.hpp"
#include "base/word_list.hpp"
#include "config/setting.hpp"

namespace inferometer::compat::serving {
namespace {

// As Python reads it: with spaces around it, a plus in front or underscores inside.
template <class Number>
std::optional<Number> python_number(std::string_view text) {
  std::string digits{trim(text)};
  if (digits.starts_with('+')) digits.erase(0, 1);
  std::erase(digits, '_');
  return parse_number<Number>(digits);
}

json::Value parse_object(const std::string& text) try {
  json::Value value = json::parse(text, {.as_written = true});
  if (!value.is_object()) throw Error{"it is not a JSON object", "write it as '{\"key\": value}'"};
  return value;
} catch (const json::Malformed& fault) {
  throw Error{fault.what(), "write it as '{\"key\": value}'"};
}

void check_value(std::string_view takes, const std::string& value) {
  if (takes.ends_with("...")) takes.remove_suffix(3);
  if (takes == "N" && !python_number<std::int64_t>(value))
    throw Error{fmt::format("\"{}\" is not a whole number", excerpt(value, 40))};
  if (takes == "X" && std::isnan(python_number<double>(value).value_or(NAN)))
    throw Error{fmt::format("\"{}\" is not a number", excerpt(value, 40))};
  if (takes == "JSON") parse_object(value);
  const std::vector<std::string_view> choices = items_of(takes, '|');
  if (choices.size() > 1 && std::ranges::count(choices, value) == 0)
    throw Error{fmt::format("\"{}\" is not {}", excerpt(value, 40), config::list_words(choices))};
}

void put_dotted(json::Value& object, std::span<const std::string_view> keys, const json::Value& value) {
  json::Value inner = keys.size() == 1 ? value : object[keys.front()];
  if (keys.size() > 1) put_dotted(inner, keys.subspan(1), value);
  object.put(keys.front(), std::move(inner));
}

// --extra-body.a.b VALUE.
void add_dotted_form(flags::Options& options, std::string_view name, flags::Arguments& values) {
  const auto set = [&values, skipped = name.size() + 1](const flags::Given& given) {
    const std::vector<std::string_view> keys = items_of(std::string_view{given.name}.substr(skipped), '.');
    if (keys.empty() || keys.size() > 32) throw Error{"it needs from 1 to 32 keys after its dot"};
    const std::string& value = given.values.front();
    json::Value object = values.empty() ? json::object() : parse_object(values.front());
    put_dotted(object, keys, json::try_parse(value).value_or(json::text(value)));
    values = {object.json()};
  };
  options.add({{{std::string{name} + '.'}, "VALUE"}, set});
}

std::string help_of(const FlagRow& row) {
  if (row.is_refused) return fmt::format("Refused: {}.", row.help);
  if (row.is_left_out) return fmt::format("Left out: {}.", row.help);
  return row.fallback.empty() ? std::string{row.help}
                              : fmt::format("{} Default: {}.", row.help, row.fallback);
}

}  // namespace

void CommandLine::declare(flags::Options& options, std::span<const FlagRow> rows, bool has_dotted_json) {
  for (const FlagRow& row : rows) {
    Entry& entry = entries_[row.name] = {.row = &row, .is_read = row.is_left_out};
    if (!row.fallback.empty()) entry.values = {std::string{row.fallback}};
    const auto set = [&row, &entry](const flags::Given& given) {
      if (row.takes.empty() && given.values.front() != "true" && given.values.front() != "false")
        throw Error{"takes no value"};
      for (const std::string& value : given.values) check_value(row.takes, value);
      entry.values = given.values;
      if (row.takes.empty() && given.values.front() == "false") return;
      if (row.is_refused) throw Error{"this is not supported", std::string{row.help}};
      if (row.is_left_out) log::warning({.problem = fmt::format("{} is left out: {}", row.name, row.help)});
    };
    options.add(
        {{{std::string{row.name}}, std::string{row.takes}, help_of(row)}, set, row.takes.ends_with("...")});
    if (has_dotted_json && row.takes == "JSON") add_dotted_form(options, row.name, entry.values);
  }
}

const flags::Arguments& CommandLine::list(std::string_view name) const {
  const Entry& entry = entries_.at(name);
  entry.is_read = true;
  return entry.values;
}

std::string CommandLine::text(std::string_view name) const { return has(name) ? list(name).front() : ""; }

std::int64_t CommandLine::whole(std::string_view name, std::int64_t min, std::int64_t max) const {
  if (!has(name)) throw Error{fmt::format("{} is needed", name)};
  const std::int64_t number = python_number<std::int64_t>(text(name)).value();
  if (number < min || number > max)
    throw Error{fmt::format("{} is {}, and must be from {} to {}", name, number, min, max)};
  return number;
}

std::optional<std::int64_t> CommandLine::optional_whole(std::string_view name, std::int64_t min) const {
  return has(name) ? std::optional{whole(name, min)} : std::nullopt;
}

double CommandLine::real(std::string_view name) const {
  const double number = python_number<double>(text(name)).value_or(NAN);
  if (!std::isfinite(number)) throw Error{fmt::format("{} must be a finite number", name)};
  return number;
}

double CommandLine::positive(std::string_view name) const {
  const double number = python_number<double>(text(name)).value();
  if (number <= 0) throw Error{fmt::format("{} must be above 0", name)};
  return number;
}

json::Value CommandLine::object(std::string_view name) const {
  return has(name) ? parse_object(text(name)) : json::object();
}

json::Value CommandLine::pairs(std::string_view name) const {
  json::Value all = json::object();
  for (const std::string_view pair : list(name)) {
    const std::size_t equals = pair.find('=');
    // The word is not shown, as it may be a secret.
    if (equals == npos) throw Error{fmt::format("a value of {} has no =", name), "write each as KEY=VALUE"};
    all.put(trim(pair.substr(0, equals)), json::text(std::string{trim(pair.substr(equals + 1))}));
  }
  return all;
}

void CommandLine::take_as_read(std::string_view names) const {
  for (const std::string_view name : items_of(names)) list(name);
}

std::vector<std::string_view> CommandLine::unread() const {
  std::vector<std::string_view> names;
  for (const auto& [name, entry] : entries_) {
    const std::string_view fallback = entry.row->takes.empty() ? "false" : entry.row->fallback;
    if (!entry.is_read && !entry.values.empty() && entry.values.front() != fallback) names.push_back(name);
  }
  return names;
}

void refuse(std::string_view what, std::string instead) {
  throw UsageError{fmt::format("{} is not supported", what), std::move(instead)};
}

}  // namespace inferometer::compat::serving
