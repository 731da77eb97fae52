#include "sim/server/token_queries.hpp"

#include <fmt/format.h>

#include "base/json_text.hpp"
#include "sim/server/prompt_ids.hpp"
#include "sim/server/refusal.hpp"
#include "sim/server/requests/fields.hpp"

namespace inferometer::sim {
namespace {

using Ids = std::vector<TokenId>;

std::vector<Ids> ids_of_prompts(const Settings& settings, Api api, const Fields& fields) {
  const GenerationRequest request = read_prompts_only(api, fields);
  std::vector<Ids> prompts;
  prompts.reserve(request.prompts.size());
  for (const Prompt& prompt : request.prompts) prompts.push_back(prompt_ids(settings, request, prompt));
  return prompts;
}

std::string token_texts(const Tokenizer& tokenizer, const Ids& ids) {
  std::string list = "[";
  for (const TokenId id : ids) {
    if (list.size() > 1) list += ',';
    append_json_string(list, tokenizer.token_bytes(id));
  }
  return list + ']';
}

std::string tokenize(const Settings& settings, const Fields& fields) {
  const bool is_chat = fields.find("messages").has_value();
  if (is_chat && fields.find("prompt")) refuse("prompt", "cannot come with `messages`");
  if (!is_chat) fields.text("prompt");
  const Ids ids = ids_of_prompts(settings, is_chat ? Api::chat : Api::completions, fields).front();
  return fmt::format(R"({{"count":{},"max_model_len":{},"tokens":[{}],"token_strs":{}}})", ids.size(),
                     settings.max_model_len, fmt::join(ids, ","),
                     fields.flag("return_token_strs") ? token_texts(settings.tokenizer, ids) : "null");
}

std::string detokenize(const Settings& settings, const Fields& fields) {
  const Ids ids = read_token_ids(fields, "tokens");
  check_vocabulary(settings.tokenizer, ids, "tokens");
  return fmt::format(R"({{"prompt":{}}})",
                     json_string(settings.tokenizer.decode(ids, SpecialTokens::include)));
}

std::string render(const Settings& settings, Api api, const Fields& fields) {
  std::string items;
  for (const Ids& ids : ids_of_prompts(settings, api, fields)) {
    items += fmt::format(R"({}{{"token_ids":[{}]}})", items.empty() ? "" : ",", fmt::join(ids, ","));
  }
  return api == Api::chat ? items : '[' + items + ']';
}

std::string reply_to(const Settings& settings, TokenQuery query, const Fields& fields) {
  if (fields.find("model")) adapter_named(settings, fields.text("model"));
  if (query == TokenQuery::tokenize) return tokenize(settings, fields);
  if (query == TokenQuery::detokenize) return detokenize(settings, fields);
  if (query == TokenQuery::render_completion) return render(settings, Api::completions, fields);
  if (query == TokenQuery::render_chat) return render(settings, Api::chat, fields);
  return fmt::format(R"({{"input_tokens":{}}})",
                     ids_of_prompts(settings, Api::messages, fields).front().size());
}

}  // namespace

QueryReply answer(const Settings& settings, TokenQuery query, std::string_view body) {
  const Api api = query == TokenQuery::count_message ? Api::messages : Api::chat;
  try {
    simdjson::dom::parser parser;
    return {200, reply_to(settings, query, parse_fields(parser, body))};
  } catch (const Refusal& refusal) {
    return {refusal.status, refusal.json(api)};
  } catch (const std::runtime_error& error) {
    return {400, Refusal{400, error.what()}.json(api)};  // From the chat template or the tokenizer.
  }
}

}  // namespace inferometer::sim
