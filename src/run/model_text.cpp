#include "run/model_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <type_traits>
#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "model/plan/accuracy.hpp"
#include "run/model_files.hpp"
#include "tokenizer/builtin.hpp"

namespace inferometer::run {
namespace {

bool needs_template(const Plan& plan) {
  return plan.data.use_chat_template || std::ranges::any_of(plan.data.mix, &DataPlan::use_chat_template) ||
         (plan.accuracy &&
          std::ranges::any_of(plan.accuracy->datasets, &DataPlan::use_chat_template, &AccuracyDataset::data));
}

ModelText load(const TokenizerPlan& source, const Plan& plan) {
  ModelText text{.tokenizer = load_tokenizer(source), .name = source.name};
  const bool is_needed = needs_template(plan);
  if (!is_needed && !takes_messages(plan.api.type)) return text;
  try {
    text.chat_template = load_chat_template(source);
  } catch (const Error& error) {
    if (is_needed) throw;
    log::warning({.problem = "cannot use the model's chat template: " + error.diagnostics().front().problem,
                  .hint = "its tokens are left out when checking that requests fit the context length"});
  }
  return text;
}

ModelText stand_in(const std::string& reason, const Plan& plan) {
  if (plan.data.send_token_ids)
    throw Error{reason + ", so prompts cannot be sent as token ids", "name one with --tokenizer"};
  log::warning({.problem = reason + "; prompt lengths are approximate and only the server counts tokens",
                .hint = "pass the model's hub id or folder with --tokenizer"});
  return {.tokenizer = tokenizer::builtin()};
}

ModelText find_model_text(const Plan& plan) {
  if (!plan.tokenizer.name.empty()) return load(plan.tokenizer, plan);
  if (plan.server.type == ServerType::sim) return {.tokenizer = tokenizer::builtin(), .name = "built-in"};
  if (plan.server.model.empty()) return stand_in("no tokenizer or model is named", plan);
  // A served name is often an alias, and may even be another model's.
  std::vector<std::string> names{plan.server.model};
  if (const std::string& root = plan.server.model_root; !root.empty() && root != plan.server.model)
    names.insert(names.begin(), root);
  std::string problem;
  for (const std::string& name : names) {
    try {
      return load({name, plan.tokenizer.hub_token, plan.tokenizer.load_timeout, plan.tokenizer.chat_template},
                  plan);
    } catch (const Error& error) {
      if (problem.empty()) problem = error.diagnostics().front().problem;
    }
  }
  return stand_in(
      fmt::format("found no tokenizer for the model \"{}\" ({})", excerpt(names.front(), 200), problem),
      plan);
}

}  // namespace

// The last one is kept, so that the runs of a study neither load it again nor depend on the hub.
ModelText choose_model_text(const Plan& plan) {
  const std::tuple asked{plan.tokenizer.name,          plan.server.model,
                         plan.server.model_root,       plan.server.type == ServerType::sim,
                         needs_template(plan),         takes_messages(plan.api.type),
                         plan.tokenizer.chat_template, plan.data.send_token_ids};
  thread_local std::optional<std::pair<std::remove_const_t<decltype(asked)>, ModelText>> last;
  if (!last || last->first != asked) last.emplace(asked, find_model_text(plan));
  return last->second;
}

}  // namespace inferometer::run
