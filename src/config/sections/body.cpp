#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/word_list.hpp"
#include "config/sections/sections.hpp"
#include "model/dialect.hpp"

namespace inferometer::config {
namespace {

struct OwnField {
  std::string_view key, setting;
};

constexpr std::array own_fields{OwnField{"model", "server.model_name"},
                                OwnField{"stream", "api.streaming"},
                                OwnField{"prompt", "data"},
                                OwnField{"messages", "data"},
                                OwnField{"input", "data"},
                                OwnField{"input_ids", "data"}};

void refuse_own_fields(const Node& extra, const ApiTraits& api, Findings& findings) {
  for (const auto& [key, setting] : own_fields) {
    const Node* field = extra.find(key);
    // A gateway that names the model in its URL may want none in the body.
    if (!field || (key == "model" && !field->is_set())) continue;
    findings.refuse(*field, "would make the reports describe other requests than were sent",
                    fmt::format("set it through {}", setting));
  }
  for (const std::string_view key : items_of(api.prompt_keys)) {
    if (const Node* field = extra.find(key))
      findings.refuse(*field, "would replace every prompt", "set it through data");
  }
  if (const Node* options = extra.find(api.options_key);
      !api.options_key.empty() && options && !options->is_map())
    findings.refuse(*options, "must be a block, since it holds the output limit");
}

void require_one_plain_reply(const Node& options, Findings& findings) {
  if (options["echo"].is_true()) findings.refuse(options["echo"], "would have the prompt counted as output");
  for (const char* key : {"n", "best_of"}) {
    if (const Node& count = options[key]; count.is_set() && count.optional_number() != 1.0) {
      findings.refuse(count, "must be 1: the tokens of several replies in one would make TPOT read too low",
                      "raise the rate or the concurrency instead");
    }
  }
}

void check_limits(const Node& options, const Plan& plan, Findings& findings) {
  const std::string_view own = dialect_of(plan.server.type, plan.api.type).limit_key;
  const Node* limit = nullptr;
  for (const std::string_view key : limit_keys) {
    const Node& field = options[key];
    if (!field.is_set()) continue;
    if (!reads_limit(plan.server.type, plan.api.type, key)) {
      findings.refuse(field, "is not an output limit for this api.type and server.type",
                      own.empty() ? "remove it" : "set data.output_distribution, or --output-len");
    } else if (field.kind != Node::Kind::integer || field.optional_integer() < 1) {
      findings.refuse(field, "must be a whole number of at least 1");
    } else if (limit) {
      findings.refuse(field, fmt::format("and {} are the same limit", limit->key), "keep one of them");
    }
    limit = &field;
  }
  if (limit && reads_limit(plan.server.type, plan.api.type, limit->key)) {
    findings.warn(
        *limit, "overrides the data's output lengths, which the context check and the description still use",
        "set data.output_distribution, or --output-len, instead");
  } else if (const Node* removed = options.find(own); removed && !limit && !own.empty()) {
    findings.warn(*removed, "removes the output limit, so the data's output lengths have no effect");
  }
}

void check_route(const Node& api_type, Node& server_type, Plan& plan, Findings& findings) {
  const ApiTraits& api = traits_of(plan.api.type);
  const std::optional<ServerType> only = from_name<ServerType>(api.only_server);
  if (!only) return;
  if (std::exchange(plan.server.detects_type, false)) {
    plan.server.type = *only;
    server_type.assign(text_node(std::string{api.only_server}));
  } else if (plan.server.type != only && plan.server.type != ServerType::sim) {
    findings.refuse(api_type, fmt::format("is {}, which needs server.type {}", api.name, api.only_server));
  }
}

void fit_ignore_eos(Node& setting, Plan& plan, Findings& findings) {
  const auto forces = [&](const Server& row) { return dialect_of(row.type, plan.api.type).forces_length(); };
  const bool may_be_forced = plan.server.detects_type && std::ranges::any_of(servers(), forces);
  if (!plan.server.ignore_eos || may_be_forced || forces(server_of(plan.server.type))) return;
  if (setting.written) {
    findings.warn(setting,
                  fmt::format("has no effect: the {} API of server.type {} has no such field",
                              name_of(plan.api.type), name_of(plan.server.type)),
                  "replies may end before their limit; api.extra_body: {ignore_eos: true} sends it anyway");
  }
  plan.server.ignore_eos = false;
  setting.text = "false";  // The saved config says what was done.
}

void drop_output_length(Node& workload, DataPlan& data, std::string_view reason, Findings& findings) {
  findings.drop(workload.at("output_distribution"), reason);
  if (Node& shared = workload.at("shared_prefix"); shared.is_set()) {
    Node& length = shared.at("output_len");
    if (length.written && length.optional_number() != 0.0) findings.drop(length, reason);
    length.assign(integer_node(0));  // A saved config must load again, and this key takes no null.
    findings.drop(shared.at("output_distribution"), reason);
  }
  const Distribution none{.type = Distribution::Type::fixed, .mean = 0};
  data.output_length = data.generated.shared_prefix.output_length = none;
}

void drop_output_lengths(Node& root, Plan& plan, Findings& findings) {
  const std::string reason = fmt::format("on {}, which generate nothing", traits_of(plan.api.type).products);
  Node& data = root.at("data");
  if (plan.data.mix.empty()) drop_output_length(data, plan.data, reason, findings);
  for (std::size_t i = 0; i < plan.data.mix.size(); ++i) {
    drop_output_length(data.at("mix").children.at(i), plan.data.mix[i], reason, findings);
  }
  for (Node& stage : root.at("load").at("stages").children) {
    findings.drop(stage.at("output_distribution"), reason);
  }
  for (StagePlan& stage : plan.load.stages) stage.output_length.reset();
}

// A request is one clip, so the text that its source would put around that is as short as can be.
void fit_data_to_audio(Node& root, Plan& plan, Findings& findings) {
  const std::string api = fmt::format("api.type {}", name_of(plan.api.type));
  Node& data = root.at("data");
  if (plan.data.type != DataType::random && plan.data.type != DataType::file)
    findings.refuse(data["type"], "has no audio for " + api,
                    "use random data, or a file whose rows have audio");
  const std::string only_audio = "does not apply to " + api + ", which sends one audio clip and no text";
  for (const char* key : {"input_distribution", "trace", "multimodal.image", "multimodal.video"}) {
    if (data[key].is_set()) findings.refuse(data[key], only_audio, "set data.multimodal.audio.durations");
  }
  for (const Node& stage : root["load.stages"].children) {
    if (stage["input_distribution"].is_set()) findings.refuse(stage["input_distribution"], only_audio);
  }
  if (!plan.data.mix.empty()) findings.refuse(data["mix"], only_audio);
  if (plan.data.salt) findings.refuse(data["salt"], only_audio);
  if (plan.data.type != DataType::random || !plan.data.mix.empty()) return;
  const auto count = plan.data.media ? plan.data.media->audio.count : std::nullopt;
  if (!count || smallest(*count) != 1 || largest(*count) != 1)
    findings.refuse(data["multimodal.audio.count"], "must be 1 for " + api);
  plan.data.input_length = Distribution{.type = Distribution::Type::fixed, .mean = 1};
}

}  // namespace

void check_extra_body(const Node& extra, const Plan& plan, Findings& findings) {
  const ApiTraits& api = traits_of(plan.api.type);
  refuse_own_fields(extra, api, findings);
  const bool nested = !api.options_key.empty();
  const Node& options = nested ? extra[api.options_key] : extra;
  require_one_plain_reply(options, findings);
  check_limits(options, plan, findings);
  for (const Node& field : extra.children) {
    const bool is_option =
        std::ranges::count(limit_keys, field.key) > 0 || field.key == "ignore_eos" || field.key == "n";
    if (nested && is_option && field.is_set()) {
      const Server& server = server_of(from_name<ServerType>(api.only_server).value_or(plan.server.type));
      findings.refuse(field, "has no effect there",
                      fmt::format("{} reads its options from {}", server.title, api.options_key));
    }
  }
}

void imply_audio(Node& root) {
  const std::optional<ApiType> api = from_name<ApiType>(root["api.type"].text);
  if (!api || traits_of(*api).prompt != PromptForm::audio || !root["data.mix"].children.empty()) return;
  if (root["data.type"].is_set() && root["data.type"].text != name_of(DataType::random)) return;
  for (const char* block : {"data", "data.multimodal", "data.multimodal.audio"}) {
    if (root[block].is_set() && !root[block].is_map()) return;  // The check must see it as it is.
  }
  // Equal clips of silence would all come from a server's cache.
  for (const auto& [key, value] :
       {std::pair{"audio.count", "1"}, {"audio.durations", "10"}, {"content", "noise"}}) {
    Node& node = root.reach("data.multimodal", {}).reach(key, {});
    if (!node.is_set()) node.assign(text_node(value));
  }
}

void fit_data_to_api(Node& root, Plan& plan, Findings& findings) {
  const ApiTraits& api = traits_of(plan.api.type);
  if (!api.generates()) drop_output_lengths(root, plan, findings);
  if (api.prompt == PromptForm::audio) fit_data_to_audio(root, plan, findings);
  if (!api.reads_text() &&
      (plan.data.use_chat_template || std::ranges::any_of(plan.data.mix, &DataPlan::use_chat_template)))
    findings.refuse(root["data.use_chat_template"], fmt::format("does not apply to {}", api.products));
}

void fit_body_to_server(Node& root, Plan& plan, Findings& findings) {
  Node& server = root.at("server");
  check_route(root["api.type"], server.at("type"), plan, findings);
  fit_ignore_eos(server.at("ignore_eos"), plan, findings);
  check_extra_body(root["api.extra_body"], plan, findings);
}

}  // namespace inferometer::config
