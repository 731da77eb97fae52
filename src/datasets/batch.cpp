#include "datasets/row.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "model/routes.hpp"
#include "wire/as_written.hpp"

namespace inferometer::workload {
namespace {

using Kind = json::Value::Kind;

// Empty for completions and chats, whose prompts any API can take.
std::string_view api_of(std::string_view url) {
  const std::string_view route = url.substr(0, url.find('?'));
  if (route.empty()) return {};
  if (const std::optional<ApiType> type = api_at(route); type && traits_of(*type).only_server.empty()) {
    const ApiTraits& api = traits_of(*type);
    if (!api.reads_text())
      throw BadRow{fmt::format("it is a batch request for {}, which is not read", api.products)};
    return api.is_classic ? "" : api.name;
  }
  throw BadRow{fmt::format("it is a request to {}, which no api.type calls", excerpt(url, 60))};
}

// What a model reads of a block or an item, such as a tool's call or its result.
std::string counted_text(const json::Value& value) {
  if (!value.is_list() && !value.is_object()) return value.text;
  if (value["source"]["type"].text == "text") return value["source"]["data"].text;
  constexpr auto keys =
      name_list("text", "content", "name", "arguments", "input", "output", "thinking", "refusal");
  std::string text;
  for (const json::Value& inner : value.children) {
    if (value.is_object() && std::ranges::count(keys, inner.key) == 0) continue;
    text += inner.key == "input" && inner.is_object() ? inner.json() : counted_text(inner);
  }
  return text;
}

// Empty for any other block, and for an image that the server keeps.
std::string image_url_of(const json::Value& block) {
  if (block["type"].text == "input_image") return block["image_url"].text;
  if (block["type"].text != "image") return {};
  const json::Value& source = block["source"];
  if (!source["data"].is_text()) return source["url"].text;
  return fmt::format("data:{};base64,{}", source["media_type"].text, source["data"].text);
}

void read_block(const json::Value& block, Message& message, Row& row) {
  if (!block["type"].is_text()) throw BadRow{"a block of content has no type: " + excerpt(block.json(), 60)};
  // Room for a salt, which only a text can take.
  if (message.parts.empty() && !block["text"].is_text()) message.parts.emplace_back();
  const std::string url = image_url_of(block);
  if (url.empty()) {
    message.parts.push_back({.data = block["text"].is_text() ? block["text"].text : counted_text(block)});
    return;
  }
  const json::Value part = json::object({{"type", json::text("image_url")}, {"image_url", json::text(url)}});
  read_content({Kind::list, "content", "", {part}}, message, row);
}

// These APIs have more kinds of blocks than chat can spell, so what is read here is only counted and salted.
void read_as_written(const json::Value& item, Row& row) {
  Message message{item["role"].text};
  const json::Value& content = item["content"];
  if (!message.role.empty()) {
    if (!content.is_text() && !content.is_list())
      throw BadRow{R"(a message has no "content", or a null there)"};
    message.content = content.text;
    for (const json::Value& block : content.children) read_block(block, message, row);
  } else if (row.api != "responses" || !item["type"].is_text()) {
    throw BadRow{R"(a message needs "role" and "content": )" + excerpt(item.json(), 60)};
  } else if (std::ranges::count(row.messages, "user", &Message::role) == 0) {
    throw BadRow{
        fmt::format("its {} item comes before any user's message, so it goes on from a stored response",
                    excerpt(item["type"].text, 40))};
  } else {
    message = {item["type"].text.ends_with("_output") ? "tool" : "assistant", counted_text(item)};
  }
  const bool is_plain = content.is_text() && item.children.size() == 2 && item["role"].is_text();
  if (!is_plain) message.fields.push_back({std::string{wire::as_written_key}, item.json()});
  row.messages.push_back(std::move(message));
}

void take_messages(json::Value& body, std::string_view key, Row& row) {
  if (!body[key].is_list() || body[key].children.empty()) return;
  const bool has_system_blocks = body["system"].is_list();
  if (!body["system"].children.empty())
    read_as_written(json::object({{"role", json::text("system")}, {"content", body["system"]}}), row);
  for (const json::Value& item : body[key].children) read_as_written(item, row);
  std::erase_if(body.children, [&](const json::Value& member) {
    return member.key == key || (has_system_blocks && member.key == "system");
  });
}

}  // namespace

bool is_batch_request(const json::Value& object) {
  return object["body"].is_object() || (object["custom_id"].is_set() && object["params"].is_object());
}

json::Value open_batch_request(const json::Value& object, Row& row) {
  const bool is_anthropic = !object["body"].is_object();
  row.api = is_anthropic ? "anthropic_messages" : api_of(object["url"].text);
  row.is_whole_request = true;
  row.used.emplace_back(is_anthropic ? "Anthropic batch requests" : "OpenAI batch requests");
  json::Value body = object[is_anthropic ? "params" : "body"];
  // The config decides these.
  std::erase_if(body.children, [](const json::Value& member) {
    return member.key == "model" || member.key == "stream" || member.key == "stream_options";
  });
  const json::Value& prompts = body["prompt"];
  if (prompts.children.size() > 1 && prompts.children.front().is_text())
    throw BadRow{"it holds several prompts; give each a row of its own"};
  for (json::Value& member : body.children) {
    const bool has_texts = member.is_list() && !member.children.empty() && member.children.front().is_text();
    // The list is sent as it is, and its texts are joined only to be counted.
    if (row.api == "embeddings" && member.key == "input" && has_texts)
      row.fields.push_back({"input", member.json()});
  }
  if (row.api == "anthropic_messages") take_messages(body, "messages", row);
  if (row.api == "responses") take_messages(body, "input", row);
  // Beside a system message, instructions stay a field.
  const bool has_system = !row.messages.empty() && row.messages.front().role == "system";
  for (json::Value& member : body.children) {
    if (row.api == "responses" && member.key == "instructions" && !has_system) member.key = "system";
  }
  return body;
}

}  // namespace inferometer::workload
