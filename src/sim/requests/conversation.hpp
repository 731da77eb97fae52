#pragma once

#include "sim/requests/fields.hpp"
#include "sim/requests/request.hpp"

namespace inferometer::sim {

// The conversation of a chat, an Anthropic message or a response, in the form that chat templates take.
Prompt read_conversation(Api api, const Fields& fields);

}  // namespace inferometer::sim
