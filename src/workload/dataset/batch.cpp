#include "workload/dataset/batch.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.hpp"

namespace inferometer::workload {
namespace {

// Empty for completions and chats, whose prompts any API can take.
std::string_view api_of(std::string_view url) {
  const std::string_view route = url.substr(0, url.find('?'));
  if (route.empty() || route.ends_with("/completions")) return {};
  if (route.ends_with("/embeddings")) return "embeddings";
  if (route.ends_with("/responses")) return "responses";
  if (route.ends_with("/messages")) return "anthropic_messages";
  throw BadRow{fmt::format("it is a request to {}, which no api.type calls", excerpt(url, 60))};
}

// The Responses API's messages and their parts, as chat spells them.
void respell_items(JsonValue& input) {
  for (JsonValue& item : input.children) {
    std::erase_if(item.children, [](const JsonValue& member) { return member.key == "type"; });
    const auto content = std::ranges::find(item.children, "content", &JsonValue::key);
    if (content == item.children.end()) continue;
    for (JsonValue& part : content->children) {
      const auto type = std::ranges::find(part.children, "type", &JsonValue::key);
      if (type == part.children.end()) continue;
      if (type->text == "input_text" || type->text == "output_text") type->text = "text";
      if (type->text == "input_image") type->text = "image_url";
    }
  }
}

}  // namespace

bool is_batch_request(const JsonValue& object) {
  return object["body"].is_object() || (object["custom_id"].is_set() && object["params"].is_object());
}

JsonValue open_batch_request(const JsonValue& object, Row& row) {
  const bool is_anthropic = !object["body"].is_object();
  row.api = is_anthropic ? "anthropic_messages" : api_of(object["url"].text);
  row.is_whole_request = true;
  row.used.emplace_back(is_anthropic ? "Anthropic batch requests" : "OpenAI batch requests");
  JsonValue body = object[is_anthropic ? "params" : "body"];
  // The config decides these.
  std::erase_if(body.children, [](const JsonValue& member) {
    return member.key == "model" || member.key == "stream" || member.key == "stream_options";
  });
  const JsonValue& prompts = body["prompt"];
  if (prompts.children.size() > 1 && prompts.children.front().is_text())
    throw BadRow{"it holds several prompts; give each a row of its own"};
  for (JsonValue& member : body.children) {
    const bool has_texts = member.is_list() && !member.children.empty() && member.children.front().is_text();
    // The list is sent as it is, and its texts are joined only to be counted.
    if (row.api == "embeddings" && member.key == "input" && has_texts)
      row.fields.push_back({"input", member.json()});
    if (row.api != "responses") continue;
    if (member.key == "instructions") member.key = "system";
    if (member.key != "input" || !member.is_list()) continue;
    member.key = "messages";
    respell_items(member);
  }
  return body;
}

}  // namespace inferometer::workload
