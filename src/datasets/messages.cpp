#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/base64.hpp"
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/json_text.hpp"
#include "base/text.hpp"
#include "datasets/columns.hpp"
#include "datasets/row.hpp"
#include "prompts/media/media.hpp"

namespace inferometer::workload {
namespace {

std::string role_of_speaker(std::string_view speaker) {
  constexpr auto assistants = name_list("gpt", "assistant", "chatgpt", "bing", "bard", "model", "bot");
  const std::string name = lower_case(speaker);
  if (name == "system") return "system";
  return std::ranges::count(assistants, name) > 0 ? "assistant" : "user";
}

// `url` is a link, or a data URL.
void add_media(MediaKind kind, std::string url, Message& message, Row& row) {
  constexpr std::string_view scheme = "data:";
  constexpr std::string_view marker = ";base64,";
  ContentPart part{.media = kind, .data = std::move(url)};
  MediaInfo info{.kind = kind};
  if (const std::size_t at = part.data.find(marker);
      part.data.starts_with(scheme) && at != std::string::npos) {
    part.mime_type = part.data.substr(scheme.size(), at - scheme.size());
    part.data.erase(0, at + marker.size());
    const std::optional<std::string> bytes = decode_base64(part.data);
    if (!bytes || part.mime_type.empty()) throw BadRow{"a data URL needs a type and valid base64"};
    info.bytes = std::ssize(*bytes);
    if (const auto facts = kind == MediaKind::image ? inspect_image(*bytes) : std::nullopt) {
      info.width = facts->width;
      info.height = facts->height;
    }
  }
  message.parts.push_back(std::move(part));
  row.media.push_back(info);
}

void note_unused(const json::Value& object, std::initializer_list<std::string_view> used, Row& row) {
  for (const json::Value& member : object.children) {
    if (member.is_set() && std::ranges::count(used, member.key) == 0) row.unused.push_back(member.key);
  }
}

// A text, or the texts of blocks as Anthropic, OpenAI and OpenRouter record them.
std::string reasoning_in(const json::Value& value) {
  if (value.is_text()) return value.text;
  std::string text;
  for (const json::Value& inner : value.children) {
    const bool holds_text = inner.key == "text" || inner.key == "summary" || names_reasoning(inner.key);
    if (value.is_list() || holds_text) text += reasoning_in(inner);
  }
  return text;
}

bool is_reasoning(const JsonField& field) { return names_reasoning(field.key); }

// Datasets keep notes on each message, such as its language or its author's country. Those are not for the
// server, and a strict one refuses any member that it does not know.
void read_member(const json::Value& member, Message& message, Row& row) {
  constexpr auto sent = name_list("name", "tool_calls", "tool_call_id", "function_call", "reasoning",
                                  "reasoning_content", "cache_control", "prefix", "partial");
  if (row.is_whole_request) {
    message.fields.push_back({member.key, member.json()});
  } else if (std::ranges::count(sent, member.key) > 0) {
    // A table gives every message every member, if only an empty one.
    const json::Value value = member.key == "tool_calls" ? unpacked(member) : member;
    if (!value.text.empty() || !value.children.empty()) message.fields.push_back({member.key, value.json()});
  } else if (!names_reasoning(member.key)) {
    row.unused.push_back(member.key);
  }
}

std::string read_media_file(MediaKind kind, const std::string& name, const std::string& folder) {
  std::error_code ignored;
  for (const auto& path : {std::filesystem::path{folder} / name, std::filesystem::path{name}}) {
    if (!std::filesystem::is_regular_file(path, ignored)) continue;
    try {
      return read_file(path, max_row_bytes);
    } catch (const Error& error) {
      throw BadRow{fmt::format("the {} {}: {}", name_of(kind), name, error.diagnostics().front().problem)};
    }
  }
  throw BadRow{
      fmt::format("the {} \"{}\" is not a link, a data URL or a file", name_of(kind), excerpt(name, 80))};
}

void read_image(const json::Value& image, const std::string& folder, Message& message, Row& row) {
  for (const json::Value& inner : (image.is_list() ? image : image["contents"]).children)
    read_image(inner, folder, message, row);
  if (image.is_list() || image["contents"].is_list()) return;
  const std::string& name =
      image.is_object() ? image[image["url"].is_set() ? "url" : "path"].text : image.text;
  if (name.starts_with("http://") || name.starts_with("https://") || name.starts_with("data:")) {
    add_media(MediaKind::image, name, message, row);
    return;
  }
  const json::Value& inline_bytes = image["bytes"];
  std::optional<MediaItem> item =
      image_item(inline_bytes.is_text() ? decode_base64(inline_bytes.text).value_or("")
                                        : read_media_file(MediaKind::image, name, folder));
  if (!item) throw BadRow{"an image is not a whole JPEG, PNG or WebP file"};
  message.parts.push_back(std::move(item->parts.front()));
  row.media.push_back(item->info);
}

// A path, or {"bytes": base64}.
void read_audio(const json::Value& audio, Message& message, Row& row) {
  const std::string bytes =
      audio["bytes"].is_text()
          ? decode_base64(audio["bytes"].text).value_or("")
          : read_media_file(MediaKind::audio, audio.is_object() ? audio["path"].text : audio.text, "");
  const std::optional<AudioFacts> facts = inspect_audio(bytes);
  if (!facts) throw BadRow{"an audio clip is not a WAV, FLAC, Ogg or MP3 file"};
  message.parts.push_back({MediaKind::audio, base64(bytes), std::string{facts->mime_type}});
  row.media.push_back({.kind = MediaKind::audio, .bytes = std::ssize(bytes), .seconds = facts->seconds});
}

void read_part(const json::Value& part, Message& message, Row& row) {
  const std::string& type = part["type"].text;
  const json::Value& body = part[type];
  const json::Value& url = body.is_object() ? body["url"] : body;
  const auto kind =
      type.ends_with("_url") ? from_name<MediaKind>(type.substr(0, type.size() - 4)) : std::nullopt;
  if (names_reasoning(type)) {
    add_reasoning(reasoning_in(part), message);
    return;
  }
  if (type == "image" && body.is_set()) {
    read_image(body, "", message, row);
    return;
  }
  if (type == "audio" && body.is_set()) {
    read_audio(body, message, row);
    return;
  }
  if (type == "text" && body.is_text()) {
    message.parts.push_back({.data = body.text});
  } else if (kind && url.is_text()) {
    add_media(*kind, url.text, message, row);
  } else if (type == "input_audio" && body["data"].is_text() && body["format"].is_text()) {
    add_media(MediaKind::audio,
              fmt::format("data:audio/{};base64,{}", body["format"].text, body["data"].text), message, row);
  } else {
    throw BadRow{
        fmt::format("this content part is not text, image_url, video_url, audio_url or input_audio: {}",
                    excerpt(part.json(), 60))};
  }
  note_unused(part, {"type", type}, row);
  note_unused(body, {"url", "data", "format"}, row);
}

Message read_message(json::Value turn, Row& row) {
  const bool is_share_gpt = turn["from"].is_text() && !turn["role"].is_set();
  if (!is_share_gpt && !turn["role"].is_text())
    throw BadRow{R"(a message needs "role" and "content", or "from" and "value": )" +
                 excerpt(turn.json(), 60)};
  if (is_share_gpt) row.kind = Row::Kind::conversation;
  Message message;
  message.role = is_share_gpt ? role_of_speaker(turn["from"].text) : turn["role"].text;
  const std::string_view content_key = is_share_gpt ? "value" : "content";
  bool has_content = false;
  for (json::Value& member : turn.children) {
    if (!member.is_set() || member.key == "role") continue;
    if (member.key != content_key) {
      if (!is_share_gpt) read_member(member, message, row);
    } else if (!std::exchange(has_content, true)) {
      read_content(std::exchange(member, {}), message, row);
    }
  }
  for (const json::Value& member : turn.children) {
    if (message.role == "assistant" && names_reasoning(member.key))
      add_reasoning(reasoning_in(member), message);
  }
  // Only a reply that calls a tool, or only reasons, can do without.
  if (!has_content && (message.role != "assistant" || generated_text(message).empty()))
    throw BadRow{fmt::format("a message has no \"{}\", or a null there", content_key)};
  return message;
}

}  // namespace

void read_messages(json::Value list, Row& row) {
  row.kind = list.children.empty() ? Row::Kind::conversation : Row::Kind::messages;
  for (json::Value& item : list.children) {
    item.key = list.key;
    json::Value turn = unpacked(std::move(item));
    if (!turn.is_list()) {
      row.messages.push_back(read_message(std::move(turn), row));
      continue;
    }
    // Arena datasets put each turn in a list of its own.
    for (json::Value& inner : turn.children) row.messages.push_back(read_message(std::move(inner), row));
  }
}

void read_content(json::Value content, Message& message, Row& row) {
  if (content.is_object()) throw BadRow{fmt::format("\"{}\" is an object, not text", content.key)};
  message.content += content.text;
  for (json::Value& item : content.children) {
    if (item.is_object() && !item["contents"].is_list()) {
      read_part(item, message, row);
      continue;
    }
    // aiperf lists texts, and may give each list a name.
    if (!item.is_text() && !item.is_object()) throw BadRow{fmt::format("\"{}\" is not text", content.key)};
    if (!message.content.empty()) message.content += '\n';
    read_content(item.is_object() ? item["contents"] : item, message, row);
  }
  if (!message.parts.empty() && !message.content.empty())
    message.parts.insert(message.parts.begin(), {.data = std::exchange(message.content, {})});
}

void read_images(json::Value images, const std::string& folder, Message& message, Row& row) {
  Message holder;
  read_image(unpacked(std::move(images)), folder, holder, row);
  if (holder.parts.empty()) return;
  if (!message.content.empty()) message.parts.push_back({.data = std::exchange(message.content, {})});
  message.parts.insert(message.parts.begin(), holder.parts.begin(), holder.parts.end());
}

bool says_nothing(const Message& message) {
  return trim(message.content).empty() && message.parts.empty() && message.fields.empty();
}

std::string text_of(const Message& message) {
  std::string text = message.content;
  for (const ContentPart& part : message.parts) {
    if (!part.media) text += part.data;
  }
  return text;
}

std::string generated_text(const Message& reply) {
  std::string text = text_of(reply);
  if (const auto field = std::ranges::find_if(reply.fields, is_reasoning); field != reply.fields.end()) {
    const std::string reasoning = reasoning_in(parse_json(field->json));
    if (text.find(trim(reasoning)) == std::string::npos) text.insert(0, reasoning + '\n');
  }
  for (const JsonField& field : reply.fields) {
    if (field.key == "tool_calls" || field.key == "function_call") text += field.json;
  }
  return text;
}

void add_reasoning(std::string_view reasoning, Message& reply) {
  if (!trim(reasoning).empty() && std::ranges::none_of(reply.fields, is_reasoning))
    reply.fields.push_back({"reasoning_content", json_string(reasoning)});
}

}  // namespace inferometer::workload
