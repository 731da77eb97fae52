#include <gmock/gmock.h>
#include <rapidcheck.h>

#include <future>
#include <map>

#include "base/base64.hpp"
#include "remote/otlp/encoding.hpp"
#include "remote/otlp/exporter.hpp"
#include "remote/otlp/settings.hpp"
#include "support/errors.hpp"

// Nothing here opens a socket.
namespace inferometer::remote::otlp {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using Variables = std::map<std::string, std::string>;

std::optional<TracingPlan> enabled_with(Variables variables) {
  variables.try_emplace("OTEL_TRACES_ENABLED", "true");
  return read_settings([&](const std::string& name) { return variables[name]; });
}

TEST(OtlpSettings, TracingIsOffUnlessEnabled) {
  EXPECT_FALSE(
      enabled_with({{"OTEL_TRACES_ENABLED", ""}, {"OTEL_EXPORTER_OTLP_ENDPOINT", "not even a URL"}}));
  EXPECT_FALSE(enabled_with({{"OTEL_SDK_DISABLED", "True"}}));
  EXPECT_FALSE(enabled_with({{"OTEL_TRACES_EXPORTER", "none"}}));
  const TracingPlan plan = enabled_with({}).value();
  EXPECT_EQ(plan.protocol, SpanProtocol::console);
  EXPECT_FALSE(plan.with_content);
  EXPECT_TRUE(plan.propagate);
  EXPECT_FALSE(enabled_with({{"OTEL_PROPAGATORS", "none"}})->propagate);
}

TEST(OtlpSettings, EndpointsFollowTheStandard) {
  const std::string route = "/opentelemetry.proto.collector.trace.v1.TraceService/Export";
  const auto endpoint = [](const char* protocol, Variables variables) {
    variables.insert({{"OTEL_TRACES_EXPORTER", "otlp"}, {"OTEL_EXPORTER_OTLP_PROTOCOL", protocol}});
    return enabled_with(variables)->endpoint;
  };
  const std::string any = "OTEL_EXPORTER_OTLP_ENDPOINT";
  const std::string own = "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT";
  EXPECT_EQ(endpoint("", {}), "http://localhost:4317" + route);
  EXPECT_EQ(endpoint("http/protobuf", {}), "http://localhost:4318/v1/traces");
  EXPECT_EQ(endpoint("grpc", {{any, "c.example:1"}}), "http://c.example:1" + route);
  EXPECT_EQ(endpoint("grpc", {{any, "c.example:1"}, {"OTEL_EXPORTER_OTLP_INSECURE", "false"}}),
            "https://c.example:1" + route);
  EXPECT_EQ(endpoint("http/json", {{any, "https://c.example/otlp/"}}), "https://c.example/otlp/v1/traces");
  EXPECT_EQ(endpoint("http/json", {{any, "http://a.example"}, {own, "http://c.example/x"}}),
            "http://c.example/x");
}

TEST(OtlpSettings, ABadValueIsRefusedByNameWithoutQuotingASecret) {
  const Variables bad{{"OTEL_TRACES_ENABLED", "yes"},
                      {"OTEL_TRACES_EXPORTER", "zipkin"},
                      {"OTEL_EXPORTER_OTLP_PROTOCOL", "udp"},
                      {"OTEL_EXPORTER_OTLP_ENDPOINT", "ftp://user:s3cret@c.example"},
                      {"OTEL_EXPORTER_OTLP_HEADERS", "Authorization: s3cret"},
                      {"OTEL_EXPORTER_OTLP_TRACES_HEADERS", "a=s3cret%0Ab: c"},
                      {"OTEL_EXPORTER_OTLP_TIMEOUT", "10s"},
                      {"OTEL_EXPORTER_OTLP_CERTIFICATE", "no/such.pem"},
                      {"OTEL_BSP_MAX_QUEUE_SIZE", "0"},
                      {"OTEL_TRACES_SAMPLER_ARG", "nan"},
                      {"OTEL_PROPAGATORS", "b3"}};
  for (const auto& variable : bad) {
    Variables variables{variable, {"OTEL_TRACES_EXPORTER", "otlp"}, {"OTEL_TRACES_SAMPLER", "traceidratio"}};
    const std::string error = error_from([&] { enabled_with(variables); });
    EXPECT_THAT(error, HasSubstr(variable.first));
    EXPECT_THAT(error, Not(HasSubstr("s3cret")));
  }
}

TEST(OtlpAnswers, AnyBytesRejectAtMostTheBatch) {
  EXPECT_EQ(rejection_in_json(R"({"partialSuccess": {"rejectedSpans": 3}})").spans, 3);
  EXPECT_TRUE(rc::check([](const std::string& body) {
    const HttpResponse response{.status = 200, .headers = {{"grpc-status", "0"}}, .body = body};
    for (const auto protocol : {SpanProtocol::grpc, SpanProtocol::http_protobuf, SpanProtocol::http_json})
      RC_ASSERT(delivery_of(protocol, response, 5).lost <= 5U);
  }));
}

TEST(OtlpAnswers, AFullCollectorIsTriedAgainOnlyIfItSaysWhen) {
  using namespace std::string_literals;
  const std::string detail =
      "\x0A\x28type.googleapis.com/google.rpc.RetryInfo\x12\x0A\x0A\x08\x08\x02\x10\x80\xCA\xB5\xEE\x01";
  HttpResponse response{.status = 200, .headers = {{"grpc-status", "8"}}};
  EXPECT_FALSE(delivery_of(SpanProtocol::grpc, response, 5).worth_retrying);
  response.headers.push_back({"grpc-status-details-bin", base64("\x08\x08\x1A\x36"s + detail)});
  EXPECT_TRUE(delivery_of(SpanProtocol::grpc, response, 5).worth_retrying);
  EXPECT_EQ(delivery_of(SpanProtocol::grpc, response, 5).asked_wait, 2500ms);
  EXPECT_TRUE(rc::check([&](std::uint8_t at, char byte) {
    std::string status = "\x1A\x36"s + detail;
    status[at % status.size()] = byte;
    RC_ASSERT(retry_delay_in_status(status).value_or(0s) >= 0s);
  }));
}

Span span_of(std::size_t bytes) {
  Span span;
  span.attributes.push_back({"text", std::string(bytes, 'x')});
  return span;
}

TEST(OtlpExporter, BatchesAreBoundedInSpansAndBytesAndTheRestIsFlushed) {
  std::vector<std::size_t> sizes;
  std::promise<void> filled;
  const auto transport = [&](std::span<const Span> batch, const std::stop_token& /*stop*/) {
    sizes.push_back(batch.size());
    return Delivery{};
  };
  Exporter exporter{{.delay = 1h, .batch_spans = 3, .flush_timeout = 1min, .batch_bytes = 25'000},
                    transport,
                    [&] { filled.get_future().wait(); }};
  for (const std::size_t bytes : {1, 1, 1, 10'000, 10'000, 10'000, 90'000, 1}) exporter.add(span_of(bytes));
  filled.set_value();
  EXPECT_EQ(exporter.finish().sent, 8);
  EXPECT_THAT(sizes, ElementsAre(3, 2, 1, 1, 1));
}

TEST(OtlpExporter, AFullQueueDropsSpansAndCountsThem) {
  std::promise<void> filled;
  Exporter exporter{{.queue_spans = 3, .flush_timeout = 1min, .queue_bytes = 25'000},
                    [](auto /*batch*/, const auto& /*stop*/) { return Delivery{}; },
                    [&] { filled.get_future().wait(); }};
  for (const std::size_t bytes : {20'000, 20'000, 1, 1, 1}) exporter.add(span_of(bytes));
  filled.set_value();
  const ExportCounts counts = exporter.finish();
  EXPECT_EQ(counts.sent, 3);
  EXPECT_EQ(counts.dropped, 2);
}

}  // namespace
}  // namespace inferometer::remote::otlp
