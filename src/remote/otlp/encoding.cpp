#include "remote/otlp/encoding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include <array>
#include "base/number.hpp"
#include "base/utf8.hpp"
#include "base/version.hpp"
#include "json/writer.hpp"
#include "remote/documents.hpp"

namespace inferometer::remote::otlp {
namespace {

using protozero::pbf_tag_type;

// As opentelemetry-proto has it.
struct Field {
  pbf_tag_type number;
  std::string_view name;
};

// These two write the fields of one message. Each nested one is closed before its parent is written to again.
struct ProtobufMessage {
  void add(Field field, bool flag) { out.add_bool(field.number, flag); }
  void add(Field field, int choice) { out.add_enum(field.number, choice); }
  void add(Field field, std::int64_t number) { out.add_int64(field.number, number); }
  void add(Field field, double number) { out.add_double(field.number, number); }
  void add(Field field, WallTime time) {
    out.add_fixed64(field.number, static_cast<std::uint64_t>(time.time_since_epoch().count()));
  }
  void add(Field field, std::span<const std::uint8_t> id) {
    out.add_bytes(field.number, std::string{id.begin(), id.end()});
  }
  void add(Field field, std::string_view text) {
    std::string repaired;
    if (!is_valid_utf8(text)) {
      for (; !text.empty(); text.remove_prefix(read_utf8(text).size))
        append_utf8(repaired, read_utf8(text).code);
      text = repaired;
    }
    out.add_string(field.number, text.begin(), text.size());
  }

  void nest(Field field, const auto& write) {
    ProtobufMessage inner{{out, field.number}};
    write(inner);
  }
  void repeat(Field field, const auto& items, const auto& write) {
    for (const auto& item : items) nest(field, [&](ProtobufMessage& inner) { write(inner, item); });
  }

  protozero::pbf_writer out;
};

struct JsonMessage {
  void add(Field field, bool flag) { out.field(field.name, flag); }
  void add(Field field, int choice) { out.field(field.name, choice); }
  void add(Field field, std::int64_t number) { out.field(field.name, std::to_string(number)); }
  void add(Field field, double number) { out.key(field.name).raw(fmt::format("{}", number)); }
  void add(Field field, WallTime time) { add(field, time.time_since_epoch().count()); }
  void add(Field field, std::span<const std::uint8_t> id) {
    out.field(field.name, fmt::format("{:02x}", fmt::join(id, "")));
  }
  void add(Field field, std::string_view text) { out.field(field.name, text); }

  void nest(Field field, const auto& write) {
    out.key(field.name).object([&] { write(*this); });
  }
  void repeat(Field field, const auto& items, const auto& write) {
    out.key(field.name).array([&] {
      for (const auto& item : items) out.object([&] { write(*this, item); });
    });
  }

