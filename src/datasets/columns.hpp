#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "datasets/row_json.hpp"
#include "model/plan/dataset.hpp"

namespace inferometer::workload {

struct ColumnMatch {
  DataColumn holds;
  std::size_t rank = 0;               // Of two columns that hold the same, the lower is used.
  std::optional<std::uint64_t> turn;  // The 1 of "prompt_1".
};

// What a column of this name holds, by the user's names or else by those that other tools use.
std::optional<ColumnMatch> match_column(std::string_view name, const DataColumnNames& given);

// Whether a row that has this column can be a request.
bool holds_a_request(std::string_view name, const DataColumnNames& given);

// Such as "reasoning_content" or "thinking": what a model wrote before its reply.
bool names_reasoning(std::string_view name);

// An id or an index, which nobody expects to be sent.
bool is_bookkeeping(std::string_view name);

// The field that a column of this name fills beside the prompt, such as "tools" or "temperature".
std::optional<std::string_view> request_field(std::string_view name);

// The value in the type that servers take for that field, though a table's cells are all strings. Absent for
// a cell that says "no value". Throws BadRow.
std::optional<std::string> field_json(const json::Value& value, std::string_view field);

}  // namespace inferometer::workload
