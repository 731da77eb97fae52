#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "datasets/row_json.hpp"

// inference-perf's layout is {"spans": [...]}, with attributes in a map. Standard spans are brought into it.
// All of this throws BadRow.
namespace inferometer::workload {

enum class SpanLayout : std::uint8_t { flat, standard };

// Whether it is an OTLP export, or one span as an SDK's console exporter writes it.
bool holds_standard_spans(const json::Value& record);
std::vector<json::Value> flatten_standard_spans(const json::Value& record);

// Undoes what Parquet does to the flat layout: JSON kept in strings, and maps kept as lists.
void unpack_spans(json::Value& record);

bool is_model_call(const json::Value& span, SpanLayout layout);

// The conversation that a standard span belongs to; else its trace.
std::string session_of(const json::Value& span);

// Gives a record the members that filters rely on, where it lacks them.
void add_summary(json::Value& record, const std::string& file);

json::Value text_member(std::string key, std::string text);

// The first of these members that is not null; else a null.
const json::Value& first_set(const json::Value& object, std::initializer_list<std::string_view> keys);

// Absent for a null.
std::optional<std::int64_t> token_count(const json::Value& value);

// These tell the calls that answer a person from those that answer a program, by inference-perf's rules.
bool asks_for_json(const json::Value& attributes);
bool ends_in_tool_call(const json::Value& attributes);  // By its finish reasons.

bool names_tool_execution(std::string_view name);
// The ids of the spans that lie beneath a tool's execution.
std::set<std::string> spans_inside_tools(const json::Value& spans);

// Gives a span the GenAI conventions' attributes, where it has only those of OpenInference, OpenLLMetry or
// Vercel's AI SDK. Messages that were spread over numbered attributes become a list, with a null for any gap.
// `events` holds the attributes of each of the span's events, under its name.
void add_genai_attributes(json::Value& attributes, const json::Value& events);

}  // namespace inferometer::workload
