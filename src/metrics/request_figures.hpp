#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "model/metrics.hpp"
#include "model/record.hpp"

namespace inferometer::metrics {

RequestFigures figures_of(const Record& record);

// How long its last attempt waited for a connection over TLS.
Duration handshake_of(const Record& record);

// How long the client took to write it, where that can be known.
Duration late_write(const Record& record);

// When the server was asked, from which latencies count: our retries and handshakes are not its time.
inline Duration asked_at(const Record& record) {
  return record.start + record.retry_wait + handshake_of(record);
}

// The chunks between which no token went unseen.
inline std::span<const Chunk> paced_chunks(const Record& record) {
  return std::span{record.chunks}.subspan(record.paced_from);
}

// Those of the paced tokens that came in another's chunk, so that their ITL is zero.
inline std::uint64_t shared_tokens(const Record& record, const RequestFigures& request) {
  return request.paced_tokens > 0 && !record.even_chunks
             ? request.paced_tokens + 1 - paced_chunks(record).size()
             : 0;
}

// The chunks that other tools time.
std::vector<Chunk> chunks_with_text(const Record& record);

// Of one frame. Absent if its size is unknown.
std::optional<std::int64_t> pixels_of(const MediaInfo& item);
std::optional<double> aspect_ratio_of(const MediaInfo& item);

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
