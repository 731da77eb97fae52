#pragma once

#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "wire/decoding.hpp"

namespace inferometer::wire {

inline std::string event(const std::string& json) { return "data: " + json + "\n\n"; }
inline std::string delta(const std::string& members) {
  return event(R"({"choices": [{"delta": {)" + members + "}}]}");
}
inline std::string text(const std::string& content) { return delta(R"("content": ")" + content + '"'); }
inline std::string finish_with(const std::string& reason) {
  return event(R"({"choices": [{"delta": {}, "finish_reason": ")" + reason + R"("}]})");
}
// As Anthropic's and the Responses API's events are, with the type both outside the JSON and in it.
inline std::string typed(const std::string& type, const std::string& members = {}) {
  return "event: " + type + '\n' +
         event(R"({"type": ")" + type + '"' + (members.empty() ? "" : ", ") + members + '}');
}

inline const std::string done = event("[DONE]");

// Also checks that no way of splitting the bytes changes the result.
inline Reply decoded(ApiType api, const std::string& body, int status = 200) {
  Reply whole = decode(api, body, 0, status);
  for (Seed split = 1; split < 20; ++split) {
    EXPECT_TRUE(same_result(whole, decode(api, body, split, status))) << split << ": " << body;
  }
  return whole;
}

inline Reply chat_reply(const std::string& body, int status = 200) {
  return decoded(ApiType::chat, body, status);
}

inline Reply timed(const std::vector<std::pair<Duration, std::string>>& reads, ApiType api = ApiType::chat) {
  ReplyDecoder decoder{api_for(api), false};
  for (const auto& [at, bytes] : reads) EXPECT_TRUE(decoder.feed(bytes, at));
  return decoder.finish();
}

// "type: message", or "none".
inline std::string error_of(const Reply& reply) {
  return reply.error ? reply.error->type + ": " + reply.error->message : "none";
}

inline std::vector<std::uint32_t> chunk_tokens(const Reply& reply) {
  std::vector<std::uint32_t> tokens;
  tokens.reserve(reply.chunks.size());
  for (const Chunk& chunk : reply.chunks) tokens.push_back(chunk.tokens);
  return tokens;
}

}  // namespace inferometer::wire
