#include "wire/remedy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <vector>

#include "base/text.hpp"
#include "model/dialect.hpp"
#include "wire/api.hpp"
#include "wire/json_fields.hpp"

namespace inferometer::wire {
namespace {

struct Remedy {
  std::string field, advice;
};

bool is_in_name(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

// A field that stands as a key does not count, since some servers quote the whole body.
bool mentions(std::string_view message, std::string_view field) {
  for (std::size_t at = message.find(field); at != npos; at = message.find(field, at + 1)) {
    const std::string_view rest = message.substr(at + field.size());
    if ((at > 0 && is_in_name(message[at - 1])) || (!rest.empty() && is_in_name(rest.front()))) continue;
    if (!rest.starts_with("\":") && !rest.starts_with("\\\":") && !rest.starts_with("':")) return true;
  }
  return false;
}

bool says_unknown(std::string_view message) {
  const std::string text = lower_case(message);
  return std::ranges::any_of(name_list("unsupported", "not supported", "unrecognized", "unknown",
                                       "unexpected", "not permitted", "not allowed"),
                             [&](std::string_view words) { return text.find(words) != npos; });
}

std::string removal_of(std::string_view field) {
  return fmt::format("api.extra_body: {{{}: null}} leaves it out", field);
}

std::string limit_advice(const Plan& plan, std::string_view key) {
  if (plan.api.type != ApiType::chat) return removal_of(key);
  return key == "max_tokens" ? "server.type: openai sends max_completion_tokens in its place"
                             : "server.type: generic sends max_tokens in its place";
}

std::vector<Remedy> remedies(const Plan& plan, bool for_unknown_field) {
  const Dialect dialect = dialect_of(plan.server.type, plan.api.type);
  const json::Value extra = parse_extra_body(plan.api.extra_body);
  std::vector<Remedy> list;
  for (const json::Value& field : extra.children) {
    if (field.is_set() && !field.key.empty())
      list.push_back({field.key, "change or remove it in api.extra_body"});
  }
  const auto add = [&](bool is_sent, const std::string& field, std::string advice) {
    if (is_sent && !extra.find(field)) list.push_back({field, std::move(advice)});
  };
  add(dialect.ignore_eos && plan.server.ignore_eos, "ignore_eos",
      "server.ignore_eos: false leaves it out, as does the right server.type");
  add(plan.load.cache.mode == CacheMode::fresh && plan.load.cache.place == SaltPlace::cache_salt,
      "cache_salt", removal_of("cache_salt") + ", and the prompts are salted instead");
  add(dialect.stream_options && plan.api.streaming, "stream_options", removal_of("stream_options"));
  add(dialect.add_special_tokens, "add_special_tokens", removal_of("add_special_tokens"));
  if (!plan.api.response_format.empty()) {
    add(true, api_for(plan.api.type).translate_field({"response_format", plan.api.response_format}).key,
        "change or remove api.response_format");
  }
  if (plan.api.structured_output) {
    for (const char* field :
         {"response_format", "structured_outputs", "guided_json", "guided_regex", "guided_choice",
          "guided_grammar", "guided_decoding_backend", "json_schema", "ebnf"}) {
      add(true, field, "change the constraint or the style of api.structured_output");
    }
  }
  // Messages about a context that is too short also speak of these.
  if (!for_unknown_field) return list;
  const std::string limit{dialect.limit_key};
  add(!limit.empty(), limit, limit_advice(plan, limit));
  add(plan.api.streaming, "stream", "api.streaming: false asks for whole replies");
  const auto has_rows = [](const DataPlan& data) { return data.type == DataType::file; };
  if (has_rows(plan.data) || std::ranges::any_of(plan.data.mix, has_rows)) {
    for (const char* field : {"tools", "tool_choice", "temperature", "top_p", "top_k", "seed", "stop"}) {
      add(true, field, "if the dataset's rows have it, " + removal_of(field));
    }
  }
  return list;
}

// Some servers refuse a streaming request in an event, under status 200.
bool is_refusal(const RequestError& error) {
  if (error.type == "ServerError") return mentions(error.message, "400") || mentions(error.message, "422");
  return error.type == "HTTP Error 400" || error.type == "HTTP Error 422";
}

}  // namespace

std::optional<std::string> remedy_for(const RequestError& error, const Plan& plan) {
  if (!is_refusal(error)) return std::nullopt;
  std::string text;
  for (const Remedy& remedy : remedies(plan, says_unknown(error.message))) {
    if (!mentions(error.message, remedy.field)) continue;
    text += fmt::format("{}the server objects to \"{}\": {}", text.empty() ? "" : "; ",
                        printable(remedy.field), remedy.advice);
  }
  return text.empty() ? std::nullopt : std::optional{text};
}

}  // namespace inferometer::wire
