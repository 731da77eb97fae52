#include "metrics/server_figures.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "metrics/percentiles.hpp"

namespace inferometer::metrics {

ServerFigures::ServerFigures(const ServerMetrics& metrics, std::optional<std::uint32_t> stage) {
  for (const StageMetrics& part : metrics.stages) {
    if (!stage || part.stage == *stage) add(part, metrics.gauges);
  }
  for (auto& [name, values] : gauges_) std::ranges::sort(values);
}

void ServerFigures::add(const StageMetrics& stage, const std::vector<GaugeSeries>& gauges) {
  seconds_ += to_seconds(stage.end - stage.start);
  for (const CounterGrowth& counter : stage.counters) counters_[counter.name] += counter.value;
  for (const HistogramGrowth& growth : stage.histograms) {
    Histogram& histogram = histograms_[growth.name];
    histogram.count += growth.count;
    histogram.sum += growth.sum;
    for (std::size_t i = 0; i < growth.bounds.size(); ++i)
      histogram.buckets[growth.bounds[i]] += growth.counts[i];
  }
  // Times are cut to milliseconds, so a sample in the stage's last one may be from after its end.
  const auto first = std::chrono::ceil<std::chrono::milliseconds>(stage.start).count();
  const auto last = std::chrono::floor<std::chrono::milliseconds>(stage.end).count();
  std::optional<double> watts;
  for (const GaugeSeries& gauge : gauges) {
    const auto value_at = [&](std::int64_t time) {
      return gauge.values.begin() + (std::ranges::lower_bound(gauge.times_ms, time) - gauge.times_ms.begin());
    };
    if (value_at(first) >= value_at(last)) continue;
    std::vector<double>& values = gauges_[gauge.name];
    values.insert(values.end(), value_at(first), value_at(last));
    if (gauge.name == "gpu_watts")
      watts = std::accumulate(value_at(first), value_at(last), 0.0) /
              static_cast<double>(value_at(last) - value_at(first));
  }
  joules_ = joules_ && watts ? std::optional{*joules_ + *watts * to_seconds(stage.end - stage.start)}
                             : std::nullopt;
}

std::optional<double> ServerFigures::total(std::string_view counter) const {
  const auto found = counters_.find(counter);
  return found == counters_.end() ? std::nullopt : std::optional{found->second};
}

std::optional<double> ServerFigures::rate(std::string_view counter) const {
  const std::optional<double> growth = total(counter);
  return growth && seconds_ > 0 ? std::optional{*growth / seconds_} : std::nullopt;
}

std::optional<double> ServerFigures::ratio(std::string_view counter, std::string_view per) const {
  const std::optional<double> above = total(counter);
  const std::optional<double> below = total(per);
  return above && below > 0 ? std::optional{*above / *below} : std::nullopt;
}

std::optional<double> ServerFigures::Histogram::quantile(double share) const {
  if (buckets.empty()) return std::nullopt;
  const double rank = share * count;
  double lower = std::min(0.0, buckets.begin()->first);
  double below = 0;
  for (const auto& [bound, up_to] : buckets) {
    if (up_to >= rank) return std::lerp(lower, bound, (rank - below) / (up_to - below));
    lower = bound;
    below = std::max(below, up_to);  // Replicas with other bounds can make the counts dip.
  }
  return lower;
}

ServerStats ServerFigures::histogram(std::string_view name) const {
  const auto found = histograms_.find(name);
  if (found == histograms_.end() || found->second.count <= 0) return {};
  const Histogram& all = found->second;
  return {all.sum / all.count, all.quantile(0.5), all.quantile(0.9), all.quantile(0.99)};
}

ServerStats ServerFigures::gauge(std::string_view name) const {
  const auto found = gauges_.find(name);
  if (found == gauges_.end()) return {};
  const std::vector<double>& values = found->second;
  const auto count = static_cast<double>(values.size());
  return {std::accumulate(values.begin(), values.end(), 0.0) / count, percentile_of(values, 0.5),
          percentile_of(values, 0.9), percentile_of(values, 0.99)};
}

}  // namespace inferometer::metrics
