#pragma once

#include "wire/api.hpp"

// OpenAI's Responses.
namespace inferometer::wire {

void write_responses_prompt(const Request& request, BodyFields& body);
JsonField translate_responses_field(const JsonField& field);
void read_responses_event(const json::View& json, Event& event);

}  // namespace inferometer::wire
