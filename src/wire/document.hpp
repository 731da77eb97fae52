#pragma once

#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <string_view>

#include "model/request.hpp"

// For translating requests out of the spelling of OpenAI's chat.
namespace inferometer::wire {

using Document = nlohmann::ordered_json;

// With a space after each comma and colon.
std::string spaced(const Document& value);

// Throws an Error if the field is not JSON.
Document parse_field(const JsonField& field);
// Null if there is no such field or member.
Document find_field(std::span<const JsonField> fields, std::string_view key);
const Document& member(const Document& object, std::string_view key);

// A tool, a call or a choice of tool keeps its details under "function", or is flat.
const Document& function_of(const Document& tool);

// A message's text; an Error if it has media.
std::string text_of(const Message& message);

}  // namespace inferometer::wire
