#include <algorithm>

#include "base/names.hpp"
#include "sessions/replay/otel_calls.hpp"

namespace inferometer::workload {
namespace {

using Kind = json::Value::Kind;

const json::Value* function_of(const json::Value& tool) {
  return tool["function"].is_object() ? &tool["function"] : &tool;
}

// As inference-perf does: a forced call is decoded under the schema, and servers refuse many keywords.
void simplify(json::Value& schema) {
  if (schema.is_list()) std::ranges::for_each(schema.children, simplify);
  if (!schema.is_object()) return;
  constexpr auto kept = name_list("type", "description", "enum", "properties", "required", "items", "allOf",
                                  "$ref", "const", "additionalProperties");
  std::erase_if(schema.children, [&](const json::Value& member) {
    return !member.is_set() || std::ranges::count(kept, member.key) == 0;
  });
  for (json::Value& member : schema.children) {
    if (member.key == "properties") std::ranges::for_each(member.children, simplify);
    if (member.key == "items" || member.key == "allOf") simplify(member);
    if (member.key == "additionalProperties" && member.kind != Kind::boolean)
      member = {Kind::boolean, member.key, "false"};
  }
  if (!schema["type"].is_set()) schema.children.push_back(text_member("type", "string"));
  if (schema["type"].text == "object" && !schema["properties"].is_set())
    schema.children.push_back({Kind::object, "properties"});
}

}  // namespace

std::string tools_to_send(const json::Value& definitions) {
  json::Value tools{.kind = Kind::list};
  for (const json::Value& tool : definitions.children) {
    const json::Value& recorded = *function_of(tool);
    if (!recorded["name"].is_text()) continue;
    json::Value function{Kind::object, "function", "", {recorded["name"]}};
    if (recorded["description"].is_text()) function.children.push_back(recorded["description"]);
    if (json::Value schema = unpacked(first_set(recorded, {"parameters", "input_schema"}));
        schema.is_object()) {
      // What a tool takes is an object, even where its schema does not say so.
      if (!schema["type"].is_set()) schema.children.push_back(text_member("type", "object"));
      simplify(schema);
      schema.key = "parameters";
      function.children.push_back(std::move(schema));
    }
    tools.children.push_back({Kind::object, "", "", {text_member("type", "function"), std::move(function)}});
  }
  return tools.children.empty() ? "" : tools.json();
}

bool defines_tool(const json::Value& definitions, const std::string& name) {
  return std::ranges::any_of(definitions.children, [&](const json::Value& tool) {
    return (*function_of(tool))["name"].text == name;
  });
}

}  // namespace inferometer::workload
