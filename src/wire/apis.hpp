#pragma once

#include <array>

#include "wire/api.hpp"

// The spelling of each row of the API table, each in a file of its own.
namespace inferometer::wire {

extern const Api completion_api, chat_api, anthropic_api, responses_api, embeddings_api, sglang_api,
    rerank_api, transcriptions_api;

// In the order of ApiType.
inline constexpr std::array spellings{
    &completion_api, &chat_api,   &anthropic_api, &responses_api,
    &embeddings_api, &sglang_api, &rerank_api,    &transcriptions_api,
};
static_assert(spellings.size() == api_table.size());

}  // namespace inferometer::wire
