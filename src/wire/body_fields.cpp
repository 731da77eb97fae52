#include "wire/body_fields.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/json_text.hpp"

namespace inferometer::wire {

std::string url_of(const ContentPart& part) {
  return part.mime_type.empty() ? part.data : "data:" + part.mime_type + ";base64," + part.data;
}

void require_image(const ContentPart& part, ApiType api) {
  if (part.media == MediaKind::image) return;
  throw Error{fmt::format("api.type {} takes no {}", name_of(api), name_of(*part.media)),
              "use api.type: chat"};
}

std::string text_of(const Message& message) {
  if (message.parts.empty()) return message.content;
  std::string text;
  for (const ContentPart& part : message.parts) {
    if (part.media) {
      throw Error{fmt::format("this api.type takes only text in a message of the role \"{}\"", message.role),
                  "use api.type: chat"};
    }
    text += part.data;
  }
  return text;
}

std::span<const Message> conversation_of(const Request& request, Message& storage) {
  if (!request.messages.empty()) return request.messages;
  if (!request.prompt_ids.empty()) {
    throw Error{"a prompt is token ids, but this api.type takes messages", "use api.type: completion"};
  }
  storage = {.role = "user", .content = request.prompt};
  return {&storage, 1};
}

BodyFields::BodyFields(std::string& out, std::span<const std::string> overridden, const ApiPlan& api,
                       const Dialect& dialect)
    : out_{out}, overridden_{overridden}, api_{api}, dialect_{dialect} {
  written_.reserve(16);
  out_ += '{';
}

void BodyFields::add_json(std::string_view key, std::string_view json) {
  if (begin(key)) out_ += json;
}

void BodyFields::add_text(std::string_view key, std::string_view text) {
  if (begin(key)) append_json_string(out_, text);
}

void BodyFields::add_integer(std::string_view key, std::int64_t number) {
  if (begin(key)) append_integer(out_, number);
}

void BodyFields::add_prompt(const Request& request, std::string_view text_key, std::string_view ids_key) {
  if (request.prompt_ids.empty()) {
    if (request.prompt.empty() && !request.messages.empty()) {
      throw Error{"a prompt is a conversation, but this api.type takes one text",
                  "use api.type: chat, or data.use_chat_template: true"};
    }
    add_text(text_key, request.prompt);
  } else if (dialect_.token_ids) {
    add(ids_key, [&](std::string& out) { append_list(out, request.prompt_ids, append_integer); });
  } else {
    throw Error{"a prompt is token ids, which this server.type does not take", "use prompts of text"};
  }
  if (request.has_special_tokens && dialect_.add_special_tokens) add_json("add_special_tokens", "false");
}

void BodyFields::close(std::string_view last_members) {
  if (!written_.empty() && !last_members.empty()) out_ += ", ";
  out_ += last_members;
  out_ += '}';
}

bool BodyFields::begin(std::string_view key) {
  if (std::ranges::count(overridden_, key) > 0 || std::ranges::count(written_, key) > 0) return false;
  if (!written_.empty()) out_ += ", ";
  written_.emplace_back(key);
  append_json_string(out_, key);
  out_ += ": ";
  return true;
}

}  // namespace inferometer::wire
