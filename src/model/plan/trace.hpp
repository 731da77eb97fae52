#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/time.hpp"

namespace inferometer {

// A file's own names for its columns. Empty: found by the usual names.
struct TraceColumns {
  std::string timestamp, input_length, output_length, hash_ids, images;
};

struct TracePlan {
  std::string file;
  std::string format;  // Empty: detected.
  double speed = 1;
  Duration start{};  // The window, in trace time from the first row.
  std::optional<Duration> duration;
  TraceColumns columns;
  std::optional<Duration> time_unit;             // Of times that are numbers. Absent: detected.
  std::optional<std::int64_t> block_size;        // The tokens that a hash id stands for. Absent: detected.
  bool uses_times = true;                        // False if only the lengths are taken, from every row.
  bool uses_inputs = true, uses_outputs = true;  // False for lengths that come from elsewhere.
};

}  // namespace inferometer
