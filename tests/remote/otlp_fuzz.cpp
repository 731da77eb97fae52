#include <cstdint>
#include <cstdlib>
#include <string>

#include "base/error.hpp"
#include "remote/otlp/encoding.hpp"
#include "remote/otlp/settings.hpp"
#include "remote/otlp/transport.hpp"

// The input is a collector's answer, and the value of the variables that hold lists.
// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace inferometer;
  const std::string input{reinterpret_cast<const char*>(data), size};
  const remote::HttpResponse response{.status = 200, .headers = {{"grpc-status", "0"}}, .body = input};
  for (const auto protocol : {SpanProtocol::grpc, SpanProtocol::http_protobuf, SpanProtocol::http_json}) {
    if (remote::otlp::delivery_of(protocol, response, 5).lost > 5) std::abort();
  }
  if (remote::otlp::retry_delay_in_status(input).value_or(0s) < 0s) std::abort();
  const auto environment = [&](const std::string& name) -> std::string {
    if (name == "OTEL_TRACES_ENABLED") return "true";
    if (name == "OTEL_TRACES_EXPORTER") return "otlp";
    return name.ends_with("_HEADERS") || name.ends_with("_ATTRIBUTES") ? input : "";
  };
  try {
    const TracingPlan plan = remote::otlp::read_settings(environment).value();
    for (const Header& header : plan.headers) {
      if ((header.name + header.value).find_first_of("\r\n") != std::string::npos) std::abort();
    }
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
