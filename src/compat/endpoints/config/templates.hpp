#pragma once

#include <cstdint>
#include <string>

#include "base/names.hpp"

namespace inferometer::compat::endpoints {

enum class Template : std::uint8_t { offline, online, concurrency, eval, submission };
constexpr auto names_of(Template /*tag*/) {
  return name_list("offline", "online", "concurrency", "eval", "submission");
}

// A config to start from.
std::string template_yaml(Template kind);

}  // namespace inferometer::compat::endpoints
