#pragma once

#include <stdexcept>
#include <string>
#include <utility>

#include "sim/server/api.hpp"

namespace inferometer::sim {

// Why a request gets an error for its reply.
struct Refusal : std::runtime_error {
  Refusal(int http_status, const std::string& message, std::string field = {})
      : std::runtime_error{message}, status{http_status}, param{std::move(field)} {}

  std::string json(Api api = Api::chat) const;  // In Anthropic's shape for its API, and otherwise in vLLM's.

  int status;
  std::string param;    // The field at fault; empty for none.
  std::string headers;  // Whole lines.
};

}  // namespace inferometer::sim
