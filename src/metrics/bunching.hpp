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

// Whether the client, by writing or reading late, added over 1 ms and over 1% to a streamed reply's TTFT.
bool has_blurred_ttft(const Record& record);

}  // namespace inferometer::metrics
