#pragma once

#include <cstddef>
#include <string_view>

#include "json/value.hpp"

namespace inferometer::workload {

constexpr std::size_t max_row_bytes = std::size_t{64} << 20U;

// What is wrong with one row. The rows after it can still be read.
using BadRow = json::Malformed;

// Throws BadRow. Python's NaN reads as null, Infinity as a string, and half a surrogate pair as U+FFFD.
// A trailing comma is passed over.
inline json::Value parse_json(std::string_view text) {
  return json::parse(text, {.mending = json::Mending{.infinity_as_text = true, .trailing_commas = true}});
}

// Tables and Parquet hold lists and objects as strings of JSON. Any other value comes back as it is.
json::Value unpacked(json::Value value);
// For a text that may only begin with a bracket, or be JSON that was cut short.
json::Value unpacked_if_json(const json::Value& value);

bool is_blank(const json::Value& value);

}  // namespace inferometer::workload
