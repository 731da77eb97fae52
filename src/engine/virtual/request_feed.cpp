#include <utility>

#include "base/error.hpp"
#include "engine/control/pacer.hpp"
#include "engine/virtual/feed.hpp"

namespace inferometer::engine {
namespace {

Pacer pacer_for(const LoadPlan& load, StageId stage) {
  StagePlan plan = load.stages[stage.stage];
  if (stage.phase == Phase::warmup) plan.duration = load.warmup->duration;
  return {load, plan};
}

class RequestFeed final : public Feed {
 public:
  RequestFeed(const Inputs& inputs, std::unique_ptr<workload::Sequencer> tickets)
      : in_{inputs}, tickets_{std::move(tickets)}, pacer_{pacer_for(in_.plan.load, in_.stage)} {
    read_next();
  }

  Duration next_wake() const override {
    const std::optional<Pacer::Start> start = next_start();
    if (!start) return Duration::max();
    return start->held ? in_.flights.now() : in_.start + start->due;
  }

  void start_due() override {
    while (next_wake() <= in_.flights.now()) {
      const Pacer::Start start = *next_start();
      pacer_.on_start();
      ++started_;
      in_.flights.start(std::move(*next_), {in_.start + start.due, start.held});
      read_next();
    }
  }

  void on_end(const Record& record) override { pacer_.on_end(record.end - in_.start, true); }
  void stop() override { pacer_.stop(); }
  bool is_done() const override { return pacer_.is_done(); }

  void describe(Activity& activity) const override {
    activity.started = started_;
    if (!next_) activity.final_count = started_;
  }

  Transport::Ending end(StageResult& /*result*/) override { return {started_, failure_}; }

 private:
  std::optional<Pacer::Start> next_start() const {
    return next_ ? pacer_.next(next_->request.due) : std::nullopt;
  }

  void read_next() {
    next_.reset();
    try {
      if (const std::optional<workload::Ticket> ticket = tickets_->next())
        next_.emplace(in_.workload.outline(*ticket));
    } catch (const Error&) {
      failure_ = std::current_exception();
    }
    if (!next_) pacer_.stop();
  }

  Inputs in_;
  std::unique_ptr<workload::Sequencer> tickets_;
  Pacer pacer_;
  std::optional<workload::Outline> next_;
  std::uint64_t started_ = 0;
  std::exception_ptr failure_;
};

}  // namespace

std::unique_ptr<Feed> feed_requests(const Feed::Inputs& inputs,
                                    std::unique_ptr<workload::Sequencer> tickets) {
  return std::make_unique<RequestFeed>(inputs, std::move(tickets));
}

}  // namespace inferometer::engine
