#include "model/dialect.hpp"

namespace inferometer {

Dialect dialect_of(ServerType type, ApiType api) {
  const Server& server = server_of(type);
  const bool is_classic = traits_of(api).is_classic;
  return {.limit_key = api == ApiType::chat ? server.chat_limit_key : traits_of(api).limit_key,
          .ignore_eos = server.ignore_eos.has(api),
          .min_tokens = server.min_tokens.has(api),
          .stream_options = is_classic,
          .chunk_counts = is_classic ? server.chunk_counts : ChunkCounts::none,
          .token_ids = server.token_ids.has(api),
          .add_special_tokens = server.add_special_tokens.has(api)};
}

bool reads_limit(ServerType type, ApiType api, std::string_view key) {
  const Server& server = server_of(type);
  if (key == dialect_of(type, api).limit_key) return true;
  if (api == ApiType::chat && key == server.other_chat_limit_key) return true;
  return traits_of(api).is_classic && key == server.own_limit_key;
}

ConstraintStyle constraint_style(const ApiPlan& api, const ServerPlan& server) {
  const StructuredOutputPlan& output = api.structured_output.value();
  if (output.style) return *output.style;
  if (!traits_of(api.type).is_classic) return traits_of(api.type).style;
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
