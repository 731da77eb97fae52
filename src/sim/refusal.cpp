#include "sim/refusal.hpp"

#include <fmt/core.h>

#include "core/json_text.hpp"

namespace inferometer::sim {
namespace {

std::string_view error_type(int status) {
  if (status == 404) return "NotFoundError";
  if (status == 429) return "RateLimitError";
  return "BadRequestError";
}

}  // namespace

std::string Refusal::json() const {
  return fmt::format(R"({{"error":{{"message":{},"type":"{}","param":{},"code":{}}}}})", json_string(what()),
                     error_type(status), param.empty() ? "null" : json_string(param), status);
}

}  // namespace inferometer::sim
