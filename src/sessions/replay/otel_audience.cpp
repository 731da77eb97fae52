#include "sessions/replay/otel_audience.hpp"

#include <algorithm>
#include <map>
#include <vector>

#include "base/text.hpp"

namespace inferometer::workload {

bool asks_for_json(const JsonValue& attributes) {
  return attributes["gen_ai.request.output_schema"].is_set() ||
         equal_ignoring_case(attributes["gen_ai.output.type"].text, "json");
}

bool ends_in_tool_call(const JsonValue& attributes) {
  const auto is_tool_call = [](const JsonValue& reason) {
    return equal_ignoring_case(reason.text, "tool_calls") || equal_ignoring_case(reason.text, "tool_use");
  };
  const JsonValue& reasons = attributes["gen_ai.response.finish_reasons"];
  return is_tool_call(reasons) || std::ranges::any_of(reasons.children, is_tool_call);
}

std::set<std::string> spans_inside_tools(const JsonValue& spans) {
  std::map<std::string_view, std::vector<std::string_view>> children;
  std::vector<std::string_view> waiting;
  for (const JsonValue& span : spans.children) {
    const std::string& name = span["name"].text;
    const std::string& id = span["span_id"].text;
    if (id.empty()) continue;
    children[span["parent_span_id"].text].push_back(id);
    if (name.find("tool.execution") != std::string::npos || name.find("tool_execution") != std::string::npos)
      waiting.push_back(id);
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
