#include <algorithm>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "base/utf8.hpp"
#include "base/version.hpp"
#include "remote/otlp/encoding.hpp"

namespace inferometer::remote::otlp {
namespace {

using protozero::pbf_tag_type;
using protozero::pbf_writer;

// The numbers of the fields in opentelemetry-proto, by message.
namespace field {
constexpr pbf_tag_type request_resource_spans = 1;
constexpr pbf_tag_type resource_spans_resource = 1, resource_spans_scope_spans = 2;
constexpr pbf_tag_type resource_attributes = 1;
constexpr pbf_tag_type scope_spans_scope = 1, scope_spans_spans = 2;
constexpr pbf_tag_type scope_name = 1, scope_version = 2;
constexpr pbf_tag_type span_trace_id = 1, span_id = 2, span_parent_id = 4, span_name = 5, span_kind = 6,
                       span_start = 7, span_end = 8, span_attributes = 9, span_status = 15;
constexpr pbf_tag_type status_message = 2, status_code = 3;
constexpr pbf_tag_type pair_key = 1, pair_value = 2;
constexpr pbf_tag_type any_string = 1, any_bool = 2, any_int = 3, any_double = 4, any_array = 5;
constexpr pbf_tag_type array_values = 1;
constexpr pbf_tag_type response_partial_success = 1;
constexpr pbf_tag_type partial_rejected_spans = 1, partial_error_message = 2;
// And in Google's own messages.
constexpr pbf_tag_type rpc_status_details = 3, detail_type = 1, detail_value = 2, retry_info_delay = 1;
constexpr pbf_tag_type duration_seconds = 1, duration_nanos = 2;
}  // namespace field

// A field that is absent has its default value, as in protobuf itself.
protozero::data_view bytes_field(protozero::data_view message, pbf_tag_type tag) {
  protozero::pbf_reader reader{message};
  return reader.next(tag, protozero::pbf_wire_type::length_delimited) ? reader.get_view()
                                                                      : protozero::data_view{};
}

double number_field(protozero::data_view message, pbf_tag_type tag) {
  protozero::pbf_reader reader{message};
  return reader.next(tag, protozero::pbf_wire_type::varint) ? static_cast<double>(reader.get_int64()) : 0;
}

// Each nested message must be closed before its parent is written to again.
void add_message(pbf_writer& parent, pbf_tag_type tag, auto&& write_fields) {
  pbf_writer message{parent, tag};
  write_fields(message);
}

void add_text(pbf_writer& message, pbf_tag_type tag, std::string_view text) {
  std::string repaired;
  if (!is_valid_utf8(text)) {
    for (; !text.empty(); text.remove_prefix(read_utf8(text).size))
      append_utf8(repaired, read_utf8(text).code);
    text = repaired;
  }
  message.add_string(tag, text.begin(), text.size());
}

void add_id(pbf_writer& message, pbf_tag_type tag, std::span<const std::uint8_t> id) {
  message.add_bytes(tag, std::string{id.begin(), id.end()});
}

void add_value(pbf_writer& any, const std::string& text) { add_text(any, field::any_string, text); }
void add_value(pbf_writer& any, bool flag) { any.add_bool(field::any_bool, flag); }
void add_value(pbf_writer& any, std::int64_t number) { any.add_int64(field::any_int, number); }
void add_value(pbf_writer& any, double number) { any.add_double(field::any_double, number); }
void add_value(pbf_writer& any, const std::vector<std::string>& texts) {
  pbf_writer array{any, field::any_array};
  for (const std::string& text : texts)
    add_message(array, field::array_values, [&](pbf_writer& item) { add_value(item, text); });
}

void add_attributes(pbf_writer& message, pbf_tag_type tag, std::span<const Attribute> attributes) {
  for (const Attribute& attribute : attributes) {
    pbf_writer pair{message, tag};
    add_text(pair, field::pair_key, attribute.key);
    pbf_writer any{pair, field::pair_value};
    std::visit([&](const auto& value) { add_value(any, value); }, attribute.value);
  }
}

void add_span(pbf_writer& scope_spans, const Span& span) {
  pbf_writer message{scope_spans, field::scope_spans_spans};
  add_id(message, field::span_trace_id, span.trace);
  add_id(message, field::span_id, span.id);
  if (span.parent) add_id(message, field::span_parent_id, *span.parent);
  add_text(message, field::span_name, span.name);
  message.add_enum(field::span_kind, static_cast<std::int32_t>(span.kind));
  message.add_fixed64(field::span_start, static_cast<std::uint64_t>(span.start.time_since_epoch().count()));
  message.add_fixed64(field::span_end, static_cast<std::uint64_t>(span.end.time_since_epoch().count()));
  add_attributes(message, field::span_attributes, span.attributes);
  pbf_writer status{message, field::span_status};
  if (span.error) add_text(status, field::status_message, *span.error);
  status.add_enum(field::status_code, static_cast<std::int32_t>(span.status()));
}

}  // namespace

std::string to_protobuf(std::span<const Attribute> resource, std::span<const Span> spans) {
  std::string bytes;
  pbf_writer request{bytes};
  add_message(request, field::request_resource_spans, [&](pbf_writer& resource_spans) {
    add_message(resource_spans, field::resource_spans_resource,
                [&](pbf_writer& message) { add_attributes(message, field::resource_attributes, resource); });
    pbf_writer scope_spans{resource_spans, field::resource_spans_scope_spans};
    add_message(scope_spans, field::scope_spans_scope, [](pbf_writer& scope) {
      add_text(scope, field::scope_name, "inferometer");
      add_text(scope, field::scope_version, version());
    });
    for (const Span& span : spans) add_span(scope_spans, span);
  });
  return bytes;
}

Rejection rejection_in_protobuf(std::string_view response) {
  using enum protozero::pbf_wire_type;
  Rejection rejection;
  try {
    protozero::pbf_reader message{response.data(), response.size()};
    if (!message.next(field::response_partial_success, length_delimited)) return {};
    for (protozero::pbf_reader partial = message.get_message(); partial.next();) {
      if (partial.tag() == field::partial_rejected_spans && partial.has_wire_type(varint)) {
        rejection.spans = static_cast<std::uint64_t>(std::max<std::int64_t>(partial.get_int64(), 0));
      } else if (partial.tag() == field::partial_error_message && partial.has_wire_type(length_delimited)) {
        rejection.reason = partial.get_string();
      } else {
        partial.skip();
      }
    }
  } catch (const protozero::exception&) {
    return {};
  }
  return rejection;
}

std::optional<Duration> retry_delay_in_status(std::string_view status) {
  try {
    protozero::pbf_reader details{status.data(), status.size()};
    while (details.next(field::rpc_status_details, protozero::pbf_wire_type::length_delimited)) {
      const protozero::data_view detail = details.get_view();
      if (!std::string{bytes_field(detail, field::detail_type)}.ends_with("/google.rpc.RetryInfo")) continue;
      const auto delay = bytes_field(bytes_field(detail, field::detail_value), field::retry_info_delay);
      const double seconds =
          number_field(delay, field::duration_seconds) + number_field(delay, field::duration_nanos) / 1e9;
      return from_seconds(std::clamp(seconds, 0.0, max_seconds));
    }
  } catch (const protozero::exception&) {
    return std::nullopt;
  }
  return std::nullopt;
}

}  // namespace inferometer::remote::otlp