  json::Writer out;
};

void add_value(auto& any, std::string_view text) { any.add({1, "stringValue"}, text); }
void add_value(auto& any, bool flag) { any.add({2, "boolValue"}, flag); }
void add_value(auto& any, std::int64_t number) { any.add({3, "intValue"}, number); }
void add_value(auto& any, double number) { any.add({4, "doubleValue"}, number); }
void add_value(auto& any, const std::vector<std::string>& texts) {
  any.nest({5, "arrayValue"}, [&](auto& array) {
    array.repeat({1, "values"}, texts, [](auto& item, std::string_view text) { add_value(item, text); });
  });
}

template <class Message>
void add_attribute(Message& pair, const Attribute& attribute) {
  pair.add({1, "key"}, attribute.key);
  pair.nest({2, "value"}, [&](Message& any) {
    std::visit([&](const auto& value) { add_value(any, value); }, attribute.value);
  });
}

template <class Message>
void add_span(Message& message, const Span& span) {
  message.add({1, "traceId"}, span.trace);
  message.add({2, "spanId"}, span.id);
  if (span.parent) message.add({4, "parentSpanId"}, *span.parent);
  message.add({5, "name"}, span.name);
  message.add({6, "kind"}, static_cast<int>(span.kind));
  message.add({7, "startTimeUnixNano"}, span.start);
  message.add({8, "endTimeUnixNano"}, span.end);
  message.repeat({9, "attributes"}, span.attributes, add_attribute<Message>);
  message.nest({15, "status"}, [&](Message& status) {
    if (span.error) status.add({2, "message"}, *span.error);
    status.add({3, "code"}, static_cast<int>(span.status()));
  });
}

template <class Message>
void add_request(Message& request, std::span<const Attribute> resource, std::span<const Span> spans) {
  request.repeat({1, "resourceSpans"}, std::array{resource}, [&](Message& group, auto attributes) {
    group.nest({1, "resource"},
               [&](Message& inner) { inner.repeat({1, "attributes"}, attributes, add_attribute<Message>); });
    group.repeat({2, "scopeSpans"}, std::array{spans}, [](Message& scoped, auto all) {
      scoped.nest({1, "scope"}, [](Message& scope) {
        scope.add({1, "name"}, std::string_view{"inferometer"});
        scope.add({2, "version"}, version());
      });
      scoped.repeat({2, "spans"}, all, add_span<Message>);
    });
  });
}

// A field that is absent has its default value, as in protobuf itself.
std::string_view bytes_field(std::string_view message, pbf_tag_type tag) {
  protozero::pbf_reader reader{message.data(), message.size()};
  if (!reader.next(tag, protozero::pbf_wire_type::length_delimited)) return {};
  const protozero::data_view bytes = reader.get_view();
  return {bytes.data(), bytes.size()};
}

std::int64_t number_field(std::string_view message, pbf_tag_type tag) {
  protozero::pbf_reader reader{message.data(), message.size()};
  return reader.next(tag, protozero::pbf_wire_type::varint) ? reader.get_int64() : 0;
}

}  // namespace

std::string to_protobuf(std::span<const Attribute> resource, std::span<const Span> spans) {
  std::string bytes;
  ProtobufMessage request{protozero::pbf_writer{bytes}};
  add_request(request, resource, spans);
  return bytes;
}

std::string to_json(std::span<const Attribute> resource, std::span<const Span> spans) {
  std::string text;
  JsonMessage request{{text, json::Writer::Layout::one_line}};
  request.out.object([&] { add_request(request, resource, spans); });
  text.pop_back();  // The line's end.
  return text;
}

Rejection rejection_in_json(std::string_view response) {
  const json::Value partial = json_object(response)["partialSuccess"];
  // A 64-bit number may come in quotes or without.
  return {parse_number<std::uint64_t>(partial["rejectedSpans"].text).value_or(0),
          text_of(partial["errorMessage"])};
}

Rejection rejection_in_protobuf(std::string_view response) try {
  constexpr pbf_tag_type partial_success = 1;
  constexpr pbf_tag_type rejected_spans = 1;
  constexpr pbf_tag_type error_message = 2;
  const auto partial = bytes_field(response, partial_success);
  return {static_cast<std::uint64_t>(std::max<std::int64_t>(number_field(partial, rejected_spans), 0)),
          std::string{bytes_field(partial, error_message)}};
} catch (const protozero::exception&) {
  return {};
}

std::optional<Duration> retry_delay_in_status(std::string_view status) try {
  constexpr pbf_tag_type details = 3;
  constexpr pbf_tag_type type = 1;
  constexpr pbf_tag_type value = 2;
  constexpr pbf_tag_type retry_delay = 1;
  constexpr pbf_tag_type seconds = 1;
  constexpr pbf_tag_type nanos = 2;
  protozero::pbf_reader reader{status.data(), status.size()};
  while (reader.next(details, protozero::pbf_wire_type::length_delimited)) {
    const std::string detail = reader.get_bytes();
    if (!bytes_field(detail, type).ends_with("/google.rpc.RetryInfo")) continue;
    const auto delay = bytes_field(bytes_field(detail, value), retry_delay);
    const auto part = [&](pbf_tag_type tag) { return static_cast<double>(number_field(delay, tag)); };
    return from_seconds(std::clamp(part(seconds) + part(nanos) / 1e9, 0.0, max_seconds));
  }
  return std::nullopt;
} catch (const protozero::exception&) {
  return std::nullopt;
}

}  // namespace inferometer::remote::otlp
