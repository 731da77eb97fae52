#pragma once

#include <string>
#include <string_view>

#include "base/text.hpp"

namespace inferometer {

inline bool is_header_name(std::string_view name) {
  constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~";
  return !name.empty() && lower_case(name).find_first_not_of(allowed) == std::string::npos;
}

}  // namespace inferometer
