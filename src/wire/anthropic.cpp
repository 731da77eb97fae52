#include "base/error.hpp"
#include "json/view.hpp"
#include "wire/apis.hpp"
#include "wire/as_written.hpp"
#include "wire/body_fields.hpp"
#include "wire/json_fields.hpp"

namespace inferometer::wire {
namespace {

json::Value text_block(const std::string& text) { return object_of({{"type", "text"}, {"text", text}}); }

json::Value block_of(const ContentPart& part) {
  if (!part.media) return text_block(part.data);
  require_image(part, ApiType::anthropic_messages);
  const json::Value source =
      part.mime_type.empty()
          ? object_of({{"type", "url"}, {"url", part.data}})
          : object_of({{"type", "base64"}, {"media_type", part.mime_type}, {"data", part.data}});
  return object_of({{"type", "image"}, {"source", source}});
}

// A call's input must be an object, but a model's arguments need not even be JSON.
json::Value input_of(const json::Value& arguments) {
  if (!arguments.is_set()) return object_of();
  const std::optional<json::Value> input = arguments.is_text() ? parse_json(arguments.text) : arguments;
  if (!input) return object_of({{"arguments", arguments}});
  return input->is_object() ? *input : object_of({{"value", *input}});
}

json::Value message_of(const Message& message) {
  json::Value content = message.parts.empty() ? json::text(message.content) : json::list();
  for (const ContentPart& part : message.parts) content.add(block_of(part));
  if (message.role == "tool") {
    json::Value results;
    results.add(object_of({{"type", "tool_result"},
                           {"tool_use_id", find_field(message.fields, "tool_call_id")},
                           {"content", std::move(content)}}));
    return object_of({{"role", "user"}, {"content", std::move(results)}});
  }
  const json::Value calls = find_field(message.fields, "tool_calls");
  for (const json::Value& call : calls.children) {
    if (content.is_text() && !content.text.empty()) content.add(text_block(message.content));
    content.add(object_of({{"type", "tool_use"},
                           {"id", call["id"]},
                           {"name", function_of(call)["name"]},
                           {"input", input_of(function_of(call)["arguments"])}}));
  }
  return object_of(
      {{"role", message.role == "assistant" ? "assistant" : "user"}, {"content", std::move(content)}});
}

json::Value anthropic_tool(const json::Value& tool) {
  if (tool.find("input_schema") || (tool["type"].is_set() && tool["type"].text != "function")) return tool;
  const json::Value& function = function_of(tool);
  const json::Value& parameters = function["parameters"];
  const bool takes_none = parameters.children.empty() && parameters.text.empty();
  json::Value result =
      object_of({{"name", function["name"]},
                 {"input_schema", takes_none ? object_of({{"type", "object"}}) : parameters}});
  for (const char* key : {"description", "strict"}) {
    if (function[key].is_set()) result.put(key, function[key]);
  }
  return result;
}

json::Value tool_choice_of(const json::Value& choice) {
  if (choice.is_text()) return object_of({{"type", choice.text == "required" ? "any" : choice.text}});
  if (choice["type"].text != "function") return choice;
  return object_of({{"type", "tool"}, {"name", function_of(choice)["name"]}});
}

json::Value output_config_of(const json::Value& format) {
  if (format["type"].text == "text") return object_of();
  const json::Value& schema = format["json_schema"]["schema"];
  if (!schema.is_set()) {
    throw Error{"api.type anthropic_messages takes a response_format only with a schema",
                "give it a json_schema"};
  }
  return object_of({{"format", object_of({{"type", "json_schema"}, {"schema", schema}})}});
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

void read_stop_reason(std::string_view reason, const json::View& usage, Event& event) {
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

void write_anthropic_prompt(const Request& request, BodyFields& body) {
  Message storage;
  json::Value messages = json::list();
  std::string system;
  json::Value system_blocks = json::list();
  for (const Message& message : conversation_of(request, storage)) {
    json::Value written = as_written(message, "text");
    if (message.role != "system" && message.role != "developer") {
      messages.add(written.is_set() ? std::move(written) : message_of(message));
    } else if (written["content"].is_list()) {
      for (const json::Value& block : written["content"].children) system_blocks.add(block);
    } else {
      system += (system.empty() ? "" : "\n\n") + text_of(message);
    }
  }
  body.add_json("messages", messages.json());
  if (std::vector<json::Value>& blocks = system_blocks.children; !blocks.empty()) {
    if (!system.empty()) blocks.insert(blocks.begin(), text_block(system));
    body.add_json("system", system_blocks.json());
  } else if (!system.empty()) {
    body.add_text("system", system);
  }
}

JsonField translate_anthropic_field(const JsonField& field) {
  if (field.key == "stop")
    return {"stop_sequences", field.json.starts_with('"') ? '[' + field.json + ']' : field.json};
  if (field.key == "tool_choice") return {field.key, tool_choice_of(parse_field(field)).json()};
  if (field.key == "response_format") return {"output_config", output_config_of(parse_field(field)).json()};
  return field.key == "tools" ? JsonField{field.key, translate_items(field, anthropic_tool)} : field;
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
    read_stop_reason(json["delta"]["stop_reason"].text(), json["usage"], event);
  } else if (type == "message") {
    json["content"].for_each([&](const json::View& block) {
      read_block(block, std::nullopt, event);
      if (const json::View input = block["input"])
        event.add_to_call(event.call({}, {}, {}).arguments, input.dump());
    });
    read_stop_reason(json["stop_reason"].text(), json["usage"], event);
  } else {
    event.recognized = false;
    event.is_last = type == "message_stop";
  }
}

}  // namespace

const Api anthropic_api{.type = ApiType::anthropic_messages,
                        .write_prompt = write_anthropic_prompt,
                        .translate_field = translate_anthropic_field,
                        .read_event = read_anthropic_event,
                        .key_header = "x-api-key",
                        .version_header = "anthropic-version",
                        .version = "2023-06-01"};

}  // namespace inferometer::wire
