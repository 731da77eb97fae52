#include "sim/model/fit/fit.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <limits>

#include "sim/model/fit/least_squares.hpp"
#include "sim/model/profile.hpp"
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

constexpr double shortest = 1e-6;  // Keeps the logarithm of a time finite.

// Pulls a term that the run says nothing about to its first guess, and hardly moves any other.
constexpr double pull = 0.003;

// One latency of the requests that have it, both measured and predicted.
struct Series {
  Vector measured, predicted;

  void add(std::optional<double> real, std::optional<double> model) {
    if (!real || !model) return;
    measured.push_back(std::max(*real, shortest));
    predicted.push_back(std::max(*model, shortest));
  }
};

struct StageSeries {
  Series ttft, tpot, usual_gap;
};

StageSeries series_of(const ObservedStage& stage, const SchedulerSettings& settings) {
  const std::vector<Latencies> predicted = replay(stage, settings);
  StageSeries series;
  for (std::size_t i = 0; i < predicted.size(); ++i) {
    if (!stage.requests[i].is_compared) continue;
    const Latencies& measured = stage.requests[i].latencies;
    series.ttft.add(measured.ttft, predicted[i].ttft);
    series.tpot.add(measured.tpot, predicted[i].tpot);
    series.usual_gap.add(measured.usual_gap, predicted[i].usual_gap);
  }
  return series;
}

// Compares distributions and not requests, since which request meets which is chance. Each residual is the
// mean log ratio over a band of quantiles. Beyond a tenth it grows as a square root, so no one band takes
// over.
void add_residuals(Series& series, double weight, Vector& residuals) {
  struct Band {
    double from, to, weight;
  };
  if (series.measured.empty()) return;
  std::ranges::sort(series.measured);
  std::ranges::sort(series.predicted);
  const auto count = static_cast<double>(series.measured.size());
  for (const Band band : {Band{0.05, 0.35, 0.7}, Band{0.35, 0.65, 1}, Band{0.65, 0.95, 0.7}}) {
    const auto first = static_cast<std::size_t>(band.from * count);
    const auto end = static_cast<std::size_t>(std::ceil(band.to * count));
    double sum = 0;
    for (std::size_t i = first; i < end; ++i) sum += std::log(series.predicted[i] / series.measured[i]);
    const double ratio = sum / static_cast<double>(end - first);
    residuals.push_back(weight * band.weight * ratio / std::pow(1 + 100 * ratio * ratio, 0.25));
  }
}

// The unknowns are logarithms, which keeps each time positive and all of one scale.
SchedulerSettings with_times(SchedulerSettings settings, const Vector& logs) {
  const auto time = [&](std::size_t i) { return std::min(std::exp(logs[i]), 3600.0); };
  settings.batching->cost = {.overhead = time(0),
                             .prefill_overhead = time(1),
                             .per_prefill_token = time(2),
                             .per_prefill_pair = time(3),
                             .per_decode_token = time(4),
                             .per_context_token = time(5)};
  settings.batching->request_overhead = from_seconds(std::max(time(6), shortest));
  return settings;
}

// From the quickest requests, which met the least load.
Vector first_guess(const std::vector<ObservedStage>& stages) {
  Vector ttfts;
  Vector tpots;
  Vector prompts;
  for (const ObservedStage& stage : stages) {
    for (const Observation& request : stage.requests) {
      ttfts.push_back(request.latencies.ttft);
      if (request.latencies.tpot) tpots.push_back(*request.latencies.tpot);
      prompts.push_back(static_cast<double>(request.prompt_tokens));
    }
  }
  const auto quick = [](Vector& times) {
    std::ranges::sort(times);
    return std::max(times[times.size() / 20], shortest);
  };
  const double ttft = quick(ttfts);
  const double step = tpots.empty() ? ttft / 10 : quick(tpots);
  const double prompt = median_of(prompts);
  Vector guess{0.8 * step,  0.05 * ttft,          0.6 * ttft / prompt, 0.05 * ttft / (prompt * prompt),
               0.05 * step, 0.05 * step / prompt, 0.05 * ttft};
  for (double& time : guess) time = std::log(time);
  return guess;
}

// A server with fewer slots than it had requests shows them: no more streams than that ever ran at once.
std::vector<std::int64_t> slots_to_try(const std::vector<ObservedStage>& stages) {
  std::int64_t in_flight = 1;
  std::int64_t streaming = 1;
  for (const ObservedStage& stage : stages) {
    in_flight = std::max(in_flight, peak_overlap(stage.requests, &Observation::start));
    streaming = std::max(streaming, peak_overlap(stage.requests, &Observation::first_token));
  }
  std::vector choices{std::clamp(in_flight, SchedulerSettings{}.slots, max_slots)};
  if (streaming < in_flight) choices.push_back(streaming);
  return choices;
}

Solution fit_times(const std::vector<ObservedStage>& stages, const SchedulerSettings& limits,
                   const Vector& guess) {
  const auto residuals_at = [&](const Vector& logs) {
    Vector residuals;
    for (const ObservedStage& stage : stages) {
      StageSeries series = series_of(stage, with_times(limits, logs));
      add_residuals(series.ttft, 1, residuals);
      add_residuals(series.tpot, 1, residuals);
      add_residuals(series.usual_gap, 0.5, residuals);
    }
    for (std::size_t i = 0; i < logs.size(); ++i) residuals.push_back(pull * (logs[i] - guess[i]));
    return residuals;
  };
  return least_squares(residuals_at, guess);
}

}  // namespace

std::vector<Latencies> replay(const ObservedStage& stage, SchedulerSettings settings) {
  settings.queue_length = std::ssize(stage.requests);
  return Replay{stage, settings}.run();
}

SchedulerSettings fit(const std::vector<ObservedStage>& stages, const KnownLimits& known) {
  const Vector guess = first_guess(stages);
  const auto budgets =
      known.token_budget ? std::vector{*known.token_budget} : std::vector<std::int64_t>{2048, 8192, 512};
  SchedulerSettings best;
  double least = std::numeric_limits<double>::infinity();
  for (const std::int64_t slots : known.slots ? std::vector{*known.slots} : slots_to_try(stages)) {
    for (const std::int64_t budget : budgets) {
      SchedulerSettings limits;
      limits.slots = slots;
      limits.cache.blocks = known.kv_blocks.value_or(ample_kv_blocks);
      limits.batching = Batching{.token_budget = budget};
      const Solution solution = fit_times(stages, limits, guess);
      // The likelier limits come first, and give way only to clearly better ones.
      if (solution.squares >= 0.8 * least) continue;
      least = solution.squares;
      best = with_times(limits, solution.point);
    }
  }
  return best;
}

Comparison compare(const ObservedStage& stage, const SchedulerSettings& settings) {
  StageSeries series = series_of(stage, settings);
  const auto medians = [](Series& one) {
    return Comparison::Pair{median_of(one.measured), median_of(one.predicted)};
  };
  Comparison comparison{.ttft = medians(series.ttft)};
  if (!series.tpot.measured.empty()) comparison.tpot = medians(series.tpot);
  return comparison;
}

}  // namespace inferometer::sim
