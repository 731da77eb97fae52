#include "metrics/sustained.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <vector>

namespace inferometer::metrics {
namespace {

using Attempts = std::span<const Attempt>;

// In latencies. With the ramp and the drain that makes three, less some room for jitter.
constexpr double shortest_window = 0.75;

double quantile(std::vector<double> values, double share) {
  const auto at =
      values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, at);
  return *at;
}

double latency_at(Attempts successes, double share) {
  return quantile(times_of(successes, Metric::request_latency), share);
}

// By how much the wait rose over the stage. Quantiles keep one slow request from showing or hiding a rise.
double growth_of(Attempts successes, Metric metric) {
  const std::vector<double> waits = times_of(successes, metric);
  if (waits.size() < 2) return 0;
  const auto quarter = std::max<std::ptrdiff_t>(std::ssize(waits) / 4, 1);
  const std::vector<double> early{waits.begin(), waits.begin() + quarter};
  const std::vector<double> late{waits.end() - quarter, waits.end()};
  if (quantile(late, 0.25) > quantile(early, 0.5)) return (quantile(late, 0.5) - quantile(early, 0.5)) / 0.75;
  // Behind a router, the queue may hold only some of the requests.
  const bool of_some =
      metric == Metric::ttft && quarter >= 10 && quantile(late, 0.8) > 2 * quantile(early, 0.95);
  return of_some ? (quantile(late, 0.9) - quantile(early, 0.9)) / 0.75 : 0;
}

bool fell_behind(Attempts successes, double seconds, double latency) {
  const double least = 0.01 * seconds;
  // A batch that fills slows its replies too, so latency has more leeway.
  return growth_of(successes, Metric::ttft) > least ||
         growth_of(successes, Metric::request_latency) > std::max(least, 0.25 * latency);
}

// The same requests, each starting when the server took it from its queue, as far as a client can tell.
std::vector<Attempt> without_queueing(Attempts successes) {
  const std::vector<double> ttfts = times_of(successes, Metric::ttft);
  const double prefill = ttfts.empty() ? 0 : std::ranges::min(ttfts);
  const double unqueued = latency_at(successes.first(std::min<std::size_t>(successes.size(), 5)), 0.5);
  std::vector<Attempt> served{successes.begin(), successes.end()};
  for (Attempt& one : served)
    one.start = one.ttft ? one.start + *one.ttft - prefill : std::max(one.start, one.end - unqueued);
  return served;
}

// Until then the server had more requests than it had begun.
double end_of_backlog(Attempts served) {
  const Attempts last = served.last(served.size() / 10 + 1);
  std::vector<double> starts(last.size());
  std::ranges::transform(last, starts.begin(), &Attempt::start);
  return quantile(std::move(starts), 0.5);
}

// Where replies share the server, the last ones speed up as it empties.
bool speeds_up(Attempts served) {
  const std::vector<double> all = times_of(served, Metric::tpot);
  const std::vector<double> last = times_of(served.last(served.size() / 10 + 1), Metric::tpot);
  return !last.empty() && quantile(last, 0.5) < 0.8 * quantile(all, 0.5);
}

// Tokens flow more evenly than requests of unlike lengths end, so they are the measure of work.
std::optional<Pace> pace_within(Attempts successes, double from, double to) {
  const bool by_tokens =
      std::ranges::all_of(successes, [](const Attempt& one) { return one.output_tokens > 0; });
  double inside = 0;
  double all = 0;
  for (const Attempt& one : successes) {
    const double work = by_tokens ? one.output_tokens : 1;
    inside += work * one.share_within(from, to);
    all += work;
  }
  if (inside <= 0 || to <= from) return std::nullopt;
  return Pace{.basis = RateBasis::sustained, .seconds = (to - from) * all / inside};
}

// A few very slow requests come and go in waves, and a short window holds no whole number of those. By
// Little's law, the time that all the successes take follows from the lives of those that started in it,
// whatever the waves.
double seconds_by_lives(Attempts successes, double from, double to, double longest) {
  double in_flight = 0;
  double lives = 0;
  double started = 0;
  for (const Attempt& one : successes) {
    in_flight += std::max(std::min(one.end, to) - std::max(one.start, from), 0.0) / (to - from);
    if (one.start < from || one.start > to) continue;
    lives += std::min(one.end - one.start, longest);
    ++started;
  }
  return started > 0 && in_flight > 0 ? static_cast<double>(successes.size()) * lives / started / in_flight
                                      : 0;
}

class Stage {
 public:
  Stage(Attempts attempts, Attempts successes, const Windows& windows, const Sending& sending)
      : first_{attempts.front().start},
        loaded_{first_ + to_seconds(sending.ramp_up)},
        last_start_{std::max(sending.was_cut ? windows.first_start + windows.starts : attempts.back().start,
                             first_ + to_seconds(sending.length.value_or(0s)))},
        last_end_{sending.was_cut ? windows.last_end : std::ranges::max(successes, {}, &Attempt::end).end},
        was_cut_{sending.was_cut} {}

  // From one latency into the full load, for as long as requests kept coming.
  std::optional<Pace> while_sending(Attempts lives) const {
    return until(was_cut_ ? std::min(last_start_, last_end_ - latency_at(lives, 0.95)) : last_start_, lives);
  }

  std::optional<Pace> of_closed_loop(Attempts successes) const {
    std::optional<Pace> pace = while_sending(successes);
    const double latency = latency_at(successes, 0.5);
    const double slow = latency_at(successes, 0.9);
    const bool has_waves = slow > 10 * latency && 10 * slow > last_start_ - loaded_;
    if (pace && has_waves && !was_cut_)
      pace->seconds =
          std::max(pace->seconds, seconds_by_lives(successes, loaded_ + latency, last_start_, 2 * slow));
    return pace;
  }

