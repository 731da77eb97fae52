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

// When the server was asked, from which latencies count: our retries and handshakes are not its time.
inline Duration asked_at(const Record& record) {
  return record.start + record.retry_wait + handshake_of(record);
}

// The chunks between which no token went unseen.
inline std::span<const Chunk> paced_chunks(const Record& record) {
  return std::span{record.chunks}.subspan(record.paced_from);
}

// The chunks that other tools time.
std::vector<Chunk> chunks_with_text(const Record& record);

// Of one frame. Absent if its size is unknown.
std::optional<std::int64_t> pixels_of(const MediaInfo& item);
std::optional<double> aspect_ratio_of(const MediaInfo& item);

}  // namespace inferometer::metrics
