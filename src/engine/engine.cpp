#include "engine/engine.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <deque>
#include <thread>
#include <utility>

#include "base/log.hpp"
#include "base/text.hpp"
#include "engine/builders.hpp"
#include "engine/conductor.hpp"
#include "engine/io_thread.hpp"
#include "engine/open_connections.hpp"
#include "engine/recorder.hpp"
#include "engine/stage_watch.hpp"
#include "engine/stop_rules.hpp"
#include "engine/target.hpp"
#include "net/platform.hpp"

namespace inferometer::engine {
namespace {

constexpr Duration beat = 50ms;

}  // namespace

int default_threads() { return std::clamp(net::available_cpus() / 2, 1, 8); }

class Engine::Implementation {
 public:
  Implementation(const Plan& plan, IoThreads& io, const workload::Workload& workload,
                 const std::optional<Tokenizer>& tokenizer)
      : plan_{plan},
        workload_{workload},
        recorder_{plan, tokenizer},
        anchor_{io.anchor},
        rules_{plan.load},
        preparer_{plan, tokenizer.has_value(), plan.report.per_request || rules_.needs_bodies()},
        thread_count_{static_cast<int>(io.threads.size())},
        io_{io},
        outbox_{io.outbox},
        threads_{io.threads},
        recorded_{started()} {}

  std::optional<StopCause> run(Observer& observer, std::uint32_t first_stage) {
    first_stage_ = first_stage;
    net::prefer_giving_way();
    Instant not_before = now();
    std::exception_ptr failure;
    for (const StageId stage : workload_.stages()) {
      if (failure || must_stop(observer)) break;
      preparer_.report_as(reported(stage));
      failure = workload_.sessions() ? run_sessions(stage, not_before, observer)
                                     : run_stage(stage, not_before, observer);
      not_before = now() + (stage.phase == Phase::warmup ? 0s : plan_.load.interval);
    }
    cancel_leftovers(observer);
    if (failure) std::rethrow_exception(failure);
    return stopped_;
  }

 private:
  // As the observer knows it.
  StageId reported(StageId stage) const {
    if (stage.phase == Phase::warmup) return stage;
    if (plan_.data.scored) return {Phase::accuracy, first_stage_};
    return {plan_.load.sweep ? Phase::probe : Phase::measure, first_stage_ + stage.stage};
  }

  // Returns why a request could not be built, if one could not.
  std::exception_ptr run_stage(StageId stage, Instant not_before, Observer& observer) {
    StagePlan stage_plan = plan_.load.stages[stage.stage];
    if (stage.phase == Phase::warmup) stage_plan.duration = plan_.load.warmup->duration;
    const auto head_start =
        static_cast<std::size_t>(std::max<std::int64_t>(stage_plan.concurrency.value_or(0), 64));
    RequestQueue queue{{.count = std::max<std::size_t>(head_start, 4096), .bytes = std::size_t{32} << 20U}};
    Builders builders{workload_,      workload_.start_stage(stage, sent_), preparer_, queue, outbox_,
                      builder_count()};
    const auto is_ready = [&] { return queue.wait_for_head_start(head_start, beat); };
    if (!get_ready(stage, not_before, is_ready, observer)) return nullptr;

    const Duration cpu_before = net::thread_cpu_time();
    sending_ends_ = stage_plan.concurrency ? stage_plan.duration : std::nullopt;
    stage_timeout_ = plan_.load.time_limit;
    StageTally tally{thread_count_};
    const Instant start = agreed_start_.value_or(now());
    int number = 0;
    for (IoThread& thread : threads_) {
      thread.begin({.plan = &plan_,
                    .queue = &queue,
                    .slots = Slots{plan_.load, stage_plan, start, number++, thread_count_},
                    .start = start,
                    .tally = &tally});
    }
    StageResult result;
    try {
      result =
          record_until_done(tally, start, observer, [&](const StageResult& so_far) { steer(queue, so_far); });
    } catch (...) {
      builders.stop();
      threads_.clear();  // They refer to this stage's queue, which is about to go.
      throw;
    }
    builders.stop();
    if (stage.phase == Phase::measure) {
      sent_.push_back(started() - started_before_);
      result.cpu += builders.cpu() + net::thread_cpu_time() - cpu_before;
      if (fell_short(builders, stage_plan, result)) result.status = Status::interrupted;
      conclude(result, observer);
    }
    if (stage.phase == Phase::warmup && fell_short(builders, stage_plan, result)) return builders.failure();
    return result.status == Status::interrupted ? builders.failure() : nullptr;
  }

