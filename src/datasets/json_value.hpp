#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace inferometer::workload {

constexpr std::size_t max_row_bytes = std::size_t{64} << 20U;
constexpr std::size_t max_row_depth = 128;
constexpr std::size_t max_row_values = 2'000'000;

// What is wrong with one row. The rows after it can still be read.
class BadRow : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct JsonValue {
  enum class Kind : std::uint8_t { null, boolean, number, text, list, object };

  Kind kind = Kind::null;
  std::string key;                  // In the parent object.
  std::string text;                 // A string, or the spelling of a number or a boolean.
  std::vector<JsonValue> children;  // Of a list or an object.

  bool is_set() const { return kind != Kind::null; }
  bool is_text() const { return kind == Kind::text; }
  bool is_list() const { return kind == Kind::list; }
  bool is_object() const { return kind == Kind::object; }

  // A null if there is no such member.
  const JsonValue& operator[](std::string_view name) const;
  std::string json() const;
};

// Throws BadRow. Python's NaN reads as null, Infinity as a string, and half a surrogate pair as U+FFFD.
// A trailing comma is passed over.
JsonValue parse_json(std::string_view text);

// Tables and Parquet hold lists and objects as strings of JSON. Any other value comes back as it is.
JsonValue unpacked(JsonValue value);

}  // namespace inferometer::workload
