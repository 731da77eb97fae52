#include <fmt/core.h>
#include <simdjson.h>

#include <charconv>
#include <utility>

#include "base/json_text.hpp"
#include "base/version.hpp"
#include "remote/otlp/encoding.hpp"

namespace inferometer::remote::otlp {
namespace {

std::string list_of(const auto& items, auto&& to_text) {
  std::string list = "[";
  for (const char* separator = ""; const auto& item : items) {
    list += std::exchange(separator, ",");
    list += to_text(item);
  }
  return list + ']';
}

std::string any_value(const std::string& text) { return R"({"stringValue":)" + json_string(text) + '}'; }
std::string any_value(bool flag) { return fmt::format(R"({{"boolValue":{}}})", flag); }
std::string any_value(std::int64_t number) { return fmt::format(R"({{"intValue":"{}"}})", number); }
std::string any_value(double number) { return fmt::format(R"({{"doubleValue":{}}})", number); }
std::string any_value(const std::vector<std::string>& texts) {
  return fmt::format(R"({{"arrayValue":{{"values":{}}}}})",
                     list_of(texts, [](const std::string& text) { return any_value(text); }));
}

std::string attribute_json(const Attribute& attribute) {
  return fmt::format(R"({{"key":{},"value":{}}})", json_string(attribute.key),
                     std::visit([](const auto& value) { return any_value(value); }, attribute.value));
}

std::string span_json(const Span& span) {
  return fmt::format(R"({{"traceId":"{}","spanId":"{}",{}"name":{},"kind":{},"startTimeUnixNano":"{}",)"
                     R"("endTimeUnixNano":"{}","attributes":{},"status":{{{}"code":{}}}}})",
                     hex(span.trace), hex(span.id),
                     span.parent ? fmt::format(R"("parentSpanId":"{}",)", hex(*span.parent)) : "",
                     json_string(span.name), static_cast<int>(span.kind),
                     span.start.time_since_epoch().count(), span.end.time_since_epoch().count(),
                     list_of(span.attributes, attribute_json),
                     span.error ? fmt::format(R"("message":{},)", json_string(*span.error)) : "",
                     static_cast<int>(span.status()));
}

}  // namespace

std::string hex(std::span<const std::uint8_t> bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const std::uint8_t byte : bytes) text += {digits[byte / 16], digits[byte % 16]};
  return text;
}

std::string to_json(std::span<const Attribute> resource, std::span<const Span> spans) {
  return fmt::format(R"({{"resourceSpans":[{{"resource":{{"attributes":{}}},"scopeSpans":[{{)"
                     R"("scope":{{"name":"inferometer","version":"{}"}},"spans":{}}}]}}]}})",
                     list_of(resource, attribute_json), version(), list_of(spans, span_json));
}

Rejection rejection_in_json(std::string_view response) {
  simdjson::dom::parser parser;
  const simdjson::padded_string padded{response};
  auto partial = parser.parse(padded)["partialSuccess"];
  Rejection rejection;
  std::string_view text;
  if (partial["errorMessage"].get(text) == simdjson::SUCCESS) rejection.reason = text;
  // A 64-bit number may come either way.
  if (partial["rejectedSpans"].get(text) == simdjson::SUCCESS) {
    std::from_chars(text.begin(), text.end(), rejection.spans);
  } else if (partial["rejectedSpans"].is_uint64()) {
    rejection.spans = partial["rejectedSpans"].get_uint64().value_unsafe();
  }
  return rejection;
}

}  // namespace inferometer::remote::otlp
