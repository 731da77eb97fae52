#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <stop_token>
#include <string>

#include "model/plan/tracing.hpp"
#include "remote/http.hpp"
#include "remote/otlp/span.hpp"

namespace inferometer::remote::otlp {

// What came of one attempt to send a batch.
struct Delivery {
  std::uint64_t lost = 0;  // Spans.
  std::string problem, hint;
  bool worth_retrying = false;
  std::optional<Duration> asked_wait;  // Before that.
};

// For one thread at a time.
using Transport = std::function<Delivery(std::span<const Span> batch, const std::stop_token& stop)>;

// To the collector, or else to standard output, a line of OTLP JSON for each batch.
Transport transport_for(const TracingPlan& plan);

// What a collector's answer to a batch of `spans` means.
Delivery delivery_of(SpanProtocol protocol, const HttpResponse& response, std::uint64_t spans);

}  // namespace inferometer::remote::otlp
