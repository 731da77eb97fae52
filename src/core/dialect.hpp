#pragma once

#include <string_view>

#include "core/names.hpp"
#include "core/plan/server.hpp"

namespace inferometer {

// What one kind of server accepts on one API. No single body suits them all.
struct Dialect {
  std::string_view limit_key;  // The output limit's name; empty for an API that generates nothing.
  bool ignore_eos = false;
  bool stream_options = false;
  bool token_ids = false;
  bool add_special_tokens = false;
};

constexpr Dialect dialect_of(ServerType server, ApiType api) {
  using enum ServerType;
  const bool ignore_eos = server != tgi && server != ollama && server != openai;
  const bool token_ids = server != tgi && server != ollama;
  switch (api) {
    case ApiType::completion:
      return {.limit_key = "max_tokens",
              .ignore_eos = ignore_eos,
              .stream_options = true,
              .token_ids = token_ids,
              .add_special_tokens = server == vllm || server == trtllm || server == sim};
    case ApiType::chat:
      return {.limit_key = server == openai ? "max_completion_tokens" : "max_tokens",
              .ignore_eos = ignore_eos,
              .stream_options = true};
    case ApiType::anthropic_messages:
      return {.limit_key = "max_tokens"};
    case ApiType::responses:
      return {.limit_key = "max_output_tokens"};
    case ApiType::embeddings:
      return {.token_ids = token_ids, .add_special_tokens = server == vllm};
    case ApiType::sglang_generate:
      return {.limit_key = "max_new_tokens", .ignore_eos = true, .token_ids = true};
  }
  return {};
}

// Every name that some server gives the output limit.
inline constexpr auto limit_keys =
    name_list("max_tokens", "max_completion_tokens", "max_output_tokens", "max_new_tokens", "n_predict");

}  // namespace inferometer
