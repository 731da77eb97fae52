#pragma once

#include <optional>
#include <string_view>

#include "base/retry_delay.hpp"
#include "remote/http.hpp"

namespace inferometer::remote {

// By Retry-After, in seconds or as a date.
inline std::optional<Duration> asked_wait(const HttpResponse& reply) {
  constexpr std::string_view name = "Retry-After";
  return inferometer::retry_delay(name, reply.header(name), std::chrono::system_clock::now());
}

}  // namespace inferometer::remote
