#pragma once

#include <string_view>

#include "base/names.hpp"
#include "model/servers.hpp"

namespace inferometer {

// What one kind of server accepts on one API, by its row.
struct Dialect {
  std::string_view limit_key;  // The output limit's name; empty for an API that generates nothing.
  bool ignore_eos = false, min_tokens = false;
  bool stream_options = false;
  ChunkCounts chunk_counts = ChunkCounts::none;
  bool token_ids = false;
  bool add_special_tokens = false;

  bool forces_length() const { return ignore_eos || min_tokens; }
};

Dialect dialect_of(ServerType type, ApiType api);

// Every name that some server gives the output limit.
inline constexpr auto limit_keys =
    name_list("max_tokens", "max_completion_tokens", "max_output_tokens", "max_new_tokens", "n_predict");

inline bool adds_template(ServerType type, ApiType api) {
  return takes_messages(api) || (api == ApiType::completion && server_of(type).wraps_completions);
}

bool reads_limit(ServerType type, ApiType api, std::string_view key);

inline ConstraintKind kind_of(const StructuredOutputPlan& output) {
  return output.constraint ? output.constraint->kind : ConstraintKind::schema;
}

// The one that was written, or else the one that the server reads. `api` must have structured output.
ConstraintStyle constraint_style(const ApiPlan& api, const ServerPlan& server);
bool can_carry(ConstraintStyle style, ConstraintKind kind);

}  // namespace inferometer
