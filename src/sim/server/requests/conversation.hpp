#pragma once

#include "sim/server/requests/fields.hpp"
#include "sim/server/requests/request.hpp"

namespace inferometer::sim {

// The conversation of a chat, an Anthropic message or a response, in the form that chat templates take.
Prompt read_conversation(Api api, const Fields& fields);

}  // namespace inferometer::sim
