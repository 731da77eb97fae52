#pragma once

#include "datasets/row.hpp"

// Many datasets keep a question, the text that it is about and its options in columns of their own. These
// functions join them in `message`, and leave a null in place of each column that they take.
namespace inferometer::workload {

// It goes before the question.
void add_context(json::Value& column, Message& message, Row& row);

// By their usual names, where the prompt's own (as column_key gives it) leaves no doubt of their roles and
// they are not `given` to others. What the prompt already holds is not added again.
void add_detected_parts(json::Value& object, std::string_view prompt_key, const DataColumnNames& given,
                        Message& message, Row& row);

// Alpaca and Dolly put what an instruction is about after it.
void add_instruction_input(json::Value& object, Message& message, Row& row);

}  // namespace inferometer::workload