  std::optional<Pace> before_drain(Attempts lives, Duration drain) const {
    return until(last_end_ - to_seconds(drain), lives);
  }

  // For a load that came faster than it was served.
  std::optional<Pace> while_queued(Attempts served) const {
    if (was_cut_) return std::nullopt;
    const double end = std::max(end_of_backlog(served), last_start_);
    const double latency = latency_at(served, 0.5);
    // The work of a reply that lives into the drain is not spread evenly over its life.
    if (speeds_up(served)) return until(end - latency, served);
    if (const auto pace = until(end, served)) return pace;
    // The stage may be long only by a few slow replies, which must not set its rate.
    if (last_end_ - first_ < 3 * latency) return std::nullopt;
    const double to = std::max(end, first_ + latency);
    return pace_within(served, to - shortest_window * latency, to);
  }

 private:
  std::optional<Pace> until(double to, Attempts lives) const {
    const double latency = latency_at(lives, 0.5);
    if (to - loaded_ < (1 + shortest_window) * latency) return std::nullopt;
    // The mix of requests in flight settles only once the slow ones have had their time.
    const double ramp = std::max(latency, std::min(latency_at(lives, 0.9), (to - loaded_) / 3));
    return pace_within(lives, loaded_ + ramp, to);
  }

  double first_, loaded_, last_start_, last_end_;
  bool was_cut_;
};

std::optional<Pace> pace_of(Attempts attempts, const Figures& figures, const Sending& sending) {
  std::vector<Attempt> successes;
  std::ranges::remove_copy(attempts, std::back_inserter(successes), true, &Attempt::failed);
  if (successes.empty()) return std::nullopt;
  const Stage stage{attempts, successes, figures.windows, sending};
  if (sending.drain && !sending.was_cut) return stage.before_drain(successes, *sending.drain);
  // Each slot of a closed loop always holds a request, so whole lives share out the work exactly.
  if (const auto pace = sending.on_schedule ? std::nullopt : stage.of_closed_loop(successes)) return pace;

  const std::vector<Attempt> served = without_queueing(successes);
  const double latency = latency_at(served, 0.5);
  const std::optional<double> sent_rate = figures.achieved_rate();
  const bool has_rate =
      sending.on_schedule && sent_rate > 0 && figures.windows.starts >= (1 + shortest_window) * latency;
  const double sending_time = has_rate ? static_cast<double>(figures.requests()) / *sent_rate : 0;
  const bool is_behind = has_rate && fell_behind(successes, sending_time, latency);
  const bool sheds_load = figures.counts[Count::failures] * 10 > figures.attempts() ||
                          figures.counts[Count::throttled_requests] * 100 > figures.attempts();
  // A window would add the chance of which arrivals fell into it.
  if (has_rate && !is_behind && !sheds_load && !sending.was_cut)
    return Pace{.basis = RateBasis::sustained, .seconds = sending_time};

  std::optional<Pace> pace = stage.while_sending(served);
  if (!pace) pace = stage.while_queued(served);
  if (!pace) return std::nullopt;
  pace->fell_behind = is_behind && pace->seconds > 1.01 * sending_time;
  if (!sending.was_cut) pace->seconds = std::max(pace->seconds, sending_time);
  return pace;
}

std::optional<Stats> stats_of(std::span<const Attempt> attempts, Metric metric,
                              std::span<const double> percentiles) {
  Samples samples;
  for (const double time : times_of(attempts, metric)) samples.add(time);
  return samples.stats(percentiles);
}

}  // namespace

std::optional<Pace> sustained_pace(Attempts attempts, const Figures& figures, const Sending& sending) {
  const std::optional<Pace> pace = pace_of(attempts, figures, sending);
  // A window can lie over a wait before a retry, and miss the burst of work on either side of it.
  const bool is_of_a_lull =
      pace && figures.counts[Count::retried_requests] > 0 && pace->seconds > figures.windows.all;
  return is_of_a_lull ? std::nullopt : pace;
}

std::optional<SteadyState> steady_state_of(std::span<const Attempt> attempts, const Figures& figures,
                                           Duration ramp_up, std::span<const double> percentiles) {
  const std::optional<Stats>& latencies = figures.stats[Metric::request_latency];
  if (!latencies || attempts.empty()) return std::nullopt;
  const double latency = latencies->percentiles.at(50);
  SteadyState steady{.start = attempts.front().start + to_seconds(ramp_up) + latency,
                     .end = attempts.back().start};
  if (steady.end - steady.start <= 2 * latency) return std::nullopt;

  // They are chosen by their start. Choosing by their end would leave out the slow ones.
  const std::span inside{std::ranges::lower_bound(attempts, steady.start, {}, &Attempt::start),
                         std::ranges::upper_bound(attempts, steady.end - latency, {}, &Attempt::start)};
  steady.request_latency = stats_of(inside, Metric::request_latency, percentiles);
  if (!steady.request_latency || steady.request_latency->count < 10) return std::nullopt;
  steady.ttft = stats_of(inside, Metric::ttft, percentiles);
  steady.tpot = stats_of(inside, Metric::tpot, percentiles);
  const double sampled = static_cast<double>(attempts.size()) / static_cast<double>(figures.attempts());
  steady.requests =
      static_cast<std::uint64_t>(std::round(static_cast<double>(steady.request_latency->count) / sampled));
  return steady;
}

}  // namespace inferometer::metrics
