#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/time.hpp"

// Spans, and their way to an OpenTelemetry collector.
namespace inferometer::remote::otlp {

using TraceId = std::array<std::uint8_t, 16>;
using SpanId = std::array<std::uint8_t, 8>;

struct Attribute {
  std::string key;
  std::variant<std::string, bool, std::int64_t, double, std::vector<std::string>> value;
};

// These two have the protocol's numbers.
enum class SpanKind : std::uint8_t { internal = 1, client = 3 };
enum class StatusCode : std::uint8_t { ok = 1, error = 2 };

struct Span {
  TraceId trace{};
  SpanId id{};
  std::optional<SpanId> parent;
  std::string name;
  SpanKind kind = SpanKind::internal;
  WallTime start, end;
  std::vector<Attribute> attributes;
  std::optional<std::string> error;  // What went wrong, if anything did.

  StatusCode status() const { return error ? StatusCode::error : StatusCode::ok; }
};

}  // namespace inferometer::remote::otlp
