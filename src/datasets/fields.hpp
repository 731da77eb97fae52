#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "datasets/row_json.hpp"

// The columns that go into a request beside its prompt, such as "tools" and "temperature".
namespace inferometer::workload {

// The field that a column of this name fills.
std::optional<std::string_view> request_field(std::string_view name);

// The value in the type that servers take for that field, though a table's cells are all strings. Absent for
// a cell that says "no value". Throws BadRow.
std::optional<std::string> field_json(const json::Value& value, std::string_view field);

}  // namespace inferometer::workload
