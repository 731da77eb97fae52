#include "sim/server/refusal.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/json_text.hpp"

namespace inferometer::sim {
namespace {

struct ErrorType {
  int status;
  std::string_view vllm, anthropic;
};

constexpr auto error_types = std::to_array<ErrorType>({
    {400, "BadRequestError", "invalid_request_error"},
    {401, "AuthenticationError", "authentication_error"},
    {403, "PermissionDeniedError", "permission_error"},
    {404, "NotFoundError", "not_found_error"},
    {429, "RateLimitError", "rate_limit_error"},
    {500, "InternalServerError", "api_error"},
    {529, "InternalServerError", "overloaded_error"},
});

const ErrorType& error_type(int status) {
  const auto* found = std::ranges::find(error_types, status, &ErrorType::status);
  return found != error_types.end()
             ? *found
             : *std::ranges::find(error_types, status < 500 ? 400 : 500, &ErrorType::status);
}

}  // namespace

std::string Refusal::json(Api api) const {
  const ErrorType& type = error_type(status);
  if (api == Api::messages) {
    return fmt::format(R"({{"type":"error","error":{{"type":"{}","message":{}}}}})", type.anthropic,
                       json_string(what()));
  }
  return fmt::format(R"({{"error":{{"message":{},"type":"{}","param":{},"code":{}}}}})", json_string(what()),
                     type.vllm, param.empty() ? "null" : json_string(param), status);
}

}  // namespace inferometer::sim
