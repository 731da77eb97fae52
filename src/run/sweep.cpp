#include "run/sweep.hpp"

#include <fmt/core.h>

#include "base/log.hpp"
#include "base/text.hpp"
#include "metrics/sweep.hpp"
#include "report/layout.hpp"

namespace inferometer::run {
namespace {

Plan plan_of_probe(const Plan& plan) {
  Plan probe = with_fresh_prompts(plan, rng_for(plan.seed, "probe", 0).next());
  probe.load.warmup.reset();
  probe.load.until_precise.reset();
  probe.load.on_overload = OnOverload::go_on;
  return probe;
}

}  // namespace

void sweep(Sender& sender) {
  const Plan& plan = sender.plan();
  const SweepPlan& sweep = *plan.load.sweep;
  const StagePlan& probe = plan.load.stages.front();
  log::info(fmt::format("Probing with {} in all, for at most {}; then {} of {} each",
                        count_of(*probe.num_requests, "request"), describe_duration(sweep.timeout),
                        count_of(sweep.stages, "stage"), describe_duration(sweep.stage_duration)));
  sender.send(plan_of_probe(plan), 0);
  if (sender.stop_cause()) return;

  const std::optional<double> rate = sender.output().probe().rate(sweep.saturation_percentile);
  if (!rate) {
    log::error({.problem = "the sweep has no stages, as fewer than two requests of its first burst succeeded",
                .hint = "fix any failure shown above, or raise load.sweep.timeout"});
    return;
  }
  log::info(fmt::format("The server completed {} req/s", report::rounded(rate)));
  if (*rate > 0.9 * *probe.rate) {
    log::warning(
        {.problem = "the server kept up with the sweep's first burst, so the sweep will not saturate it",
         .hint = "raise load.sweep.num_requests"});
  }
  Plan stages = plan;
  stages.load.sweep.reset();
  stages.load.stages = metrics::sweep_stages(sweep, *rate);
  sender.output().add_stages(stages.load.stages, rate);
  sender.pause();
  sender.send(std::move(stages), 0);
}

}  // namespace inferometer::run
