#pragma once

#include <fmt/core.h>

#include <cstddef>
#include <string_view>

namespace inferometer::report {

// How wide a terminal shows it, as fmt reckons when it pads.
inline std::size_t columns_of(std::string_view text) {
  const std::size_t room = 2 * text.size();
  return room + text.size() - fmt::formatted_size("{:<{}}", text, room);
}

}  // namespace inferometer::report
