#pragma once

#include "wire/api.hpp"

// OpenAI's embeddings.
namespace inferometer::wire {

void write_embeddings_prompt(const Request& request, BodyFields& body);
void read_embeddings_reply(const json::View& json, Event& event);

}  // namespace inferometer::wire