  // The same for a stage of sessions.
  std::exception_ptr run_sessions(StageId stage, Instant not_before, Observer& observer) {
    const auto send = [this](std::unique_ptr<Prepared> turn) {
      IoThread& thread = threads_[turn->record.turn->session % threads_.size()];
      thread.send(std::move(turn));
    };
    Conductor conductor{{plan_, workload_, preparer_, outbox_, anchor_, send, [this] { stop_threads(); }},
                        stage,
                        sent_,
                        builder_count()};
    const auto is_ready = [&] {
      std::this_thread::sleep_for(1ms);
      return conductor.has_head_start();
    };
    if (!get_ready(stage, not_before, is_ready, observer)) return nullptr;

    const Duration cpu_before = net::thread_cpu_time();
    const workload::SessionLimits limits = workload_.session_limits(stage);
    sending_ends_ = limits.admits_until;
    if (const auto& sessions = plan_.load.stages[stage.stage].sessions) stage_timeout_ = sessions->timeout;
    StageTally tally{thread_count_};
    const Instant start = agreed_start_.value_or(now());
    // The conductor keeps every limit, over all threads.
    for (IoThread& thread : threads_)
      thread.begin({.plan = &plan_,
                    .slots = Slots{LoadPlan{}, StagePlan{}, start, 0, 1},
                    .start = start,
                    .tally = &tally});
    conductor.begin(start);
    StageResult result;
    try {
      result = record_until_done(tally, start, observer,
                                 [&](const StageResult& so_far) { steer(conductor, stage, so_far); });
    } catch (...) {
      conductor.abort();
      threads_.clear();
      throw;
    }
    conductor.finish();
    conductor.report_unstarted();
    record_landed(observer);
    // A timed stage reads ahead of what it starts, and a session that it never needed is no fault.
    const bool fell_short =
        conductor.failure() && result.end - result.start < limits.admits_until.value_or(Duration::max());
    if (stage.phase == Phase::warmup) return fell_short ? conductor.failure() : nullptr;
    sent_.push_back(conductor.sessions_used());
    result.cpu += conductor.cpu() + net::thread_cpu_time() - cpu_before;
    result.peak_sessions = conductor.peak_sessions();
    if (fell_short) result.status = Status::interrupted;
    if (stopped_ == StopCause::breaker_open) result.status = Status::breaker_open;
    conclude(result, observer);
    return fell_short ? conductor.failure() : nullptr;
  }

  int builder_count() const { return std::min(thread_count_, net::available_cpus()); }

  // False if the run is to stop instead.
  bool get_ready(StageId stage, Instant not_before, const std::function<bool()>& has_head_start,
                 Observer& observer) {
    while (now() < not_before || !has_head_start()) {
      if (must_stop(observer)) return false;
      std::this_thread::sleep_until(std::min(not_before, now() + beat));
    }
    const Demand demand{plan_.load, plan_.load.stages[stage.stage], workload_.request_count(stage),
                        plan_.data.sessions.has_value()};
    if (!open_connections(demand, io_, [&] { return must_stop(observer); })) return false;
    if (reported(stage).phase == Phase::measure) observer.before_stage();
    agreed_start_ = observer.await_start(reported(stage));
    if (must_stop(observer)) return false;
    progress_ = {.stage = reported(stage)};
    watch_.emplace(plan_, plan_.load.stages[stage.stage], workload_.request_count(stage));
    started_before_ = started();
    return true;
  }

  void conclude(const StageResult& result, Observer& observer) {
    if (progress_.stage.phase == Phase::measure) observer.on_stage_end(result);
    sent_.back() = observer.used_by_all(sent_.back());
    if (result.stop_reason == StopReason::overloaded && plan_.load.on_overload == OnOverload::stop_run)
      stopped_ = StopCause::overloaded;
  }

  void stop_threads() {
    for (IoThread& thread : threads_) thread.stop_sending();
  }

  void steer(RequestQueue& queue, const StageResult& so_far) {
    if (plan_.load.drain_timeout && !drain_ends_ && queue.final_count() == progress_.started)
      drain_ends_ = progress_.elapsed + *plan_.load.drain_timeout;
    if (progress_.elapsed >= cancel_at_) {
      for (IoThread& thread : threads_) thread.cancel();
    } else if (so_far.status != Status::completed || so_far.stop_reason) {
      stop_threads();
    } else if (progress_.stage.phase == Phase::warmup &&
               has_drained_long_enough(queue.final_count(), plan_.load.type == LoadType::concurrent)) {
      for (IoThread& thread : threads_) thread.let_go();
    } else if (plan_.load.ramp_up > 0s && queue.final_count()) {
      for (IoThread& thread : threads_) thread.recheck();
    }
  }

