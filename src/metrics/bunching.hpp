#pragma once

#include <cstdint>

#include "metrics/request_figures.hpp"

namespace inferometer::metrics {

// The gaps between a streamed reply's tokens, and those of them that are next to nothing.
struct Bunching {
  std::uint64_t gaps = 0;
  std::uint64_t buffered = 0;  // The server or a proxy sent the tokens together.
  std::uint64_t merged = 0;    // The client read late enough to explain it.
};

Bunching bunching_of(const Record& record, const RequestFigures& request);

}  // namespace inferometer::metrics
