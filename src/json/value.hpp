#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "json/mend.hpp"

namespace inferometer::json {

// A JSON value that owns its parts, and keeps members in the order written.
struct Value {
  enum class Kind : std::uint8_t { null, boolean, number, text, list, object };

  Kind kind = Kind::null;
  std::string key;              // In the parent object.
  std::string text;             // A string, or the spelling of a number or a boolean.
  std::vector<Value> children;  // Of a list or an object.

  bool is_set() const { return kind != Kind::null; }
  bool is_true() const { return kind == Kind::boolean && text == "true"; }
  bool is_number() const { return kind == Kind::number; }
  bool is_text() const { return kind == Kind::text; }
  bool is_list() const { return kind == Kind::list; }
  bool is_object() const { return kind == Kind::object; }

  // Absent for anything but a number, or one that is spelled as a whole one.
  std::optional<double> number() const;
  std::optional<std::int64_t> integer() const;

  const Value* find(std::string_view name) const;
  const Value& operator[](std::string_view name) const;  // A null if there is no such member.

  // These make this an object, or a list. A member takes the place of any with the same name.
  Value& put(std::string_view name, Value member);
  Value& add(Value item);

  std::string json() const;  // With a space after each comma and colon, as Python writes it.
  std::string compact() const;
};

inline Value text(std::string content) { return {.kind = Value::Kind::text, .text = std::move(content)}; }
inline Value boolean(bool truth) { return {.kind = Value::Kind::boolean, .text = truth ? "true" : "false"}; }
Value integer(std::int64_t number);
Value real(double number);  // A finite one. It is spelled as Python does, so never as a whole one.
Value list(std::vector<Value> items = {});
Value object(std::initializer_list<std::pair<std::string_view, Value>> members = {});

// Gives equal values one spelling: members in the order of their names, of several with one name the last,
// and numbers at their shortest.
void standardize(Value& value);

// What is wrong with a text, in words that start with "it".
class Malformed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class TooDeep : public Malformed {
  using Malformed::Malformed;
};

class TooManyValues : public Malformed {
  using Malformed::Malformed;
};

struct Reading {
  std::size_t max_depth = 128;
  std::size_t max_values = 2'000'000;
  std::optional<Mending> mending;  // Absent: only JSON proper.
  // Numbers keep their spelling and may have over 64 bits, and a byte-order mark may lead. It is slower.
  bool as_written = false;
};

Value parse(std::string_view source, const Reading& reading = {});  // Throws Malformed.
std::optional<Value> try_parse(std::string_view source, const Reading& reading = {});

}  // namespace inferometer::json
