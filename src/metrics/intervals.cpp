#include "metrics/intervals.hpp"

#include <algorithm>
#include <array>
#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numeric>

#include "metrics/percentiles.hpp"

namespace inferometer::metrics {
namespace {

using expr::Figure;
using Values = std::span<const double>;

constexpr std::size_t fewest_values = 10;

double size_of(Values values) { return static_cast<double>(values.size()); }

double mean_of(Values values) { return std::accumulate(values.begin(), values.end(), 0.0) / size_of(values); }

// Summed over the pairs of values that are `lag` apart.
double products_of(Values values, std::size_t lag) {
  const double mean = mean_of(values);
  double sum = 0;
  for (std::size_t i = lag; i < values.size(); ++i) sum += (values[i] - mean) * (values[i - lag] - mean);
  return sum;
}

std::vector<double> of_each_batch(Values values, std::size_t batches, const auto& figure) {
  std::vector<double> figures;
  for (std::size_t batch = 0; batch < batches; ++batch) {
    const std::size_t from = values.size() * batch / batches;
    figures.push_back(figure(values.subspan(from, values.size() * (batch + 1) / batches - from)));
  }
  return figures;
}

std::vector<double> batch_means(Values values, std::size_t batches) {
  return of_each_batch(values, batches, mean_of);
}

// Batches are taken as independent once those of half their size hardly resemble their neighbours.
std::size_t batches_for(Values values) {
  for (const std::size_t batches : {20U, 10U}) {
    if (values.size() < 2 * batches) continue;
    const std::vector<double> halves = batch_means(values, 2 * batches);
    if (products_of(halves, 1) <= 0.25 * products_of(halves, 0)) return batches;
  }
  return 5;
}

// Of the mean of independent values.
double variance_of_mean(Values values) {
  return products_of(values, 0) / (size_of(values) - 1) / size_of(values);
}

double student(double degrees, Confidence confidence) {
  return quantile(boost::math::students_t{std::max(degrees, confidence.pooled_degrees)},
                  (1 + confidence.level) / 2);
}

// `batches` holds the same figure for each batch.
Estimate around(double value, Values batches, Confidence confidence) {
  const double degrees = size_of(batches) - 1;
  Estimate result = with_margin(value, student(degrees, confidence) * std::sqrt(variance_of_mean(batches)));
  result.degrees = degrees;
  return result;
}

Estimate mean_estimate(Values values, Confidence confidence) {
  const double mean = mean_of(values);
  if (values.size() < fewest_values) return {mean};
  return around(mean, batch_means(values, batches_for(values)), confidence);
}

double value_of_rank(std::span<double> values, double rank) {
  const auto place = static_cast<std::size_t>(rank);
  sort_at(values, std::array{place});
  return values[place];
}

double percentile_among(std::span<double> values, double share) {
  const double position = (size_of(values) - 1) * share;
  sort_at(values,
          std::array{static_cast<std::size_t>(position), static_cast<std::size_t>(std::ceil(position))});
  return percentile_of(values, share);
}

Estimate percentile_estimate(Values values, double share, Confidence confidence) {
  std::vector<double> shuffled{values.begin(), values.end()};
  Estimate result{percentile_among(shuffled, share)};
  if (values.size() < fewest_values) return result;

  std::vector<double> is_below(values.size());
  std::ranges::transform(values, is_below.begin(), [&](double one) { return one <= result.value ? 1 : 0; });
  // A tail has too few samples to show its own correlation, so the values' counts as well.
  const std::size_t batches = std::min(batches_for(values), batches_for(is_below));
  const double count = size_of(values);
  const double variance =
      std::max(variance_of_mean(batch_means(is_below, batches)), share * (1 - share) / count);
  result.degrees = static_cast<double>(batches - 1);
  const double margin = student(result.degrees, confidence) * std::sqrt(variance);
  if (const double rank = std::floor(count * (share - margin)) - 1; rank >= 0)
    result.low = value_of_rank(shuffled, rank);
  if (const double rank = std::ceil(count * (share + margin)); rank < count)
    result.high = value_of_rank(shuffled, rank);

  // Whole batches on one side of it leave no rank for a bound, however close their values are.
  const bool batches_have_own = std::min(share, 1 - share) * count >= 5 * static_cast<double>(batches);
  if ((result.low && result.high) || !batches_have_own) return result;
  const auto own = [&](Values batch) {
    shuffled.assign(batch.begin(), batch.end());
    return percentile_among(shuffled, share);
  };
  return around(result.value, of_each_batch(values, batches, own), confidence);
}

Estimate error_rate_estimate(std::span<const Attempt> attempts, double confidence) {
  std::vector<double> failed(attempts.size());
  std::ranges::transform(attempts, failed.begin(), [](const Attempt& one) { return one.failed ? 1 : 0; });
  const double share = mean_of(failed);
  if (failed.size() < fewest_values) return {share};
  const double variance = variance_of_mean(batch_means(failed, batches_for(failed)));
  const double trials = size_of(failed);
  return share_estimate(share, variance > 0 ? std::min(trials, share * (1 - share) / variance) : trials,
                        confidence);
}

std::optional<Estimate> rate_estimate(Metric metric, std::span<const Attempt> attempts,
                                      Confidence confidence) {
  const std::vector<double> latencies = times_of(attempts, Metric::request_latency);
  const double latency = latencies.empty() ? 0 : mean_of(latencies);
  // The ramp and the drain are left out where that leaves three spans.
  const bool trims = attempts.back().start - attempts.front().start > 7 * latency;
  const double from = attempts.front().start + (trims ? latency : 0);
  const double length =
      (trims ? attempts.back().start : std::ranges::max(attempts, {}, &Attempt::end).end) - from;
  if (length <= 0) return std::nullopt;
  const auto rate_within = [&](double offset, double width) {
    double amount = 0;
    for (const Attempt& one : attempts) {
      const double whole = metric == Metric::requests_per_sec ? 1 : one.output_tokens;
      if (!one.failed) amount += whole * one.share_within(from + offset, from + offset + width);
    }
    return amount / width;
  };
  const double rate = rate_within(0, length);
  if (latencies.size() < fewest_values) return Estimate{rate};

  // Spans that are short beside a request would share their requests, and so seem to agree.
  const double room = length / std::max(2 * latency, length / 10.5);
  std::vector<double> rates(static_cast<std::size_t>(room));
  if (rates.size() < 3) return Estimate{rate};
  const double width = length / size_of(rates);
  for (std::size_t i = 0; i < rates.size(); ++i)
    rates[i] = rate_within(width * static_cast<double>(i), width);
  return around(rate, rates, confidence);
}

}  // namespace

std::optional<double> Estimate::relative_error() const {
  if (!low || !high || value <= 0) return std::nullopt;
  return std::max(value - *low, *high - value) / value;
}

Estimate Estimate::moved_to(double exact) const {
  const double scale = value > 0 ? exact / value : 1;
  return {exact, low ? std::optional{std::min(*low * scale, exact)} : std::nullopt,
          high ? std::optional{std::max(*high * scale, exact)} : std::nullopt, degrees};
}

std::vector<Figure> headline_figures() {
  std::vector<Figure> figures;
  for (const MetricRow& row : metric_rows()) {
    if (row.shown < MetricRow::Shown::in_compare) continue;
    figures.push_back({.metric = row.metric, .is_mean = true});
    for (const double percentile : {50, 95, 99})
      figures.push_back({.metric = row.metric, .percentile = tail_of(row.metric, percentile)});
  }
  for (const Metric metric : {Metric::requests_per_sec, Metric::output_tokens_per_sec, Metric::error_rate})
    figures.push_back({.metric = metric});
  return figures;
}

std::optional<Estimate> estimate(const Figure& figure, std::span<const Attempt> attempts,
                                 Confidence confidence) {
  if (attempts.empty()) return std::nullopt;
  if (figure.metric == Metric::error_rate) return error_rate_estimate(attempts, confidence.level);
  if (figure.metric == Metric::requests_per_sec || figure.metric == Metric::output_tokens_per_sec)
    return rate_estimate(figure.metric, attempts, confidence);
  const std::vector<double> times = times_of(attempts, figure.metric);
  if (times.empty()) return std::nullopt;
  return figure.is_mean ? mean_estimate(times, confidence)
                        : percentile_estimate(times, figure.percentile / 100, confidence);
}

Estimate batch_estimate(double value, Values batches, Confidence confidence) {
  if (batches.size() < fewest_values) return {value};
  return around(value, batch_means(batches, batches_for(batches)), confidence);
}

double pooled_degrees(const Estimate& first, const Estimate& second) {
  double variance = 0;
  double squares = 0;
  for (const Estimate* one : {&first, &second}) {
    const std::optional<double> error = one->relative_error();
    if (!error || one->degrees == 0) return 0;
    const double own = std::pow(*error / student(one->degrees, {}), 2);
    variance += own;
    squares += own * own / one->degrees;
  }
  return squares > 0 ? variance * variance / squares : 0;
}

Estimate with_margin(double value, double margin) {
  return {value, value > 0 ? value * std::exp(-margin / value) : 0, value + margin};
}

Estimate share_estimate(double share, double trials, double confidence) {
  const double score = normal_score((1 + confidence) / 2);
  const double weight = score * score / trials;
  const double centre = (share + weight / 2) / (1 + weight);
  const double margin = std::sqrt(weight * share * (1 - share) + weight * weight / 4) / (1 + weight);
  return {share, share > 0 ? centre - margin : 0, share < 1 ? centre + margin : 1};
}

double normal_score(double share) { return quantile(boost::math::normal{}, share); }

}  // namespace inferometer::metrics
