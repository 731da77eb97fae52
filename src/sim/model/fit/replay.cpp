#include "sim/model/fit/replay.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <span>
#include <utility>

#include "base/error.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "sim/model/fleet.hpp"

namespace inferometer::sim {
namespace {

constexpr std::int64_t max_replayed_requests = 200'000;
constexpr double most_tokens = 1e10;
constexpr std::int64_t fewest_requests = 400;  // A shorter run is repeated, as chance would sway its means.

// Evenly spaced within (0, 1) and shuffled, so that their mean is exact.
std::vector<double> shuffled_shares(std::size_t count, Rng rng) {
  std::vector<double> shares(count);
  for (std::size_t i = 0; i < count; ++i) {
    shares[i] = (static_cast<double>(i) + 0.5) / static_cast<double>(count);
    std::swap(shares[i], shares[rng.below(i + 1)]);
  }
  return shares;
}

std::int64_t length_at(double mean, double spread, double share) {
  return std::max<std::int64_t>(std::llround(mean * (1 + spread * (2 * share - 1))), 1);
}

// Of a run whose length is not given, or is needlessly long: enough for ten turns of all that are in flight.
std::int64_t requests_of(const Point& point, const ClientHabits& habits) {
  if (point.requests) return *point.requests;
  constexpr double usual_tpot = 0.02;
  const auto replicas = static_cast<double>(point.replicas);
  double count =
      point.level * point.requests_per_slot.value_or(point.duration ? 10 : habits.requests_per_slot);
  if (point.is_open_loop()) {
    count = std::clamp(10 * point.level * point.output_tokens * usual_tpot, 400 * replicas, 4000 * replicas);
    count = std::min(count, static_cast<double>(max_replayed_requests));
    if (point.duration) count = std::min(count, point.level * to_seconds(*point.duration));
  }
  return std::max<std::int64_t>(std::llround(count), 1);
}

// The runs that a row of means stands for.
std::vector<std::vector<Observation>> make_runs(const Point& point, const ClientHabits& habits) {
  const double spread = point.length_spread.value_or(habits.length_spread);
  const std::int64_t count = requests_of(point, habits);
  if (count > max_replayed_requests ||
      static_cast<double>(count) * (point.prompt_tokens + point.output_tokens) > most_tokens) {
    throw Error{fmt::format("a point may stand for at most {} requests and {:g} tokens",
                            with_commas(max_replayed_requests), most_tokens),
                "give the load of one replica, or fewer `requests`"};
  }
  const bool is_random = spread > 0 || point.pacing == Pacing::poisson;
  const std::int64_t repeats = is_random ? std::max<std::int64_t>(fewest_requests / count, 1) : 1;
  const auto total = static_cast<std::size_t>(count * repeats);
  const std::vector<double> prompts = shuffled_shares(total, Rng{1});
  const std::vector<double> outputs = shuffled_shares(total, Rng{2});
  const std::vector<double> gaps = shuffled_shares(total, Rng{3});
  std::vector<std::vector<Observation>> runs(static_cast<std::size_t>(repeats));
  for (std::size_t i = 0; std::vector<Observation>& run : runs) {
    for (double start = 0; std::ssize(run) < count; ++i) {
      run.push_back({.start = from_seconds(std::min(start, max_seconds)),
                     .prompt_tokens = length_at(point.prompt_tokens, spread, prompts[i]),
                     .output_tokens = length_at(point.output_tokens, spread, outputs[i]),
                     .cohort = 0});
      if (point.is_open_loop())
        start += (point.pacing == Pacing::poisson ? -std::log(gaps[i]) : 1) / point.level;
    }
  }
  return runs;
}

class LatencySums {
 public:
  void add(const Latencies& latencies) {
    ++requests_;
    ttft_ += *latencies.ttft;
    replies_ += latencies.tpot ? 1 : 0;
    tpot_ += latencies.tpot.value_or(0);
  }
  Latencies mean() const {
    const auto over = [](double sum, double count) {
      return count > 0 ? std::optional{sum / count} : std::nullopt;
    };
    return {over(ttft_, requests_), over(tpot_, replies_)};
  }

