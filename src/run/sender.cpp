#include "run/sender.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "run/accuracy_phases.hpp"

namespace inferometer::run {
namespace {

void freshen(DataPlan& data, Seed seed, CacheMode mode) {
  for (DataPlan& part : data.mix) freshen(part, seed, mode);
  if (auto& own = data.generated.shared_prefix.seed) own = Rng{seed}.fork(*own).next();
  if (data.sessions)
    data.sessions->conversation.seed = Rng{seed}.fork(data.sessions->conversation.seed).next();
  if (mode == CacheMode::keep && data.mix.empty() && !traits_of(data.type).follows_seed) data.salt = true;
}

class Relay final : public engine::Observer {
 public:
  Relay(run::Observer& observer, std::stop_token stop) : observer_{observer}, stop_{std::move(stop)} {}

  void on_record(const Record& record) override { observer_.on_record(record); }
  void on_stage_end(const StageResult& result) override { observer_.on_stage_end(result); }
  bool wants_stop() override { return stop_.stop_requested(); }

 private:
  run::Observer& observer_;
  std::stop_token stop_;
};

}  // namespace

Sender::Sender(const Plan& plan, Plan first, const ModelText& text) : plan_{plan}, text_{text} {
  if (measures_performance(plan)) current_ = std::make_unique<Stages>(std::move(first), 0, text);
  for (std::uint32_t number = 0; number < accuracy_phase_count(plan); ++number)
    accuracy_.push_back(std::make_unique<Stages>(plan_of_accuracy_phase(plan, number), number, text));
  if (!current_) current_ = std::move(accuracy_.front());
}

void Sender::connect(std::span<const net::Endpoint> endpoints, Instant anchor) {
  io_.emplace(current_->plan.load, endpoints, anchor);
  take_up(std::move(current_));
}

void Sender::connect(const sim::Profile& profile) {
  servers_.emplace(profile, *plan_.fleet);
  take_up(std::move(current_));
}

void Sender::report_to(engine::Observer& observer, report::RunOutput& output) {
  observer_ = &observer;
  output_ = &output;
}

void Sender::take_up(std::unique_ptr<Stages> next) {
  current_ = std::move(next);
  Stages& stages = *current_;
  if (servers_) {
    stages.transport = std::make_unique<engine::VirtualTransport>(stages.plan, *servers_, stages.workload);
  } else {
    stages.transport =
        std::make_unique<engine::LiveTransport>(stages.plan, *io_, stages.workload, text_.own_tokenizer());
  }
}

void Sender::send_first() try {
  stopped_ = engine::Engine{current_->plan, current_->workload, *current_->transport, *observer_,
                            current_->first_stage}
                 .run();
} catch (...) {
  current_->transport.reset();  // Or its load would go on, unrecorded, while the reports are written.
  throw;
}

void Sender::send(Plan stages, std::uint32_t first_stage) {
  take_up(std::make_unique<Stages>(std::move(stages), first_stage, text_));
  send_first();
}

bool Sender::pause() {
  engine::Transport& clock = *current_->transport;
  const Duration end = clock.now() + plan_.load.interval;
  while (clock.now() < end && !observer_->wants_stop()) clock.sleep_until(std::min(end, clock.now() + 50ms));
  return !observer_->wants_stop();
}

void Sender::send_accuracy_phases() {
  for (std::unique_ptr<Stages>& next : accuracy_) {
    if (stopped_ || observer_->wants_stop()) return;
    if (next) take_up(std::move(next));
    log::info(announce_accuracy_phase(current_->plan));
    send_first();
  }
}

StageGoal Sender::goal(StageId stage) const {
  const StageId own = stage.phase == Phase::warmup
                          ? stage
                          : StageId{.phase = Phase::measure, .stage = stage.stage - current_->first_stage};
  return {.stages = current_->first_stage + current_->plan.load.stages.size(),
          .requests = workload().own_request_count(own),
          .length = workload().length(own)};
}

LoadPlan Sender::known_load() const {
  LoadPlan load = current_->plan.load;
  load.cache = plan_.load.cache;
  if (load.single_pass && measures_performance(plan_)) {
    StagePlan& stage = load.stages.front();
    stage.num_requests = workload().request_count({});
    if (stage.rate) stage.duration = workload().length({});
  }
  if (load.sweep || !measures_performance(plan_)) load.stages.clear();
  return load;
}

Plan with_fresh_prompts(Plan plan, Seed seed) {
  plan.seed = seed;
  plan.load.cache.name_space = Rng{plan.load.cache.name_space}.fork(seed).next();
  freshen(plan.data, seed, plan.load.cache.mode);
  return plan;
}

void send_only(const Plan& plan, const ModelText& text, Observer& observer, const std::stop_token& stop) {
  const workload::Workload workload{plan, text.tokenizer, text.chat_template};
  engine::IoThreads io{plan.load, engine::endpoints_of(plan), now()};
  engine::LiveTransport transport{plan, io, workload, text.own_tokenizer()};
  Relay relay{observer, stop};
  observer.on_start();
  engine::Engine{plan, workload, transport, relay}.run();
}

}  // namespace inferometer::run
