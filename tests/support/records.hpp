#pragma once

#include <string>
#include <utility>
#include <vector>

#include "model/record.hpp"

namespace inferometer {

// A streamed reply to a prompt of 10 tokens, whose usage equals its chunks' tokens. Chunk times and
// `latency` count from `start`.
inline Record streamed_reply(Duration start, std::vector<Chunk> chunks, Duration latency) {
  Record record{.due = start, .start = start, .sent = start, .end = start + latency, .request_bytes = 100};
  for (Chunk& chunk : chunks) {
    chunk.at += start;
    record.max_tokens += chunk.tokens;
  }
  if (!chunks.empty()) record.first_answer = chunks.front().at;
  record.chunks = std::move(chunks);
  record.client_prompt_tokens = 10;
  record.usage = {.prompt_tokens = 10, .completion_tokens = record.max_tokens};
  return record;
}

inline Record failed_request(Duration start, Duration latency, std::string type, std::string message) {
  return {.outcome = Outcome::failure,
          .due = start,
          .start = start,
          .end = start + latency,
          .client_prompt_tokens = 10,
          .error = RequestError{std::move(type), std::move(message)}};
}

inline Record in_stage(std::uint32_t stage, Record record) {
  record.id.stage = stage;
  return record;
}

}  // namespace inferometer
