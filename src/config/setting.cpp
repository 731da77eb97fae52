#include "config/setting.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "base/time.hpp"

namespace inferometer::config {
namespace {

using Type = Setting::Type;

Setting collection(Type type, Setting element) {
  Setting setting{.type = type, .key = element.key, .help = element.help};
  setting.children.push_back(std::move(element));
  return setting;
}

std::string describe_bound(double bound) {
  return bound >= 1000 ? with_commas(static_cast<std::uint64_t>(bound)) : fmt::format("{}", bound);
}

std::string describe_range(const Setting& setting) {
  const bool has_max = std::isfinite(setting.max) && setting.max != max_seconds;
  if (!std::isfinite(setting.min)) return has_max ? " up to " + describe_bound(setting.max) : "";
  const std::string from = (setting.excludes_min ? " above " : " from ") + describe_bound(setting.min);
  return has_max ? from + (setting.excludes_min ? ", up to " : " to ") + describe_bound(setting.max) : from;
}

}  // namespace

const Setting* Setting::find(std::string_view name) const {
  if (type != Type::block || name.empty()) return nullptr;
  const auto child = std::ranges::find_if(
      children, [&](const Setting& setting) { return setting.key == name || setting.other_key == name; });
  return child == children.end() ? nullptr : &*child;
}

Setting boolean(std::string_view key, std::string_view help) { return {Type::boolean, key, help}; }
Setting integer(std::string_view key, std::string_view help) { return {Type::integer, key, help}; }
Setting number(std::string_view key, std::string_view help) { return {Type::number, key, help}; }
Setting text(std::string_view key, std::string_view help) { return {Type::text, key, help}; }

Setting seconds(std::string_view key, std::string_view help) {
  return {.type = Type::seconds, .key = key, .help = help, .min = 0, .max = max_seconds};
}

Setting choice(std::string_view key, std::string_view help, Words choices) {
  return {.type = Type::choice, .key = key, .help = help, .choices = std::move(choices)};
}

Setting block(std::string_view key, std::string_view help, std::vector<Setting> keys) {
  return {Type::block, key, help, std::move(keys)};
}

Setting list_of(Setting element) { return collection(Type::list, std::move(element).required()); }
Setting map_of(Setting element) { return collection(Type::map, std::move(element)); }
Setting object(std::string_view key, std::string_view help) { return map_of({Type::any, key, help}); }

Setting either(std::vector<Setting> forms) {
  Setting setting{.type = Type::either, .key = forms.front().key, .help = forms.front().help};
  setting.children = std::move(forms);
  return setting;
}

std::string list_words(std::span<const std::string_view> words) {
  std::string result;
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (i > 0) result += i + 1 == words.size() ? " or " : ", ";
    result += words[i];
  }
  return result;
}

std::string describe_type(const Setting& setting) {
  switch (setting.type) {
    case Type::boolean:
      return "true or false";
    case Type::integer:
      return "a whole number" + describe_range(setting);
    case Type::number:
      return "a number" + describe_range(setting);
    case Type::seconds:
      return "a time in seconds" + describe_range(setting);
    case Type::text:
      return "text";
    case Type::choice:
      return list_words(setting.choices);
    case Type::any:
      return "a JSON value";
    case Type::block:
      return setting.shape.empty() ? "a block of keys" : fmt::format("a {} block", setting.shape);
    case Type::list:
      return "a list, each item " + describe_type(setting.children.front());
    case Type::map:
      if (setting.children.front().type == Type::any) return "a JSON object";
      return "a map from name to " + describe_type(setting.children.front());
    case Type::either:
      break;
  }
  std::string forms;
  for (const Setting& form : setting.children) forms += (forms.empty() ? "" : "; or ") + describe_type(form);
  return forms;
}

std::string describe_condition(const Setting::Condition& condition) {
  return fmt::format("{} is {}", condition.key, list_words(condition.values));
}

}  // namespace inferometer::config
