#include <fmt/core.h>

#include <utility>

#include "compat/endpoints/config/blocks/blocks.hpp"
#include "config/writer.hpp"

namespace inferometer::compat::endpoints {
namespace {

constexpr auto sampling_keys = name_list("temperature", "seed", "top_k", "top_p", "repetition_penalty",
                                         "presence_penalty", "frequency_penalty");

// Those that a dataset may override.
std::vector<Setting> generation_keys() {
  return {
      integer("max_new_tokens", "The limit on a reply.")
          .at_least(1)
          .at_most(1e9)
          .alias("--max-output-tokens"),
      integer("min_new_tokens", "The shortest reply, for `openai_completions`.").at_least(0),
      boolean("skip_special_tokens", "Leaves them out of replies, for `openai_completions`."),
      number("temperature", "Sent if set."),
      integer("seed", "The server's seed for sampling. Sent if set.").alias("--seed"),
      integer("top_k", "Sent if set."),
      number("top_p", "Sent if set."),
      number("repetition_penalty", "Sent if set."),
      number("presence_penalty", "Sent if set."),
      number("frequency_penalty", "Sent if set."),
      object("chat_template_kwargs", "For the server's chat template. Sent if set.")
          .secret(Secrecy::body_fields),
      block(
          "osl_distribution", "Has no effect.",
          {choice("type", "Has no effect.", {"original", "fixed", "uniform", "normal"}),
           integer("mean", "Has no effect."), integer("std", "Has no effect."),
           integer("min", "Has no effect.").alias("--min-output-tokens"), integer("max", "Has no effect.")}),
  };
}

Node overridden(Node model, const Node& overrides) {
  for (const Node& value : overrides.children) {
    if (!value.written || (!value.is_set() && !model_block().find(value.key)->is_nullable)) continue;
    Node& own = model.at(value.key);
    merge(own, value);
    own.path = value.path;
  }
  return model;
}

void check_generation(const Node& model, ApiType api, Findings& findings) {
  const Node& shortest = model["min_new_tokens"];
  if (shortest.integer() > model["max_new_tokens"].integer())
    findings.refuse(shortest, "is above max_new_tokens");
  constexpr std::string_view needs_completions = "applies only to the api_type openai_completions";
  if (api != ApiType::completion && shortest.integer() != 1) findings.refuse(shortest, needs_completions);
  if (api != ApiType::completion && !model["skip_special_tokens"].is_true())
    findings.refuse(model["skip_special_tokens"], needs_completions);
  if (api != ApiType::chat && model["chat_template_kwargs"].is_set())
    findings.warn(model["chat_template_kwargs"], "has no effect unless the api_type is openai");
  warn_unread(model["osl_distribution"], "max_new_tokens limits every reply", findings);
}

}  // namespace

Setting model_block() {
  std::vector<Setting> keys{
      text("name", "The model to ask for.").alias("--model"),
      choice("streaming", "Whether replies stream; `auto` is off in an offline run.", {"auto", "on", "off"})
          .defaults_to("auto")
          .alias("--streaming"),
      text("tokenizer_name", "A hub id, folder or `tokenizer.json`. Unset: the model's.")
          .alias("--tokenizer"),
  };
  for (Setting& key : generation_keys()) {
    if (key.key == "max_new_tokens") key = std::move(key).defaults_to("1024");
    if (key.key == "min_new_tokens") key = std::move(key).defaults_to("1");
    if (key.key == "skip_special_tokens") key = std::move(key).defaults_to("true");
    keys.push_back(std::move(key));
  }
  return block("model_params", "The model, and what each request asks of it.", std::move(keys)).always();
}

Setting generation_override_block() {
  return block("generation_config_override", "Replaces keys of `model_params` for this dataset.",
               generation_keys());
}

void read_model(Node& root, Plan& plan, Findings& findings) {
  Node& model = root.at("model_params");
  Node& name = model.at("name");
  if (name.text.empty()) name.assign(root["submission_ref.model"]);
  if (name.text.empty()) findings.refuse(name, "is missing", "give it with --model");
  plan.server.model = name.text;
  Node& streaming = model.at("streaming");
  if (streaming.text == "auto") streaming.text = load_kind(root) == "offline" ? "off" : "on";
  plan.api.streaming = streaming.text == "on";
  plan.tokenizer.name = model["tokenizer_name"].text;
  plan.tokenizer.load_timeout = 300s;
}

Generation read_generation(const Node& model, const Node& dataset, ApiType api, Findings& findings) {
  const Node own = overridden(model, dataset["generation_config_override"]);
  check_generation(own, api, findings);
  Node body{.kind = Node::Kind::map};
  const auto send = [&](std::string_view key, std::string_view field) {
    if (!own[key].is_set()) return;
    const bool is_nested = api == ApiType::sglang_generate;
    body.reach(join_path(is_nested ? "sampling_params" : "", field), {}).assign(own[key]);
  };
  for (const std::string_view key : sampling_keys)
    send(key, key == "seed" && api == ApiType::sglang_generate ? "sampling_seed" : key);
  if (api == ApiType::chat) send("chat_template_kwargs", "chat_template_kwargs");
  if (api == ApiType::completion) {
    send("min_new_tokens", "min_tokens");
    send("skip_special_tokens", "skip_special_tokens");
  }
  return {own["max_new_tokens"].integer(), body.children.empty() ? "" : to_json(body)};
}

}  // namespace inferometer::compat::endpoints