  // Any reply may lead to another turn, so the drain starts again with each.
  void time_drain(Conductor& conductor) {
    const bool has_sent_more = std::exchange(started_at_last_beat_, progress_.started) != progress_.started;
    if (has_sent_more || !conductor.awaits_only_replies()) {
      drain_ends_.reset();
    } else if (!drain_ends_) {
      drain_ends_ = progress_.elapsed + *plan_.load.drain_timeout;
    }
  }

  // A warm-up's turns cannot outlast it, as their sessions end with it.
  void steer(Conductor& conductor, StageId stage, const StageResult& so_far) {
    if (plan_.load.drain_timeout) time_drain(conductor);
    if (progress_.elapsed >= cancel_at_ ||
        (stage.phase == Phase::warmup && has_drained_long_enough(workload_.own_request_count(stage), true))) {
      conductor.stop();
      for (IoThread& thread : threads_) thread.cancel();
    } else if (so_far.status != Status::completed || so_far.stop_reason) {
      conductor.stop();
      stop_threads();
    }
  }

  bool must_stop(Observer& observer) {
    if (!stopped_ && observer.has_open_breaker()) stopped_ = StopCause::breaker_open;
    if (!stopped_ && observer.wants_stop()) stopped_ = StopCause::asked;
    return stopped_.has_value();
  }

  // A timed stage builds ahead of what it sends, and a request that it never needed is no fault.
  static bool fell_short(const Builders& builders, const StagePlan& stage, const StageResult& result) {
    const bool is_timed = stage.concurrency && stage.duration;
    return builders.failure() && (!is_timed || result.end - result.start < *stage.duration);
  }

  StageResult record_until_done(StageTally& tally, Instant start, Observer& observer,
                                const std::function<void(const StageResult&)>& at_each_beat) {
    StageResult result{.stage = progress_.stage.stage, .start = start - anchor_, .threads = thread_count_};
    idle_at_ = start;
    all_sent_at_.reset();
    drain_ends_.reset();
    cancel_at_ = Duration::max();
    while (!tally.wait_for(beat)) {
      // Counted first, or those that come and go while others are recorded would seem to be in flight.
      const std::uint64_t started_so_far = started() - started_before_;
      record_landed(observer);
      observer.on_progress(progress(start, started_so_far));
      decide_on_ending(result, observer);
      at_each_beat(result);
    }
    result.end = now() - anchor_;
    result.cpu = tally.cpu();
    result.busiest_thread_cpu = tally.busiest_cpu();
    result.peak_in_flight = tally.peak_in_flight();
    record_landed(observer);
    if (stopped_ == StopCause::breaker_open) result.status = Status::breaker_open;
    return result;
  }

  // Gives the result a status or a reason once the stage is to end early, and sets `cancel_at_`.
  void decide_on_ending(StageResult& result, Observer& observer) {
    const LoadPlan& load = plan_.load;
    const Duration elapsed = progress_.elapsed;
    const auto cut_off = [&](Status status, bool with_grace) {
      result.status = status;
      cancel_at_ = std::min(cancel_at_, elapsed + (with_grace ? load.teardown_grace.value_or(0s) : 0s));
    };
    if (must_stop(observer)) {
      result.stop_reason.reset();
      const bool by_breaker = stopped_ == StopCause::breaker_open;
      cut_off(by_breaker ? Status::breaker_open : Status::interrupted, by_breaker && !observer.wants_stop());
    }
    if (result.status != Status::completed || progress_.stage.phase == Phase::warmup) return;
    if ((load.sweep && elapsed >= load.sweep->timeout) || (stage_timeout_ && elapsed >= *stage_timeout_)) {
      cut_off(Status::timed_out, true);
    } else if (sending_ends_ && load.teardown_grace && elapsed >= *sending_ends_ + *load.teardown_grace &&
               (progress_.started > progress_.ended() || load.type == LoadType::trace_session_replay)) {
      result.stop_reason = StopReason::grace_expired;
      cut_off(Status::timed_out, false);
    } else if (drain_ends_ && elapsed >= *drain_ends_ && progress_.started > progress_.ended()) {
      log::warning({.problem = fmt::format("cutting off {}, still unanswered {} after the last was sent",
                                           count_of(progress_.started - progress_.ended(), "request"),
                                           describe_duration(*load.drain_timeout)),
                    .hint = "raise the timeout under settings.drain, or set it to null"});
      result.stop_reason = StopReason::grace_expired;
      cut_off(Status::timed_out, false);
    } else if (!result.stop_reason) {
      result.stop_reason = watch_->check(progress_);
      if (result.stop_reason == StopReason::precise) {
        sending_ends_ = std::min(elapsed, sending_ends_.value_or(elapsed));
      } else if (result.stop_reason) {
        cut_off(Status::interrupted, true);
      }
    }
  }

