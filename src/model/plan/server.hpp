#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/header.hpp"
#include "base/names.hpp"
#include "base/time.hpp"
#include "model/apis.hpp"
#include "model/constraint.hpp"

namespace inferometer {

// What each request looks like on the wire.
struct ApiPlan {
  ApiType type = ApiType::completion;
  bool streaming = false;
  std::vector<Header> headers;
  std::string response_format;  // The body field's value as JSON; empty for none.
  std::string extra_body;       // A JSON object merged into every body; empty for none.
  std::optional<StructuredOutputPlan> structured_output;
  std::string session_id_header;     // Carries a session's id; empty for none.
  std::string session_token_header;  // A reply's, sent back in the session's later requests.
  std::int64_t documents = 8;        // For each query, where prompts take that form.
  std::string request_id_prefix;     // Of each `x-request-id`; empty to send none.
  // Reply headers to record. Empty: the usual ones.
  std::string request_id_header;
  std::vector<std::string> upstream_headers;
};

// Each has a row in model/servers.cpp.
enum class ServerType : std::uint8_t {
  vllm,
  sglang,
  trtllm,
  dynamo,
  tgi,
  llamacpp,
  ollama,
  openai,
  azure,
  anthropic,
  gemini,
  openrouter,
  generic,
  sim
};
constexpr auto names_of(ServerType /*tag*/) {
  return name_list("vllm", "sglang", "trtllm", "dynamo", "tgi", "llamacpp", "ollama", "openai", "azure",
                   "anthropic", "gemini", "openrouter", "generic", "sim");
}

// What a server said of itself.
struct ServerIdentity {
  ServerType type = ServerType::generic;
  std::string version;  // Empty if it gave none.
  bool is_routed =
      false;  // A router or a gateway stands between, and may drop a field that it does not know.
};

// The simulator that a run starts for itself.
struct SimPlan {
  Duration time_to_first_token = 50ms;
  Duration inter_token_latency = 10ms;
  std::optional<std::int64_t> max_num_seqs;
  std::string profile;  // The name or file of a batching model, in place of the two delays.
};

struct ServerPlan {
  ServerType type = ServerType::vllm;
  bool detects_type = false;               // No type was written, so `identity` gives it.
  std::optional<ServerIdentity> identity;  // Absent until discovered, and for a server that does not say.
  std::string base_url;                    // Without a trailing "/" or "/v1". Set for `sim` once it listens.
  std::vector<std::string> other_urls;     // More servers of the same model, which take turns with the first.
  // What stands for the "/v1" of a route. Absent: the URL leaves it open.
  std::optional<std::string> route_prefix;
  std::string query;                       // Of every route, without its "?". It may hold a key.
  std::string model;                       // Empty until discovered.
  std::string model_root;                  // The hub id or path behind that name, if the server tells.
  bool names_model = false;                // The user wrote it.
  std::vector<std::string> listed_models;  // Empty if the server was not asked, or lists none.
  bool ignore_eos = true;
  std::string api_key;
  std::string cert_path, key_path;  // A client certificate; empty for none.
  std::string ca_path;              // Trusted instead of the system's authorities; empty for those.
  bool verify_tls = true;
  bool discover = true;                       // Whether to ask the server for its models and their limits.
  std::optional<std::int64_t> max_model_len;  // Written by the user, or discovered.
  Duration max_idle = 4s;                     // A connection that has been idle for longer is not reused.
  std::vector<std::string> profiled_urls;     // Servers whose profilers run during each measured stage.
  std::optional<Duration> wait;               // For a server that is still loading.
  SimPlan sim;
  std::string profile_body;    // The JSON that starts a profiler; empty for none.
  bool stops_profiler = true;  // False if that body makes it stop by itself.
  std::string flush_path;      // Posted to before each measured stage, to empty the cache; empty for none.
  std::string flush_key;       // For that, in place of `api_key`.
};

inline std::vector<std::string> all_urls(const ServerPlan& server) {
  std::vector<std::string> urls = server.other_urls;
  urls.insert(urls.begin(), server.base_url);
  return urls;
}

// Gemini lists "models/NAME", and Ollama "NAME:latest".
inline bool is_listed_as(const std::string& model, const std::string& id) {
  return id == model || id == "models/" + model || id == model + ":latest";
}

struct TokenizerPlan {
  std::string name;  // A hub id, folder or file. Empty: the model's, if that can be found.
  std::string hub_token;
  std::optional<Duration> load_timeout;  // For all that the hub is asked.
  std::string chat_template;             // Jinja, in place of the model's own; empty for that.
};

}  // namespace inferometer
