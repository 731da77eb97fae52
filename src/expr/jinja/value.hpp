#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "expr/jinja/limits.hpp"
#include "json/value.hpp"

namespace inferometer::expr::jinja {

class Value;
struct Statement;

using Items = std::vector<Value>;
using Entries = std::vector<std::pair<Value, Value>>;  // In the order of insertion.

// A Python value, cheap to copy. Only a namespace can change, and the interpreter owns those, so values form
// no cycles.
class Value {
 public:
  // A generator is what filters such as `map` give: a list that counts as true even when empty. Markup is
  // text marked `safe`. A method is one that was named but not called.
  enum class Type : std::uint8_t {
    undefined,
    none,
    boolean,
    integer,
    real,
    string,
    markup,
    list,
    tuple,
    generator,
    dict,
    name_space,
    loop,
    macro,
    method
  };

  Value() = default;
  // `name` is for messages, and must outlive the value.
  static Value undefined(const std::string& name) { return borrowed(Type::undefined, &name); }
  static Value none() { return Value{Type::none}; }
  static Value boolean(bool truth) { return Value{Type::boolean, truth ? 1 : 0}; }
  static Value integer(std::int64_t number) { return Value{Type::integer, number}; }
  static Value real(double number);
  static Value string(std::string text, Type type = Type::string);
  static Value list(Items items, Type type = Type::list);
  static Value dict(Entries entries);  // Whose keys differ.
  static Value name_space(Entries& entries) { return borrowed(Type::name_space, &entries); }
  static Value loop(const Value& list, std::int64_t index);
  static Value macro(const Statement& definition, std::int64_t scope);
  static Value method() { return Value{Type::method}; }

  Type type() const { return type_; }
  bool is(Type type) const { return type_ == type; }
  bool is_defined() const { return type_ != Type::undefined; }
  bool is_given() const { return is_defined() && type_ != Type::none; }
  bool is_whole() const { return type_ == Type::boolean || type_ == Type::integer; }
  bool is_number() const { return is_whole() || type_ == Type::real; }
  bool is_text() const { return type_ == Type::string || type_ == Type::markup; }
  bool is_list() const { return type_ == Type::list || type_ == Type::tuple || type_ == Type::generator; }
  bool is_true() const;

  // These throw a Fault for a value of another type.
  std::int64_t as_integer() const;
  double as_real() const;
  const std::string& text() const;
  const Items& items() const;      // Also of a loop.
  const Entries& entries() const;  // Also of a namespace.

  Entries& namespace_entries() const;
  std::int64_t loop_index() const { return number_; }
  const Statement& macro_definition() const { return *static_cast<const Statement*>(data_.get()); }
  std::int64_t macro_scope() const { return number_; }
  bool is_same(const Value& other) const;

  // About the bytes that it holds: itself, and with all that is nested in it.
  std::size_t own_size() const;
  std::size_t deep_size() const;

  std::string_view type_name() const;
  [[noreturn]] void fail_expecting(std::string_view what) const;

 private:
  explicit Value(Type type, std::int64_t number = 0, std::shared_ptr<const void> data = {})
      : type_{type}, number_{number}, data_{std::move(data)} {}
  static Value borrowed(Type type, const void* data) {
    return Value{type, 0, {std::shared_ptr<void>{}, data}};
  }
  void hold(const Value& part);

  Type type_ = Type::undefined;
  std::uint8_t nesting_ = 0;
  std::int64_t number_ = 0;  // For a list or dict, its deep size.
  std::shared_ptr<const void> data_;
};

bool equal(const Value& a, const Value& b);
bool less(const Value& a, const Value& b);

// Null if there is no such key.
const Value* find_entry(const Entries& entries, const Value& key);
const Value* find_entry(const Entries& entries, std::string_view key);
void set_entry(Entries& entries, Value key, Value value);

// A list of what a `for` loop over the value visits.
Value to_list(const Value& value);
Value pairs_of(const Entries& entries);

// These keep the order of keys, which shows in a prompt.
Value from_json(std::string_view text);
Value from_json(json::Value given);

}  // namespace inferometer::expr::jinja
