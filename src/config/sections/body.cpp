#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "config/sections/sections.hpp"
#include "model/dialect.hpp"

namespace inferometer::config {
namespace {

constexpr std::string_view on_embeddings = "on embeddings, which generate nothing";

struct OwnField {
  std::string_view key, setting;
};

constexpr std::array own_fields{OwnField{"model", "server.model_name"},
                                OwnField{"stream", "api.streaming"},
                                OwnField{"prompt", "data"},
                                OwnField{"messages", "data"},
                                OwnField{"input", "data"},
                                OwnField{"input_ids", "data"}};

void refuse_own_fields(const Node& extra, ApiType api, Findings& findings) {
  for (const auto& [key, setting] : own_fields) {
    const Node* field = extra.find(key);
    // A gateway that names the model in its URL may want none in the body.
    if (!field || (key == "model" && !field->is_set())) continue;
    findings.refuse(*field, "would make the reports describe other requests than were sent",
                    fmt::format("set it through {}", setting));
  }
  if (api != ApiType::sglang_generate) return;
  if (const Node* text = extra.find("text"))
    findings.refuse(*text, "would replace every prompt", "set it through data");
  if (const Node* options = extra.find("sampling_params"); options && !options->is_map()) {
    findings.refuse(*options, "must be a block, since it holds the output limit");
  }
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

bool server_reads_limit(std::string_view key, const Plan& plan) {
  return reads_limit(plan.server.type, plan.api.type, key);
}

void check_limits(const Node& options, const Plan& plan, Findings& findings) {
  const std::string_view own = dialect_of(plan.server.type, plan.api.type).limit_key;
  const Node* limit = nullptr;
  for (const std::string_view key : limit_keys) {
    const Node& field = options[key];
    if (!field.is_set()) continue;
    if (!server_reads_limit(key, plan)) {
      findings.refuse(field, "is not an output limit for this api.type and server.type",
                      own.empty() ? "remove it" : "set data.output_distribution, or --output-len");
    } else if (field.kind != Node::Kind::integer || field.optional_integer() < 1) {
      findings.refuse(field, "must be a whole number of at least 1");
    } else if (limit) {
      findings.refuse(field, fmt::format("and {} are the same limit", limit->key), "keep one of them");
    }
    limit = &field;
  }
  if (limit && server_reads_limit(limit->key, plan)) {
    findings.warn(
        *limit, "overrides the data's output lengths, which the context check and the description still use",
        "set data.output_distribution, or --output-len, instead");
  } else if (const Node* removed = options.find(own); removed && !limit && !own.empty()) {
    findings.warn(*removed, "removes the output limit, so the data's output lengths have no effect");
  }
}

void check_route(const Node& api_type, Node& server_type, Plan& plan, Findings& findings) {
  if (plan.api.type != ApiType::sglang_generate) return;
  if (std::exchange(plan.server.detects_type, false)) {
    plan.server.type = ServerType::sglang;
    server_type.assign(text_node(std::string{name_of(ServerType::sglang)}));
  } else if (plan.server.type != ServerType::sglang && plan.server.type != ServerType::sim) {
    findings.refuse(api_type, "is sglang_generate, which needs server.type sglang");
  }
}

void fit_ignore_eos(Node& setting, Plan& plan, Findings& findings) {
  const bool may_be_forced = plan.server.detects_type && plan.api.type != ApiType::embeddings;
  if (!plan.server.ignore_eos || may_be_forced || dialect_of(plan.server.type, plan.api.type).forces_length())
    return;
  if (setting.written) {
    findings.warn(setting,
                  fmt::format("has no effect: the {} API of server.type {} has no such field",
                              name_of(plan.api.type), name_of(plan.server.type)),
                  "replies may end before their limit; api.extra_body: {ignore_eos: true} sends it anyway");
  }
  plan.server.ignore_eos = false;
  setting.text = "false";  // The saved config says what was done.
}

void drop_output_length(Node& workload, DataPlan& data, Findings& findings) {
  findings.drop(workload.at("output_distribution"), on_embeddings);
  if (Node& shared = workload.at("shared_prefix"); shared.is_set()) {
    Node& length = shared.at("output_len");
    if (length.written && length.optional_number() != 0.0) findings.drop(length, on_embeddings);
    length.assign(integer_node(0));  // A saved config must load again, and this key takes no null.
    findings.drop(shared.at("output_distribution"), on_embeddings);
  }
  const Distribution none{.type = Distribution::Type::fixed, .mean = 0};
  data.output_length = data.generated.shared_prefix.output_length = none;
}

}  // namespace

void check_extra_body(const Node& extra, const Plan& plan, Findings& findings) {
  refuse_own_fields(extra, plan.api.type, findings);
  const bool nested = plan.api.type == ApiType::sglang_generate;
  const Node& options = nested ? extra["sampling_params"] : extra;
  require_one_plain_reply(options, findings);
  check_limits(options, plan, findings);
  for (const Node& field : extra.children) {
    const bool is_option =
        std::ranges::count(limit_keys, field.key) > 0 || field.key == "ignore_eos" || field.key == "n";
    if (nested && is_option && field.is_set())
      findings.refuse(field, "has no effect there", "SGLang reads its options from sampling_params");
  }
}

void drop_output_lengths(Node& root, Plan& plan, Findings& findings) {
  Node& data = root.at("data");
  if (plan.data.mix.empty()) drop_output_length(data, plan.data, findings);
  for (std::size_t i = 0; i < plan.data.mix.size(); ++i) {
    drop_output_length(data.at("mix").children.at(i), plan.data.mix[i], findings);
  }
  for (Node& stage : root.at("load").at("stages").children) {
    findings.drop(stage.at("output_distribution"), on_embeddings);
  }
  for (StagePlan& stage : plan.load.stages) stage.output_length.reset();
}

void fit_body_to_server(Node& root, Plan& plan, Findings& findings) {
  Node& server = root.at("server");
  check_route(root["api.type"], server.at("type"), plan, findings);
  fit_ignore_eos(server.at("ignore_eos"), plan, findings);
  check_extra_body(root["api.extra_body"], plan, findings);
}

}  // namespace inferometer::config
