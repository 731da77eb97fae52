#include "run/prediction.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <vector>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "run/accuracy_phases.hpp"

namespace inferometer::run {
namespace {

bool has_media(const DataPlan& data) {
  return data.media || data.generated.shared_prefix.media || data.type == DataType::visionarena ||
         std::ranges::any_of(data.mix, has_media);
}

void refuse_unpredictable(const Plan& plan) {
  if (plan.load.shard) throw UsageError{"a prediction needs no shards", "leave out --shard"};
  if (!measures_performance(plan))
    throw Error{"a prediction has no replies to score", "run accuracy against a real server"};
  if (!traits_of(plan.api.type).reads_text())
    throw Error{fmt::format("cannot predict the {} API", name_of(plan.api.type)),
                "a profile knows only of tokens"};
  const auto is_too_wide = [](const StagePlan& stage) {
    return stage.concurrency > max_predicted_concurrency;
  };
  if (std::ranges::any_of(plan.load.stages, is_too_wide))
    throw Error{"a prediction's concurrency can be at most " + with_commas(max_predicted_concurrency),
                "lower it"};
  if (has_media(plan.data))
    throw Error{"cannot predict prompts with media", "a profile knows only of tokens"};
}

}  // namespace

void assume_fleet(Plan& plan, const sim::Profile& profile) {
  refuse_unpredictable(plan);
  if (plan.fleet->router == Router::prefix_aware && !profile.scheduler.cache.keeps_prefixes) {
    throw UsageError{fmt::format("--router prefix_aware needs a prefix cache, and the profile {} has none",
                                 plan.fleet->profile),
                     "if the server has one, set engine.prefix_cache: true in the profile"};
  }
  std::vector<std::string_view> left_out;
  const auto leave_out = [&](auto& part, bool is_set, std::string_view name) {
    if (is_set) left_out.push_back(name);
    part = {};
  };
  ServerPlan& server = plan.server;
  leave_out(server.base_url, !server.base_url.empty(), "server.base_url");
  leave_out(plan.accuracy, plan.accuracy != nullptr, "accuracy");
  leave_out(plan.server_metrics, plan.server_metrics.has_value(), "metrics");
  leave_out(plan.tracing, plan.tracing.has_value(), "tracing");
  leave_out(plan.buckets, !plan.buckets.empty(), "uploads");
  leave_out(server.sim.max_num_seqs, server.sim.max_num_seqs.has_value(), "server.sim.max_num_seqs");
  if (!left_out.empty()) log::info(fmt::format("A prediction leaves out {}", fmt::join(left_out, ", ")));
  ServerPlan modelled;
  modelled.type = ServerType::sim;
  modelled.model = server.model;
  modelled.ignore_eos = server.ignore_eos;
  modelled.discover = false;
  modelled.max_model_len = sim::context_length(profile, server.max_model_len);
  server = modelled;
  plan.load.cache.place = SaltPlace::cache_salt;  // Which adds no tokens, as with vLLM.
  // A predicted reply runs to its limit, so that must be the recorded length.
  if (plan.data.sessions) plan.data.sessions->recorded.widen_tool_calls = false;
  set_fleet(plan, *plan.fleet);
}

void set_fleet(Plan& plan, const FleetPlan& fleet) {
  if (fleet.hourly_price) {
    plan.report.hourly_price = hourly_cost_of(fleet);
    plan.report.token_prices.reset();
  }
  plan.fleet = std::make_shared<const FleetPlan>(fleet);
}

}  // namespace inferometer::run
