#include "remote/otlp/transport.hpp"

#include <fmt/core.h>

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <array>
#include <memory>
#include <new>

#include "base/base64.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "remote/otlp/encoding.hpp"
#include "url/url.hpp"

namespace inferometer::remote::otlp {
namespace {

constexpr std::size_t grpc_prefix_bytes = 5;

std::string gzip(std::string_view bytes) {
  constexpr int with_gzip_header = 16;
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + with_gzip_header, 8, Z_DEFAULT_STRATEGY) !=
      Z_OK)
    throw std::bad_alloc{};
  std::string packed(deflateBound(&stream, bytes.size()), '\0');
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = static_cast<uInt>(packed.size());
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

std::string grpc_frame(const std::string& message, bool compressed) {
  std::string frame(1, compressed ? '\1' : '\0');
  for (const unsigned shift : {24U, 16U, 8U, 0U}) frame += static_cast<char>(message.size() >> shift);
  return frame + message;
}

HttpRequest request_to(const TracingPlan& plan) {
  const bool is_grpc = plan.protocol == SpanProtocol::grpc;
  HttpRequest request{.method = HttpRequest::Method::post, .url = plan.endpoint, .headers = plan.headers};
  request.tls = {plan.cert_path, plan.key_path, plan.ca_path, /*verify=*/true, /*trust_as_python=*/true};
  request.use_proxy = origin_of(plan.endpoint).starts_with("https:");
  request.http2_only = is_grpc;
  request.timeout = request.connect_timeout = request.stall_timeout = plan.timeout;
  request.max_body_bytes = std::size_t{1} << 20U;
  const char* type = plan.protocol == SpanProtocol::http_json ? "application/json" : "application/x-protobuf";
  request.headers.push_back({"content-type", is_grpc ? "application/grpc" : type});
  if (is_grpc) request.headers.push_back({"te", "trailers"});
  if (plan.gzip) request.headers.push_back({is_grpc ? "grpc-encoding" : "content-encoding", "gzip"});
  return request;
}

std::string body_for(const TracingPlan& plan, std::span<const Attribute> resource,
                     std::span<const Span> batch) {
  std::string body =
      plan.protocol == SpanProtocol::http_json ? to_json(resource, batch) : to_protobuf(resource, batch);
  if (plan.gzip) body = gzip(body);
  return plan.protocol == SpanProtocol::grpc ? grpc_frame(body, plan.gzip) : body;
}

// The usual mistake is one protocol sent to the other's port.
std::string protocol_hint(SpanProtocol protocol) {
  return protocol == SpanProtocol::grpc
             ? "spans are sent by gRPC; for an HTTP receiver, set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf"
             : "check the endpoint's path; for a gRPC receiver, set OTEL_EXPORTER_OTLP_PROTOCOL=grpc";
}

Delivery accepted(const Rejection& rejection, std::uint64_t spans) {
  if (rejection.spans == 0) return {};
  return {.lost = std::min(rejection.spans, spans),
          .problem = "the collector rejected spans: " + rejection.reason};
}

Delivery grpc_delivery(const HttpResponse& response, std::uint64_t spans) {
  // From CANCELLED to DATA_LOSS, those that OTLP calls retryable without the server's say.
  constexpr std::array<std::string_view, 6> passing{"1", "4", "10", "11", "14", "15"};
  const std::string_view status = response.header("grpc-status");
  if (status.empty()) return {spans, "the answer has no gRPC status", protocol_hint(SpanProtocol::grpc)};
  if (status == "0") {
    const std::string_view body = response.body;
    return accepted(rejection_in_protobuf(body.substr(std::min(body.size(), grpc_prefix_bytes))), spans);
  }
  constexpr std::string_view resource_exhausted = "8";
  const std::optional<Duration> wait =
      retry_delay_in_status(decode_base64(response.header("grpc-status-details-bin")).value_or(""));
  return {
      .lost = spans,
      .problem = fmt::format("gRPC status {}: {}", status, percent_decoded(response.header("grpc-message"))),
      .worth_retrying =
          std::ranges::find(passing, status) != passing.end() || (wait && status == resource_exhausted),
      .asked_wait = wait};
}

Delivery print_spans(std::span<const Attribute> resource, std::span<const Span> batch) {
  try {
    print(to_json(resource, batch) + '\n');
    return {};
  } catch (const Error& error) {
    return {.lost = batch.size(), .problem = error.diagnostics().front().problem};
  }
}

}  // namespace

Delivery delivery_of(SpanProtocol protocol, const HttpResponse& response, std::uint64_t spans) {
  if (response.failure) {
    const bool broken = response.failure == HttpFailure::broken;
    return {spans, response.problem, broken ? protocol_hint(protocol) : "",
            broken || response.failure == HttpFailure::unreachable};
  }
  if (!response.ok()) {
    const int status = response.status;
    return {spans, fmt::format("HTTP status {}", status),
            status == 404 || status == 415 ? protocol_hint(protocol) : "",
            status == 429 || (status >= 502 && status <= 504), response.asked_wait()};
  }
  if (protocol == SpanProtocol::grpc) return grpc_delivery(response, spans);
  return accepted(protocol == SpanProtocol::http_json ? rejection_in_json(response.body)
                                                      : rejection_in_protobuf(response.body),
                  spans);
}

Transport transport_for(const TracingPlan& plan) {
  std::vector<Attribute> resource{{"service.name", plan.service_name}};
  for (const auto& [name, value] : plan.resource) resource.push_back({name, value});
  if (plan.protocol == SpanProtocol::console) {
    return [resource](std::span<const Span> batch, const std::stop_token& /*stop*/) {
      return print_spans(resource, batch);
    };
  }
  return [resource, plan, client = std::make_shared<HttpClient>()](std::span<const Span> batch,
                                                                   const std::stop_token& stop) {
    const std::string body = body_for(plan, resource, batch);
    HttpRequest request = request_to(plan);
    request.body = body;
    request.stop = stop;
    return delivery_of(plan.protocol, client->send(request), batch.size());
  };
}

}  // namespace inferometer::remote::otlp
