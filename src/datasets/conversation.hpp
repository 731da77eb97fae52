#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "datasets/row.hpp"

namespace inferometer::workload {

// One turn of a row.
struct Exchange {
  std::vector<Message> asked;  // What is new since the last reply.
  std::optional<Message> reply;
  std::optional<std::int64_t> output_tokens;
  Duration delay{};  // After the last reply.
  std::vector<JsonField> fields;
};

struct Conversation {
  std::string id;  // Empty if the row has none.
  std::vector<Exchange> exchanges;
  bool has_media = false;
  std::string long_unused;  // As a Row's.
};

// A list of messages, a list of `turns`, or columns that end in a turn's number. Throws BadRow.
Conversation read_conversation(json::Value row, const DataColumnNames& columns, const std::string& folder);

}  // namespace inferometer::workload
