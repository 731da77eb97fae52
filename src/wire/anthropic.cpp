#include "wire/anthropic.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "json/view.hpp"
#include "wire/as_written.hpp"
#include "wire/body_fields.hpp"
#include "wire/document.hpp"

namespace inferometer::wire {
namespace {

Document text_block(const std::string& text) { return {{"type", "text"}, {"text", text}}; }

Document block_of(const ContentPart& part) {
  if (!part.media) return text_block(part.data);
  if (part.media != MediaKind::image) {
    throw Error{fmt::format("api.type anthropic_messages takes no {}", name_of(*part.media)),
                "use api.type: chat"};
  }
  if (part.mime_type.empty()) return {{"type", "image"}, {"source", {{"type", "url"}, {"url", part.data}}}};
  return {{"type", "image"},
          {"source", {{"type", "base64"}, {"media_type", part.mime_type}, {"data", part.data}}}};
}

Document blocks_of(const Message& message) {
  if (message.parts.empty()) return message.content;
  Document blocks = Document::array();
  for (const ContentPart& part : message.parts) blocks.push_back(block_of(part));
  return blocks;
}

// A call's input must be an object, but a model's arguments need not even be JSON.
Document input_of(const Document& arguments) {
  if (arguments.is_null()) return Document::object();
  Document input = arguments;
  if (arguments.is_string()) {
    const auto& text = arguments.get_ref<const std::string&>();
    // The first parser also refuses nesting deep enough to exhaust the stack.
    if (!json::View::parse(text) || !Document::accept(text)) return {{"arguments", arguments}};
    input = Document::parse(text);
  }
  return input.is_object() ? input : Document{{"value", input}};
}

Document message_of(const Message& message) {
  Document content = blocks_of(message);
  if (message.role == "tool") {
    const Document result{{"type", "tool_result"},
                          {"tool_use_id", find_field(message.fields, "tool_call_id")},
                          {"content", content}};
    return {{"role", "user"}, {"content", Document::array({result})}};
  }
  for (const Document& call : find_field(message.fields, "tool_calls")) {
    if (content.is_string())
      content = message.content.empty() ? Document::array() : Document::array({text_block(message.content)});
    const Document& function = function_of(call);
    content.push_back({{"type", "tool_use"},
                       {"id", member(call, "id")},
                       {"name", member(function, "name")},
                       {"input", input_of(member(function, "arguments"))}});
  }
  return {{"role", message.role == "assistant" ? "assistant" : "user"}, {"content", std::move(content)}};
}

Document anthropic_tool(const Document& tool) {
  const Document& type = member(tool, "type");
  const bool is_native = tool.contains("input_schema") || (!type.is_null() && type != "function");
  if (is_native) return tool;
  const Document& function = function_of(tool);
  const Document& parameters = member(function, "parameters");
  Document result{{"name", member(function, "name")},
                  {"input_schema", parameters.empty() ? Document{{"type", "object"}} : parameters}};
  for (const char* key : {"description", "strict"}) {
    if (!member(function, key).is_null()) result[key] = function[key];
  }
  return result;
}

Document tool_choice_of(const Document& choice) {
  if (choice.is_string()) return {{"type", choice == "required" ? Document("any") : choice}};
  if (member(choice, "type") != "function") return choice;
  return {{"type", "tool"}, {"name", member(function_of(choice), "name")}};
}

Document output_config_of(const Document& format) {
  if (member(format, "type") == "text") return Document::object();
  const Document& schema = member(member(format, "json_schema"), "schema");
  if (schema.is_null()) {
    throw Error{"api.type anthropic_messages takes a response_format only with a schema",
                "give it a json_schema"};
  }
  return {{"format", {{"type", "json_schema"}, {"schema", schema}}}};
}

// A block of content, or a delta to one.
void read_block(const json::View& block, std::optional<std::int64_t> index, Event& event) {
  event.add_reasoning(block["thinking"].text());
  // What is signed may be a summary, or nothing.
  if (block["signature"] || block["type"].text() == "redacted_thinking") event.earlier.hides_reasoning = true;
  event.add_answer(block["text"].text());
  const std::string_view name = block["name"].text();
  const std::string_view arguments = block["partial_json"].text();
  if (name.empty() && arguments.empty()) return;
  ToolCall& call = event.call(index, block["id"].text(), name);
  event.add_to_call(call.name, name);
  event.add_to_call(call.arguments, arguments);
}

void read_input_usage(const json::View& usage, Event& event) {
  Earlier& counts = event.earlier;
  if (const auto fresh = usage["input_tokens"].count()) counts.fresh_input = fresh;
  if (const auto reads = usage["cache_read_input_tokens"].count()) counts.cache_reads = reads;
  if (const auto writes = usage["cache_creation_input_tokens"].count()) counts.cache_writes = writes;
  event.usage.cached_tokens = counts.cache_reads;
  if (!counts.fresh_input) return;
  event.usage.prompt_tokens =
      *counts.fresh_input + counts.cache_reads.value_or(0) + counts.cache_writes.value_or(0);
}

void read_ending(std::string_view reason, const json::View& usage, Event& event) {
  read_input_usage(usage, event);
  for (ToolCall& call : event.earlier.tool_calls) {
    if (call.arguments.empty()) call.arguments = "{}";  // A call without input streams none.
  }
  event.usage.completion_tokens = usage["output_tokens"].count();
  event.usage.reasoning_tokens = usage["output_tokens_details"]["thinking_tokens"].count();
  event.finish_reason = reason;
  if (reason == "end_turn" || reason == "stop_sequence") event.finish_reason = "stop";
  if (reason == "max_tokens" || reason == "model_context_window_exceeded") event.finish_reason = "length";
  if (reason == "tool_use") event.finish_reason = "tool_calls";
}

}  // namespace

void write_anthropic_prompt(const Request& request, BodyFields& body) {
  Message storage;
  Document messages = Document::array();
  std::string system;
  Document system_blocks = Document::array();
  for (const Message& message : conversation_of(request, storage)) {
    Document written = as_written(message, "text");
    if (message.role != "system" && message.role != "developer") {
      messages.push_back(written.is_null() ? message_of(message) : std::move(written));
    } else if (const Document& blocks = member(written, "content"); blocks.is_array()) {
      system_blocks.insert(system_blocks.end(), blocks.begin(), blocks.end());
    } else {
      system += (system.empty() ? "" : "\n\n") + text_of(message);
    }
  }
  body.add_json("messages", spaced(messages));
  if (!system_blocks.empty()) {
    if (!system.empty()) system_blocks.insert(system_blocks.begin(), text_block(system));
    body.add_json("system", spaced(system_blocks));
  } else if (!system.empty()) {
    body.add_text("system", system);
  }
}

JsonField translate_anthropic_field(const JsonField& field) {
  if (field.key == "stop")
    return {"stop_sequences", field.json.starts_with('"') ? '[' + field.json + ']' : field.json};
  if (field.key == "tool_choice") return {field.key, spaced(tool_choice_of(parse_field(field)))};
  if (field.key == "response_format") return {"output_config", spaced(output_config_of(parse_field(field)))};
  if (field.key != "tools") return field;
  Document tools = Document::array();
  for (const Document& tool : parse_field(field)) tools.push_back(anthropic_tool(tool));
  return {field.key, spaced(tools)};
}

void read_anthropic_event(const json::View& json, Event& event) {
  const std::string_view type = json["type"].text();
  event.recognized = true;
  if (type == "content_block_delta") {
    read_block(json["delta"], json["index"].count(), event);
  } else if (type == "content_block_start") {
    read_block(json["content_block"], json["index"].count(), event);
  } else if (type == "message_start") {
    read_input_usage(json["message"]["usage"], event);  // Its count of output is a placeholder.
    event.opens = true;
  } else if (type == "message_delta") {
    read_ending(json["delta"]["stop_reason"].text(), json["usage"], event);
  } else if (type == "message") {
    json["content"].for_each([&](const json::View& block) {
      read_block(block, std::nullopt, event);
      if (const json::View input = block["input"])
        event.add_to_call(event.call({}, {}, {}).arguments, input.dump());
    });
    read_ending(json["stop_reason"].text(), json["usage"], event);
  } else {
    event.recognized = false;
    event.is_last = type == "message_stop";
  }
}

}  // namespace inferometer::wire
