#include "sessions/replay/otel_spans.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "base/names.hpp"
#include "base/text.hpp"
#include "input/values.hpp"

namespace inferometer::workload {
namespace {

using Kind = json::Value::Kind;

json::Value named(std::string key, json::Value value) {
  value.key = std::move(key);
  return value;
}

json::Value members_of(const json::Value& pairs);

// OTLP wraps each value in an object that names its type.
json::Value plain_value(const json::Value& wrapped) {
  if (!wrapped.is_object()) return wrapped;
  if (wrapped.children.empty()) return {};
  json::Value value = wrapped.children.front();
  const std::string type = value.key.substr(0, value.key.find_first_of("V_"));
  if (type == "kvlist") return members_of(value["values"]);
  if (type == "array") {
    json::Value list{.kind = Kind::list};
    for (const json::Value& item : value["values"].children)
      list.children.push_back(named("", plain_value(item)));
    return list;
  }
  // 64-bit numbers are written as strings.
  if (type == "int" && value.is_text()) return parse_json(value.text);
  return value;
}

json::Value members_of(const json::Value& pairs) {
  json::Value object{.kind = Kind::object};
  for (const json::Value& pair : pairs.children) {
    const bool is_tuple = pair.is_list() && pair.children.size() == 2;
    object.children.push_back(is_tuple ? named(pair.children[0].text, pair.children[1])
                                       : named(pair["key"].text, plain_value(pair["value"])));
  }
  return object;
}

json::Value events_of(const json::Value& span) {
  json::Value events{.kind = Kind::object};
  for (const json::Value& event : span["events"].children) {
    const json::Value& attributes = event["attributes"];
    if (event["name"].text.starts_with("gen_ai."))
      events.children.push_back(
          named(event["name"].text, attributes.is_list() ? members_of(attributes) : attributes));
  }
  return events;
}

json::Value status_of(const json::Value& span) {
  const std::string& code = first_set(span["status"], {"code", "status_code"}).text;
  return {Kind::object,
          "status",
          "",
          {{Kind::number, "code", code == "2" || code.ends_with("ERROR") ? "2" : "0"}}};
}

json::Value flat_span(const json::Value& span, const json::Value& ids, json::Value attributes) {
  json::Value flat{.kind = Kind::object};
  const auto copy = [&](const json::Value& from, std::initializer_list<std::string_view> keys) {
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

const json::Value& resources_of(const json::Value& record) {
  return first_set(record, {"resourceSpans", "resource_spans", "batches"});
}

}  // namespace

bool holds_standard_spans(const json::Value& record) {
  return resources_of(record).is_list() || record["context"]["span_id"].is_text();
}

std::vector<json::Value> flatten_standard_spans(const json::Value& record) {
  if (!resources_of(record).is_list()) return {flat_span(record, record["context"], record["attributes"])};
  std::vector<json::Value> spans;
  for (const json::Value& resource : resources_of(record).children) {
    const json::Value common = members_of(resource["resource"]["attributes"]);
    for (const json::Value& scope : first_set(resource, {"scopeSpans", "scope_spans"}).children) {
      for (const json::Value& span : scope["spans"].children) {
        json::Value attributes = members_of(span["attributes"]);
        for (const json::Value& attribute : common.children) {
          if (!attributes[attribute.key].is_set()) attributes.children.push_back(attribute);
        }
        spans.push_back(flat_span(span, span, std::move(attributes)));
      }
    }
  }
  return spans;
}

void unpack_spans(json::Value& record) {
  const auto spans = std::ranges::find(record.children, "spans", &json::Value::key);
  if (spans != record.children.end()) *spans = unpacked(std::move(*spans));
  if (!record["spans"].is_list()) throw BadRow{R"(it has no list named "spans" or "resourceSpans")"};
  for (json::Value& span : spans->children) {
    span = unpacked(std::move(span));
    for (json::Value& member : span.children) {
      if (member.key != "attributes" && member.key != "status") continue;
      member = unpacked(std::move(member));
      if (member.is_list()) member = named(member.key, members_of(member));
      if (member.key == "attributes") add_genai_attributes(member, events_of(span));
    }
  }
}

bool is_model_call(const json::Value& span, SpanLayout layout) {
  const json::Value& attributes = span["attributes"];
  const std::string& operation = attributes["gen_ai.operation.name"].text;
  const std::string& name = span["name"].text;
  const bool is_chat = operation == "chat" || name.starts_with("chat ");
  if (layout == SpanLayout::flat) return is_chat;
  constexpr auto others = name_list("text_completion", "generate_content", "llm.completions",
                                    "llm.chat.completions", "llm.messages");
  return is_chat || std::ranges::count(others, operation.empty() ? name : operation) > 0;
}

std::string session_of(const json::Value& span) {
  const std::string& conversation =
      first_set(span["attributes"], {"gen_ai.conversation.id", "session.id"}).text;
  return conversation.empty() ? span["trace_id"].text : conversation;
}

void add_summary(json::Value& record, const std::string& file) {
  std::set<std::string> models;
  std::int64_t most = 0;
  std::int64_t total = 0;
  for (const json::Value& span : record["spans"].children) {
    const json::Value& attributes = span["attributes"];
    if (const json::Value& model = attributes["gen_ai.request.model"]; model.is_text())
      models.insert(model.text);
    const std::int64_t tokens =
        token_count(first_set(attributes, {"gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"}))
            .value_or(0) +
        token_count(first_set(attributes, {"gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"}))
            .value_or(0);
    most = std::max(most, tokens);
    total += tokens;
  }
  json::Value model_list{Kind::list, "models"};
  for (const std::string& model : models) model_list.children.push_back(text_member("", model));
  const std::string& trace = record["trace_id"].text;
  for (const json::Value& member :
       {text_member("session_id", trace.empty() ? std::filesystem::path{file}.stem().string() : trace),
        text_member("source_id", file), text_member("harness", "unknown"),
        text_member("benchmark", "unknown"), model_list,
        json::Value{Kind::number, "max_tokens", std::to_string(most)},
        json::Value{Kind::number, "total_tokens", std::to_string(total)}}) {
    if (record[member.key].is_set()) continue;
    std::erase_if(record.children, [&](const json::Value& null) { return null.key == member.key; });
    record.children.push_back(member);
  }
}

json::Value text_member(std::string key, std::string text) {
  return {Kind::text, std::move(key), std::move(text)};
}

const json::Value& first_set(const json::Value& object, std::initializer_list<std::string_view> keys) {
  const auto* key = std::ranges::find_if(keys, [&](std::string_view name) { return object[name].is_set(); });
  return object[key == keys.end() ? *keys.begin() : *key];
}

std::optional<std::int64_t> token_count(const json::Value& value) {
  constexpr std::int64_t most = 1'000'000'000;
  if (!value.is_set()) return std::nullopt;
  const input::Parsed<std::int64_t> count = input::parse_count(value.text, ',');
  if (count.problem.empty() && count.value >= 0 && count.value <= most) return count.value;
  throw BadRow{fmt::format("{} is {}, which is no count of tokens", value.key, excerpt(value.json(), 40))};
}

bool asks_for_json(const json::Value& attributes) {
  return attributes["gen_ai.request.output_schema"].is_set() ||
         equal_ignoring_case(attributes["gen_ai.output.type"].text, "json");
}

bool ends_in_tool_call(const json::Value& attributes) {
  const auto is_tool_call = [](const json::Value& reason) {
    return equal_ignoring_case(reason.text, "tool_calls") || equal_ignoring_case(reason.text, "tool_use");
  };
  const json::Value& reasons = attributes["gen_ai.response.finish_reasons"];
  return is_tool_call(reasons) || std::ranges::any_of(reasons.children, is_tool_call);
}

bool names_tool_execution(std::string_view name) {
  return name.find("tool.execution") != npos || name.find("tool_execution") != npos;
}

std::set<std::string> spans_inside_tools(const json::Value& spans) {
  std::map<std::string_view, std::vector<std::string_view>> children;
  std::vector<std::string_view> waiting;
  for (const json::Value& span : spans.children) {
    const std::string& name = span["name"].text;
    const std::string& id = span["span_id"].text;
    if (id.empty()) continue;
    children[span["parent_span_id"].text].push_back(id);
    if (names_tool_execution(name)) waiting.push_back(id);
  }
  std::set<std::string> inside;
  while (!waiting.empty()) {
    const auto below = children.extract(waiting.back());
    waiting.pop_back();
    if (!below) continue;
    for (const std::string_view child : below.mapped()) inside.emplace(waiting.emplace_back(child));
  }
  return inside;
}

}  // namespace inferometer::workload
