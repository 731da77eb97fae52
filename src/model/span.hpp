#pragma once

#include <cstdint>

namespace inferometer {

// Where a span stands in an OpenTelemetry trace.
struct SpanContext {
  std::uint64_t trace_high = 0, trace_low = 0;
  std::uint64_t span = 0;
  std::uint64_t parent = 0;  // 0 for a root.
  bool sampled = true;

  bool operator==(const SpanContext&) const = default;
};

}  // namespace inferometer
