#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"

namespace inferometer {

// A file's own names for its columns. Empty: found by the usual names.
struct TraceColumns {
  std::string timestamp, input_length, output_length, hash_ids, images;
  std::string route, model, tenant, body;  // Of a request log.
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
  bool is_request_log = false;    // A gateway's, whose rows may have a route, a model, a tenant and a body.
  std::vector<std::string> apis;  // Of those rows, the ones to send; "" names no route. Empty: all.
};

// How the rows of a request log are sent.
struct RequestLogPlan {
  bool own_models = true;     // False: every row goes to the server's model.
  std::string tenant_header;  // Empty: the header that the log took the tenant from, if any.
};

}  // namespace inferometer
