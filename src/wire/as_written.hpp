#pragma once

#include <string_view>

#include "json/value.hpp"
#include "model/request.hpp"

namespace inferometer::wire {

// The field in which a message keeps its JSON, if that was written for the run's own API. Its last parts then
// stand for the blocks of that content, one for one, and any before them for a salt.
constexpr std::string_view as_written_key = "as_written";

// That JSON with the message's present texts; null if it has none. A new text gets a block of `text_type`.
json::Value as_written(const Message& message, std::string_view text_type);

}  // namespace inferometer::wire
