#include "traces/log_body.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/among.hpp"
#include "base/names.hpp"
#include "base/text.hpp"

namespace inferometer::workload {
namespace {

constexpr auto prompt_keys = name_list("messages", "prompt", "input");
constexpr auto body_holders = name_list("request_body", "body", "request", "proxy_server_request", "payload");
constexpr auto output_limit_keys = name_list("max_completion_tokens", "max_tokens", "max_output_tokens");

// What is taken of a row that has the request's members beside its own, or of LiteLLM's `model_parameters`.
constexpr auto members_of_flat_row =
    name_list("messages", "prompt", "input", "system", "instructions", "tools", "tool_choice",
              "response_format", "temperature", "top_p", "stop", "reasoning_effort", "chat_template_kwargs",
              "max_completion_tokens", "max_tokens", "max_output_tokens");

// A body may hold credentials under any name, so only these texts, lists and objects are sent.
constexpr auto sent_members = name_list(
    "model", "user", "suffix", "functions", "function_call", "text", "reasoning", "thinking", "output_config",
    "verbosity", "prediction", "stop_sequences", "stop_token_ids", "bad_words", "logit_bias",
    "structured_outputs", "cache_salt", "prompt_cache_key", "encoding_format", "truncation");
// They would put several replies, or the prompt, in one.
constexpr auto multiplying_members = name_list("n", "best_of", "echo");

bool is_sent(const json::Value& member) {
  const std::string& key = member.key;
  if (is_among(key, multiplying_members) || is_among(key, output_limit_keys) || key.starts_with("litellm_"))
    return false;
  return member.is_number() || member.kind == json::Value::Kind::boolean ||
         is_among(key, members_of_flat_row) || is_among(key, sent_members) || key.starts_with("guided_");
}

// A table, and nginx, hold JSON as text.
void open_text(json::Value& value, LogBody& found) {
  const std::string_view text = trim(value.text);
  if (!value.is_text() || (!text.starts_with('{') && !text.starts_with('['))) return;
  if (std::optional<json::Value> inner = json::try_parse(text, {.mending = json::Mending{}})) {
    inner->key = std::move(value.key);
    value = std::move(*inner);
  } else {
    found.problem = "is not JSON, or was cut short";
  }
}

json::Value* member_named(json::Value& object, std::string_view key) {
  const auto member = std::ranges::find(object.children, key, &json::Value::key);
  return object.is_object() && member != object.children.end() ? &*member : nullptr;
}

json::Value* prompt_in(json::Value& body) {
  for (const std::string_view key : prompt_keys) {
    json::Value* prompt = member_named(body, key);
    if (prompt &&
        (prompt->is_list() ? !prompt->children.empty() : prompt->is_text() && !prompt->text.empty()))
      return prompt;
  }
  return nullptr;
}

json::Value* whole_body_in(json::Value& row, LogBody& found, int depth = 0) {
  for (const std::string_view key : body_holders) {
    json::Value* held = member_named(row, key);
    if (!held) continue;
    open_text(*held, found);
    if (prompt_in(*held)) return held;
    if (json::Value* inner = depth == 0 ? whole_body_in(*held, found, 1) : nullptr) return inner;
  }
  return nullptr;
}

json::Value* body_at(json::Value& row, std::string_view path, LogBody& found) {
  json::Value* body = member_named(row, path);
  if (const std::size_t dot = path.find('.'); !body && dot != npos) {
    json::Value* outer = member_named(row, path.substr(0, dot));
    return outer ? body_at(*outer, path.substr(dot + 1), found) : nullptr;
  }
  if (body) open_text(*body, found);
  return body;
}

json::Value flat_body(json::Value& row, LogBody& found) {
  json::Value body = json::object();
  for (json::Value* holder : {member_named(row, "model_parameters"), &row}) {
    if (!holder) continue;
    open_text(*holder, found);
    for (json::Value& member : holder->children) {
      if (!member.is_set() || !is_among(member.key, members_of_flat_row)) continue;
      const bool is_prose = member.key == "prompt" || member.key == "input" || member.key == "system" ||
                            member.key == "instructions" || member.key == "stop";
      if (!is_prose && member.is_text()) {
        if (auto inner = json::try_parse(member.text))
          member = {inner->kind, member.key, inner->text, inner->children};
      }
      const std::string key = member.key;
      body.put(key, std::move(member));
    }
  }
  return body;
}

ApiType api_of_body(const json::Value& body, const json::Value& row) {
  if (body["messages"].is_set()) return body["system"].is_set() ? ApiType::anthropic_messages : ApiType::chat;
  if (body["prompt"].is_set()) return ApiType::completion;
  const bool embeds = body["encoding_format"].is_set() || body["dimensions"].is_set() ||
                      row["response"]["object"].text == "list" ||
                      lower_case(body["model"].text + row["model"].text).find("embed") != npos;
  return embeds ? ApiType::embeddings : ApiType::responses;
}

// LiteLLM files every API's prompt under "messages", and a text as one user's message.
void rename_messages(json::Value& prompt, ApiType api) {
  if (prompt.key != "messages" || api == ApiType::chat || api == ApiType::anthropic_messages) return;
  if (!takes_messages(api) && prompt.is_list() && prompt.children.front().is_object())
    prompt = json::Value{prompt.children.front()["content"]};
  prompt.key = api == ApiType::completion ? "prompt" : "input";
}

}  // namespace

bool is_prompt_key(std::string_view key) { return is_among(key, prompt_keys); }

LogBody find_body(json::Value row, std::string_view column, std::optional<ApiType> api) {
  LogBody found{.api = api};
  json::Value* whole = column.empty() ? whole_body_in(row, found) : body_at(row, column, found);
  if (!whole && !column.empty()) return found;
  json::Value body = whole ? std::move(*whole) : flat_body(row, found);
  json::Value* prompt = prompt_in(body);
  if (!prompt) return found;
  // A bare "prompt" beside a row's time is no sign of the API.
  if (!api && (whole || prompt->key != "prompt")) found.api = api_of_body(body, row);
  if (found.api) rename_messages(*prompt, *found.api);
  found.model = body["model"].text;
  found.user = body["user"].text;
  for (const std::string_view key : output_limit_keys) {
    if (found.output_limit == 0)
      found.output_limit = std::max<std::int64_t>(body[key].integer().value_or(0), 0);
  }
  // OpenAI's client sends these members beside the others.
  for (json::Value extra = body["extra_body"]; json::Value& member : extra.children) {
    if (extra.is_object() && !body.find(member.key)) body.children.push_back(std::move(member));
  }
  std::erase_if(body.children, std::not_fn(is_sent));
  found.json = body.compact();
  if (found.json.find("\"redacted-by-litellm\"") != npos || found.json.find("litellm_truncated") != npos) {
    found.json.clear();
    found.problem = "was redacted or cut short";
  }
  return found;
}

}  // namespace inferometer::workload
