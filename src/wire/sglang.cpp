#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/json_text.hpp"
#include "json/view.hpp"
#include "wire/apis.hpp"
#include "wire/body_fields.hpp"
#include "wire/json_fields.hpp"

namespace inferometer::wire {
namespace {

// Events hold the whole reply so far, unless the server is set to send only what is new. Some versions send
// the whole text beside only the new ids.
std::string_view new_text(const json::View& json, std::int64_t total, Event& event) {
  const std::string_view text = json["text"].text();
  const std::string_view before = event.text;
  Earlier& earlier = event.earlier;
  const bool has_all_ids = total > 0 && json["output_ids"].size() == total;
  const bool may_repeat_a_token = text == before && earlier.output_tokens == 1 && total > 1;
  const bool extends = text.starts_with(before) && !may_repeat_a_token;
  if (extends && !before.empty()) ++earlier.cumulative_events;
  // The last text may be shorter than the one before it, having lost a stop word.
  const bool is_cumulative = has_all_ids || extends || earlier.cumulative_events >= 2;
  return is_cumulative ? text.substr(std::min(before.size(), text.size())) : text;
}

void write_sglang_prompt(const Request& request, BodyFields& body) {
  body.add_prompt(request, "text", "input_ids");
  if (const auto images = std::ranges::find(request.fields, "image_data", &JsonField::key);
      images != request.fields.end())
    body.add_json(images->key, images->json);
  if (!request.tags.adapter.empty()) body.add_text("lora_path", request.tags.adapter);
}

JsonField translate_sglang_field(const JsonField& field) {
  if (field.key == "tools" || field.key == "tool_choice") {
    throw Error{fmt::format("a request has \"{}\", which api.type sglang_generate does not take", field.key),
                "use api.type: chat, or data.use_chat_template: true"};
  }
  if (field.key == "min_tokens") return {"min_new_tokens", field.json};
  if (field.key == "seed") return {"sampling_seed", field.json};
  if (field.key != "response_format") return field;
  const json::Value format = parse_field(field);
  if (format["type"].text == "text") return {"json_schema", "null"};
  const json::Value& schema = format["json_schema"]["schema"];
  return {"json_schema", json_string(schema.is_set() ? schema.json() : R"({"type": "object"})")};
}

void read_sglang_event(const json::View& json, Event& event) {
  const json::View meta = json["meta_info"];
  if (!meta) return;
  event.recognized = true;
  event.usage = {.prompt_tokens = meta["prompt_tokens"].count(),
                 .completion_tokens = meta["completion_tokens"].count(),
                 .cached_tokens = meta["cached_tokens"].count(),
                 .reasoning_tokens = meta["reasoning_tokens"].count()};
  const std::int64_t total = event.usage.completion_tokens.value_or(0);
  event.add_answer(new_text(json, total, event));
  // A token may have no text: half a character, or any token of a server without a tokenizer.
  if (total > event.earlier.output_tokens) {
    event.has_output = event.has_answer = true;
    event.earlier.output_tokens = total;
  }
  const json::View finish = meta["finish_reason"];
  event.finish_reason = finish["type"] ? finish["type"].text() : finish.text();
  event.failed = event.finish_reason == "abort" && finish["message"];
}

}  // namespace

const Api sglang_api{ApiType::sglang_generate, write_sglang_prompt, translate_sglang_field,
                     read_sglang_event};

}  // namespace inferometer::wire
