#include "remote/otlp/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/entropy.hpp"
#include "base/error.hpp"
#include "base/header_name.hpp"
#include "base/number.hpp"
#include "base/text.hpp"
#include "base/word_list.hpp"
#include "url/url.hpp"

namespace inferometer::remote::otlp {
namespace {

struct Variable {
  std::string name, value;

  bool is_set() const { return !value.empty(); }

  [[noreturn]] void refuse(std::string hint) const {
    throw Error{fmt::format("{} is \"{}\"", name, excerpt(value, 80)), std::move(hint)};
  }

  // In lower case.
  std::string one_of(std::initializer_list<std::string_view> choices, std::string_view fallback) const {
    std::string choice = lower_case(is_set() ? value : fallback);
    if (std::ranges::find(choices, choice) == choices.end())
      refuse(fmt::format("set it to one of: {}", fmt::join(choices, ", ")));
    return choice;
  }

  bool flag(bool fallback = false) const {
    return one_of({"true", "false"}, fallback ? "true" : "false") == "true";
  }

  template <class Number>
  Number number(Number least, Number most, Number fallback) const {
    if (!is_set()) return fallback;
    if (const auto read = parse_number<Number>(value); read && *read >= least && *read <= most) return *read;
    refuse(fmt::format("set it to a number from {} to {}", least, most));
  }

  Duration milliseconds(Duration fallback) const {
    return number<std::int64_t>(1, 3'600'000, fallback / 1ms) * 1ms;
  }

  std::string file() const {
    std::error_code ignored;
    if (is_set() && !std::filesystem::exists(value, ignored)) refuse("name a PEM file that exists");
    return value;
  }

  // "a=1,b=x%20y". The error does not quote the value, which may hold a key.
  std::vector<Header> pairs() const {
    std::vector<Header> found;
    for (const std::string_view item : items_of(value, ',')) {
      if (trim(item).empty()) continue;
      const std::size_t equals = item.find('=');
      if (equals == std::string_view::npos || trim(item.substr(0, equals)).empty()) {
        throw Error{fmt::format("item {} of {} is not NAME=VALUE", found.size() + 1, name),
                    "separate the items with commas, and write a comma in a value as %2C"};
      }
      found.push_back(
          {percent_decoded(trim(item.substr(0, equals))), percent_decoded(trim(item.substr(equals + 1)))});
    }
    return found;
  }
};

struct Variables {
  const Environment& environment;

  Variable operator[](const std::string& name) const { return {name, std::string{trim(environment(name))}}; }

