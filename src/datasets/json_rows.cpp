#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "datasets/columns.hpp"
#include "datasets/raw_rows.hpp"
#include "input/table.hpp"

namespace inferometer::workload {
namespace {

// Where the rows start in an object such as {"version": 1, "data": [...]}. Absent if the object is a row.
std::optional<std::size_t> wrapped_rows(std::string_view object, const DataColumnNames& columns) {
  std::optional<std::size_t> found;
  for (std::string_view rest = input::without_space(object.substr(1)); rest.starts_with('"');) {
    const std::size_t key_end = input::json_extent(rest).size;
    if (key_end == npos || key_end < 2) break;
    const std::string_view key = rest.substr(1, key_end - 2);
    rest = input::without_space(rest.substr(key_end));
    if (!rest.starts_with(':')) break;
    rest = input::without_space(rest.substr(1));
    const std::string_view first = rest.starts_with('[') ? input::without_space(rest.substr(1)) : "";
    const bool is_plain_list = key == "prompts" || key == "questions" || key == "data";
    const bool is_known = holds_a_request(key, columns) || key == "body";
    if (is_plain_list && !first.empty() && std::ranges::count(columns, key) == 0)
      return object.size() - rest.size() + 1;
    if (is_known) return std::nullopt;
    if (!found && first.starts_with('{') && !match_column(key, columns) && !request_field(key))
      found = object.size() - rest.size() + 1;
    const std::size_t end = input::json_extent(rest, ",}").size;
    if (end == npos) break;
    rest = input::without_space(rest.substr(end));
    if (!rest.starts_with(',')) break;
    rest = input::without_space(rest.substr(1));
  }
  return found;
}

// A list of token ids or of messages is one row.
bool list_is_a_row(std::string_view list) {
  const std::string_view first = input::without_space(list.substr(1));
  if (!first.starts_with('{')) return !first.empty() && first.front() >= '0' && first.front() <= '9';
  const std::string_view object = first.substr(0, input::json_extent(first).size);
  const std::string_view key = input::without_space(object.substr(1));
  return (key.starts_with(R"("role")") && object.find(R"("content")") != npos) ||
         (key.starts_with(R"("from")") && object.find(R"("value")") != npos);
}

}  // namespace

RawRows json_rows(input::OpenText text, const DataColumnNames& columns) {
  const auto find_rows = [columns](std::string_view value) -> std::optional<std::size_t> {
    if (value.front() == '[' && !list_is_a_row(value)) return 1;
    return value.front() == '{' ? wrapped_rows(value, columns) : std::nullopt;
  };
  return stream_of(
      [reader = input::JsonReader{std::move(text), max_row_bytes,
                                  "check that its brackets close, and that this is the file you meant",
                                  find_rows}]() mutable -> std::optional<RawRow> {
        std::string* json = reader.next();
        if (!json) return std::nullopt;
        return RawRow{std::move(*json), reader.line(), std::string{reader.problem()},
                      reader.has_rows_at_top() ? "JSON lines" : "a JSON array"};
      });
}

}  // namespace inferometer::workload
