#include "study/search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/log.hpp"
#include "config/targets.hpp"
#include "metrics/search.hpp"
#include "model/plan/fleet.hpp"
#include "net/platform.hpp"
#include "report/search_report.hpp"
#include "run/accuracy_phases.hpp"
#include "run/sender.hpp"

namespace inferometer::study {
namespace {

void check_load(const LoadPlan& load) {
  if (load.sweep) {
    throw Error{"search chooses the load itself, so it cannot run load.sweep",
                "give the first point with --rate N or --concurrency N"};
  }
  if (load.type == LoadType::trace_session_replay) {
    throw Error{"search varies a rate or a concurrency of requests, so it cannot run stages of sessions",
                "for conversations, give the first point with --concurrency N"};
  }
  if (const auto& duration = load.stages.front().duration; duration && 2 * load.ramp_up > *duration) {
    throw Error{
        "load.ramp_up takes over half of each point, so the search would measure less than the concurrency "
        "it names",
        "make the first stage at least twice as long as the ramp"};
  }
}

void check_targets(const Plan& plan) {
  const std::vector<expr::Target> targets = metrics::targets_of(plan.report);
  if (targets.empty()) throw UsageError{"search needs a target", "such as --slo 'ttft.p95 < 200ms'"};
  for (const expr::Target& target : targets) {
    if (const auto needed = config::setting_needed_for(target.figure, plan))
      throw Error{fmt::format(R"("{}" would have no data at any load)", target.text), "set " + *needed};
  }
  if (plan.load.type == LoadType::concurrent && std::ranges::none_of(targets, metrics::limits_load)) {
    throw UsageError{"more concurrency makes each of these targets easier, so there is no highest",
                     "add one on latency, errors or goodput"};
  }
}

SearchPlan plan_search(const Plan& plan, const SearchSettings& settings) {
  const bool closed = plan.load.type == LoadType::concurrent;
  const double first = metrics::load_of(plan.load.stages.front());
  SearchPlan search{.min = settings.min.value_or(closed ? 1 : first / 16),
                    .max = settings.max.value_or(first * 1024),
                    .resolution = settings.resolution.value_or(closed ? 0 : 0.05),
                    .stretch = plan.load.stages.front().speed ? 1 : metrics::confirmation_stretch};
  if (first < search.min || first > search.max) {
    throw UsageError{fmt::format("the first stage's load of {:g} is not between --min and --max", first),
                     "start the search between them, with --rate, --concurrency or --load.trace.speed"};
  }
  if (!closed) return search;
  const std::int64_t ends = plan.server.type == ServerType::sim ? 2 : 1;
  const std::int64_t sockets = plan.fleet ? max_predicted_concurrency : net::allow_many_descriptors() / ends;
  search.min = std::ceil(search.min);
  search.max = std::floor(std::min(search.max, std::max(first, static_cast<double>(sockets))));
  return search;
}

Plan plan_of_point(const Plan& plan, std::uint32_t number, double value, bool confirms = false) {
  Plan point = run::with_fresh_prompts(plan, metrics::seed_of_point(plan.seed, number));
  point.load.stages = {metrics::stage_at(plan.load.stages.front(), value)};
  if (number > 0) point.load.warmup.reset();
  if (plan.load.type == LoadType::trace_replay) {
    point.load.trace->speed = value;
    return point;
  }
  // In a file's own order, a short point would have other lengths than a long one.
  point.data.dataset.shuffle = true;
  for (DataPlan& part : point.data.mix) part.dataset.shuffle = true;
  if (!confirms) return point;
  point.load.stages = {metrics::confirmation_of(point.load.stages.front(), *plan.load.search)};
  point.load.until_precise.reset();
  return point;
}

Plan first_point(const Plan& plan) {
  return plan_of_point(plan, 0, metrics::load_of(plan.load.stages.front()));
}

void send_points(run::Sender& sender) {
  report::RunOutput& output = sender.output();
  std::vector<metrics::Point> points;
  sender.send_first();
  for (std::uint32_t number = 0; !sender.stop_cause(); ++number) {
    const std::optional<report::Section> stage = output.stage(number);
    if (!stage) return;
    points.push_back(report::point_of(output.info(), *stage));
    log::info(report::describe_point(output.info(), *stage));
    const metrics::SearchState state = metrics::assess_search(sender.plan().load, points);
    if (!state.next) return;
    if (state.next_confirms) log::info(report::announce_confirmation(output.info(), *state.next));
    if (!sender.pause()) return;
    Plan point = plan_of_point(sender.plan(), number + 1, *state.next, state.next_confirms);
    output.add_stages(point.load.stages);
    sender.send(std::move(point), number + 1);
  }
}

}  // namespace

Plan plan_of_search(Plan plan, const SearchSettings& settings) {
  if (!run::measures_performance(plan))
    throw UsageError{"a search needs a stage to start from", "give --rate N or --concurrency N"};
  check_load(plan.load);
  check_targets(plan);
  plan.load.stages.resize(1);
  if (plan.load.type == LoadType::trace_replay) {
    plan.load.stages.front().speed = plan.load.trace->speed;
  } else {
    plan.load.on_overload = OnOverload::stop_stage;  // A trace's bursts would look the same.
  }
  plan.load.search = plan_search(plan, settings);
  return plan;
}

run::Outcome search(Plan plan, const SearchSettings& settings, run::Observer& observer,
                    const std::stop_token& stop) {
  if (plan.load.stages.size() > 1)
    log::info("The search starts from the first stage, and leaves out the others");
  return run::execute(plan_of_search(std::move(plan), settings), observer, stop,
                      {.first = first_point, .measure = send_points});
}

}  // namespace inferometer::study
