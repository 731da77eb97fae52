#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "base/names.hpp"

namespace inferometer::expr::jmespath {

enum class Type : std::uint8_t { null, boolean, number, string, array, object };
constexpr auto names_of(Type /*tag*/) {
  return name_list("null", "boolean", "number", "string", "array", "object");
}

class Value;
using Array = std::vector<Value>;
using Object = std::vector<std::pair<std::string, Value>>;  // In the order written; each key once.

// A JSON value. It never changes, so copies share their contents.
class Value {
 public:
  Value() = default;
  explicit Value(bool flag) : data_{flag} {}
  explicit Value(std::int64_t number) : data_{number} {}
  explicit Value(double number) : data_{number} {}
  explicit Value(std::string text);
  explicit Value(Array items);
  explicit Value(Object members);

  Type type() const;
  bool is(Type wanted) const { return type() == wanted; }
  bool is_integer() const { return std::holds_alternative<std::int64_t>(data_); }

  // Each needs a value of its type.
  bool boolean() const { return std::get<bool>(data_); }
  std::int64_t integer() const { return std::get<std::int64_t>(data_); }
  double number() const { return is_integer() ? static_cast<double>(integer()) : std::get<double>(data_); }
  const std::string& string() const { return *std::get<Shared<std::string>>(data_); }
  const Array& array() const { return *std::get<Shared<Array>>(data_); }
  const Object& object() const { return *std::get<Shared<Object>>(data_); }

  Value member(std::string_view key) const;  // Null if there is none.
  bool is_truthy() const;                    // By JMESPath's rule, in which 0 is true.

  // The steps that it takes to walk all of it. Sharing lets this far exceed the memory in use.
  std::uint32_t weight() const { return weight_; }

  bool operator==(const Value& other) const;

 private:
  template <class T>
  using Shared = std::shared_ptr<const T>;

  std::variant<std::monostate, bool, std::int64_t, double, Shared<std::string>, Shared<Array>, Shared<Object>>
      data_;
  std::uint32_t weight_ = 1;
};

constexpr std::size_t text_bytes_per_step = 16;

// Of two numbers or two strings.
std::partial_ordering compare(const Value& a, const Value& b);

// Replaces the member that has the same key, or appends.
void put(Object& members, const std::string& key, Value value);

// Absent if it is not JSON. Throws Error if it nests too deeply.
std::optional<Value> from_json(std::string_view text);

// Compact and in ASCII, as Python writes it.
std::string to_json(const Value& value);

}  // namespace inferometer::expr::jmespath
