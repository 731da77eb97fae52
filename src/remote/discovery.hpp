#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "model/plan/server.hpp"

namespace inferometer::remote {

struct ServedModel {
  std::string id;
  std::optional<std::int64_t> max_model_len;  // Prompt and output together.
  std::string root;                           // The hub id or path of the base model, if the server tells.
  std::string parent;                         // Of an adapter.
};

struct NumberedAdapter {
  std::int64_t id = 0;
  std::string path;
};

struct Discovery {
  enum class Outcome : std::uint8_t {
    listed,       // `models` may still be empty.
    unreachable,  // No connection could be made.
    tls_failure,
    no_answer,     // Connected, but the reply came late, broke off or was not HTTP.
    http_error,    // See `status`; 401 and 403 point at the key.
    not_supported  // The route is missing, or holds something other than a list of models.
  };

  Outcome outcome = Outcome::listed;
  int status = 0;       // Of the model list's reply; 0 without one.
  std::string problem;  // Unless listed, a phrase for people, such as "GET /v1/models: HTTP 401: bad key".
  std::vector<ServedModel> models;
  std::optional<std::string> route_prefix;  // Under which the list was found.
  std::optional<ServerIdentity> identity;
};

// Asks the server for its models and what it is, with the plan's certificates, and generates nothing. What
// the server does is never an Error, since no optional route is a precondition of a run. `timeout` is for
// each request.
Discovery discover(const ServerPlan& server, std::span<const Header> headers, Duration timeout = 5s);

// What shows that the server is still starting, if anything does.
std::optional<std::string> sign_of_loading(const ServerPlan& server, std::span<const Header> headers);

// What an engine shows of its own settings.
struct EngineLimits {
  std::optional<std::int64_t> kv_tokens, block_size, slots, token_budget;
  std::optional<bool> caches_prefixes;
  std::int64_t engines = 1;  // Behind its address.
};

EngineLimits engine_limits(const ServerPlan& server, std::span<const Header> headers);

// For a server whose requests choose adapters by number.
std::vector<NumberedAdapter> numbered_adapters(const ServerPlan& server, std::span<const Header> headers);

}  // namespace inferometer::remote
