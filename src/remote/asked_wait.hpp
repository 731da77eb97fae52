#pragma once

#include <optional>
#include <string_view>

#include "remote/http.hpp"
#include "wire/retry_delay.hpp"

namespace inferometer::remote {

// By Retry-After, in seconds or as a date.
inline std::optional<Duration> asked_wait(const HttpResponse& reply) {
  constexpr std::string_view name = "Retry-After";
  return wire::retry_delay(name, reply.header(name), std::chrono::system_clock::now());
}

}  // namespace inferometer::remote
