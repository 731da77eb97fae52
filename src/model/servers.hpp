#pragma once

#include <compare>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "model/constraint.hpp"
#include "model/plan/server.hpp"

// All that differs between servers. No single request suits them all.
namespace inferometer {

class ApiSet {
 public:
  constexpr ApiSet() = default;
  constexpr ApiSet(std::initializer_list<ApiType> apis) {
    for (const ApiType api : apis) bits_ |= bit(api);
  }

  static constexpr ApiSet all() {
    ApiSet set;
    set.bits_ = ~0U;
    return set;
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

struct Release {
  int major = 0, minor = 0;

  auto operator<=>(const Release&) const = default;
};

struct MetricNames;

struct Server {
  ServerType type;
  std::string_view title;

  // Detection. Lists have spaces between their items.
  std::string_view owners;        // `owned_by` in the list of models.
  std::string_view listed_key;    // A key that the list's entries must have.
  std::string_view url_marks;     // The ends of a hosted API's names, or parts of its paths.
  std::string_view about_path;    // A page of JSON with its "version".
  std::string_view telltale_key;  // Of that page, for a server that its list does not give away.
  std::string_view limits_path;   // A page with the context length, where the list has none or too much.
  std::string_view router_paths;  // Routers that pass its list on have one of these, with their workers.
  void (*as_of)(Server&, Release) = nullptr;  // Makes this the row of an earlier release.

  // Requests.
  std::optional<ApiType> usual_api;  // Of a hosted API, which has no plain completions.
  std::string_view api_path;         // Of a hosted API whose routes are not under "/v1" of its host.
  std::string_view model_path;       // In a URL, what comes before the name of the model.
  std::string_view key_header;       // Takes the API key, in place of a bearer token.
  std::string_view chat_limit_key = "max_tokens";
  std::string_view other_chat_limit_key = "max_completion_tokens";
  std::string_view own_limit_key;  // One more that it reads, on chat and completions.
  ApiSet ignore_eos, min_tokens;   // Either forces the output length.
  ApiSet token_ids;                // As a prompt.
  ApiSet add_special_tokens;
  bool wraps_completions = false;  // In the chat template.
  ChunkCounts chunk_counts = ChunkCounts::none;
  ApiSet cache_salt;
  std::int64_t least_reply_room = 0;  // What a prompt must leave of the context, however short its reply.

  AdapterField adapter_field = AdapterField::model;
  ApiSet adapters;  // Where a request can choose one.
  bool lists_adapters = true;
  std::string_view adapters_path;  // A page with their numbers.

  ConstraintStyle schema_style = ConstraintStyle::response_format;
  ConstraintStyle other_style = ConstraintStyle::response_format;  // For a regex, choices and a grammar.
  bool reads_guided = false;                                       // The fields `guided_json` and so on.
  ApiSet drops_constraints;

  int overload_status = 429;  // With which it turns a request away for now, besides 429.

  const MetricNames* metrics = nullptr;
};

std::span<const Server> servers();
const Server& server_of(ServerType type);

// The row of what answers, as of its release. It need not be the one that `server.type` writes bodies for.
Server answering(const ServerPlan& server);

// The hosted API that a URL belongs to.
std::optional<ServerType> hosted_at(std::string_view url);

// Such as "vLLM 0.35.0 behind a router".
std::string describe(const ServerIdentity& identity);

}  // namespace inferometer
