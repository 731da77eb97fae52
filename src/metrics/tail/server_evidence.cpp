#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

#include "metrics/tail/causes.hpp"
#include "metrics/tail/fits.hpp"

namespace inferometer::metrics::tail {
namespace {

// A gauge's readings.
class Readings {
 public:
  Readings(const ServerMetrics& server, std::string_view name) {
    const auto found = std::ranges::find(server.gauges, name, &GaugeSeries::name);
    if (found == server.gauges.end()) return;
    times_ = found->times_ms;
    values_ = found->values;
  }

  std::span<const double> within(Span span) const {
    return values_.first(place_of(span.to)).subspan(place_of(span.from));
  }

  // For a gauge of growth, each reading of which covers the time since the one before.
  double growth_in(Span span) const {
    const auto covering =
        values_.first(std::min(place_of(span.to) + 1, values_.size())).subspan(place_of(span.from));
    return std::accumulate(covering.begin(), covering.end(), 0.0);
  }

 private:
  std::size_t place_of(double time) const {
    const auto in_seconds = [](std::int64_t ms) { return static_cast<double>(ms) / 1000; };
    return static_cast<std::size_t>(std::ranges::lower_bound(times_, time, {}, in_seconds) - times_.begin());
  }

  std::span<const std::int64_t> times_;
  std::span<const double> values_;
};

Finding* finding_of(Tail& tail, Cause cause) {
  const auto found = std::ranges::find(tail.findings, cause, &Finding::cause);
  return found == tail.findings.end() ? nullptr : &*found;
}

void put_first(Tail& tail, Finding finding) {
  std::erase_if(tail.findings, [](const Finding& other) {
    return other.cause >= Cause::queue && other.basis == Basis::compared;
  });
  finding.basis = Basis::server_metrics;
  tail.findings.insert(tail.findings.begin(), std::move(finding));
}

// Whether most of the slow requests have a cause that the server's state does not account for.
bool is_settled(const Tail& tail) {
  double share = 0;
  for (const Finding& finding : tail.findings)
    share += finding.cause < Cause::queue || finding.basis == Basis::timed ? finding.of_slow.value_or(1) : 0;
  return share > 0.5;
}

// A preempted request stops in the middle of its reply, and each preemption stops only one.
void weigh_preemptions(Tail& tail, const Readings& preemptions, Span stage) {
  const auto was_preempted = [&](const SlowSample& slow) {
    return 2 * (slow.pause.to - slow.pause.from) >= slow.excess && preemptions.growth_in(slow.pause) > 0;
  };
  const double share = static_cast<double>(std::ranges::count_if(tail.samples, was_preempted)) /
                       static_cast<double>(tail.samples.size());
  const double all = preemptions.growth_in(stage);
  const Finding* lag = finding_of(tail, Cause::client_lag);
  if (share < 0.3 || share * static_cast<double>(tail.slow) > 1.5 * all ||
      (lag != nullptr && lag->of_slow > 0.5))
    return;
  put_first(tail, {.cause = Cause::preemption, .of_slow = share, .amount = all});
}

// Other clients' requests fill the queue too, and only this shows them.
void weigh_queue(Tail& tail, const Readings& queue, const Readings& preemptions, Span stage) {
  const std::span<const double> always = queue.within(stage);
  if (always.empty()) return;
  const double usual = quantile_of({always.begin(), always.end()}, 0.25);
  std::vector<double> peaks;
  bool saw_preemptions = false;
  for (const SlowSample& slow : tail.samples) {
    const std::span<const double> during = queue.within(slow.wait);
    if (during.empty() || 2 * (slow.wait.to - slow.wait.from) < slow.excess) continue;
    peaks.push_back(std::ranges::max(during));
    saw_preemptions = saw_preemptions || preemptions.growth_in(slow.wait) > 0;
  }
  if (3 * peaks.size() < tail.samples.size()) return;
  const double peak = quantile_of(peaks, 0.5);
  if (peak < std::max(2.0, 2 * usual)) return;
  if (finding_of(tail, Cause::queue) == nullptr) {
    if (is_settled(tail)) return;
    const Finding* window = finding_of(tail, Cause::time_window);
    put_first(tail, {.cause = Cause::queue,
                     .with = peak,
                     .without = usual,
                     .spans = window != nullptr ? window->spans : std::vector<Span>{}});
  }
  Finding& finding = *finding_of(tail, Cause::queue);
  finding.server_queue = peak;
  if (saw_preemptions) finding.server_preemptions = preemptions.growth_in(stage);
}

// For a router that does not say who served a request.
void weigh_replicas(Tail& tail, const StageMetrics& stage) {
  constexpr auto histograms =
      name_list("time_to_first_token", "inter_token_latency", "inter_token_latency", "request_latency");
  const ReplicaMetrics* slowest = nullptr;
  HistogramGrowth own;
  HistogramGrowth all;
  for (const ReplicaMetrics& replica : stage.replicas) {
    const auto found = std::ranges::find(
        replica.histograms, histograms.at(static_cast<std::size_t>(tail.timing)), &HistogramGrowth::name);
    if (found == replica.histograms.end() || found->count < fewest_requests) continue;
    all.count += found->count;
    all.sum += found->sum;
    if (slowest != nullptr && found->sum / found->count <= own.sum / own.count) continue;
    slowest = &replica;
    own = *found;
  }
  if (slowest == nullptr || all.count == own.count || is_settled(tail)) return;
  const double mean = own.sum / own.count;
  const double others = (all.sum - own.sum) / (all.count - own.count);
  if (mean < 1.5 * others || mean - others < 0.3 * tail.mean_excess) return;
  put_first(tail, {.cause = Cause::replica, .with = mean, .without = others, .names = {slowest->name}});
}

}  // namespace

void add_server_evidence(StageTails& stage, const ServerMetrics& server) {
  const auto metrics = std::ranges::find(server.stages, stage.stage, &StageMetrics::stage);
  if (metrics == server.stages.end() || metrics->end < metrics->start) return;
  const Span span{to_seconds(metrics->start), to_seconds(metrics->end)};
  const Readings queue{server, "queue_len"};
  const Readings preemptions{server, "new_preemptions"};
  for (Tail& tail : stage.tails) {
    if (tail.samples.empty()) continue;
    if (tail.timing != Timing::ttft) weigh_preemptions(tail, preemptions, span);
    if (!stage.names_replicas) weigh_replicas(tail, *metrics);
    if (tail.timing == Timing::ttft || tail.timing == Timing::request_latency)
      weigh_queue(tail, queue, preemptions, span);
  }
}

}  // namespace inferometer::metrics::tail
