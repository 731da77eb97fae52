#pragma once

#include "model/request.hpp"

namespace inferometer {

inline bool is_system(const Message& message) {
  return message.role == "system" || message.role == "developer";
}

}  // namespace inferometer
