#include "sim/requests/conversation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "core/json_text.hpp"
#include "core/text.hpp"

namespace inferometer::sim {
namespace {

enum class Holds : std::uint8_t { text, media, json, parts };

struct PartType {
  Api api;
  std::string_view name;
  Holds holds;
  std::string_view field;  // Empty where there is a choice of them.
};

constexpr auto part_types = std::to_array<PartType>({
    {Api::chat, "text", Holds::text, "text"},
    {Api::chat, "refusal", Holds::text, "refusal"},
    {Api::chat, "image_url", Holds::media, "image_url"},
    {Api::chat, "video_url", Holds::media, "video_url"},
    {Api::chat, "audio_url", Holds::media, "audio_url"},
    {Api::chat, "input_audio", Holds::media, "input_audio"},
    {Api::chat, "file", Holds::media, "file"},
    {Api::messages, "text", Holds::text, "text"},
    {Api::messages, "thinking", Holds::text, "thinking"},
    {Api::messages, "image", Holds::media, "source"},
    {Api::messages, "document", Holds::media, "source"},
    {Api::messages, "tool_use", Holds::json, "input"},
    {Api::messages, "tool_result", Holds::parts, "content"},
    {Api::responses, "input_text", Holds::text, "text"},
    {Api::responses, "output_text", Holds::text, "text"},
    {Api::responses, "refusal", Holds::text, "refusal"},
    {Api::responses, "input_image", Holds::media, ""},
    {Api::responses, "input_audio", Holds::media, ""},
    {Api::responses, "input_file", Holds::media, ""},
});

[[noreturn]] void refuse_kind(std::string_view field, std::string_view kind, std::string_view type) {
  refuse(field, fmt::format("has {} of type {}, which the simulator does not support on this route", kind,
                            json_string(excerpt(type, 60))));
}

class Reader {
 public:
  explicit Reader(Api api) : api_{api} {}

  void add(std::string_view role, const std::optional<Json>& content, std::string_view more_fields = {}) {
    std::vector<std::string> pieces;
    if (content) read_content(*content, pieces);
    std::string& text = prompt_.texts.emplace_back();
    // vLLM joins a message's parts with line ends.
    for (const std::string& piece : pieces) text.append(&piece == pieces.data() ? "" : "\n").append(piece);
    messages_ += fmt::format(R"({}{{"role":{},"content":)", messages_.empty() ? '[' : ',', json_string(role));
    append_json_string(messages_, text);
    messages_.append(more_fields) += '}';
  }

  void add_messages(Json list) {
    const auto messages = as<Array>(list, "messages", "a list");
    if (messages.size() == 0) refuse("messages", "cannot be empty");
    for (const Json item : messages) {
      const Fields message{item, "messages[]"};
      std::string more;
      for (const auto [key, value] : message.all()) {
        if (key == "role" || key == "content" || value.is_null()) continue;
        more += fmt::format(",{}:{}", json_string(key), simdjson::minify(value));
      }
      add(message.text("role"), message.find("content"), more);
      if (const auto calls = message.find("tool_calls")) add_arguments(*calls);
    }
  }

  void add_input(Json input) {
    if (input.is_string()) {
      add("user", input);
      return;
    }
    for (const Json value : as<Array>(input, "input", "a string or a list")) {
      const Fields item{value, "input[]"};
      const std::string_view type = item.text("type", "message");
      if (type == "message") {
        add(item.text("role"), item.require("content"));
      } else if (type == "function_call") {
        add("assistant", item.require("arguments"));
      } else if (type == "function_call_output") {
        add("tool", item.require("output"));
      } else if (type != "reasoning") {
        refuse_kind("input", "an item", type);
      }
    }
    if (messages_.empty()) refuse("input", "cannot be empty");
  }

  Prompt finish() {
    prompt_.conversation.emplace().messages = std::move(messages_) + ']';
    return std::move(prompt_);
  }

 private:
  // They count where there is no template to render them, as they do on the other routes.
  void add_arguments(Json calls) {
    if (!calls.is_array()) return;
    std::string& text = prompt_.texts.back();
    for (const Json call : Array{calls}) {
      std::string_view arguments;
      if (call["function"]["arguments"].get(arguments) == simdjson::SUCCESS)
        text.append(text.empty() ? "" : "\n").append(arguments);
    }
  }

  // NOLINTNEXTLINE(misc-no-recursion): the JSON parser bounds the depth.
  void read_content(Json content, std::vector<std::string>& pieces) {
    if (content.is_string()) {
      pieces.emplace_back(content.get_string().value());
      return;
    }
    for (const Json item : as<Array>(content, "content", "a string or a list of parts")) {
      const Fields part{item, "content[]"};
      const PartType& type = type_of(part.text("type"));
      if (type.holds == Holds::text) {
        pieces.emplace_back(part.text(type.field));
      } else if (type.holds == Holds::json) {
        pieces.push_back(simdjson::minify(part.require(type.field)));
      } else if (type.holds == Holds::media) {
        if (!type.field.empty()) part.require(type.field);
        prompt_.has_media = true;
      } else if (const auto inner = part.find(type.field)) {
        read_content(*inner, pieces);
      }
    }
  }

  const PartType& type_of(std::string_view name) const {
    const auto* type = std::ranges::find_if(
        part_types, [&](const PartType& known) { return known.api == api_ && known.name == name; });
    if (type == part_types.end()) refuse_kind("content", "a part", name);
    return *type;
  }

  Api api_;
  Prompt prompt_;
  std::string messages_;
};

// Templates know only the chat API's spelling of a tool.
std::string tools_json(Api api, Json list) {
  const auto tools = as<Array>(list, "tools", "a list");
  if (api == Api::chat) return simdjson::minify(tools);
  std::string json;
  for (const Json item : tools) {
    const Fields tool{item, "tools[]"};
    const auto schema = tool.find(api == Api::messages ? "input_schema" : "parameters");
    json +=
        fmt::format(R"({}{{"type":"function","function":{{"name":{},"description":{},"parameters":{}}}}})",
                    json.empty() ? "" : ",", json_string(tool.text("name", tool.text("type", ""))),
                    json_string(tool.text("description", "")), schema ? simdjson::minify(*schema) : "{}");
  }
  return '[' + json + ']';
}

}  // namespace

Prompt read_conversation(Api api, const Fields& fields) {
  Reader reader{api};
  const auto system = fields.find(api == Api::responses ? "instructions" : "system");
  if (system && api != Api::chat) reader.add("system", system);
  if (api == Api::responses) {
    reader.add_input(fields.require("input"));
  } else {
    reader.add_messages(fields.require("messages"));
  }
  Prompt prompt = reader.finish();
  Conversation& conversation = *prompt.conversation;
  if (const auto tools = fields.find("tools")) conversation.tools = tools_json(api, *tools);
  if (const auto variables = fields.find("chat_template_kwargs")) {
    conversation.variables = simdjson::minify(Fields{*variables, "chat_template_kwargs"}.all());
  }
  conversation.add_generation_prompt = fields.flag("add_generation_prompt", true);
  return prompt;
}

}  // namespace inferometer::sim
