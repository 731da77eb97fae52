#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "inferometer/tokenizer.hpp"
#include "sim/server/api.hpp"
#include "sim/server/requests/format.hpp"

namespace inferometer::sim {

constexpr std::int64_t max_choices = 2048;  // Of one request: its prompts, times `n`.

struct ReplyOptions {
  bool stream = false;
  bool include_usage = false;
  bool continuous_usage = false;  // Only with `include_usage`.
  bool remote_decode = false;     // Another server will go on from this one's prefill. Never with `stream`.

  std::optional<std::int64_t> dimensions;  // Of an embedding.
  bool base64 = false;

  double audio_seconds = 0;  // Of a transcription.

  std::int64_t top_n = 0;              // Of a ranking; 0 for all.
  std::vector<std::string> documents;  // Empty unless they are to be returned.
};

struct CacheOptions {
  std::string salt;  // Only requests with the same one share blocks.
  std::optional<double> hit_threshold;
  bool remote_prefill = false;  // Another server has read the prompt.
};

struct LengthLimits {
  std::optional<std::int64_t> max_tokens;
  std::int64_t min_tokens = 0;
  bool ignore_eos = false;
};

// What a chat template takes. The strings are JSON, and the last two may be empty.
struct Conversation {
  std::string messages;  // In the spelling of the chat API.
  std::string tools, variables;
  bool add_generation_prompt = true;
};

struct Prompt {
  std::vector<std::string> texts;  // The prompt, or each message's content.
  std::vector<TokenId> token_ids;  // A prompt that came as ids.
  std::optional<Conversation> conversation;
  bool has_media = false;
};

struct GenerationRequest {
  std::optional<std::string> model;
  std::vector<Prompt> prompts;    // At least one.
  std::string_view prompt_field;  // Where they came from.
  std::int64_t choices_per_prompt = 1;
  bool add_special_tokens = false;
  std::int64_t seed = 0;
  LengthLimits limits;
  ReplyOptions options;
  CacheOptions cache;
  ReplyFormat format;
  std::vector<std::string> stops;
  bool keeps_stop = false;  // In the text that it ends.
  std::string_view stop_field = "stop";
};

// Unknown fields are ignored, as vLLM ignores them. Throws Refusal.
GenerationRequest parse_request(Api api, std::string_view body);

// The body is multipart/form-data.
GenerationRequest parse_transcription(std::string_view body);

// The conversation of a chat, an Anthropic message or a response, in the form that chat templates take.
Prompt read_conversation(Api api, const Fields& fields);

// For the routes that generate nothing. These throw Refusal too.
GenerationRequest read_prompts_only(Api api, const Fields& fields);
std::vector<TokenId> read_token_ids(const Fields& fields, std::string_view name);

}  // namespace inferometer::sim
