#include "cli/course.hpp"

#include <fmt/core.h>

#include <thread>
#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "cli/accuracy_phases.hpp"
#include "engine/io_thread.hpp"
#include "metrics/search.hpp"
#include "metrics/sweep.hpp"
#include "report/layout.hpp"
#include "report/search_report.hpp"

namespace inferometer::cli {
namespace {

void freshen(DataPlan& data, Seed seed, CacheMode mode) {
  for (DataPlan& part : data.mix) freshen(part, seed, mode);
  if (auto& own = data.generated.shared_prefix.seed) own = Rng{seed}.fork(*own).next();
  if (data.sessions)
    data.sessions->conversation.seed = Rng{seed}.fork(data.sessions->conversation.seed).next();
  if (mode == CacheMode::keep && data.mix.empty() && !traits_of(data.type).follows_seed) data.salt = true;
}

// Its prompts are none that the server has seen under another seed.
Plan with_fresh_prompts(Plan plan, Seed seed) {
  plan.seed = seed;
  plan.load.cache.name_space = Rng{plan.load.cache.name_space}.fork(seed).next();
  freshen(plan.data, seed, plan.load.cache.mode);
  return plan;
}

Plan plan_of_point(const Plan& plan, std::uint32_t number, double value, bool confirms = false) {
  Plan point = with_fresh_prompts(plan, metrics::seed_of_point(plan.seed, number));
  point.load.stages = {metrics::stage_at(plan.load.stages.front(), value)};
  if (number > 0) point.load.warmup.reset();
  // In a file's own order, a short point would have other lengths than a long one.
  point.data.dataset.shuffle = true;
  for (DataPlan& part : point.data.mix) part.dataset.shuffle = true;
  if (!confirms) return point;
  point.load.stages = {metrics::confirmation_of(point.load.stages.front(), *plan.load.search)};
  point.load.until_precise.reset();
  return point;
}

Plan plan_of_probe(const Plan& plan) {
  Plan probe = with_fresh_prompts(plan, rng_for(plan.seed, "probe", 0).next());
  probe.load.warmup.reset();
  probe.load.until_precise.reset();
  probe.load.on_overload = OnOverload::go_on;
  return probe;
}

void pause(Duration length, engine::Observer& observer) {
  const Instant end = now() + length;
  while (now() < end && !observer.wants_stop()) std::this_thread::sleep_until(std::min(end, now() + 50ms));
}

}  // namespace

// Stages that are known together, and so share a workload.
struct Course::Leg {
  Leg(Plan own, std::uint32_t first, const ModelText& text)
      : plan{std::move(own)}, first_stage{first}, workload{plan, text.tokenizer, text.chat_template} {}

