#include "model/dialect.hpp"

namespace inferometer {
namespace {

std::string_view limit_key_of(const Server& server, ApiType api) {
  switch (api) {
    case ApiType::chat:
      return server.chat_limit_key;
    case ApiType::completion:
    case ApiType::anthropic_messages:
      return "max_tokens";
    case ApiType::responses:
      return "max_output_tokens";
    case ApiType::sglang_generate:
      return "max_new_tokens";
    case ApiType::embeddings:
      break;
  }
  return {};
}

}  // namespace

Dialect dialect_of(ServerType type, ApiType api) {
  const Server& server = server_of(type);
  const bool is_classic = api == ApiType::completion || api == ApiType::chat;
  return {.limit_key = limit_key_of(server, api),
          .ignore_eos = server.ignore_eos.has(api),
          .min_tokens = server.min_tokens.has(api),
          .stream_options = is_classic,
          .chunk_counts = is_classic ? server.chunk_counts : ChunkCounts::none,
          .token_ids = server.token_ids.has(api),
          .add_special_tokens = server.add_special_tokens.has(api)};
}

bool reads_limit(ServerType type, ApiType api, std::string_view key) {
  const Server& server = server_of(type);
  if (key == limit_key_of(server, api)) return true;
  if (api == ApiType::chat && key == server.other_chat_limit_key) return true;
  return (api == ApiType::chat || api == ApiType::completion) && key == server.own_limit_key;
}

ConstraintStyle constraint_style(const ApiPlan& api, const ServerPlan& server) {
  const StructuredOutputPlan& output = api.structured_output.value();
  if (output.style) return *output.style;
  if (api.type == ApiType::anthropic_messages || api.type == ApiType::responses)
    return ConstraintStyle::response_format;
  if (api.type == ApiType::sglang_generate) return ConstraintStyle::sglang;
  if (!output.backend.empty()) return ConstraintStyle::guided;
  const Server row = answering(server);
  return kind_of(output) == ConstraintKind::schema ? row.schema_style : row.other_style;
}

bool can_carry(ConstraintStyle style, ConstraintKind kind) {
  if (style == ConstraintStyle::response_format) return kind == ConstraintKind::schema;
  return (style != ConstraintStyle::tgi || kind != ConstraintKind::grammar) &&
         (style != ConstraintStyle::llamacpp || kind != ConstraintKind::regex);
}

}  // namespace inferometer
