#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/plan/server.hpp"
#include "core/time.hpp"

namespace inferometer::remote {

struct ServedModel {
  std::string id;
  std::optional<std::int64_t> max_model_len;  // Prompt and output together.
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
  std::optional<ServerType> looks_like;  // If the list is that of llama.cpp or Ollama.
};

// Asks the server for its models, with the plan's certificates and no proxy, as inference requests do. What
// the server does is never an Error, since no optional route is a precondition of a run. `timeout` is for
// each of at most two requests.
Discovery discover(const ServerPlan& server, std::span<const Header> headers, Duration timeout = 5s);

}  // namespace inferometer::remote