  // The one for traces, else the one for all signals.
  Variable of_exporter(const std::string& suffix) const {
    const Variable own = (*this)["OTEL_EXPORTER_OTLP_TRACES_" + suffix];
    return own.is_set() ? own : (*this)["OTEL_EXPORTER_OTLP_" + suffix];
  }
};

std::string read_url(const Variables& variables, SpanProtocol protocol) {
  const Variable endpoint = variables.of_exporter("ENDPOINT");
  const bool is_grpc = protocol == SpanProtocol::grpc;
  std::string url = endpoint.value;
  if (url.empty()) url = is_grpc ? "localhost:4317" : "http://localhost:4318";
  if (is_grpc && url.find("://") == std::string::npos)
    url.insert(0, variables.of_exporter("INSECURE").flag(true) ? "http://" : "https://");
  if (origin_of(url).empty()) {
    throw Error{endpoint.name + " is not an http or https URL",
                fmt::format("write it like http://collector:{}", is_grpc ? 4317 : 4318)};
  }
  if (is_grpc) return origin_of(url) + "/opentelemetry.proto.collector.trace.v1.TraceService/Export";
  if (endpoint.name == "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") return url;
  return url + (url.ends_with('/') ? "v1/traces" : "/v1/traces");
}

std::vector<Header> read_headers(const Variable& variable) {
  std::vector<Header> headers = variable.pairs();
  for (std::size_t i = 0; i < headers.size(); ++i) {
    headers[i].name = lower_case(headers[i].name);
    if (!is_header_name(headers[i].name) ||
        std::ranges::any_of(headers[i].value, [](unsigned char c) { return c < ' '; })) {
      throw Error{fmt::format("item {} of {} cannot be sent as a header", i + 1, variable.name),
                  "write NAME=VALUE, with no space or colon in the name and no line break in the value"};
    }
  }
  return headers;
}

void read_collector(const Variables& variables, TracingPlan& plan) {
  const std::string protocol =
      variables.of_exporter("PROTOCOL").one_of({"grpc", "http/protobuf", "http/json"}, "grpc");
  plan.protocol = protocol == "grpc" ? SpanProtocol::grpc : SpanProtocol::http_protobuf;
  if (protocol == "http/json") plan.protocol = SpanProtocol::http_json;
  plan.endpoint = read_url(variables, plan.protocol);
  plan.headers = read_headers(variables.of_exporter("HEADERS"));
  plan.ca_path = variables.of_exporter("CERTIFICATE").file();
  plan.cert_path = variables.of_exporter("CLIENT_CERTIFICATE").file();
  plan.key_path = variables.of_exporter("CLIENT_KEY").file();
  plan.gzip = variables.of_exporter("COMPRESSION").one_of({"gzip", "none"}, "none") == "gzip";
  plan.timeout = variables.of_exporter("TIMEOUT").milliseconds(plan.timeout);
}

void read_batching(const Variables& variables, TracingPlan& plan) {
  // The SDKs' 2,048 would overflow while one export of a fast run is under way.
  plan.queue_size = variables["OTEL_BSP_MAX_QUEUE_SIZE"].number<std::size_t>(1, 10'000'000, 16'384);
  plan.batch_size = variables["OTEL_BSP_MAX_EXPORT_BATCH_SIZE"].number<std::size_t>(
      1, plan.queue_size, std::min(plan.batch_size, plan.queue_size));
  plan.batch_delay = variables["OTEL_BSP_SCHEDULE_DELAY"].milliseconds(plan.batch_delay);
  plan.timeout = std::min(plan.timeout, variables["OTEL_BSP_EXPORT_TIMEOUT"].milliseconds(plan.timeout));
}

void read_resource(const Variables& variables, TracingPlan& plan) {
  plan.service_name = "inferometer";
  for (const Header& attribute : variables["OTEL_RESOURCE_ATTRIBUTES"].pairs()) {
    std::erase_if(plan.resource, [&](const Header& earlier) { return earlier.name == attribute.name; });
    if (attribute.name == "service.name") {
      plan.service_name = attribute.value;
    } else {
      plan.resource.push_back(attribute);
    }
  }
  if (const Variable name = variables["OTEL_SERVICE_NAME"]; name.is_set()) plan.service_name = name.value;
}

// A trace is sampled whole, so following the parent changes nothing.
double read_sample_ratio(const Variables& variables) {
  const std::string sampler = variables["OTEL_TRACES_SAMPLER"].one_of(
      {"always_on", "always_off", "traceidratio", "parentbased_always_on", "parentbased_always_off",
       "parentbased_traceidratio"},
      "always_on");
  if (sampler.ends_with("ratio")) return variables["OTEL_TRACES_SAMPLER_ARG"].number(0.0, 1.0, 1.0);
  return sampler.ends_with("on") ? 1 : 0;
}

bool read_propagation(const Variables& variables) {
  const Variable propagators = variables["OTEL_PROPAGATORS"];
  const std::string names = lower_case(propagators.value);
  if (names.empty() || names.find("tracecontext") != std::string::npos) return true;
  if (names != "none")
    propagators.refuse("list tracecontext, the one format that is sent, or set it to none");
  return false;
}

}  // namespace

std::optional<TracingPlan> read_settings(const Environment& environment) {
  const Variables variables{environment};
  if (!variables["OTEL_TRACES_ENABLED"].flag() || variables["OTEL_SDK_DISABLED"].flag()) return std::nullopt;
  const std::string exporter = variables["OTEL_TRACES_EXPORTER"].one_of(
      {"otlp", "console", "none"}, variables.of_exporter("ENDPOINT").is_set() ? "otlp" : "console");
  if (exporter == "none") return std::nullopt;

  TracingPlan plan;
  if (exporter == "otlp") read_collector(variables, plan);
  read_batching(variables, plan);
  read_resource(variables, plan);
  plan.sample_ratio = read_sample_ratio(variables);
  plan.propagate = read_propagation(variables);
  const std::string content = variables["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"].one_of(
      {"true", "false", "span_only", "span_and_event", "event_only", "no_content"}, "false");
  plan.with_content = content == "true" || content.starts_with("span");
  plan.trace_per_stage = variables["OTEL_TRACE_PER_STAGE"].flag();
  plan.id_seed = unrepeatable_seed();
  return plan;
}

std::vector<std::string> secrets_of(const TracingPlan& plan) {
  std::vector<std::string> secrets;
  for (const auto& [name, value] : plan.headers) {
    const std::string_view words = trim(value);
    if (words.empty()) continue;
    secrets.emplace_back(words);
    // A collector may quote the key of "Bearer KEY" alone.
    if (const std::size_t space = words.rfind(' '); space != std::string_view::npos)
      secrets.emplace_back(words.substr(space + 1));
  }
  return secrets;
}

}  // namespace inferometer::remote::otlp
