#include "sim/model/fit/replay.hpp"

#include <algorithm>
#include <deque>

#include "sim/model/scheduler.hpp"

namespace inferometer::sim {
namespace {

class Replay {
 public:
  Replay(const ObservedStage& stage, const SchedulerSettings& settings)
      : stage_{stage}, scheduler_{make_scheduler(settings)} {}

  std::vector<Latencies> run() {
    const std::int64_t total = std::ssize(stage_.requests);
    while (std::ssize(sent_) < std::min(total, stage_.concurrency.value_or(total))) {
      send_next(Instant{stage_.requests[sent_.size()].start});
    }
    for (Instant at = scheduler_->next_deadline(); at != Instant::max(); at = scheduler_->next_deadline()) {
      scheduler_->advance(at);
    }
    std::vector<Latencies> latencies(sent_.size());
    std::ranges::transform(sent_, latencies.begin(), &Request::latencies);
    return latencies;
  }

 private:
  struct Request final : Scheduler::Sequence {
    Request(Replay& replay, Instant sent_at, std::int64_t length)
        : owner{replay}, start{sent_at}, tokens{length} {}

    void on_admission(const Admission& /*admission*/) override {}

    void on_tokens_due(std::int64_t total, Instant since) override {
      if (last_token) {
        gaps.push_back(to_seconds(since - *last_token));
      } else {
        latencies.ttft = to_seconds(since - start);
        gaps.reserve(static_cast<std::size_t>(tokens));
      }
      last_token = since;
      if (total < tokens) return;
      if (!gaps.empty()) {
        latencies.tpot = (to_seconds(since - start) - latencies.ttft) / static_cast<double>(tokens - 1);
        latencies.usual_gap = median_of(gaps);
      }
      gaps = std::vector<double>{};
      owner.send_next(since);
    }

    Replay& owner;
    Instant start;
    std::int64_t tokens;
    std::optional<Instant> last_token;
    std::vector<double> gaps;
    Latencies latencies;
  };

  void send_next(Instant at) {
    if (sent_.size() == stage_.requests.size()) return;
    const Observation& observed = stage_.requests[sent_.size()];
    // The queue has room for all. The records hold no text, so the server's own count stands in for its
    // cache.
    static_cast<void>(scheduler_->submit(sent_.emplace_back(*this, at, observed.output_tokens),
                                         {.arrival = at,
                                          .prompt_tokens = observed.prompt_tokens,
                                          .output_tokens = observed.output_tokens,
                                          .received_tokens = observed.cached_tokens}));
  }

  const ObservedStage& stage_;
  std::unique_ptr<Scheduler> scheduler_;
  std::deque<Request> sent_;
};

}  // namespace

std::vector<Latencies> replay(const ObservedStage& stage, SchedulerSettings settings) {
  settings.queue_length = std::ssize(stage.requests);
  return Replay{stage, settings}.run();
}

}  // namespace inferometer::sim
