#include "wire/openai.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/json_text.hpp"
#include "json/view.hpp"
#include "wire/apis.hpp"
#include "wire/body_fields.hpp"
#include "wire/endings.hpp"

namespace inferometer::wire {
namespace {

void read_call(const json::View& json, Event& event) {
  const json::View function = json["function"];
  ToolCall& call = event.call(json["index"].count(), json["id"].text(), function["name"].text());
  event.add_to_call(call.name, function["name"].text());
  event.add_to_call(call.arguments, function["arguments"].text());
}

// Providers spell it in many ways, all of which start alike.
bool names_reasoning(std::string_view name) {
  constexpr std::array not_text{"signature", "encrypted", "opaque", "effort", "_id"};
  const bool is_about_it =
      name.starts_with("reason") || name.starts_with("think") || name.starts_with("thought");
  return is_about_it && std::ranges::none_of(not_text, [&](const char* end) { return name.ends_with(end); });
}

// A text, or lists and objects around texts.
void read_reasoning(const json::View& json, Event& event) {
  event.add_reasoning(json.text());
  json.for_each([&](const json::View& item) { read_reasoning(item, event); });
  json.for_each_member([&](std::string_view key, const json::View& value) {
    if (key == "text" || key == "summary" || key == "content" || names_reasoning(key))
      read_reasoning(value, event);
    if (value && (key == "summary" || key == "data")) event.earlier.hides_reasoning = true;
  });
}

void read_part(const json::View& part, Event& event) {
  if (names_reasoning(part["type"].text())) {
    read_reasoning(part, event);
  } else {
    event.add_answer(part.is_text() ? part.text() : part["text"].text());
  }
}

// Whether `text` is all of `before` again, and too long to be a few tokens that happen to match.
bool repeats(std::string_view text, std::string_view before, const Event& event) {
  const std::int64_t fewest_pieces = event.finish_reason.empty() ? 8 : 2;
  return text.size() >= shortest_repeat && text == before && event.earlier.pieces >= fewest_pieces;
}

void add_unless_repeated(std::string_view text, Event& event) {
  const std::vector<TextSpan>& reasoning = event.earlier.reasoning;
  const std::size_t answer = reasoning.empty() ? 0 : reasoning.back().end;
  if (!repeats(text, std::string_view{event.text}.substr(answer), event)) event.add_answer(text);
}

// The event's own reasoning is the text from `start` on.
void drop_repeated_reasoning(std::size_t start, Event& event) {
  std::vector<TextSpan>& spans = event.earlier.reasoning;
  const std::string_view all = event.text;
  const TextSpan first = spans.front();
  if (!repeats(all.substr(start), all.substr(first.start, std::min(first.end, start) - first.start), event))
    return;
  event.text.resize(start);
  event.has_output = false;
  spans.back().end = start;
  if (spans.back().start == start) spans.pop_back();
}

void read_finish_reason(const json::View& choice, Event& event) {
  const json::View json = choice["finish_reason"];
  if (!json) return;
  const std::string_view reason = json.is_text() ? json.text() : json["type"].text();
  if (reason.empty() && !json.is_text()) event.failed = true;
  // Some servers write the word in place of null.
  if (!reason.empty() && reason != "null") event.finish_reason = reason;
  // A gateway calls whatever it does not know a stop.
  const std::string_view native = choice["native_finish_reason"].text();
  if (reason == "stop" && !native.empty() && !is_proper_finish(native)) event.finish_reason = native;
}

// A stream's delta, or a whole reply's message.
void read_message(const json::View& message, Event& event) {
  // Some servers send the same reasoning under several names.
  const std::size_t before = event.text.size();
  message.for_each_member([&](std::string_view key, const json::View& value) {
    if (key == "role") event.has_role = value.is_text();
    if (event.text.size() == before && names_reasoning(key)) read_reasoning(value, event);
  });
  const bool has_reasoning = event.text.size() > before;
  if (has_reasoning) drop_repeated_reasoning(before, event);

  const json::View content = message["content"];
  event.has_empty_text = content.is_text() && content.text().empty();
  add_unless_repeated(content.text(), event);
  content.for_each([&](const json::View& part) {
    if (!has_reasoning || !names_reasoning(part["type"].text())) read_part(part, event);
  });
  event.add_refusal(message["refusal"].text());
  message["tool_calls"].for_each([&](const json::View& call) { read_call(call, event); });
  const json::View older_call = message["function_call"];
  event.add_answer(older_call["name"].text());
  event.add_answer(older_call["arguments"].text());
}

void read_choice(const json::View& choice, Event& event) {
  Earlier& earlier = event.earlier;
  event.has_choice = true;
  if (choice["error"]) event.failed = true;
  read_finish_reason(choice, event);
  if (const json::View delta = choice["delta"]) {
    read_message(delta, event);
    earlier.pieces += event.has_output ? 1 : 0;
  } else if (const json::View text = choice["text"]) {
    add_unless_repeated(text.text(), event);
    earlier.pieces += event.has_output ? 1 : 0;
  } else if (earlier.pieces == 0) {  // After pieces, a whole message only repeats them.
    read_message(choice["message"], event);
  }
  if (const std::int64_t ids = choice["token_ids"].size(); ids > 0)
    event.tokens_so_far = earlier.output_tokens += ids;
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

void write_completion_prompt(const Request& request, BodyFields& body) {
  body.add_prompt(request, "prompt", "prompt");
}

void write_chat_prompt(const Request& request, BodyFields& body) {
  Message storage;
  body.add("messages",
           [&](std::string& out) { append_list(out, conversation_of(request, storage), append_message); });
}

using Count = std::optional<std::int64_t>;

bool has(std::string_view key, std::string_view word) { return key.find(word) != std::string_view::npos; }

struct Details {
  Count cached, cache_writes, reasoning;

  // A count may come under several names, of which a gateway fills some with zeros.
  void take(std::string_view key, const json::View& value) {
    if (!has(key, "token")) return;
    if (has(key, "reasoning") || has(key, "thinking") || has(key, "thought")) {
      reasoning = std::max(reasoning, value.count());
    } else if (has(key, "cache_creation") || has(key, "cache_write")) {
      cache_writes = std::max(cache_writes, value.count());
    } else if ((has(key, "cached") && !has(key, "uncached")) || has(key, "cache_hit") ||
               has(key, "cache_read")) {
      cached = std::max(cached, value.count());
    }
  }
};

}  // namespace

std::string messages_json(std::span<const Message> messages) {
  std::string json;
  append_list(json, messages, append_message);
  return json;
}

void read_openai_event(const json::View& json, Event& event) {
  const json::View choices = json["choices"];
  event.recognized = choices.size() > 0;
  choices.for_each([&](const json::View& choice) { read_choice(choice, event); });
  const json::View timings = json["timings"];  // llama.cpp
  if (!event.tokens_so_far) event.tokens_so_far = timings["predicted_n"].count();
  if (const json::View usage = usage_in(json)) {
    read_usage(usage, event);
    if (!event.usage.cached_tokens) event.usage.cached_tokens = timings["cache_n"].count();
  }
  // SGLang's, if it is asked for them.
  if (const json::View tiers = json["sglext"]["cached_tokens_details"]; tiers && !event.usage.cached_tokens) {
    event.usage.cached_tokens = tiers["device"].count().value_or(0) + tiers["host"].count().value_or(0) +
                                tiers["storage"].count().value_or(0);
  }
}

const Api completion_api{.type = ApiType::completion,
                         .write_prompt = write_completion_prompt,
                         .read_event = read_openai_event,
                         .ends_with_done = true};
const Api chat_api{.type = ApiType::chat,
                   .write_prompt = write_chat_prompt,
                   .read_event = read_openai_event,
                   .ends_with_done = true};

json::View usage_in(const json::View& json) {
  if (const json::View usage = json["usage"]) return usage;
  json::View usage = json["x_groq"]["usage"];
  json["choices"].for_each([&](const json::View& choice) {
    if (!usage) usage = choice["usage"];
  });
  return usage;
}

void read_usage(const json::View& usage, Event& event) {
  Count prompt;
  Count completion;
  Count total;
  Details details;
  usage.for_each_member([&](std::string_view key, const json::View& value) {
    if (key == "prompt_tokens" || key == "input_tokens") {
      prompt = std::max(prompt, value.count());
    } else if (key == "completion_tokens" || key == "output_tokens") {
      completion = std::max(completion, value.count());
    } else if (key == "total_tokens") {
      total = value.count();
    } else if (key.ends_with("_details")) {
      value.for_each_member(
          [&](std::string_view inner, const json::View& count) { details.take(inner, count); });
    } else {
      details.take(key, value);
    }
  });
  std::int64_t excess = prompt && completion && total > 0 ? *total - *prompt - *completion : 0;
  const std::int64_t reasoning = details.reasoning.value_or(0);
  const std::int64_t cached = details.cached.value_or(0);
  const std::int64_t in_cache = cached + details.cache_writes.value_or(0);
  if (completion && reasoning > 0 && (excess == reasoning || reasoning > *completion)) {
    *completion += reasoning;
    if (excess == reasoning) excess = 0;
  }
  if (prompt && in_cache > 0 && (excess == in_cache || cached > *prompt)) {
    *prompt += in_cache;
    if (excess == in_cache) excess = 0;
  }
  event.usage = {prompt, completion, details.cached, details.reasoning};
  event.unexplained_tokens = excess;
}

}  // namespace inferometer::wire