 private:
  double requests_ = 0, replies_ = 0, ttft_ = 0, tpot_ = 0;
};

struct Timeline {
  Instant sent, ready, first_token, end;
};

class Replay {
 public:
  Replay(const Point& point, SchedulerSettings settings, bool with_slopes)
      : point_{point}, settings_{std::move(settings)}, with_slopes_{with_slopes} {
    settings_.slots = point.slots.value_or(settings_.slots);
    settings_.batching->token_budget = point.token_budget.value_or(settings_.batching->token_budget);
    settings_.queue_length = std::max(max_replayed_requests, std::ssize(point.recorded));
    cohorts_.resize(std::max<std::size_t>(point.recorded_cohorts.size(), 1));
  }

  void add_run(std::span<const Observation> requests) {
    StepLog& steps = logs_.emplace_back();
    const std::vector<Timeline> timelines = send(requests, steps);
    for (CohortTally& cohort : cohorts_) cohort.runs.emplace_back();
    const Instant first_end = std::ranges::min(timelines, {}, &Timeline::end).end;
    const Instant last_end = std::ranges::max(timelines, {}, &Timeline::end).end;
    const Instant end =
        point_.duration ? std::clamp(Instant{*point_.duration}, first_end, last_end) : last_end;
    for (std::size_t i = 0; i < timelines.size(); ++i) {
      if (timelines[i].end > end) continue;
      ++ended_;
      // Requests take the replicas in turn, and only the first one's steps are logged.
      if (requests[i].cohort)
        count(requests[i], timelines[i], i % static_cast<std::size_t>(point_.replicas) == 0);
    }
    seconds_ += to_seconds(end - timelines.front().sent);
  }

  Replayed finish() {
    result_.mean = all_.mean();
    result_.latency /= static_cast<double>(result_.requests.size());
    result_.throughput = ended_ / seconds_;
    result_.in_flight = (point_.is_open_loop() ? result_.throughput * result_.latency : point_.level) /
                        static_cast<double>(point_.replicas);
    for (CohortTally& cohort : cohorts_) {
      Replayed::OfCohort& found =
          result_.cohorts.emplace_back(Replayed::OfCohort{.mean = cohort.sums.mean()});
      for (std::size_t run = 0; with_slopes_ && run < logs_.size(); ++run) {
        Spans& spans = cohort.runs[run];
        for (StepLog::Span& span : spans.waiting) span.weight /= cohort.logged;
        for (StepLog::Span& span : spans.decoding) span.weight /= cohort.logged;
        logs_[run].expose(spans.waiting, found.ttft);
        logs_[run].expose(spans.decoding, found.tpot);
      }
    }
    return std::move(result_);
  }

 private:
  struct Job final : Fleet::Job {
    std::size_t index = 0;
  };
  struct Spans {
    std::vector<StepLog::Span> waiting, decoding;
  };
  struct CohortTally {
    LatencySums sums;
    double logged = 0;
    std::vector<Spans> runs;
  };

  // Those that follow no other request's end: all of an open loop's, and the first in each slot of a closed
  // one.
  std::vector<Duration> unprompted_starts(std::span<const Observation> requests) const {
    if (point_.is_open_loop()) {
      std::vector<Duration> starts(requests.size());
      std::ranges::transform(requests, starts.begin(), &Observation::start);
      return starts;
    }
    const auto slots = static_cast<std::size_t>(point_.level);
    if (point_.recorded.empty()) return std::vector<Duration>(slots);
    std::vector<Duration> starts = times_of_new_peaks(requests);
    starts.resize(std::min(starts.size(), slots));
    return starts;
  }

  // No other request shares them, but after a preemption it finds those that are still cached.
  BlockHashes own_blocks(const Observation& request, std::size_t index) const {
    const CacheSettings& cache = settings_.cache;
    const std::int64_t count = (request.prompt_tokens + request.output_tokens) / cache.block_size;
    BlockHashes blocks;
    if (cache.keeps_prefixes && count > 0) blocks.runs.push_back({Rng{index}.next(), count});
    return blocks;
  }

