#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace inferometer::config {

struct Node;

using Words = std::vector<std::string_view>;

enum class Secrecy : std::uint8_t {
  none,
  whole,
  url,          // Its user and password.
  headers,      // The entries whose names look like credentials.
  body_fields,  // The same, at any depth.
};

// The one declaration of a key. Flags, help, the reference page, checks and the saved config all read it.
// A key is null unless written, until `defaults_to`, `required` or `always` says otherwise.
struct Setting {
  enum class Type : std::uint8_t {
    boolean,
    integer,
    number,
    seconds,
    text,
    choice,
    any,
    block,
    list,
    map,
    either
  };

  // The values of another key that this one depends on.
  struct Condition {
    std::string_view key;  // A sibling, or a dotted path from the top.
    Words values;
    bool refuse;
  };

  Type type;
  std::string_view key, help;
  std::vector<Setting> children;  // A block's keys, the element of a list or map, or the forms of `either`.
  Words choices;
  std::string_view fallback;  // As YAML.
  double min = -std::numeric_limits<double>::infinity();
  double max = std::numeric_limits<double>::infinity();
  bool excludes_min = false;
  bool is_nullable = true;
  bool is_required = false;
  bool is_closed = false;
  bool is_listed = true;  // False for a copy of a key that the reference describes elsewhere.
  Secrecy secrecy = Secrecy::none;
  std::string_view other_key, flag, shape;
  std::optional<Condition> condition;
  // Of a block that may be written as a formula. Throws an Error whose problem continues "the formula".
  Node (*from_formula)(const Node& formula) = nullptr;

  Setting defaults_to(std::string_view yaml) && { return set(fallback, yaml).set(is_nullable, false); }
  Setting or_null() && { return set(is_nullable, true); }  // After `defaults_to` or `always`.
  Setting required() && { return set(is_required, true).set(is_nullable, false); }
  // A block that exists, with its defaults, even when it is not written.
  Setting always() && { return std::move(*this).defaults_to("{}"); }
  Setting at_least(double bound) && { return set(min, bound); }
  Setting above(double bound) && { return set(min, bound).set(excludes_min, true); }
  Setting at_most(double bound) && { return set(max, bound); }
  Setting within(double least, double most) && { return set(min, least).set(max, most); }
  // A block in which an unknown key is always an error.
  Setting closed() && { return set(is_closed, true); }
  Setting secret(Secrecy part = Secrecy::whole) && { return set(secrecy, part); }
  Setting also_spelled(std::string_view name) && { return set(other_key, name); }
  Setting alias(std::string_view everyday_flag) && { return set(flag, everyday_flag); }
  // A block that many keys share, which the reference describes once under this name.
  Setting shaped(std::string_view name) && { return set(shape, name); }
  Setting or_formula(Node (*read)(const Node&)) && { return set(from_formula, read); }
  // Unless `other` has one of `values`, setting this key is an error.
  Setting needs(std::string_view other, Words values) && {
    return set(condition, Condition{other, std::move(values), true});
  }
  // The same for a key that inference-perf accepts there. It is only a warning where unknown keys are.
  Setting used_with(std::string_view other, Words values) && {
    return set(condition, Condition{other, std::move(values), false});
  }

  const Setting* find(std::string_view name) const;

 private:
  Setting&& set(auto& member, auto value) {
    member = std::move(value);
    return std::move(*this);
  }
};

Setting boolean(std::string_view key, std::string_view help);
Setting integer(std::string_view key, std::string_view help);
Setting number(std::string_view key, std::string_view help);
Setting seconds(std::string_view key, std::string_view help);  // Also takes a unit, as in "250ms".
Setting text(std::string_view key, std::string_view help);
Setting choice(std::string_view key, std::string_view help, Words choices);
Setting block(std::string_view key, std::string_view help, std::vector<Setting> keys);
// These three take their key and help from the element, or from the first form.
Setting list_of(Setting element);
Setting map_of(Setting element);
Setting either(std::vector<Setting> forms);
// Any JSON object, with its types kept.
Setting object(std::string_view key, std::string_view help);

// The spellings of an enum, as choices.
template <class Enum>
Words words_of() {
  const auto names = names_of(Enum{});
  return {names.begin(), names.end()};
}

// "a, b or c".
std::string list_words(std::span<const std::string_view> words);

// What the setting takes, such as "a whole number from 1 to 64".
std::string describe_type(const Setting& setting);

// Such as "type is a or b".
std::string describe_condition(const Setting::Condition& condition);

}  // namespace inferometer::config
