#include "sessions/replay/otel_nesting.hpp"

#include <algorithm>
#include <chrono>
#include <utility>
#include <vector>

namespace inferometer::workload {
namespace {

constexpr int most_levels = 64;                  // Parent links may form a loop.
constexpr std::chrono::milliseconds slack{100};  // The two spans of a stream end in either order.

std::string key_of(const json::Value& span, std::string_view id = "span_id") {
  return span["trace_id"].text + '/' + span[id].text;
}

bool runs_tool(const json::Value& span) {
  const json::Value& attributes = span["attributes"];
  const std::string& name = span["name"].text;
  return attributes["gen_ai.operation.name"].text == "execute_tool" || name.starts_with("execute_tool") ||
         attributes["openinference.span.kind"].text == "TOOL" ||
         attributes["traceloop.span.kind"].text == "tool" || name == "ai.toolCall" ||
         names_tool_execution(name);
}

}  // namespace

void NestedCalls::add(const json::Value& span, SpanLayout layout) {
  // A call that a tool makes is one of its own, so no link leads past a tool.
  if (span["span_id"].text.empty() || runs_tool(span)) return;
  Span added{.parent = key_of(span, "parent_span_id")};
  if (is_model_call(span, layout) && has_input(span, layout)) {
    try {
      added.start = time_of(span["start_time"], layout);
      added.end = time_of(span["end_time"], layout);
    } catch (const BadRow&) {
      return;  // Reading its session names the fault.
    }
    added.is_call = true;
    added.names_session = layout == SpanLayout::standard && session_of(span) != span["trace_id"].text;
  }
  spans_.try_emplace(key_of(span), std::move(added));
}

std::string NestedCalls::call_around(const Span& inner) const {
  const Span* span = &inner;
  for (int level = 0; level < most_levels; ++level) {
    const auto parent = spans_.find(span->parent);
    if (parent == spans_.end() || &parent->second == &inner) break;
    span = &parent->second;
    if (!span->is_call) continue;
    const bool is_inside = inner.start < span->end && inner.end - span->end <= slack;
    return is_inside ? parent->first : "";
  }
  return {};
}

void NestedCalls::close() {
  std::map<std::string, std::vector<std::string>> inside;
  for (const auto& [key, span] : spans_) {
    if (const std::string outer = span.is_call ? call_around(span) : ""; !outer.empty())
      inside[outer].push_back(key);
  }
  // The inner span is nearer to what the server got, but only the outer one may know the conversation.
  for (const auto& [outer, inners] : inside) {
    const std::string& inner = inners.front();
    const bool keeps_outer = inners.size() == 1 && !inside.contains(inner) &&
                             spans_.at(outer).names_session && !spans_.at(inner).names_session;
    copies_.insert(keeps_outer ? inner : outer);
  }
  spans_.clear();
}

void NestedCalls::remove_copies(json::Value& record) const {
  const auto spans = std::ranges::find(record.children, "spans", &json::Value::key);
  std::erase_if(spans->children, [&](const json::Value& span) { return copies_.contains(key_of(span)); });
}

}  // namespace inferometer::workload