  std::vector<Timeline> send(std::span<const Observation> requests, StepLog& steps) {
    Fleet fleet{settings_, {.replicas = point_.replicas}};
    Instant clock;
    fleet.replica(0).on_steps = [&](const StepLoad& load, std::int64_t count) {
      result_.work += static_cast<double>(point_.replicas) * (200 + 12 * load.decode_tokens);
      if (with_slopes_) steps.add(settings_.batching->cost, load, count, clock);
    };
    std::vector<Timeline> timelines;
    const auto submit = [&](Job& job, Instant at) {
      job.index = timelines.size();
      const Observation& request = requests[job.index];
      // The queue has room for all. Records hold no text, so the server's own count stands in for its cache.
      static_cast<void>(fleet.submit(job, {.arrival = at,
                                           .prompt_tokens = request.prompt_tokens,
                                           .output_tokens = request.output_tokens,
                                           .blocks = own_blocks(request, job.index),
                                           .received_tokens = request.cached_tokens,
                                           .noise = Rng{job.index}}));
      timelines.push_back({.sent = at, .ready = job.task().ready});
      result_.work += 1000;
    };
    std::deque<Job> jobs;
    std::vector<Job*> idle;
    const std::vector<Duration> starts = unprompted_starts(requests);
    auto next = starts.begin();
    for (std::size_t ended = 0; ended < requests.size();) {
      clock = fleet.next_event();
      if (next != starts.end() && timelines.size() < requests.size() && Instant{*next} <= clock) {
        if (idle.empty()) idle.push_back(&jobs.emplace_back());
        submit(*idle.back(), Instant{*next++});
        idle.pop_back();
        continue;
      }
      for (Fleet::Job* one : fleet.advance()) {
        auto& job = static_cast<Job&>(*one);
        timelines[job.index].first_token = job.task().first_token;
        timelines[job.index].end = clock;
        ++ended;
        if (point_.is_open_loop() || timelines.size() == requests.size()) {
          idle.push_back(&job);
        } else {
          submit(job, clock);
        }
      }
    }
    return timelines;
  }

  void count(const Observation& request, const Timeline& timeline, bool is_logged) {
    const auto gaps = static_cast<double>(request.output_tokens - 1);
    Latencies latencies{.ttft = to_seconds(timeline.first_token - timeline.sent)};
    if (gaps > 0) latencies.tpot = to_seconds(timeline.end - timeline.first_token) / gaps;
    result_.requests.push_back(latencies);
    result_.latency += to_seconds(timeline.end - timeline.sent);
    all_.add(latencies);
    CohortTally& cohort = cohorts_[*request.cohort];
    cohort.sums.add(latencies);
    if (!with_slopes_ || !is_logged) return;
    ++cohort.logged;
    cohort.runs.back().waiting.push_back({timeline.ready, timeline.first_token});
    if (gaps > 0) cohort.runs.back().decoding.push_back({timeline.first_token, timeline.end, 1 / gaps});
  }

  const Point& point_;
  SchedulerSettings settings_;
  bool with_slopes_;
  std::vector<StepLog> logs_;  // One for each run.
  std::vector<CohortTally> cohorts_;
  LatencySums all_;
  double ended_ = 0, seconds_ = 0;
  Replayed result_;
};

}  // namespace

std::int64_t most_tokens_of(const Point& point, const ClientHabits& habits) {
  const double spread = point.length_spread.value_or(habits.length_spread);
  if (point.recorded.empty())
    return length_at(point.prompt_tokens, spread, 1) + length_at(point.output_tokens, spread, 1);
  std::int64_t most = 0;
  for (const Observation& request : point.recorded)
    most = std::max(most, request.prompt_tokens + request.output_tokens);
  return most;
}

Replayed replay(const Point& point, const Profile& profile, bool with_slopes) {
  const CacheSettings& cache = profile.scheduler.cache;
  if (const std::int64_t tokens = most_tokens_of(point, profile.habits);
      cache.blocks_for(tokens - 1) > cache.blocks) {
    throw Error{fmt::format("a request of {} does not fit a KV cache of {}",
                            count_of(static_cast<std::uint64_t>(tokens), "token"),
                            with_commas(static_cast<std::uint64_t>(cache.blocks * cache.block_size))),
                "check the lengths, and the cache's size"};
  }
  Replay all{point, profile.scheduler, with_slopes};
  if (point.recorded.empty()) {
    for (const std::vector<Observation>& run : make_runs(point, profile.habits)) all.add_run(run);
  } else {
    all.add_run(point.recorded);
  }
  return all.finish();
}

}  // namespace inferometer::sim
