#include "json/view.hpp"
#include "wire/apis.hpp"
#include "wire/as_written.hpp"
#include "wire/body_fields.hpp"
#include "wire/json_fields.hpp"
#include "wire/openai.hpp"

namespace inferometer::wire {
namespace {

json::Value part_of(const ContentPart& part) {
  if (!part.media) return object_of({{"type", "input_text"}, {"text", part.data}});
  require_image(part, ApiType::responses);
  return object_of({{"type", "input_image"}, {"image_url", url_of(part)}, {"detail", "auto"}});
}

json::Value content_of(const Message& message) {
  if (message.parts.empty() || message.role == "assistant") return json::text(text_of(message));
  json::Value parts;
  for (const ContentPart& part : message.parts) parts.add(part_of(part));
  return parts;
}

void add_items(const Message& message, json::Value& input) {
  if (json::Value written = as_written(message, "input_text"); written.is_set()) {
    input.add(std::move(written));
    return;
  }
  json::Value content = content_of(message);
  if (message.role == "tool") {
    input.add(object_of({{"type", "function_call_output"},
                         {"call_id", find_field(message.fields, "tool_call_id")},
                         {"output", std::move(content)}}));
    return;
  }
  const json::Value calls = find_field(message.fields, "tool_calls");
  const bool is_blank = content.is_text() && content.text.empty();
  if (calls.children.empty() || !is_blank)
    input.add(object_of({{"role", message.role}, {"content", std::move(content)}}));
  for (const json::Value& call : calls.children) {
    const json::Value& arguments = function_of(call)["arguments"];
    input.add(object_of({{"type", "function_call"},
                         {"call_id", call["id"]},
                         {"name", function_of(call)["name"]},
                         {"arguments", arguments.is_text() ? arguments.text : arguments.json()}}));
  }
}

// Chat's {"type": T, T: {...}} is {"type": T, ...} here.
json::Value flattened(const json::Value& value) {
  const json::Value& type = value["type"];
  if (!type.is_text() || !value[type.text].is_object()) return value;
  json::Value flat = object_of({{"type", type}});
  for (const json::Value& member : value[type.text].children) flat.put(member.key, member);
  return flat;
}

json::Value tool_of(const json::Value& chat_tool) {
  json::Value tool = flattened(chat_tool);
  if (!tool.is_object()) return tool;
  if (!tool.find("type")) tool.put("type", json::text("function"));
  if (tool["type"].text != "function") return tool;
  if (!tool.find("parameters")) tool.put("parameters", {});
  if (!tool.find("strict")) tool.put("strict", json::boolean(false));  // Chat's default; here it is true.
  return tool;
}

// A call's name is not among its timed output here.
ToolCall& start_call(const json::View& item, std::optional<std::int64_t> index, Event& event) {
  ToolCall& call = event.call(index, item["call_id"].text(), item["name"].text());
  call.name = item["name"].text();
  return call;
}

void read_delta(std::string_view type, const json::View& json, Event& event) {
  const std::string_view delta = json["delta"].text();
  if (type == "response.function_call_arguments.delta") {
    event.add_to_call(event.call(json["output_index"].count(), {}, {}).arguments, delta);
  } else if (type == "response.output_item.added" && json["item"]["type"].text() == "function_call") {
    start_call(json["item"], json["output_index"].count(), event);
  } else if (type == "response.output_item.added" && json["item"]["type"].text() == "reasoning") {
    event.earlier.hides_reasoning = true;  // Until its own text comes, in place of a summary.
  } else if (type == "response.refusal.delta") {
    event.add_refusal(delta);
  } else if (type == "response.output_text.delta" || type == "response.custom_tool_call_input.delta" ||
             type == "response.mcp_call_arguments.delta") {
    event.add_answer(delta);
  } else if (type == "response.reasoning_text.delta" || type == "response.reasoning_summary_text.delta" ||
             type == "response.reasoning.delta") {
    event.add_reasoning(delta);
    event.earlier.hides_reasoning = type == "response.reasoning_summary_text.delta";
  }
}

void read_item(const json::View& item, Event& event) {
  if (item["type"].text() == "reasoning") {
    for (const char* key : {"summary", "content"}) {
      item[key].for_each([&](const json::View& part) { event.add_reasoning(part["text"].text()); });
    }
    return;
  }
  if (item["type"].text() == "function_call") {
    event.add_to_call(start_call(item, std::nullopt, event).arguments, item["arguments"].text());
    return;
  }
  item["content"].for_each([&](const json::View& part) {
    event.add_answer(part["text"].text());
    event.add_refusal(part["refusal"].text());
  });
  event.add_answer(item["arguments"].text());
  event.add_answer(item["input"].text());
}

std::string_view finish_reason_of(const json::View& response, bool is_incomplete) {
  if (is_incomplete) {
    const std::string_view reason = response["incomplete_details"]["reason"].text();
    if (reason == "max_output_tokens") return "length";
    return reason.empty() ? "incomplete" : reason;
  }
  bool has_call = false;
  response["output"].for_each([&](const json::View& item) { has_call = has_call || item["call_id"]; });
  return has_call ? "tool_calls" : "stop";
}

// `status` stands in for a response that has none.
void read_ending(const json::View& response, std::string_view status, Event& event) {
  if (response["status"] && status != "failed") status = response["status"].text();
  event.failed = response["error"] || (status != "completed" && status != "incomplete");
  if (!event.failed) event.finish_reason = finish_reason_of(response, status == "incomplete");
  read_usage(response["usage"], event);
}

void write_responses_prompt(const Request& request, BodyFields& body) {
  Message storage;
  json::Value input = json::list();
  for (const Message& message : conversation_of(request, storage)) add_items(message, input);
  body.add_json("input", input.json());
}

JsonField translate_responses_field(const JsonField& field) {
  if (field.key == "tool_choice") return {field.key, flattened(parse_field(field)).json()};
  if (field.key == "response_format")
    return {"text", object_of({{"format", flattened(parse_field(field))}}).json()};
  if (field.key == "reasoning_effort")
    return {"reasoning", object_of({{"effort", parse_field(field)}}).json()};
  return field.key == "tools" ? JsonField{field.key, translate_items(field, tool_of)} : field;
}

void read_responses_event(const json::View& json, Event& event) {
  constexpr std::string_view prefix = "response.";
  const std::string_view type = json["type"].text();
  if (type == "response.completed" || type == "response.incomplete" || type == "response.failed") {
    read_ending(json["response"], type.substr(prefix.size()), event);
  } else if (type.starts_with(prefix)) {
    read_delta(type, json, event);
  } else if (json["output"].is_array()) {
    json["output"].for_each([&](const json::View& item) { read_item(item, event); });
    read_ending(json, "completed", event);
  } else {
    return;
  }
  event.recognized = true;
}

}  // namespace

const Api responses_api{ApiType::responses, write_responses_prompt, translate_responses_field,
                        read_responses_event};

}  // namespace inferometer::wire
