#include "wire/api.hpp"

#include <array>

#include "wire/anthropic.hpp"
#include "wire/embeddings.hpp"
#include "wire/openai.hpp"
#include "wire/responses.hpp"
#include "wire/sglang.hpp"

namespace inferometer::wire {
namespace {

JsonField unchanged(const JsonField& field) { return field; }

}  // namespace

const Api& api_for(ApiType type) {
  // In the order of ApiType.
  static constexpr std::array<Api, names_of(ApiType{}).size()> apis{{
      {"/v1/completions", write_completion_prompt, unchanged, read_openai_event},
      {"/v1/chat/completions", write_chat_prompt, unchanged, read_openai_event},
      {"/v1/messages", write_anthropic_prompt, translate_anthropic_field, read_anthropic_event},
      {"/v1/responses", write_responses_prompt, translate_responses_field, read_responses_event},
      {.route = "/v1/embeddings",
       .write_prompt = write_embeddings_prompt,
       .translate_field = unchanged,
       .read_event = read_embeddings_reply,
       .generates = false},
      {.route = "/generate",
       .write_prompt = write_sglang_prompt,
       .translate_field = translate_sglang_field,
       .read_event = read_sglang_event,
       .options_key = "sampling_params",
       .names_model = false},
  }};
  return apis.at(static_cast<std::size_t>(type));
}

}  // namespace inferometer::wire
