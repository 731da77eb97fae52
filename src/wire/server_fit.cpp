#include "wire/server_fit.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.hpp"
#include "model/dialect.hpp"
#include "wire/body_writer.hpp"
#include "wire/json_fields.hpp"

namespace inferometer::wire {
namespace {

constexpr auto use_chat = "use --api.type chat";

// A written type is no evidence: most configs name one, whatever stands between them and the server.
bool takes_cache_salt(const Plan& plan, const Server& server) {
  if (traits_of(plan.api.type).prompt == PromptForm::audio) return true;  // The API puts it in the clip.
  const std::optional<ServerIdentity>& identity = plan.server.identity;
  const bool is_known = identity ? !identity->is_routed : plan.server.type == ServerType::sim;
  const bool is_users = parse_extra_body(plan.api.extra_body).find("cache_salt") != nullptr;
  const auto heeds_it = [&](const Plan& one) {
    return server.cache_salt.has(one.api.type) || !traits_of(one.api.type).generates();
  };
  return is_known && server.cache_salt.has(plan.api.type) && !is_users &&
         std::ranges::all_of(plans_by_api(plan), heeds_it);
}

void require_adapters(const Plan& plan, const Server& server) {
  if (plan.load.adapters.empty() || server.adapters.has(plan.api.type)) return;
  throw Error{fmt::format("{} takes no adapter on the {} API, so every request would go to the base model",
                          server.title, name_of(plan.api.type)),
              server.adapters.has(ApiType::chat) ? use_chat : "remove load.lora_traffic_split"};
}

void require_constraints(const Plan& plan, const Server& server) {
  const auto& output = plan.api.structured_output;
  if (!output && plan.api.response_format.empty()) return;
  if (server.drops_constraints.has(plan.api.type)) {
    throw Error{
        fmt::format("{} ignores structured output on the {} API", server.title, name_of(plan.api.type)),
        plan.api.type == ApiType::chat ? "use --api.type anthropic_messages" : use_chat};
  }
  if (!output) return;
  const ConstraintStyle style = constraint_style(plan.api, plan.server);
  if (!can_carry(style, kind_of(*output))) {
    throw Error{fmt::format("{} has no field for a {} constraint", server.title, name_of(kind_of(*output))),
                "use a schema in api.structured_output"};
  }
  // The simulator reads every style.
  if (!plan.server.identity || server.type == ServerType::sim) return;
  if (style == ConstraintStyle::guided && server.reads_guided) return;
  if (style == ConstraintStyle::response_format || style == server.schema_style ||
      style == server.other_style)
    return;
  throw Error{fmt::format("{} does not read the style {}, so its replies would be unconstrained",
                          server.title, name_of(style)),
              output->style ? "remove api.structured_output.style"
                            : "remove api.structured_output.backend, and choose it when starting the server"};
}

void require_raw_prompts(const Plan& plan, const Server& server) {
  const bool renders =
      plan.data.use_chat_template || std::ranges::any_of(plan.data.mix, &DataPlan::use_chat_template);
  if (!renders || !server.wraps_completions || plan.api.type != ApiType::completion) return;
  throw Error{
      fmt::format("{} puts a completion's prompt in the chat template, so data.use_chat_template would do "
                  "that twice",
                  server.title),
      use_chat};
}

}  // namespace

void fit_to_server(Plan& plan) {
  const Server server = answering(plan.server);
  plan.load.cache.place = takes_cache_salt(plan, server) ? SaltPlace::cache_salt : SaltPlace::prompt;
  require_adapters(plan, server);
  require_constraints(plan, server);
  require_raw_prompts(plan, server);
}

}  // namespace inferometer::wire
