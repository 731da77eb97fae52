#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>

#include "core/constraint.hpp"
#include "core/plan/server.hpp"

// All that differs between servers. No single request suits them all.
namespace inferometer {

class ApiSet {
 public:
  constexpr ApiSet() = default;
  constexpr ApiSet(std::initializer_list<ApiType> apis) {
    for (const ApiType api : apis) bits_ |= bit(api);
  }

  constexpr bool has(ApiType api) const { return (bits_ & bit(api)) != 0; }

 private:
  static constexpr unsigned bit(ApiType api) { return 1U << static_cast<unsigned>(api); }

  unsigned bits_ = 0;
};

// How a stream is asked to say how many tokens each chunk holds.
enum class ChunkCounts : std::uint8_t { none, continuous_usage, timings };

enum class AdapterField : std::uint8_t {
  model,         // Its name in place of the model's.
  after_colon,   // "base:adapter" as the model.
  lora_request,  // An object with its name, path and number.
  lora_ids       // A list of the server's numbers, with scales.
};

struct Server {
  ServerType type;
  std::string_view title;

  // Detection.
  std::string_view owner;         // `owned_by` in the list of models.
  std::string_view listed_key;    // A key that the list's entries must have as well.
  std::string_view hosts;         // The ends of a hosted API's names, with spaces between.
  std::string_view version_path;  // A page of JSON with a "version".
  std::string_view limits_path;   // One with the context length, where the list has none or too much.

  // Requests.
  std::string_view key_header;  // Takes the API key, in place of a bearer token.
  std::string_view chat_limit_key = "max_tokens";
  std::string_view other_limit_keys;  // That it reads on chat too, with spaces between.
  ApiSet ignore_eos, min_tokens;      // Either forces the output length.
  ApiSet token_ids;                   // As a prompt.
  ApiSet add_special_tokens;
  bool wraps_completions = false;  // In the chat template.
  ChunkCounts chunk_counts = ChunkCounts::none;
  ApiSet cache_salt;
  std::int64_t least_reply_room = 0;  // What a prompt must leave of the context, however short its reply.

  AdapterField adapter_field = AdapterField::model;
  ApiSet adapters;  // Where a request can choose one.
  bool lists_adapters = true;

  ConstraintStyle schema_style = ConstraintStyle::response_format;
  ConstraintStyle other_style = ConstraintStyle::response_format;  // For a regex, choices and a grammar.
  ApiSet drops_constraints;

  int overload_status = 429;  // With which it turns a request away for now, besides 429.
};

std::span<const Server> servers();
const Server& server_of(ServerType type);

// The row of what answers, which need not be the one that `server.type` writes bodies for.
inline const Server& answering(const ServerPlan& server) {
  return server_of(server.identity ? server.identity->type : server.type);
}

}  // namespace inferometer
