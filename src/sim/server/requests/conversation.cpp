#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/json_text.hpp"
#include "base/text.hpp"
#include "expr/chat_template.hpp"
#include "sim/server/requests/fields.hpp"
#include "sim/server/requests/request.hpp"

namespace inferometer::sim {
namespace {

enum class Holds : std::uint8_t { text, reasoning, media, call, result };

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
    {Api::messages, "thinking", Holds::reasoning, "thinking"},
    {Api::messages, "image", Holds::media, "source"},
    {Api::messages, "document", Holds::media, "source"},
    {Api::messages, "tool_use", Holds::call, "input"},
    {Api::messages, "tool_result", Holds::result, "content"},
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

// A message as the chat API spells it, which is the only spelling that templates know.
struct ChatMessage {
  std::string role;
  std::string more_fields;  // JSON members, each after a comma.
  std::vector<std::string> texts, calls;
  std::string reasoning;

  void add_call(std::string_view id, std::string_view name, std::string_view arguments) {
    calls.push_back(fmt::format(R"({{"id":{},"type":"function","function":{{"name":{},"arguments":{}}}}})",
                                json_string(id), json_string(name), json_string(arguments)));
  }

  void append_to(std::string& json) const {
    json += fmt::format(R"({{"role":{},"content":[)", json_string(role));
    for (const std::string& text : texts) {
      json.append(&text == texts.data() ? "" : ",").append(R"({"type":"text","text":)");
      append_json_string(json, text);
      json += '}';
    }
    json += ']';
    if (!calls.empty()) json += fmt::format(R"(,"tool_calls":[{}])", fmt::join(calls, ","));
    if (!reasoning.empty()) json += R"(,"reasoning":)" + json_string(reasoning);
    json.append(more_fields) += '}';
  }
};

ChatMessage tool_result(std::string_view call_id) {
  return {"tool", R"(,"tool_call_id":)" + json_string(call_id)};
}

class Reader {
 public:
  explicit Reader(Api api) : api_{api} {}

  void add(ChatMessage message, const std::optional<Json>& content) {
    prompt_.texts.emplace_back();
    const std::size_t before = messages_.size();
    if (content) read_content(*content, message);
    const bool held_only_results = messages_.size() > before && message.texts.empty();
    if (!held_only_results) messages_.push_back(std::move(message));
  }

  void add_system(Json content) {
    add({"system"}, content);
    // vLLM puts nothing between these blocks.
    std::vector<std::string>& texts = messages_.back().texts;
    texts = {fmt::format("{}", fmt::join(texts, ""))};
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
      add({std::string{message.text("role")}, std::move(more)}, message.find("content"));
      if (const auto calls = message.find("tool_calls")) add_arguments(*calls);
    }
  }

  void add_input(Json input) {
    if (input.is_string()) {
      add({"user"}, input);
      return;
    }
    for (const Json value : as<Array>(input, "input", "a string or a list")) {
      const Fields item{value, "input[]"};
      const std::string_view type = item.text("type", "message");
      if (type == "message") {
        add({std::string{item.text("role")}}, item.require("content"));
      } else if (type == "function_call") {
        if (messages_.empty() || messages_.back().role != "assistant") messages_.push_back({"assistant"});
        messages_.back().add_call(item.text("call_id", ""), item.text("name", ""), item.text("arguments"));
        prompt_.texts.emplace_back(item.text("arguments"));
      } else if (type == "function_call_output") {
        add(tool_result(item.text("call_id", "")), item.require("output"));
      } else if (type != "reasoning") {
        refuse_kind("input", "an item", type);
      }
    }
    if (messages_.empty()) refuse("input", "cannot be empty");
  }

  Prompt finish() {
    std::string& json = prompt_.conversation.emplace().messages;
    for (const ChatMessage& message : messages_) message.append_to(json += json.empty() ? '[' : ',');
    json += ']';
    return std::move(prompt_);
  }

 private:
  // Where there is no template, a message is all its texts, with line ends between them.
  void add_plain(std::string_view piece) {
    std::string& text = prompt_.texts.back();
    text.append(text.empty() || piece.empty() ? "" : "\n").append(piece);
  }

  void add_arguments(Json calls) {
    if (!calls.is_array()) return;
    for (const Json call : Array{calls}) {
      std::string_view arguments;
      if (call["function"]["arguments"].get(arguments) == simdjson::SUCCESS) add_plain(arguments);
    }
  }

  // NOLINTNEXTLINE(misc-no-recursion): the JSON parser bounds the depth.
  void read_content(Json content, ChatMessage& message) {
    if (content.is_string()) {
      add_plain(message.texts.emplace_back(content.get_string().value()));
      return;
    }
    for (const Json item : as<Array>(content, "content", "a string or a list of parts")) {
      const Fields part{item, "content[]"};
      const PartType& type = type_of(part.text("type"));
      if (type.holds == Holds::text) {
        add_plain(message.texts.emplace_back(part.text(type.field)));
      } else if (type.holds == Holds::reasoning) {
        add_plain(part.text(type.field));
        message.reasoning += part.text(type.field);
      } else if (type.holds == Holds::call) {
        const std::string arguments = simdjson::minify(part.require(type.field));
        add_plain(arguments);
        message.add_call(part.text("id", ""), part.text("name", ""), arguments);
      } else if (type.holds == Holds::media) {
        if (!type.field.empty()) part.require(type.field);
        prompt_.has_media = true;
      } else {
        ChatMessage result = tool_result(part.text("tool_use_id", ""));
        if (const auto inner = part.find(type.field)) read_content(*inner, result);
        messages_.push_back(std::move(result));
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
  std::vector<ChatMessage> messages_;
};

// Templates know only the chat API's spelling of a tool.
std::string tools_json(Api api, Json list) {
  const auto tools = as<Array>(list, "tools", "a list");
  if (api == Api::chat) return simdjson::minify(tools);
  std::string json;
  for (const Json item : tools) {
    const Fields tool{item, "tools[]"};
    const auto json_of = [&](std::string_view name) {
      const auto value = tool.find(name);
      return value ? simdjson::minify(*value) : "null";
    };
    json += fmt::format(R"({}{{"function":{{"name":{},"description":{},"parameters":{},"strict":{}}}}})",
                        json.empty() ? "" : ",", json_string(tool.text("name", tool.text("type", ""))),
                        json_of("description"), json_of(api == Api::messages ? "input_schema" : "parameters"),
                        json_of("strict"));
  }
  return '[' + json + ']';
}

}  // namespace

Prompt read_conversation(Api api, const Fields& fields) {
  Reader reader{api};
  const auto system = fields.find(api == Api::responses ? "instructions" : "system");
  if (system && api != Api::chat) reader.add_system(*system);
  if (api == Api::responses) {
    reader.add_input(fields.require("input"));
  } else {
    reader.add_messages(fields.require("messages"));
  }
  Prompt prompt = reader.finish();
  Conversation& conversation = *prompt.conversation;
  if (const auto tools = fields.find("tools")) conversation.tools = tools_json(api, *tools);
  const auto kwargs = fields.find("chat_template_kwargs");
  const std::string_view effort = fields.text("reasoning_effort", "");
  if (kwargs || !effort.empty()) {
    conversation.variables = expr::template_variables(
        kwargs ? simdjson::minify(Fields{*kwargs, "chat_template_kwargs"}.all()) : "",
        effort.empty() ? "" : json_string(effort));
  }
  conversation.add_generation_prompt = fields.flag("add_generation_prompt", true);
  return prompt;
}

}  // namespace inferometer::sim
