#pragma once

#include <algorithm>
#include <functional>
#include <list>
#include <memory>
#include <utility>
#include <vector>

#include "engine/control/pacer.hpp"
#include "engine/control/transport.hpp"
#include "support/records.hpp"
#include "workload/workload.hpp"

namespace inferometer::engine {

// Gives the record of a request that starts at a time.
using FakeServer = std::function<Record(const RequestId& id, Duration start)>;

// Carries plain requests, by a clock that jumps from one event to the next.
class FakeTransport final : public Transport {
 public:
  FakeTransport(const Plan& plan, const workload::Workload& workload, FakeServer server)
      : plan_{plan}, workload_{workload}, server_{std::move(server)} {}

  Duration now() const override { return now_; }
  void sleep_until(Duration time) override { now_ = std::max(now_, time); }

  bool get_ready(const Stage& stage, Duration not_before, const std::function<bool()>& must_stop) override {
    StagePlan own = plan_.load.stages[stage.own.stage];
    if (stage.own.phase == Phase::warmup) own.duration = plan_.load.warmup->duration;
    pacer_ = {plan_.load, own};
    tickets_ = workload_.start_stage(stage.own, stage.used);
    next_ = tickets_->next();
    started_ = 0;
    sleep_until(not_before);
    return !must_stop();
  }

  void begin(Duration start) override { start_ = start; }

  bool wait_for_end(Duration patience) override {
    for (const Duration until = now_ + patience; !pacer_.is_done();) {
      const auto start = pacer_.next(next_->due);
      const auto first =
          std::ranges::min_element(open_, {}, [](const Open& open) { return open.record.end; });
      const Duration send_at = start ? start_ + start->due : Duration::max();
      const Duration end_at = first == open_.end() ? Duration::max() : first->record.end;
      sleep_until(std::min({send_at, end_at, until}));
      if (end_at <= now_) {
        finish(first);
      } else if (send_at <= now_) {
        send(*start);
      } else {
        return false;
      }
    }
    return true;
  }

  Activity activity() override {
    return {.started = started_,
            .last_received = last_end_,
            .final_count = has_sent_all_ ? std::optional{started_} : std::nullopt};
  }

  void obey(Order order) override {
    if (order != Order::go_on) pacer_.stop();
    if (order == Order::cancel) cancel_leftovers();
    if (order != Order::let_go) return;
    pacer_.let_go();
    for (Open& open : open_) open.holds_slot = false;
  }

  Ending end(StageResult& /*result*/) override {
    has_sent_all_ = false;
    return {.used = started_};
  }

  void collect(const std::function<void(Record&)>& on_record,
               const std::function<void(SessionRecord&)>& /*on_session*/) override {
    for (Record& record : std::exchange(ended_, {})) on_record(record);
  }

  bool cancel_leftovers() override {
    while (!open_.empty()) {
      open_.front().record.outcome = Outcome::cancelled;
      open_.front().record.end = now_;
      finish(open_.begin());
    }
    return ended_.empty();
  }

 private:
  struct Open {
    Record record;
    bool holds_slot = true;
  };

  void send(Pacer::Start start) {
    Record& record = open_.emplace_back(Open{server_(next_->id, now_)}).record;
    record.id = next_->id;
    record.due = start_ + start.due;
    record.held = start.held;
    pacer_.on_start();
    ++started_;
    const auto ticket = tickets_->next();
    has_sent_all_ = !ticket;
    if (has_sent_all_) pacer_.stop();
    if (ticket) next_ = ticket;
  }

  void finish(std::list<Open>::iterator open) {
    if (open->holds_slot) pacer_.on_end(now_ - start_, open->record.sent.has_value());
    last_end_ = now_;
    ended_.push_back(std::move(open->record));
    open_.erase(open);
  }

  const Plan& plan_;
  const workload::Workload& workload_;
  FakeServer server_;
  Duration now_{}, start_{}, last_end_{};
  Pacer pacer_;
  std::unique_ptr<workload::Sequencer> tickets_;
  std::optional<workload::Ticket> next_;
  std::uint64_t started_ = 0;
  bool has_sent_all_ = false;
  std::list<Open> open_;
  std::vector<Record> ended_;
};

}  // namespace inferometer::engine
