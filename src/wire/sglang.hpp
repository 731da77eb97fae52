#pragma once

#include "wire/api.hpp"

// SGLang's own route.
namespace inferometer::wire {

void write_sglang_prompt(const Request& request, BodyFields& body);
JsonField translate_sglang_field(const JsonField& field);
void read_sglang_event(const json::View& json, Event& event);

}  // namespace inferometer::wire
