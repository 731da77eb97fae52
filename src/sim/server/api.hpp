#pragma once

#include <cstdint>

namespace inferometer::sim {

enum class Api : std::uint8_t {
  completions,
  chat,
  messages,
  responses,
  sglang,
  embeddings,
  token_ids,
  rerank,
  transcriptions
};

// Whether the model only reads the prompts, and generates nothing.
constexpr bool pools(Api api) { return api == Api::embeddings || api == Api::rerank; }

}  // namespace inferometer::sim
