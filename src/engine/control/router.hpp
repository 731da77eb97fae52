#pragma once

#include <cstddef>
#include <cstdint>

#include "model/request.hpp"

namespace inferometer::engine {

struct Route {
  std::size_t server = 0;
  std::uint64_t number = 0;  // Among that server's requests or sessions, for it to share among its addresses.
};

// Servers take turns, but a session stays with the one that has its history cached.
inline Route route_of(const Request& request, std::size_t servers) {
  const std::uint64_t number = request.turn ? request.turn->session : request.id.index;
  return {number % servers, number / servers};
}

}  // namespace inferometer::engine
