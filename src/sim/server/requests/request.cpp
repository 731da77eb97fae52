#include "sim/server/requests/request.hpp"

#include <fmt/core.h>

#include <limits>

#include "sim/server/http_settings.hpp"
#include "sim/server/requests/fields.hpp"

namespace inferometer::sim {
namespace {

std::vector<TokenId> read_ids(Json value, std::string_view name, std::string_view expected) {
  std::vector<TokenId> ids;
  for (const Json item : as<Array>(value, name, expected)) {
    const auto id = as<std::uint64_t>(item, name, expected);
    if (id > std::numeric_limits<TokenId>::max()) refuse_type(name, expected);
    ids.push_back(static_cast<TokenId>(id));
  }
  return ids;
}

Prompt read_prompt(Json value, std::string_view name) {
  Prompt prompt;
  if (value.is_string()) {
    prompt.texts.emplace_back(value.get_string().value());
  } else {
    prompt.token_ids = read_ids(value, name, "a string, a list of token ids, or a list of either");
  }
  return prompt;
}

void read_prompts(const Fields& fields, std::string_view name, GenerationRequest& request) {
  request.prompt_field = name;
  request.add_special_tokens = fields.flag("add_special_tokens", true);
  const Json value = fields.require(name);
  Array batch;
  if (value.get(batch) != simdjson::SUCCESS || batch.size() == 0 || (*batch.begin()).is_number()) {
    request.prompts.push_back(read_prompt(value, name));
    return;
  }
  if (batch.size() > max_choices) refuse(name, fmt::format("holds more than {} prompts", max_choices));
  for (const Json item : batch) request.prompts.push_back(read_prompt(item, name));
}

void read_messages(Api api, const Fields& fields, GenerationRequest& request) {
  request.prompt_field = api == Api::responses ? "input" : "messages";
  request.add_special_tokens = fields.flag("add_special_tokens");
  request.prompts.push_back(read_conversation(api, fields));
}

void read_stops(const Fields& fields, GenerationRequest& request) {
  const auto value = fields.find(request.stop_field);
  if (!value) return;
  request.keeps_stop = fields.flag("include_stop_str_in_output") || fields.flag("no_stop_trim");
  if (value->is_string()) {
    request.stops.emplace_back(value->get_string().value());
    return;
  }
  constexpr std::string_view expected = "a string or a list of strings";
  for (const Json item : as<Array>(*value, request.stop_field, expected)) {
    request.stops.emplace_back(as<std::string_view>(item, request.stop_field, expected));
  }
}

struct SamplingNames {
  std::string_view max_tokens, min_tokens = "min_tokens", seed = "seed";
};

void read_sampling(const Fields& fields, const SamplingNames& names, GenerationRequest& request) {
  if (const auto limit = fields.count(names.max_tokens, 1)) request.limits.max_tokens = limit;
  request.limits.min_tokens = fields.count(names.min_tokens, 0).value_or(0);
  request.limits.ignore_eos = fields.flag("ignore_eos");
  request.choices_per_prompt = fields.count("n", 1).value_or(1);
  if (const auto seed = fields.find(names.seed))
    request.seed = as<std::int64_t>(*seed, names.seed, "a whole number");
  read_stops(fields, request);
}

void read_sampling_params(const Fields& fields, const SamplingNames& names, GenerationRequest& request) {
  const auto value = fields.find("sampling_params");
  if (!value) return;
  const Fields sampling{*value, "sampling_params"};
  refuse_unsupported(sampling);
  read_sampling(sampling, names, request);
}

void read_stream_options(const Fields& fields, ReplyOptions& options) {
  const auto value = fields.find("stream_options");
  if (!value) return;
  const Fields given{*value, "stream_options"};
  if (!options.stream && given.all().size() > 0) refuse("stream_options", "needs `stream` to be true");
  options.include_usage = given.flag("include_usage");
  options.continuous_usage = given.flag("continuous_usage_stats") && options.include_usage;
}

void read_openai(Api api, const Fields& fields, GenerationRequest& request) {
  if (api == Api::chat) {
    read_messages(api, fields, request);
  } else {
    read_prompts(fields, "prompt", request);
    request.limits.max_tokens = 16;
  }
  read_sampling(fields, {fields.find("max_completion_tokens") ? "max_completion_tokens" : "max_tokens"},
                request);
  if (request.choices_per_prompt > max_choices / std::ssize(request.prompts)) {
    refuse("n", fmt::format("asks for more than {} choices in all", max_choices));
  }
  read_stream_options(fields, request.options);
}

void read_token_request(const Fields& fields, GenerationRequest& request) {
  request.prompt_field = "token_ids";
  request.prompts.emplace_back().token_ids = read_token_ids(fields, request.prompt_field);
  request.limits.max_tokens = 16;
  read_sampling_params(fields, {"max_tokens"}, request);
  request.limits.ignore_eos = fields.flag("ignore_eos", request.limits.ignore_eos);
  read_stream_options(fields, request.options);
}

void read_sglang(const Fields& fields, GenerationRequest& request) {
  read_prompts(fields, fields.find("input_ids") ? "input_ids" : "text", request);
  if (request.prompts.size() > 1) {
    refuse(request.prompt_field, "holds several prompts, which the simulator does not support on this route");
  }
  request.limits.max_tokens = 128;
  read_sampling_params(fields, {"max_new_tokens", "min_new_tokens", "sampling_seed"}, request);
}

void read_embeddings(const Fields& fields, GenerationRequest& request) {
  read_prompts(fields, "input", request);
  const std::string_view format = fields.text("encoding_format", "float");
  if (format != "float" && format != "base64") refuse_type("encoding_format", "float or base64");
  request.options = {.dimensions = fields.count("dimensions", 1), .base64 = format == "base64"};
  if (request.options.dimensions > max_embedding_dimensions) {
    refuse_type("dimensions", fmt::format("at most {}", max_embedding_dimensions));
  }
}

// Each pair of the query and a document is a prompt.
void read_rerank(const Fields& fields, GenerationRequest& request) {
  constexpr std::string_view expected = "a list of strings";
  request.prompt_field = "documents";
  request.add_special_tokens = true;
  request.options = {.top_n = fields.count("top_n", 0).value_or(0)};
  const std::string query{fields.text("query")};
  const auto documents = as<Array>(fields.require("documents"), "documents", expected);
  if (documents.size() == 0 || documents.size() > max_choices)
    refuse("documents", fmt::format("must hold from 1 to {} texts", max_choices));
  const bool returns_documents = fields.flag("return_documents", true);
  for (const Json item : documents) {
    const std::string document{as<std::string_view>(item, "documents", expected)};
    request.prompts.push_back({.texts = {query, document}});
    if (returns_documents) request.options.documents.push_back(document);
  }
}

void read_cache_options(const Fields& fields, CacheOptions& options) {
  options.salt = fields.text("cache_salt", "");
  if (const auto value = fields.find("cache_hit_threshold")) {
    constexpr std::string_view expected = "a number from 0 to 1";
    options.hit_threshold = as<double>(*value, "cache_hit_threshold", expected);
    if (options.hit_threshold < 0 || options.hit_threshold > 1) refuse_type("cache_hit_threshold", expected);
  }
}

void read_transfer(Api api, const Fields& transfer, GenerationRequest& request) {
  request.cache.remote_prefill = transfer.flag("do_remote_prefill");
  request.options.remote_decode = transfer.flag("do_remote_decode");
  const bool can_hand_over = api == Api::completions || api == Api::chat || api == Api::token_ids;
  if (request.options.remote_decode && (request.options.stream || !can_hand_over))
    refuse("do_remote_decode", "needs a completion, a chat or token ids, not streamed");
}

GenerationRequest read_request(Api api, const Fields& fields) {
  if (api != Api::rerank) refuse_unsupported(fields);
  GenerationRequest request;
  request.options.stream = fields.flag("stream");
  request.format = read_format(api, fields);
  if (fields.find("model")) request.model = fields.text("model");
  read_cache_options(fields, request.cache);
  if (const auto value = fields.find("kv_transfer_params"))
    read_transfer(api, {*value, "kv_transfer_params"}, request);
  switch (api) {
    case Api::completions:
    case Api::chat:
      read_openai(api, fields, request);
      return request;
    case Api::messages:
      fields.require("max_tokens");
      request.stop_field = "stop_sequences";
      read_messages(api, fields, request);
      read_sampling(fields, {"max_tokens"}, request);
      break;
    case Api::responses:
      read_messages(api, fields, request);
      read_sampling(fields, {"max_output_tokens"}, request);
      break;
    case Api::sglang:
      read_sglang(fields, request);
      break;
    case Api::token_ids:
      read_token_request(fields, request);
      break;
    case Api::rerank:
      read_rerank(fields, request);
      break;
    case Api::transcriptions:  // Its body is not JSON.
      break;
    case Api::embeddings:
      read_embeddings(fields, request);
      break;
  }
  if (request.choices_per_prompt > 1) refuse_type("n", "1 on this route");
  return request;
}

}  // namespace

GenerationRequest parse_request(Api api, std::string_view body) {
  if (api == Api::transcriptions) return parse_transcription(body);
  // A parser keeps its buffers, which are many times a body's size, so a large body gets its own.
  thread_local simdjson::dom::parser kept;
  simdjson::dom::parser own;
  simdjson::dom::parser& parser = body.size() < (std::size_t{1} << 20U) ? kept : own;
  return read_request(api, parse_fields(parser, body));
}

GenerationRequest read_prompts_only(Api api, const Fields& fields) {
  for (const std::string_view name : {"chat_template", "continue_final_message", "documents"}) {
    const auto value = fields.find(name);
    if (value && simdjson::minify(*value) != "false") refuse(name, "is not supported by the simulator");
  }
  GenerationRequest request;
  if (api == Api::completions) {
    read_prompts(fields, "prompt", request);
  } else {
    read_messages(api, fields, request);
  }
  return request;
}

std::vector<TokenId> read_token_ids(const Fields& fields, std::string_view name) {
  return read_ids(fields.require(name), name, "a list of token ids");
}

}  // namespace inferometer::sim
