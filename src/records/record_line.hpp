#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/record.hpp"

// One line of the record log. docs/records.md lists the fields.
namespace inferometer::records {

// Ends with a line feed.
void append_line(std::string& out, const Record& record);

// Absent for a phase that only a later release knows. Throws an Error that names no file.
std::optional<Record> parse_line(std::string_view line);

}  // namespace inferometer::records
