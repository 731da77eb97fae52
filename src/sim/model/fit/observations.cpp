#include "sim/model/fit/observations.hpp"

#include <algorithm>

#include "metrics/request_figures.hpp"
#include "sim/model/profile.hpp"

namespace inferometer::sim {
namespace {

constexpr std::int64_t enough_output_tokens = 50'000;
constexpr std::int64_t enough_requests = 2000;

std::optional<double> usual_gap(const std::vector<Chunk>& chunks, std::int64_t tokens) {
  if (chunks.size() < 2 || std::ssize(chunks) * 10 < tokens * 9) return std::nullopt;
  std::vector<double> gaps;
  gaps.reserve(chunks.size());
  for (std::size_t i = 1; i < chunks.size(); ++i) gaps.push_back(to_seconds(chunks[i].at - chunks[i - 1].at));
  return median_of(gaps);
}

// Keeps several times the requests that were ever in flight, so that most of them end before the cut.
void cut_to_beginning(std::vector<Observation>& requests) {
  const std::int64_t fewest = std::max<std::int64_t>(4 * peak_overlap(requests, &Observation::start), 50);
  std::int64_t kept = 0;
  std::int64_t tokens = 0;
  for (const Observation& request : requests) {
    if (kept >= fewest && (tokens >= enough_output_tokens || kept >= enough_requests)) break;
    ++kept;
    tokens += request.output_tokens;
  }
  if (kept == std::ssize(requests)) return;
  const Duration cut = requests[static_cast<std::size_t>(kept)].start;
  requests.resize(static_cast<std::size_t>(kept));
  for (Observation& request : requests) request.is_compared = request.end <= cut;
}

}  // namespace

void Observations::add(const Record& record) {
  if (record.id.phase != Phase::measure) return;
  ObservedStage& stage = stages_[record.id.stage];
  const RequestFigures figures = metrics::figures_of(record);
  const auto is_length = [](std::optional<std::int64_t> tokens) {
    return tokens > 0 && tokens <= max_context;
  };
  if (record.outcome != Outcome::success || !figures.ttft || !is_length(figures.prompt_tokens) ||
      !is_length(figures.output_tokens) || record.end <= record.start) {
    ++stage.unusable;
    return;
  }
  reports_cached_tokens_ = reports_cached_tokens_ || record.usage.cached_tokens.has_value();
  Latencies latencies{.ttft = figures.ttft->count() / 1e9,
                      .usual_gap = usual_gap(record.chunks, *figures.output_tokens)};
  if (figures.tpot) latencies.tpot = figures.tpot->count() / 1e9;
  stage.requests.push_back({.start = record.start,
                            .first_token = record.chunks.front().at,
                            .end = record.end,
                            .prompt_tokens = *figures.prompt_tokens,
                            .cached_tokens = record.usage.cached_tokens.value_or(0),
                            .output_tokens = *figures.output_tokens,
                            .latencies = latencies});
}

std::vector<ObservedStage> Observations::stages(const LoadPlan& load) const {
  std::vector<ObservedStage> usable;
  for (const auto& [number, observed] : stages_) {
    if (observed.requests.size() < fewest_requests_to_fit || number >= load.stages.size()) continue;
    ObservedStage& stage = usable.emplace_back(observed);
    stage.number = number;
    if (const auto level = load.stages[number].concurrency) {
      stage.concurrency = std::max<std::int64_t>(std::min(*level, load.max_in_flight.value_or(*level)), 1);
    }
    std::ranges::stable_sort(stage.requests, {}, &Observation::start);
    cut_to_beginning(stage.requests);
  }
  return usable;
}

std::int64_t peak_overlap(const std::vector<Observation>& requests, Duration Observation::* from) {
  std::vector<std::pair<Duration, int>> changes;
  for (const Observation& request : requests) {
    changes.emplace_back(request.*from, 1);
    changes.emplace_back(request.end, -1);
  }
  std::ranges::sort(changes);
  std::int64_t level = 0;
  std::int64_t peak = 1;
  for (const auto& [at, change] : changes) peak = std::max(peak, level += change);
  return peak;
}

double median_of(std::vector<double>& values) {
  const auto upper = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, upper);
  return values.size() % 2 == 1 ? *upper : (*upper + *std::max_element(values.begin(), upper)) / 2;
}

}  // namespace inferometer::sim
