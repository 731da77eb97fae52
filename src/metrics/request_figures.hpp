#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

#include "core/record.hpp"

namespace inferometer::metrics {

// A time per token is not a whole number of nanoseconds.
using Nanoseconds = std::chrono::duration<double, std::nano>;

// What one successful request measured. A figure that its reply does not define is absent.
struct RequestFigures {
  std::optional<std::int64_t> prompt_tokens, output_tokens;  // The server's counts, else ours.
  std::optional<std::int64_t> output_len;                    // Our count, else the server's.
  std::uint64_t streamed_tokens = 0;                         // Summed over the chunks.
  std::optional<Nanoseconds> request_latency, ttft, tpot, ntpot, mean_itl;
};

RequestFigures figures_of(const Record& record);

// Of one frame. Absent if its size is unknown.
std::optional<std::int64_t> pixels_of(const MediaInfo& item);
std::optional<double> aspect_ratio_of(const MediaInfo& item);

}  // namespace inferometer::metrics
