#pragma once

#include "wire/api.hpp"

// Anthropic's messages.
namespace inferometer::wire {

void write_anthropic_prompt(const Request& request, BodyFields& body);
JsonField translate_anthropic_field(const JsonField& field);
void read_anthropic_event(const json::View& json, Event& event);

}  // namespace inferometer::wire
