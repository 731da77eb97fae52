#include "wire/openai.hpp"

#include <fmt/core.h>

#include "core/json_text.hpp"
#include "wire/body_writer.hpp"
#include "wire/json.hpp"

namespace inferometer::wire {
namespace {

void add_answer(std::string_view text, Event& event) {
  event.text += text;
  event.has_answer = event.has_answer || !text.empty();
}

void read_call(const Json& function, Event& event) {
  add_answer(function["name"].text(), event);
  add_answer(function["arguments"].text(), event);
}

// A stream's delta, or a whole reply's message.
void read_message(const Json& message, Event& event) {
  // Some servers send the same reasoning under both names.
  const std::string_view reasoning = message["reasoning"].text();
  event.text += reasoning.empty() ? message["reasoning_content"].text() : reasoning;

  const Json content = message["content"];
  add_answer(content.text(), event);
  content.for_each([&](const Json& part) { add_answer(part["text"].text(), event); });
  add_answer(message["refusal"].text(), event);
  message["tool_calls"].for_each([&](const Json& call) { read_call(call["function"], event); });
  read_call(message["function_call"], event);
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

void write_completion_request(const Request& request, BodyFields& body) {
  if (request.prompt_ids.empty()) {
    body.add_text("prompt", request.prompt);
  } else {
    body.add("prompt", [&](std::string& out) { append_list(out, request.prompt_ids, append_integer); });
  }
  if (request.has_special_tokens) body.add("add_special_tokens", [](std::string& out) { out += "false"; });
  body.add_integer("max_tokens", request.max_tokens);
}

void write_chat_request(const Request& request, BodyFields& body) {
  body.add("messages", [&](std::string& out) { append_list(out, request.messages, append_message); });
  body.add_integer("max_tokens", request.max_tokens);
}

void read_openai_event(const Json& json, Event& event) {
  const Json choices = json["choices"];
  event.recognized = choices.is_array();
  choices.for_each([&](const Json& choice) {
    if (const Json delta = choice["delta"]) {
      read_message(delta, event);
    } else if (const Json text = choice["text"]) {
      add_answer(text.text(), event);
    } else {
      read_message(choice["message"], event);
    }
    if (const auto reason = choice["finish_reason"].text(); !reason.empty()) event.finish_reason = reason;
  });
  if (const Json usage = json["usage"]) {
    event.usage = read_usage(usage);
    if (!event.usage.cached_tokens)
      event.usage.cached_tokens = json["timings"]["cache_n"].count();  // llama.cpp
  }
}

}  // namespace inferometer::wire
