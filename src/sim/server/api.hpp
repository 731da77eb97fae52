#pragma once

#include <cstdint>

namespace inferometer::sim {

enum class Api : std::uint8_t { completions, chat, messages, responses, sglang, embeddings, token_ids };

}  // namespace inferometer::sim
