#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "model/record.hpp"

namespace inferometer::metrics {

// A time per token is not a whole number of nanoseconds.
using Nanoseconds = std::chrono::duration<double, std::nano>;

// What one successful request measured. A figure that its reply does not define is absent.
struct RequestFigures {
  std::optional<std::int64_t> prompt_tokens, output_tokens;  // The server's counts, else ours.
  std::optional<std::int64_t> output_len;                    // Our count, else the server's.
  std::uint64_t streamed_tokens = 0;                         // Summed over the chunks.
  std::uint64_t paced_tokens = 0;  // Those of `paced_chunks` after the first, each of which has an ITL.
  std::optional<Nanoseconds> request_latency, ttft, time_to_first_answer, tpot, ntpot, mean_itl;
};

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