  const Plan plan;
  const std::uint32_t first_stage;
  const workload::Workload workload;
  std::optional<engine::Engine> engine;
};

Course::Course(const Plan& plan, std::span<const net::Endpoint> endpoints, const ModelText& text)
    : plan_{plan}, endpoints_{endpoints}, text_{text} {
  if (measures_performance(plan)) {
    leg_ = std::make_unique<Leg>(
        plan.load.search ? plan_of_point(plan, 0, metrics::load_of(plan.load.stages.front())) : plan, 0,
        text);
  }
  for (std::uint32_t number = 0; number < accuracy_phase_count(plan); ++number)
    accuracy_legs_.push_back(std::make_unique<Leg>(plan_of_accuracy_phase(plan, number), number, text));
  if (!leg_) leg_ = std::move(accuracy_legs_.front());
}

Course::~Course() = default;

const workload::Workload& Course::workload() const { return leg_->workload; }

StageGoal Course::goal(StageId stage) const {
  const StageId own = stage.phase == Phase::warmup
                          ? stage
                          : StageId{.phase = Phase::measure, .stage = stage.stage - leg_->first_stage};
  return {.stages = leg_->first_stage + leg_->plan.load.stages.size(),
          .requests = workload().own_request_count(own),
          .length = workload().length(own)};
}

LoadPlan Course::known_load() const {
  LoadPlan load = leg_->plan.load;
  load.cache = plan_.load.cache;
  if (load.sweep || !measures_performance(plan_)) load.stages.clear();
  return load;
}

void Course::prepare(Instant anchor) {
  io_ = std::make_unique<engine::IoThreads>(leg_->plan.load, endpoints_, anchor);
  prepare_leg();
}

void Course::prepare_leg() {
  leg_->engine.emplace(leg_->plan, *io_, leg_->workload,
                       text_.name.empty() ? std::nullopt : std::optional{text_.tokenizer});
}

void Course::run(engine::Observer& observer, report::RunOutput& output) {
  if (measures_performance(plan_)) measure(observer, output);
  for (std::unique_ptr<Leg>& next : accuracy_legs_) {
    if (stopped_ || observer.wants_stop()) return;
    if (next) {
      leg_ = std::move(next);
      prepare_leg();
    }
    log::info(announce_accuracy_phase(leg_->plan));
    stopped_ = leg_->engine->run(observer, leg_->first_stage);
  }
}

void Course::measure(engine::Observer& observer, report::RunOutput& output) {
  if (plan_.load.sweep) {
    sweep(observer, output);
    return;
  }
  stopped_ = leg_->engine->run(observer);
  if (plan_.load.search) search(observer, output);
}

void Course::run_leg(Plan plan, std::uint32_t first_stage, engine::Observer& observer) {
  leg_ = std::make_unique<Leg>(std::move(plan), first_stage, text_);
  prepare_leg();
  stopped_ = leg_->engine->run(observer, first_stage);
}

void Course::sweep(engine::Observer& observer, report::RunOutput& output) {
  const SweepPlan& sweep = *plan_.load.sweep;
  const StagePlan& probe = plan_.load.stages.front();
  log::info(fmt::format("Probing with {} in all, for at most {}; then {} of {} each",
                        count_of(*probe.num_requests, "request"), describe_duration(sweep.timeout),
                        count_of(sweep.stages, "stage"), describe_duration(sweep.stage_duration)));
  run_leg(plan_of_probe(plan_), 0, observer);
  if (stopped_) return;

  const std::optional<double> rate = output.probe().rate(sweep.saturation_percentile);
  if (!rate) {
    log::error({.problem = "the sweep has no stages, as fewer than two requests of its probe succeeded",
                .hint = "fix any failure shown above, or raise load.sweep.timeout"});
    return;
  }
  log::info(fmt::format("The server completed {} req/s", report::rounded(rate)));
  if (*rate > 0.9 * *probe.rate) {
    log::warning({.problem = "the server kept up with the probe, so the sweep will not saturate it",
                  .hint = "raise load.sweep.num_requests"});
  }
  Plan stages = plan_;
  stages.load.sweep.reset();
  stages.load.stages = metrics::sweep_stages(sweep, *rate);
  output.add_stages(stages.load.stages, rate);
  pause(plan_.load.interval, observer);
  run_leg(std::move(stages), 0, observer);
}

void Course::search(engine::Observer& observer, report::RunOutput& output) {
  std::vector<metrics::Point> points;
  for (std::uint32_t number = 0; !stopped_; ++number) {
    const std::optional<report::Section> stage = output.stage(number);
    if (!stage) return;
    points.push_back(report::point_of(output.info(), *stage));
    log::info(report::describe_point(output.info(), *stage));
    const metrics::SearchState state = metrics::assess_search(plan_.load, points);
    if (!state.next) return;
    if (state.next_confirms) log::info(report::announce_confirmation(output.info(), *state.next));
    pause(plan_.load.interval, observer);
    if (observer.wants_stop()) return;
    Plan point = plan_of_point(plan_, number + 1, *state.next, state.next_confirms);
    output.add_stages(point.load.stages);
    run_leg(std::move(point), number + 1, observer);
  }
}

}  // namespace inferometer::cli
