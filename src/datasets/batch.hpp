#pragma once

#include "datasets/row.hpp"

// Rows of OpenAI's and Anthropic's batch files, which hold whole requests.
namespace inferometer::workload {

bool is_batch_request(const JsonValue& object);

// Returns the request's body, with its prompt under the names that other rows use. Anthropic's messages and
// the Responses API's items go into `row` instead. Throws BadRow.
JsonValue open_batch_request(const JsonValue& object, Row& row);

}  // namespace inferometer::workload
