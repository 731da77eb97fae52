#include "engine/control/stage_control.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/log.hpp"
#include "base/text.hpp"

namespace inferometer::engine {

StageControl::StageControl(const Plan& plan, const Setup& setup, Duration start)
    : plan_{plan},
      load_{plan.load},
      watch_{plan, load_.stages[setup.own.stage], setup.requests},
      result_{.stage = setup.reported.stage, .start = start},
      progress_{.stage = setup.reported} {
  const StagePlan& stage = load_.stages[setup.own.stage];
  if (plan.data.sessions) {
    planned_end_ = setup.admits_until;
    if (stage.sessions) timeout_ = stage.sessions->timeout;
  } else {
    if (stage.concurrency)
      planned_end_ = setup.own.phase == Phase::warmup ? load_.warmup->duration : stage.duration;
    timeout_ = load_.time_limit;
  }
  sending_ends_ = planned_end_;
  if (load_.sweep) timeout_ = std::min(load_.sweep->timeout, timeout_.value_or(Duration::max()));
}

void StageControl::add(const Record& record) {
  if (record.id.phase != progress_.stage.phase) return;  // A leftover of the warm-up.
  watch_.add(record);
  progress_.succeeded += record.outcome == Outcome::success ? 1 : 0;
  progress_.failed += record.outcome == Outcome::failure ? 1 : 0;
  progress_.cancelled += record.outcome == Outcome::cancelled ? 1 : 0;
}

const Progress& StageControl::observe(Duration now, const Activity& activity) {
  activity_ = activity;
  progress_.elapsed = now - result_.start;
  const std::uint64_t started = std::max(activity.started, progress_.ended());
  has_started_more_ = std::exchange(progress_.started, started) != started;
  if (progress_.in_flight() == 0) idle_at_ = progress_.elapsed;
  progress_.silence = progress_.elapsed - std::max(idle_at_, activity.last_received - result_.start);
  return progress_;
}

Order StageControl::decide() {
  const bool is_warmup = progress_.stage.phase == Phase::warmup;
  if (result_.status == Status::completed && !is_warmup) check_limits();
  if (load_.drain_timeout) time_drain();
  if (progress_.elapsed >= cancel_at_) return Order::cancel;
  if (result_.status != Status::completed || result_.stop_reason) return Order::stop_sending;
  if (!is_warmup || !has_warmup_drained()) return Order::go_on;
  // A warm-up's turns cannot outlast it, as their sessions end with it.
  return plan_.data.sessions ? Order::cancel : Order::let_go;
}

void StageControl::interrupt(Status status, bool with_grace) {
  result_.stop_reason.reset();
  cut_off(status, with_grace);
}

void StageControl::cut_off(Status status, bool with_grace) {
  result_.status = status;
  cancel_at_ =
      std::min(cancel_at_, progress_.elapsed + (with_grace ? load_.teardown_grace.value_or(0s) : 0s));
}

void StageControl::check_limits() {
  const Duration elapsed = progress_.elapsed;
  const bool is_past_grace = sending_ends_ && load_.teardown_grace &&
                             elapsed >= *sending_ends_ + *load_.teardown_grace &&
                             (progress_.in_flight() > 0 || load_.type == LoadType::trace_session_replay);
  const bool is_past_drain = drain_ends_ && elapsed >= *drain_ends_ && progress_.in_flight() > 0;
  if (timeout_ && elapsed >= *timeout_) {
    cut_off(Status::timed_out, true);
  } else if (is_past_grace || is_past_drain) {
    if (!is_past_grace) {
      log::warning({.problem = fmt::format("cutting off {}, still unanswered {} after the last was sent",
                                           count_of(progress_.in_flight(), "request"),
                                           describe_duration(*load_.drain_timeout)),
                    .hint = plan_.report.advice("drain_timeout", "")});
    }
    result_.stop_reason = StopReason::grace_expired;
    cut_off(Status::timed_out, false);
  } else if (!result_.stop_reason) {
    result_.stop_reason = watch_.check(progress_);
    if (result_.stop_reason == StopReason::precise) {
      sending_ends_ = std::min(elapsed, sending_ends_.value_or(elapsed));
    } else if (result_.stop_reason) {
      cut_off(Status::interrupted, true);
    }
  }
}

// Any reply may lead to another turn, so for sessions the drain starts again with each.
void StageControl::time_drain() {
  const bool has_sent_all = plan_.data.sessions ? activity_.awaits_only_replies && !has_started_more_
                                                : activity_.final_count == progress_.started;
  if (!has_sent_all) {
    drain_ends_.reset();
  } else if (!drain_ends_) {
    drain_ends_ = progress_.elapsed + *load_.drain_timeout;
  }
}

bool StageControl::has_warmup_drained() {
  const WarmupPlan& warmup = *load_.warmup;
  const bool ends_by_time = plan_.data.sessions || load_.type == LoadType::concurrent;
  const bool time_is_up = ends_by_time && warmup.duration && progress_.elapsed >= warmup.duration;
  if (!all_sent_at_ && (time_is_up || activity_.final_count == progress_.started))
    all_sent_at_ = progress_.elapsed;
  if (!all_sent_at_ || progress_.elapsed - *all_sent_at_ < warmup.drain_timeout) return false;
  if (warmup.drain_timeout > 0s && progress_.in_flight() > 0 && !std::exchange(warned_of_drain_, true)) {
    log::warning({.problem = count_of(progress_.in_flight(), "warm-up request") +
                             " did not end in time, and may slow the first measured ones",
                  .hint = plan_.report.advice("warmup_drain_timeout", "raise load.warmup.drain_timeout")});
  }
  return true;
}

}  // namespace inferometer::engine
