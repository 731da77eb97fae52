#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "inferometer/tokenizer.hpp"

namespace inferometer::sim {

enum class Api : std::uint8_t { completions, chat };

struct ReplyOptions {
  bool stream = false;
  bool include_usage = false;
  bool continuous_usage = false;  // Only with `include_usage`.
};

struct LengthLimits {
  std::optional<std::int64_t> max_tokens;
  std::int64_t min_tokens = 0;
  bool ignore_eos = false;
};

// What a chat template takes. All are JSON, and the last two may be empty.
struct Conversation {
  std::string messages;  // Each content is one string.
  std::string tools, variables;
  bool add_generation_prompt = true;
};

struct GenerationRequest {
  std::optional<std::string> model;
  std::vector<std::string> texts;  // The prompt, or each message's content.
  std::vector<TokenId> token_ids;  // A prompt that came as ids.
  std::optional<Conversation> conversation;
  bool add_special_tokens = false;
  std::int64_t seed = 0;
  LengthLimits limits;
  ReplyOptions options;
};

// Unknown fields are ignored, as vLLM ignores them. Throws Refusal.
GenerationRequest parse_request(Api api, std::string_view body);

}  // namespace inferometer::sim