  bool has_drained_long_enough(std::optional<std::uint64_t> final_count, bool ends_by_time) {
    const WarmupPlan& warmup = *plan_.load.warmup;
    const bool time_is_up = ends_by_time && warmup.duration && progress_.elapsed >= warmup.duration;
    if (!all_sent_at_ && (time_is_up || final_count == progress_.started)) all_sent_at_ = now();
    if (!all_sent_at_ || now() - *all_sent_at_ < warmup.drain_timeout) return false;
    const std::uint64_t left = progress_.started - progress_.ended();
    if (warmup.drain_timeout > 0s && left > 0 && !std::exchange(warned_of_drain_, true)) {
      log::warning({.problem = count_of(left, "warm-up request") +
                               " did not end in time, and may slow the first measured ones",
                    .hint = plan_.data.indexed ? "raise settings.drain.warmup_timeout_s"
                                               : "raise load.warmup.drain_timeout"});
    }
    return true;
  }

  // Warm-up requests that outlasted the whole run still get their records.
  void cancel_leftovers(Observer& observer) {
    for (IoThread& thread : threads_) thread.cancel();
    for (record_landed(observer); recorded_ < started(); record_landed(observer))
      std::this_thread::sleep_for(1ms);
  }

  void record_landed(Observer& observer) {
    const auto record_session = [&](SessionRecord& session) {
      session.stage = reported(session.stage);
      observer.on_session(session);
    };
    const auto record_request = [&](Landed landed) {
      Record record = recorder_.complete(std::move(landed));
      const StageId stage = reported({record.id.phase, record.id.stage});
      record.id.phase = stage.phase;
      record.id.stage = stage.stage;
      if (const auto stop = stopped_ ? std::nullopt : rules_.observe(record)) {
        stopped_ = stop->cause;
        log::error(stop->reason);
        observer.on_stop_rule(stop->reason, stopped_ == StopCause::breaker_open);
      }
      if (!plan_.report.per_request) record.bodies.reset();
      ++recorded_;
      if (record.id.phase == progress_.stage.phase) {
        watch_->add(record);
        progress_.succeeded += record.outcome == Outcome::success ? 1 : 0;
        progress_.failed += record.outcome == Outcome::failure ? 1 : 0;
        progress_.cancelled += record.outcome == Outcome::cancelled ? 1 : 0;
      }
      observer.on_record(record);
    };
    outbox_.drain(record_request, record_session);
  }

  const Progress& progress(Instant start, std::uint64_t started_so_far) {
    const Instant time = now();
    progress_.elapsed = time - start;
    progress_.started = std::max(started_so_far, progress_.ended());
    if (progress_.started == progress_.ended()) idle_at_ = time;
    Instant heard = idle_at_;
    for (const IoThread& thread : threads_) heard = std::max(heard, thread.last_received());
    progress_.silence = time - heard;
    return progress_;
  }

  std::uint64_t started() const {
    std::uint64_t count = 0;
    for (const IoThread& thread : threads_) count += thread.started();
    return count;
  }

  const Plan& plan_;
  const workload::Workload& workload_;
  const Recorder recorder_;
  const Instant anchor_;
  StopRules rules_;
  Preparer preparer_;
  const int thread_count_;
  IoThreads& io_;
  Outbox& outbox_;
  std::deque<IoThread>& threads_;

  std::optional<StopCause> stopped_;
  Progress progress_;
  bool warned_of_drain_ = false;
  std::uint64_t started_before_ = 0, started_at_last_beat_ = 0;
  std::uint64_t recorded_;
  std::vector<std::uint64_t> sent_;  // By each stage so far: requests, or sessions.
  Instant idle_at_;
  std::optional<Instant> all_sent_at_, agreed_start_;

  std::uint32_t first_stage_ = 0;
  std::optional<StageWatch> watch_;
  // These count from the stage's start.
  std::optional<Duration> sending_ends_, stage_timeout_, drain_ends_;
  Duration cancel_at_{};
};

Engine::Engine(const Plan& plan, IoThreads& io, const workload::Workload& workload,
               const std::optional<Tokenizer>& tokenizer)
    : implementation_{std::make_unique<Implementation>(plan, io, workload, tokenizer)} {}

Engine::~Engine() = default;

std::optional<StopCause> Engine::run(Observer& observer, std::uint32_t first_stage) {
  return implementation_->run(observer, first_stage);
}

}  // namespace inferometer::engine
