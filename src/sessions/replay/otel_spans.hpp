#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "datasets/json_value.hpp"

// inference-perf's layout is {"spans": [...]}, with attributes in a map. Standard spans are brought into it.
// All of this throws BadRow.
namespace inferometer::workload {

enum class SpanLayout : std::uint8_t { flat, standard };

// Whether it is an OTLP export, or one span as an SDK's console exporter writes it.
bool holds_standard_spans(const JsonValue& record);
std::vector<JsonValue> flatten_standard_spans(const JsonValue& record);

// Undoes what Parquet does to the flat layout: JSON kept in strings, and maps kept as lists.
void unpack_spans(JsonValue& record);

bool is_model_call(const JsonValue& span, SpanLayout layout);

// The conversation that a standard span belongs to; else its trace.
std::string session_of(const JsonValue& span);

// Gives a record the members that filters rely on, where it lacks them.
void add_summary(JsonValue& record, const std::string& file);

JsonValue text_member(std::string key, std::string text);

// The first of these members that is not null; else a null.
const JsonValue& first_set(const JsonValue& object, std::initializer_list<std::string_view> keys);

// Absent for a null.
std::optional<std::int64_t> token_count(const JsonValue& value);

}  // namespace inferometer::workload
