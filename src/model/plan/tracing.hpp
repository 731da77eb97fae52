#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/header.hpp"
#include "base/random.hpp"
#include "base/time.hpp"

namespace inferometer {

enum class SpanProtocol : std::uint8_t { console, grpc, http_protobuf, http_json };

// OpenTelemetry spans, as the standard variables ask for them.
struct TracingPlan {
  SpanProtocol protocol = SpanProtocol::console;
  std::string endpoint;
  std::vector<Header> headers;
  std::string ca_path, cert_path, key_path;
  bool gzip = false;
  Duration timeout = 10s;  // Of one export.
  Duration batch_delay = 1s;
  std::size_t batch_size = 512, queue_size = 2048;

  std::string service_name;
  std::vector<Header> resource;  // More attributes of the service.
  double sample_ratio = 1;
  bool trace_per_stage = false;
  bool with_content = false;  // Spans hold prompts and replies.
  bool propagate = true;      // Requests carry `traceparent`.
  Seed id_seed = 0;           // From the system's random source, so that no two runs share ids.
};

}  // namespace inferometer
