#include "wire/openai.hpp"

#include <fmt/core.h>

#include "core/json_text.hpp"
#include "wire/body_fields.hpp"
#include "wire/json.hpp"

namespace inferometer::wire {
namespace {

void read_call(const Json& json, Event& event) {
  const Json function = json["function"];
  ToolCall& call = event.call(json["index"].count(), json["id"].text(), function["name"].text());
  event.add_to_call(call.name, function["name"].text());
  event.add_to_call(call.arguments, function["arguments"].text());
}

// A stream's delta, or a whole reply's message.
void read_message(const Json& message, Event& event) {
  // Some servers send the same reasoning under both names.
  const std::string_view reasoning = message["reasoning"].text();
  event.add_reasoning(reasoning.empty() ? message["reasoning_content"].text() : reasoning);

  const Json content = message["content"];
  event.add_answer(content.text());
  content.for_each([&](const Json& part) { event.add_answer(part["text"].text()); });
  event.add_refusal(message["refusal"].text());
  message["tool_calls"].for_each([&](const Json& call) { read_call(call, event); });
  const Json older_call = message["function_call"];
  event.add_answer(older_call["name"].text());
  event.add_answer(older_call["arguments"].text());
}

Usage read_usage(const Json& usage) {
  const auto reasoning = usage["completion_tokens_details"]["reasoning_tokens"].count();
  return {.prompt_tokens = usage["prompt_tokens"].count(),
          .completion_tokens = usage["completion_tokens"].count(),
          .cached_tokens = usage["prompt_tokens_details"]["cached_tokens"].count(),
          .reasoning_tokens = reasoning ? reasoning : usage["reasoning_tokens"].count()};
}

void append_part(std::string& out, const ContentPart& part) {
  if (!part.media) {
    out += R"({"type": "text", "text": )";
    append_json_string(out, part.data);
  } else if (part.media == MediaKind::audio && !part.mime_type.empty()) {
    const std::string format =
        part.mime_type == "audio/mpeg" ? "mp3" : part.mime_type.substr(part.mime_type.find('/') + 1);
    out += R"({"type": "input_audio", "input_audio": {"data": )";
    append_json_string(out, part.data);
    out += R"(, "format": )" + json_string(format) + '}';
  } else {
    out += fmt::format(R"({{"type": "{0}_url", "{0}_url": {{"url": )", name_of(*part.media));
    append_json_string(out, url_of(part));
    out += '}';
  }
  out += '}';
}

void append_message(std::string& out, const Message& message) {
  out += R"({"role": )";
  append_json_string(out, message.role);
  out += R"(, "content": )";
  if (message.parts.empty()) {
    append_json_string(out, message.content);
  } else {
    append_list(out, message.parts, append_part);
  }
  for (const JsonField& field : message.fields) out += ", " + json_string(field.key) + ": " + field.json;
  out += '}';
}

}  // namespace

std::string messages_json(std::span<const Message> messages) {
  std::string json;
  append_list(json, messages, append_message);
  return json;
}

void write_completion_prompt(const Request& request, BodyFields& body) {
  body.add_prompt(request, "prompt", "prompt");
}

void write_chat_prompt(const Request& request, BodyFields& body) {
  Message storage;
  body.add("messages",
           [&](std::string& out) { append_list(out, conversation_of(request, storage), append_message); });
}

void read_openai_event(const Json& json, Event& event) {
  const Json choices = json["choices"];
  event.recognized = choices.size() > 0;
  choices.for_each([&](const Json& choice) {
    event.has_choice = true;
    if (const Json delta = choice["delta"]) {
      read_message(delta, event);
    } else if (const Json text = choice["text"]) {
      event.add_answer(text.text());
    } else {
      read_message(choice["message"], event);
    }
    if (const std::int64_t ids = choice["token_ids"].size(); ids > 0) {
      event.tokens_so_far = event.earlier.output_tokens += ids;
    }
    if (const auto reason = choice["finish_reason"].text(); !reason.empty()) event.finish_reason = reason;
  });
  const Json timings = json["timings"];  // llama.cpp
  if (!event.tokens_so_far) event.tokens_so_far = timings["predicted_n"].count();
  if (const Json usage = json["usage"]) {
    event.usage = read_usage(usage);
    if (!event.usage.cached_tokens) event.usage.cached_tokens = timings["cache_n"].count();
  }
}

}  // namespace inferometer::wire
