#include "sessions/replay/otel_spans.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "base/names.hpp"
#include "base/text.hpp"
#include "input/values.hpp"
#include "sessions/replay/otel_conventions.hpp"

namespace inferometer::workload {
namespace {

using Kind = JsonValue::Kind;

JsonValue named(std::string key, JsonValue value) {
  value.key = std::move(key);
  return value;
}

JsonValue members_of(const JsonValue& pairs);

// OTLP wraps each value in an object that names its type.
JsonValue plain_value(const JsonValue& wrapped) {
  if (!wrapped.is_object()) return wrapped;
  if (wrapped.children.empty()) return {};
  JsonValue value = wrapped.children.front();
  const std::string type = value.key.substr(0, value.key.find_first_of("V_"));
  if (type == "kvlist") return members_of(value["values"]);
  if (type == "array") {
    JsonValue list{.kind = Kind::list};
    for (const JsonValue& item : value["values"].children)
      list.children.push_back(named("", plain_value(item)));
    return list;
  }
  // 64-bit numbers are written as strings.
  if (type == "int" && value.is_text()) return parse_json(value.text);
  return value;
}

JsonValue members_of(const JsonValue& pairs) {
  JsonValue object{.kind = Kind::object};
  for (const JsonValue& pair : pairs.children) {
    const bool is_tuple = pair.is_list() && pair.children.size() == 2;
    object.children.push_back(is_tuple ? named(pair.children[0].text, pair.children[1])
                                       : named(pair["key"].text, plain_value(pair["value"])));
  }
  return object;
}

JsonValue events_of(const JsonValue& span) {
  JsonValue events{.kind = Kind::object};
  for (const JsonValue& event : span["events"].children) {
    const JsonValue& attributes = event["attributes"];
    if (event["name"].text.starts_with("gen_ai."))
      events.children.push_back(
          named(event["name"].text, attributes.is_list() ? members_of(attributes) : attributes));
  }
  return events;
}

JsonValue status_of(const JsonValue& span) {
  const std::string& code = first_set(span["status"], {"code", "status_code"}).text;
  const JsonValue flat{Kind::number, "code", code == "2" || code.ends_with("ERROR") ? "2" : "0"};
  return {Kind::object, "status", "", {flat}};
}

JsonValue flat_span(const JsonValue& span, const JsonValue& ids, JsonValue attributes) {
  JsonValue flat{.kind = Kind::object};
  const auto copy = [&](const JsonValue& from, std::initializer_list<std::string_view> keys) {
    flat.children.push_back(named(std::string{*keys.begin()}, first_set(from, keys)));
  };
  copy(ids, {"trace_id", "traceId"});
  copy(ids, {"span_id", "spanId"});
  copy(span, {"parent_span_id", "parentSpanId", "parent_id"});
  copy(span, {"name"});
  copy(span, {"start_time", "startTimeUnixNano", "start_time_unix_nano"});
  copy(span, {"end_time", "endTimeUnixNano", "end_time_unix_nano"});
  flat.children.push_back(status_of(span));
  add_genai_attributes(attributes, events_of(span));
  flat.children.push_back(named("attributes", std::move(attributes)));
  return flat;
}

const JsonValue& resources_of(const JsonValue& record) {
  return first_set(record, {"resourceSpans", "resource_spans", "batches"});
}

}  // namespace

bool holds_standard_spans(const JsonValue& record) {
  return resources_of(record).is_list() || record["context"]["span_id"].is_text();
}

std::vector<JsonValue> flatten_standard_spans(const JsonValue& record) {
  if (!resources_of(record).is_list()) return {flat_span(record, record["context"], record["attributes"])};
  std::vector<JsonValue> spans;
  for (const JsonValue& resource : resources_of(record).children) {
    const JsonValue common = members_of(resource["resource"]["attributes"]);
    for (const JsonValue& scope : first_set(resource, {"scopeSpans", "scope_spans"}).children) {
      for (const JsonValue& span : scope["spans"].children) {
        JsonValue attributes = members_of(span["attributes"]);
        for (const JsonValue& attribute : common.children) {
          if (!attributes[attribute.key].is_set()) attributes.children.push_back(attribute);
        }
        spans.push_back(flat_span(span, span, std::move(attributes)));
      }
    }
  }
  return spans;
}

void unpack_spans(JsonValue& record) {
  const auto spans = std::ranges::find(record.children, "spans", &JsonValue::key);
  if (spans != record.children.end()) *spans = unpacked(std::move(*spans));
  if (!record["spans"].is_list()) throw BadRow{R"(it has no list named "spans" or "resourceSpans")"};
  for (JsonValue& span : spans->children) {
    span = unpacked(std::move(span));
    for (JsonValue& member : span.children) {
      if (member.key != "attributes" && member.key != "status") continue;
      member = unpacked(std::move(member));
      if (member.is_list()) member = named(member.key, members_of(member));
      if (member.key == "attributes") add_genai_attributes(member, events_of(span));
    }
  }
}

bool is_model_call(const JsonValue& span, SpanLayout layout) {
  const JsonValue& attributes = span["attributes"];
  const std::string& operation = attributes["gen_ai.operation.name"].text;
  const std::string& name = span["name"].text;
  const bool is_chat = operation == "chat" || name.starts_with("chat ");
  if (layout == SpanLayout::flat) return is_chat;
  constexpr auto others = name_list("text_completion", "generate_content", "llm.completions",
                                    "llm.chat.completions", "llm.messages");
  return is_chat || std::ranges::count(others, operation.empty() ? name : operation) > 0;
}

std::string session_of(const JsonValue& span) {
  const std::string& conversation =
      first_set(span["attributes"], {"gen_ai.conversation.id", "session.id"}).text;
  return conversation.empty() ? span["trace_id"].text : conversation;
}

void add_summary(JsonValue& record, const std::string& file) {
  std::set<std::string> models;
  std::int64_t most = 0;
  std::int64_t total = 0;
  for (const JsonValue& span : record["spans"].children) {
    const JsonValue& attributes = span["attributes"];
    if (const JsonValue& model = attributes["gen_ai.request.model"]; model.is_text())
      models.insert(model.text);
    const std::int64_t tokens =
        token_count(first_set(attributes, {"gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"}))
            .value_or(0) +
        token_count(first_set(attributes, {"gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"}))
            .value_or(0);
    most = std::max(most, tokens);
    total += tokens;
  }
  JsonValue model_list{Kind::list, "models"};
  for (const std::string& model : models) model_list.children.push_back(text_member("", model));
  const std::string& trace = record["trace_id"].text;
  for (const JsonValue& member :
       {text_member("session_id", trace.empty() ? std::filesystem::path{file}.stem().string() : trace),
        text_member("source_id", file), text_member("harness", "unknown"),
        text_member("benchmark", "unknown"), model_list,
        JsonValue{Kind::number, "max_tokens", std::to_string(most)},
        JsonValue{Kind::number, "total_tokens", std::to_string(total)}}) {
    if (record[member.key].is_set()) continue;
    std::erase_if(record.children, [&](const JsonValue& null) { return null.key == member.key; });
    record.children.push_back(member);
  }
}

JsonValue text_member(std::string key, std::string text) {
  return {Kind::text, std::move(key), std::move(text)};
}

const JsonValue& first_set(const JsonValue& object, std::initializer_list<std::string_view> keys) {
  const auto* key = std::ranges::find_if(keys, [&](std::string_view name) { return object[name].is_set(); });
  return object[key == keys.end() ? *keys.begin() : *key];
}

std::optional<std::int64_t> token_count(const JsonValue& value) {
  constexpr std::int64_t most = 1'000'000'000;
  if (!value.is_set()) return std::nullopt;
  const Parsed<std::int64_t> count = parse_count(value.text, ',');
  if (count.problem.empty() && count.value >= 0 && count.value <= most) return count.value;
  throw BadRow{fmt::format("{} is {}, which is no count of tokens", value.key, excerpt(value.json(), 40))};
}

}  // namespace inferometer::workload
