#pragma once

#include <exception>
#include <string>

namespace inferometer {

// The message of what `action` throws, to match against.
inline std::string error_from(auto&& action) {
  try {
    action();
  } catch (const std::exception& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

}  // namespace inferometer
