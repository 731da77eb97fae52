#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "model/record.hpp"
#include "model/session_record.hpp"

// One line of the record log. docs/reference/files.md lists the fields.
namespace inferometer::records {

// Ends with a line feed.
void append_line(std::string& out, const Record& record);
void append_line(std::string& out, const SessionRecord& session);

// At most one of the two, and neither for a phase that only a later release knows.
struct Line {
  std::optional<Record> request;
  std::optional<SessionRecord> session;
};

// Throws an Error that names no file.
Line parse_line(std::string_view line);

}  // namespace inferometer::records
