#include "engine/control/engine.hpp"

#include "base/log.hpp"

namespace inferometer::engine {

Engine::Engine(const Plan& plan, const workload::Workload& workload, Transport& transport, Observer& observer,
               std::uint32_t first_stage)
    : plan_{plan},
      workload_{workload},
      transport_{transport},
      observer_{observer},
      first_stage_{first_stage},
      rules_{plan.load} {}

std::optional<StopCause> Engine::run() {
  Duration not_before = transport_.now();
  std::exception_ptr failure;
  for (const StageId stage : workload_.stages()) {
    if (failure || must_stop()) break;
    if (const auto start = await_start(stage, not_before)) failure = run_stage(stage, *start);
    not_before = transport_.now() + (stage.phase == Phase::warmup ? 0s : plan_.load.interval);
  }
  // Warm-up requests that outlasted the whole run still get their records.
  for (collect(); !transport_.cancel_leftovers(); collect()) transport_.sleep_until(transport_.now() + 1ms);
  if (failure) std::rethrow_exception(failure);
  return stopped_;
}

StageId Engine::reported(StageId stage) const {
  if (stage.phase == Phase::warmup) return stage;
  if (plan_.data.scored) return {Phase::accuracy, first_stage_};
  return {plan_.load.sweep ? Phase::probe : Phase::measure, first_stage_ + stage.stage};
}

bool Engine::must_stop() {
  if (!stopped_ && observer_.has_open_breaker()) stopped_ = StopCause::breaker_open;
  if (!stopped_ && observer_.wants_stop()) stopped_ = StopCause::asked;
  return stopped_.has_value();
}

// Absent if the run is to stop instead.
std::optional<Duration> Engine::await_start(StageId stage, Duration not_before) {
  const Transport::Stage next{stage, reported(stage), used_,
                              plan_.report.per_request || rules_.needs_bodies()};
  if (!transport_.get_ready(next, not_before, [this] { return must_stop(); })) return std::nullopt;
  if (next.reported.phase == Phase::measure) observer_.before_stage();
  const std::optional<Duration> agreed = observer_.await_start(next.reported);
  if (must_stop()) return std::nullopt;
  return agreed.value_or(transport_.now());
}

// Returns why a request that the stage needed could not be built, if one could not.
std::exception_ptr Engine::run_stage(StageId stage, Duration start) {
  constexpr Duration beat = 50ms;
  transport_.begin(start);
  StageControl::Setup setup{stage, reported(stage), workload_.request_count(stage)};
  if (workload_.sessions()) setup.admits_until = workload_.session_limits(stage).admits_until;
  StageControl& control = control_.emplace(plan_, setup, start);
  while (!transport_.wait_for_end(beat)) {
    // Counted first, or those that come and go while others are recorded would seem to be in flight.
    const Activity activity = transport_.activity();
    collect();
    observer_.on_progress(control.observe(transport_.now(), activity));
    if (must_stop()) {
      const bool by_breaker = stopped_ == StopCause::breaker_open;
      control.interrupt(by_breaker ? Status::breaker_open : Status::interrupted,
                        by_breaker && !observer_.wants_stop());
    }
    transport_.obey(control.decide());
  }

  StageResult result = control.result();
  result.end = transport_.now();
  Transport::Ending ending = transport_.end(result);
  collect();
  if (!control.needs_all_at(result.end - start)) ending.failure = nullptr;
  if (stage.phase == Phase::warmup) return ending.failure;
  if (ending.failure) result.status = Status::interrupted;
  if (stopped_ == StopCause::breaker_open) result.status = Status::breaker_open;
  if (setup.reported.phase == Phase::measure) observer_.on_stage_end(result);
  used_.push_back(observer_.used_by_all(ending.used));
  if (result.stop_reason == StopReason::overloaded && plan_.load.on_overload == OnOverload::stop_run)
    stopped_ = StopCause::overloaded;
  return ending.failure;
}

void Engine::collect() {
  const auto on_record = [&](Record& record) {
    const StageId stage = reported({record.id.phase, record.id.stage});
    record.id = {stage.phase, stage.stage, record.id.index};
    if (const auto stop = stopped_ ? std::nullopt : rules_.observe(record)) {
      stopped_ = stop->cause;
      log::error(stop->reason);
      observer_.on_stop_rule(stop->reason, stopped_ == StopCause::breaker_open);
    }
    if (!plan_.report.per_request) record.bodies.reset();
    control_->add(record);
    observer_.on_record(record);
  };
  transport_.collect(on_record, [&](SessionRecord& session) {
    session.stage = reported(session.stage);
    observer_.on_session(session);
  });
}

}  // namespace inferometer::engine
