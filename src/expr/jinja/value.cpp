#include "expr/jinja/value.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "base/characters.hpp"
#include "base/names.hpp"

namespace inferometer::expr::jinja {

Value Value::real(double number) { return Value{Type::real, std::bit_cast<std::int64_t>(number)}; }

Value Value::string(std::string text, Type type) {
  check_size(text.size());
  return Value{type, 0, std::make_shared<const std::string>(std::move(text))};
}

Value Value::list(Items items, Type type) {
  Value value{type, 0, std::make_shared<const Items>(std::move(items))};
  for (const Value& item : value.items()) value.hold(item);
  return value;
}

Value Value::dict(Entries entries) {
  Value value{Type::dict, 0, std::make_shared<const Entries>(std::move(entries))};
  for (const auto& [key, item] : value.entries()) {
    value.hold(key);
    value.hold(item);
  }
  return value;
}

Value Value::loop(const Value& list, std::int64_t index) {
  Value value{Type::loop, index, list.data_};
  value.nesting_ = list.nesting_;
  return value;
}

Value Value::macro(const Statement& definition, std::int64_t scope) {
  Value value = borrowed(Type::macro, &definition);
  value.number_ = scope;
  return value;
}

// Bounding both here bounds every walk over a value, also over one that holds the same list many times.
void Value::hold(const Value& part) {
  if (part.nesting_ >= max_nesting)
    throw Fault{fmt::format("data is nested over {} levels deep", max_nesting)};
  nesting_ = std::max(nesting_, static_cast<std::uint8_t>(part.nesting_ + 1));
  number_ += static_cast<std::int64_t>(sizeof(Value) + part.deep_size());
  check_size(deep_size());
}

bool Value::is_true() const {
  if (is_number()) return as_real() != 0;
  if (is_text() || is(Type::list) || is(Type::tuple) || is(Type::dict)) return own_size() > 0;
  return is_given();
}

std::int64_t Value::as_integer() const {
  if (!is_whole()) fail_expecting("a whole number");
  return number_;
}

double Value::as_real() const {
  if (!is_number()) fail_expecting("a number");
  return is_whole() ? static_cast<double>(number_) : std::bit_cast<double>(number_);
}

const std::string& Value::text() const {
  if (!is_text()) fail_expecting("a string");
  return *static_cast<const std::string*>(data_.get());
}

const Items& Value::items() const {
  if (!is_list() && !is(Type::loop)) fail_expecting("a list");
  return *static_cast<const Items*>(data_.get());
}

const Entries& Value::entries() const {
  if (!is(Type::dict) && !is(Type::name_space)) fail_expecting("a dict");
  return *static_cast<const Entries*>(data_.get());
}

Entries& Value::namespace_entries() const {
  if (!is(Type::name_space)) fail_expecting("a namespace");
  return const_cast<Entries&>(entries());  // Borrowed from entries that are not const.
}

bool Value::is_same(const Value& other) const {
  return type_ == other.type_ && number_ == other.number_ && data_ == other.data_;
}

std::size_t Value::own_size() const {
  if (is_text()) return text().size();
  if (is_list()) return items().size() * sizeof(Value);
  return is(Type::dict) || is(Type::name_space) ? entries().size() * 2 * sizeof(Value) : 0;
}

std::size_t Value::deep_size() const {
  return is_list() || is(Type::dict) ? static_cast<std::size_t>(number_) : own_size();
}

std::string_view Value::type_name() const {
  constexpr auto names =
      name_list("undefined", "none", "boolean", "integer", "float", "string", "string", "list", "tuple",
                "generator", "dict", "namespace", "loop", "macro", "method");
  return names.at(static_cast<std::size_t>(type_));
}

void Value::fail_expecting(std::string_view what) const {
  if (!is_defined() && data_) {
    throw Fault{fmt::format("\"{}\" is undefined", *static_cast<const std::string*>(data_.get()))};
  }
  throw Fault{fmt::format("expected {}, but got {}", what, type_name())};
}

bool equal(const Value& a, const Value& b) {
  if (a.is_text() && b.is_text()) return a.text() == b.text();
  if (a.is_whole() && b.is_whole()) return a.as_integer() == b.as_integer();
  if (a.is_number() && b.is_number()) return a.as_real() == b.as_real();
  if (a.type() != b.type()) return false;
  if (!a.is_defined() || a.is_same(b)) return true;
  if (a.is_list()) return std::ranges::equal(a.items(), b.items(), equal);
  if (!a.is(Value::Type::dict) || a.entries().size() != b.entries().size()) return false;
  return std::ranges::all_of(a.entries(), [&](const auto& entry) {
    const Value* other = find_entry(b.entries(), entry.first);
    return other && equal(entry.second, *other);
  });
}

bool less(const Value& a, const Value& b) {
  if (a.is_text()) return a.text() < b.text();
  if (a.is_whole() && b.is_whole()) return a.as_integer() < b.as_integer();
  if (!a.is_list()) return a.as_real() < b.as_real();
  const auto [left, right] = std::ranges::mismatch(a.items(), b.items(), equal);
  return right != b.items().end() && (left == a.items().end() || less(*left, *right));
}

const Value* find_entry(const Entries& entries, const Value& key) {
  for (const auto& [candidate, value] : entries) {
    if (equal(candidate, key)) return &value;
  }
  return nullptr;
}

const Value* find_entry(const Entries& entries, std::string_view key) {
  for (const auto& [candidate, value] : entries) {
    if (candidate.is_text() && candidate.text() == key) return &value;
  }
  return nullptr;
}

void set_entry(Entries& entries, Value key, Value value) {
  const auto found =
      std::ranges::find_if(entries, [&](const auto& entry) { return equal(entry.first, key); });
  if (found != entries.end()) {
    found->second = std::move(value);
    return;
  }
  // Keys are found by searching, so a dict must stay short.
  if (entries.size() == max_entries)
    throw Fault{fmt::format("a dict is over the limit of {} keys", max_entries)};
  entries.emplace_back(std::move(key), std::move(value));
}

Value to_list(const Value& value) {
  if (value.is_list()) return value;
  Items items;
  if (value.is_text()) {
    check_size(value.text().size() * sizeof(Value));
    each_character(value.text(), [&](char32_t, std::string_view bytes) {
      items.push_back(Value::string(std::string{bytes}));
    });
  } else if (value.is(Value::Type::dict)) {
    for (const auto& entry : value.entries()) items.push_back(entry.first);
  } else if (value.is_defined()) {
    value.fail_expecting("something to loop over");
  }
  return Value::list(std::move(items));
}

Value pairs_of(const Entries& entries) {
  Items pairs;
  for (const auto& [key, value] : entries) pairs.push_back(Value::list({key, value}, Value::Type::tuple));
  return Value::list(std::move(pairs));
}

Value from_json(json::Value given) {
  if (given.is_text()) return Value::string(std::move(given.text));
  if (const auto whole = given.integer()) return Value::integer(*whole);
  if (given.is_number()) return Value::real(given.number().value_or(0));
  if (!given.is_list() && !given.is_object())
    return given.is_set() ? Value::boolean(given.is_true()) : Value::none();
  Items items;
  Entries entries;
  for (json::Value& child : given.children) {
    const Value key = given.is_object() ? Value::string(std::move(child.key)) : Value{};
    Value item = from_json(std::move(child));
    given.is_object() ? set_entry(entries, key, std::move(item)) : items.push_back(std::move(item));
  }
  return given.is_object() ? Value::dict(std::move(entries)) : Value::list(std::move(items));
}

Value from_json(std::string_view text) {
  try {
    return from_json(
        json::parse(text, {.max_depth = max_nesting, .max_values = SIZE_MAX, .as_written = true}));
  } catch (const json::TooDeep&) {
    throw Fault{fmt::format("it is nested over {} levels deep", max_nesting)};
  } catch (const json::Malformed&) {
    throw Fault{"it is not valid JSON"};
  }
}

}  // namespace inferometer::expr::jinja
