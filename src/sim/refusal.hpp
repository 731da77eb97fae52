#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace inferometer::sim {

// Why a request gets an error for its reply.
struct Refusal : std::runtime_error {
  Refusal(int http_status, const std::string& message, std::string field = {})
      : std::runtime_error{message}, status{http_status}, param{std::move(field)} {}

  std::string json() const;  // In vLLM's shape.

  int status;
  std::string param;  // The field at fault; empty for none.
};

}  // namespace inferometer::sim
