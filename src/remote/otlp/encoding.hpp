#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/time.hpp"
#include "remote/otlp/span.hpp"

// The messages of OTLP's trace service. Broken UTF-8 becomes U+FFFD, or a receiver would refuse the batch.
namespace inferometer::remote::otlp {

// An ExportTraceServiceRequest. The JSON is one line.
std::string to_protobuf(std::span<const Attribute> resource, std::span<const Span> spans);
std::string to_json(std::span<const Attribute> resource, std::span<const Span> spans);

// What a receiver that took a batch says that it left out.
struct Rejection {
  std::uint64_t spans = 0;
  std::string reason;
};

// From an ExportTraceServiceResponse. One that cannot be read rejects nothing.
Rejection rejection_in_protobuf(std::string_view response);
Rejection rejection_in_json(std::string_view response);

// The delay of the RetryInfo in a google.rpc.Status. Absent if it has none, or cannot be read.
std::optional<Duration> retry_delay_in_status(std::string_view status);

}  // namespace inferometer::remote::otlp
