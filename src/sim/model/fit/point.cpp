#include "sim/model/fit/point.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "base/error.hpp"
#include "metrics/request_figures.hpp"
#include "sim/model/profile.hpp"

namespace inferometer::sim {
namespace {

constexpr std::size_t enough_requests = 2000;
constexpr std::size_t fewest_in_cohort = 6;

using Members = std::vector<Observation*>;

class Mean {
 public:
  void add(std::optional<double> value) {
    if (!value) return;
    ++count_;
    sum_ += *value;
    squares_ += *value * *value;
  }
  std::optional<double> value() const { return sum_ > 0 ? std::optional{sum_ / count_} : std::nullopt; }
  double noise() const {
    return sum_ > 0 ? std::sqrt(std::max(squares_ / (sum_ * sum_) - 1 / count_, 0.0)) : 0;
  }

 private:
  double count_ = 0, sum_ = 0, squares_ = 0;
};

Cohort cohort_of(std::span<Observation* const> members) {
  Mean prompt;
  Mean output;
  Mean ttft;
  Mean tpot;
  for (const Observation* request : members) {
    prompt.add(static_cast<double>(request->prompt_tokens));
    output.add(static_cast<double>(request->output_tokens));
    ttft.add(request->latencies.ttft);
    tpot.add(request->latencies.tpot);
  }
  return {{*prompt.value(), *output.value()}, {ttft.value(), tpot.value()}, ttft.noise(), tpot.noise()};
}

std::vector<std::span<Observation*>> parts_of(std::span<Observation*> members, std::size_t most) {
  const std::size_t count = std::clamp<std::size_t>(members.size() / fewest_in_cohort, 1, most);
  std::vector<std::span<Observation*>> parts;
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t first = members.size() * i / count;
    parts.push_back(members.subspan(first, members.size() * (i + 1) / count - first));
  }
  return parts;
}

// Keeps several times the requests that were ever in flight, so that most of them end before the cut.
// Returns those that do.
Members cut_to_beginning(std::vector<Observation>& requests) {
  const auto kept = std::max(4 * times_of_new_peaks(requests).size(), enough_requests);
  const Duration cut = kept < requests.size() ? requests[kept].start : Duration::max();
  requests.resize(std::min(kept, requests.size()));
  Members compared;
  for (Observation& request : requests) {
    if (request.end > request.start && request.end <= cut) compared.push_back(&request);
  }
  if (compared.empty()) throw Error{"none of a load's first requests has its times"};
  return compared;
}

}  // namespace

std::optional<Observation> observation_of(const Record& record) {
  const RequestFigures figures = metrics::figures_of(record);
  const auto is_length = [](std::optional<std::int64_t> tokens) {
    return tokens > 0 && tokens <= max_context;
  };
  if (record.outcome != Outcome::success || !figures.ttft || figures.ttft->count() <= 0 ||
      !is_length(figures.prompt_tokens) || !is_length(figures.output_tokens) || record.end <= record.start) {
    return std::nullopt;
  }
  Latencies latencies{.ttft = figures.ttft->count() / 1e9};
  if (figures.tpot) latencies.tpot = figures.tpot->count() / 1e9;
  return Observation{.start = record.start,
                     .end = record.end,
                     .prompt_tokens = *figures.prompt_tokens,
                     .cached_tokens = record.usage.cached_tokens.value_or(0),
                     .output_tokens = *figures.output_tokens,
                     .latencies = latencies};
}

Load Point::load() const {
  const double latency = measured.ttft.value_or(0) + measured.tpot.value_or(0) * (output_tokens - 1);
  const double in_flight = is_open_loop() ? throughput.value_or(level) * latency : level;
  return {prompt_tokens, output_tokens, in_flight / static_cast<double>(replicas)};
}

std::vector<Cohort> Point::cohorts() const {
  return recorded.empty() ? std::vector{Cohort{load(), measured}} : recorded_cohorts;
}

// Long prompts beside short ones tell the cost of a token, and late requests beside early ones a queue's
// growth.
Point recorded_point(std::vector<Observation> requests, std::optional<std::int64_t> concurrency) {
  std::ranges::stable_sort(requests, {}, &Observation::start);
  Point point{.pacing = concurrency ? Pacing::concurrency : Pacing::poisson, .recorded = std::move(requests)};
  Members compared = cut_to_beginning(point.recorded);
  const auto rate = [&](std::size_t count, Duration end) {
    return static_cast<double>(count) / std::max(to_seconds(end - point.recorded.front().start), 1e-3);
  };
  point.level = concurrency ? static_cast<double>(*concurrency)
                            : rate(point.recorded.size(), point.recorded.back().start);
  point.throughput = rate(compared.size(), std::ranges::max(compared, {}, &Observation::end)->end);
  const Cohort all = cohort_of(compared);
  point.prompt_tokens = all.load.prompt_tokens;
  point.output_tokens = all.load.output_tokens;
  point.measured = all.measured;
  for (const std::span<Observation*> period : parts_of(compared, concurrency ? 1 : 2)) {
    std::ranges::stable_sort(period, {}, &Observation::prompt_tokens);
    for (const std::span<Observation*> members : parts_of(period, concurrency ? 3 : 2)) {
      for (Observation* request : members) request->cohort = point.recorded_cohorts.size();
      point.recorded_cohorts.emplace_back(cohort_of(members)).load.in_flight = point.load().in_flight;
    }
  }
  return point;
}

std::vector<Duration> times_of_new_peaks(std::span<const Observation> requests, bool only_streaming) {
  std::vector<std::pair<Duration, int>> changes;
  for (const Observation& request : requests) {
    changes.emplace_back(
        request.start + from_seconds(only_streaming ? request.latencies.ttft.value_or(0) : 0), 1);
    changes.emplace_back(request.end, -1);
  }
  std::ranges::sort(changes);
  std::int64_t level = 0;
  std::vector<Duration> times;
  for (const auto& [at, change] : changes) {
    level += change;
    if (level > std::ssize(times)) times.push_back(at);
  }
  return times;
}

std::vector<std::size_t> spread_over(std::span<const Load> loads, std::size_t count) {
  std::vector<double> gaps(loads.size(), std::numeric_limits<double>::infinity());
  std::vector<std::size_t> chosen;
  while (chosen.size() < std::min(count, loads.size())) {
    const auto farthest = static_cast<std::size_t>(std::ranges::max_element(gaps) - gaps.begin());
    chosen.push_back(farthest);
    const LogLoad taken{loads[farthest]};
    for (std::size_t i = 0; i < loads.size(); ++i)
      gaps[i] = std::min(gaps[i], taken.distance(LogLoad{loads[i]}));
    gaps[farthest] = -1;
  }
  std::ranges::sort(chosen);
  return chosen;
}

}  // namespace inferometer::sim
