#include "engine/live/live_transport.hpp"

#include <algorithm>

#include "engine/live/open_connections.hpp"
#include "net/platform.hpp"

namespace inferometer::engine {
namespace {

constexpr Duration stop_check_period = 50ms;

std::size_t head_start_for(const StagePlan& stage) {
  return static_cast<std::size_t>(std::max<std::int64_t>(stage.concurrency.value_or(0), 64));
}

}  // namespace

LiveTransport::LiveTransport(const Plan& plan, IoThreads& io, const workload::Workload& workload,
                             const std::optional<Tokenizer>& tokenizer)
    : plan_{plan},
      io_{io},
      workload_{workload},
      recorder_{plan, tokenizer},
      preparer_{plan, tokenizer.has_value()},
      collected_{started()} {}

LiveTransport::~LiveTransport() {
  if (builders_) builders_->stop();
  if (sessions_) sessions_->abort();
  if (tally_) io_.threads.clear();  // An exception cut the stage short, and they still refer to it.
}

void LiveTransport::start_building(const Stage& stage) {
  builders_.reset();
  sessions_.reset();
  stage_ = stage.own;
  stage_plan_ = plan_.load.stages[stage_.stage];
  if (stage_.phase == Phase::warmup) stage_plan_.duration = plan_.load.warmup->duration;
  preparer_.start_stage(stage.reported, stage.keeps_bodies);
  const int threads = std::min(static_cast<int>(io_.threads.size()), net::available_cpus());
  if (workload_.sessions()) {
    sessions_.emplace(SessionRunner::Inputs{plan_, workload_, preparer_, io_}, stage_, stage.used, threads);
    return;
  }
  queue_.emplace(RequestQueue::Limits{.count = std::max<std::size_t>(head_start_for(stage_plan_), 4096),
                                      .bytes = std::size_t{32} << 20U});
  builders_.emplace(workload_, workload_.start_stage(stage_, stage.used), preparer_, *queue_, io_.outbox,
                    threads);
}

bool LiveTransport::has_head_start() {
  if (builders_) return queue_->wait_for_head_start(head_start_for(stage_plan_), stop_check_period);
  std::this_thread::sleep_for(1ms);
  return sessions_->has_head_start();
}

bool LiveTransport::get_ready(const Stage& stage, Duration not_before,
                              const std::function<bool()>& must_stop) {
  net::prefer_giving_way();
  start_building(stage);
  while (now() < not_before || !has_head_start()) {
    if (must_stop()) return false;
    sleep_until(std::min(not_before, now() + stop_check_period));
  }
  const Demand demand{plan_.load, stage_plan_, workload_.request_count(stage_), sessions_.has_value()};
  return open_connections(demand, io_, must_stop);
}

void LiveTransport::begin(Duration start) {
  started_before_ = started();
  Lane lane{.count = static_cast<int>(io_.threads.size())};
  tally_.emplace(lane.count);
  for (IoThread& thread : io_.threads) {
    thread.begin({.plan = &plan_,
                  .queue = builders_ ? &*queue_ : nullptr,
                  .pacer = builders_ ? Pacer{plan_.load, stage_plan_, lane} : Pacer{},
                  .start = io_.anchor + start,
                  .tally = &*tally_});
    ++lane.number;
  }
  if (sessions_) sessions_->begin(io_.anchor + start);
  cpu_before_ = net::thread_cpu_time();
}

Activity LiveTransport::activity() {
  Activity activity{.started = started() - started_before_,
                    .final_count = builders_ ? queue_->final_count() : workload_.own_request_count(stage_),
                    .awaits_only_replies = sessions_ && sessions_->awaits_only_replies()};
  for (const IoThread& thread : io_.threads)
    activity.last_received = std::max(activity.last_received, thread.last_received() - io_.anchor);
  return activity;
}

void LiveTransport::obey(Order order) {
  if (order == Order::go_on) {
    // A slot that is still ramping up need not be waited for once no request is left to use it.
    if (!builders_ || plan_.load.ramp_up == 0s || !queue_->final_count()) return;
  } else if (sessions_) {
    sessions_->stop();
  }
  for (IoThread& thread : io_.threads) thread.obey(order);
}

Transport::Ending LiveTransport::end(StageResult& result) {
  result.threads = static_cast<int>(io_.threads.size());
  result.cpu = tally_->cpu() + net::thread_cpu_time() - cpu_before_;
  result.busiest_thread_cpu = tally_->busiest_cpu();
  result.peak_in_flight = tally_->peak_in_flight();
  tally_.reset();
  for (const IoThread& thread : io_.threads) result.io_backend = joined(result.io_backend, thread.backend());
  if (builders_) {
    builders_->stop();
    result.cpu += builders_->cpu();
    return {started() - started_before_, builders_->failure()};
  }
  sessions_->finish();
  result.cpu += sessions_->cpu();
  result.peak_sessions = sessions_->peak_sessions();
  return {sessions_->sessions_used(), sessions_->failure()};
}

void LiveTransport::collect(const std::function<void(Record&)>& on_record,
                            const std::function<void(SessionRecord&)>& on_session) {
  const auto complete = [&](Finished& finished) {
    Record& record = recorder_.complete(finished);
    ++collected_;
    on_record(record);
  };
  io_.outbox.drain(complete, on_session);
}

bool LiveTransport::cancel_leftovers() {
  if (collected_ >= started()) return true;
  for (IoThread& thread : io_.threads) thread.obey(Order::cancel);
  return false;
}

std::uint64_t LiveTransport::started() const {
  std::uint64_t count = 0;
  for (const IoThread& thread : io_.threads) count += thread.started();
  return count;
}

}  // namespace inferometer::engine
