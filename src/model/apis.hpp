#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "model/constraint.hpp"

// The table of APIs, which settings, checks and reports follow. How each spells its bodies is in
// wire/apis.hpp.
namespace inferometer {

enum class ApiType : std::uint8_t {
  completion,
  chat,
  anthropic_messages,
  responses,
  embeddings,
  sglang_generate,
  rerank,
  transcriptions,
};

enum class PromptForm : std::uint8_t {
  text,  // Or its ids.
  messages,
  documents,  // A text, from which a query and `api.documents` documents are cut.
  audio,      // One clip, and no text.
};

struct ApiTraits {
  std::string_view name, route;
  std::string_view products;  // What messages call its replies, if they are not a model's answers.
  PromptForm prompt = PromptForm::text;
  std::string_view prompt_keys;  // The body's fields for it, besides the usual ones. Spaces are between them.
  std::string_view limit_key;    // Empty if it generates nothing, and so does not stream either.
  std::string_view options_key;  // The object that holds the limit and other options; empty for the body.
  std::string_view only_server;  // The one `server.type` that has it. Its bodies then name no model.
  bool is_classic = false;       // It has `stream_options`, and each server's own limits and constraints.
  ConstraintStyle style = ConstraintStyle::response_format;  // Of any other API.
  bool needs_schema = false;                                 // It cannot ask for just any JSON.
  bool skips_textless_tokens = false;                        // They get no event.
  std::string_view span_name, operation;                     // In OpenTelemetry's conventions.
  std::string_view vllm_backend;                             // As `vllm bench serve` calls it, if it can.

  constexpr bool generates() const { return !limit_key.empty(); }
  // Whether a reply can be constrained, scored, or followed by another turn.
  constexpr bool answers() const { return products.empty(); }
  // Whether the server reads a prompt once and as it is, so that our count of its tokens holds.
  constexpr bool reads_text() const { return prompt == PromptForm::text || prompt == PromptForm::messages; }
  // Whether a request log's row for it can be sent again.
  constexpr bool is_replayable() const { return reads_text() && only_server.empty(); }
};

// In the order of ApiType.
inline constexpr std::array api_table{
    ApiTraits{.name = "completion",
              .route = "/v1/completions",
              .limit_key = "max_tokens",
              .is_classic = true,
              .span_name = "llm.completions",
              .operation = "text_completion",
              .vllm_backend = "openai"},
    ApiTraits{.name = "chat",
              .route = "/v1/chat/completions",
              .prompt = PromptForm::messages,
              .limit_key = "max_tokens",
              .is_classic = true,
              .span_name = "llm.chat.completions",
              .operation = "chat",
              .vllm_backend = "openai-chat"},
    ApiTraits{.name = "anthropic_messages",
              .route = "/v1/messages",
              .prompt = PromptForm::messages,
              .limit_key = "max_tokens",
              .needs_schema = true,
              .skips_textless_tokens = true,
              .span_name = "llm.messages",
              .operation = "chat"},
    ApiTraits{.name = "responses",
              .route = "/v1/responses",
              .prompt = PromptForm::messages,
              .limit_key = "max_output_tokens",
              .skips_textless_tokens = true,
              .span_name = "llm.responses",
              .operation = "chat"},
    ApiTraits{.name = "embeddings",
              .route = "/v1/embeddings",
              .products = "embeddings",
              .span_name = "llm.embeddings",
              .operation = "embeddings",
              .vllm_backend = "openai-embeddings"},
    ApiTraits{.name = "sglang_generate",
              .route = "/generate",
              .prompt_keys = "text",
              .limit_key = "max_new_tokens",
              .options_key = "sampling_params",
              .only_server = "sglang",
              .style = ConstraintStyle::sglang,
              .span_name = "llm.generate",
              .operation = "text_completion"},
    ApiTraits{.name = "rerank",
              .route = "/v1/rerank",
              .products = "rankings",
              .prompt = PromptForm::documents,
              .prompt_keys = "query documents",
              .span_name = "llm.rerank",
              .operation = "rerank",
              .vllm_backend = "vllm-rerank"},
    ApiTraits{.name = "transcriptions",
              .route = "/v1/audio/transcriptions",
              .products = "transcriptions",
              .prompt = PromptForm::audio,
              .prompt_keys = "file",
              .limit_key = "max_completion_tokens",
              .skips_textless_tokens = true,
              .span_name = "llm.audio.transcriptions",
              .operation = "transcription",
              .vllm_backend = "openai-audio"},
};

constexpr const ApiTraits& traits_of(ApiType api) { return api_table.at(static_cast<std::size_t>(api)); }
constexpr bool takes_messages(ApiType api) { return traits_of(api).prompt == PromptForm::messages; }

constexpr auto names_of(ApiType /*tag*/) {
  std::array<std::string_view, api_table.size()> names;
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = api_table[i].name;
  return names;
}

}  // namespace inferometer
