#include "engine/virtual/virtual_transport.hpp"

#include <algorithm>
#include <utility>

namespace inferometer::engine {

VirtualTransport::VirtualTransport(const Plan& plan, VirtualServers& servers,
                                   const workload::Workload& workload, Retimer retimer)
    : plan_{plan},
      servers_{servers},
      workload_{workload},
      retimer_{std::move(retimer)},
      flights_{plan, servers, [this](const Record& record) { on_end(record); }} {}

// Requests that are due together reach the servers before those plan a step.
bool VirtualTransport::run_next_event(Duration limit) {
  const Duration wake = is_running_ ? feed_->next_wake() : Duration::max();
  const Duration event = flights_.next_event();
  if (std::min(wake, event) > limit) return false;
  servers_.now = std::max(now(), std::min(wake, event));
  if (event < wake) {
    flights_.run_next_event();
  } else {
    feed_->start_due();
    peak_in_flight_ = std::max(peak_in_flight_, started() - ended_);
  }
  return true;
}

void VirtualTransport::on_end(const Record& record) {
  if (!is_running_ || record.id.phase != stage_.own.phase) return;  // A leftover of the warm-up.
  ++ended_;
  feed_->on_end(record);
}

std::uint64_t VirtualTransport::started() const {
  Activity activity;
  feed_->describe(activity);
  return activity.started;
}

void VirtualTransport::sleep_until(Duration time) {
  while (run_next_event(time)) {
  }
  servers_.now = std::max(now(), time);
}

bool VirtualTransport::get_ready(const Stage& stage, Duration not_before,
                                 const std::function<bool()>& must_stop) {
  stage_ = stage;
  feed_.reset();
  sleep_until(not_before);
  return !must_stop();
}

void VirtualTransport::begin(Duration start) {
  const Feed::Inputs inputs{plan_, workload_, flights_, stage_.own, start};
  if (workload_.sessions()) {
    feed_ = feed_sessions(inputs, workload_.start_sessions(stage_.own, stage_.used));
  } else {
    std::unique_ptr<workload::Sequencer> tickets = workload_.start_stage(stage_.own, stage_.used);
    feed_ = feed_requests(inputs, retimer_ ? retimer_(std::move(tickets)) : std::move(tickets));
  }
  ended_ = peak_in_flight_ = 0;
  is_running_ = true;
}

// Whether control has a rule for which it matters how soon it hears.
bool VirtualTransport::is_watched_closely() const {
  const LoadPlan& load = plan_.load;
  return stage_.own.phase == Phase::warmup || workload_.sessions() != nullptr || load.time_limit ||
         load.sweep || load.drain_timeout || load.until_precise || !load.breakers.empty() ||
         load.on_overload != OnOverload::go_on;
}

bool VirtualTransport::wait_for_end(Duration patience) {
  Duration limit = now() + patience;
  if (is_running_ && !is_watched_closely()) {
    const bool is_idle = !feed_->is_done() && started() == ended_;
    limit = std::max(limit + 1s, is_idle ? feed_->next_wake() : limit);
  }
  while (is_running_ && !feed_->is_done()) {
    if (run_next_event(limit)) continue;
    servers_.now = limit;
    return false;
  }
  return true;
}

Activity VirtualTransport::activity() {
  Activity activity{.last_received = now()};
  feed_->describe(activity);
  return activity;
}

void VirtualTransport::obey(Order order) {
  if (order == Order::go_on) return;
  feed_->stop();
  if (order == Order::cancel) flights_.cancel_all();
  if (order == Order::let_go) is_running_ = false;
}

Transport::Ending VirtualTransport::end(StageResult& result) {
  is_running_ = false;
  result.peak_in_flight = peak_in_flight_;
  return feed_->end(result);
}

void VirtualTransport::collect(const std::function<void(Record&)>& on_record,
                               const std::function<void(SessionRecord&)>& on_session) {
  flights_.collect(on_record);
  if (!feed_) return;
  for (SessionRecord& session : feed_->take_sessions()) on_session(session);
}

bool VirtualTransport::cancel_leftovers() { return !flights_.cancel_all(); }

}  // namespace inferometer::engine
