#include "metrics/series.hpp"

#include <algorithm>
#include <utility>

#include "metrics/request_figures.hpp"

namespace inferometer::metrics {
namespace {

void measure_appended(Attempt& attempt, const Record& record, const RequestFigures& figures) {
  std::ranges::transform(appended_rows(), attempt.appended.begin(),
                         [&](const MetricRow& row) { return inferometer::value_of(row, record, figures); });
}

}  // namespace

void derive_appended(Attempt& attempt) {
  using Seconds = std::optional<std::chrono::duration<double>>;
  measure_appended(attempt, {}, {.ttft = Seconds{attempt.ttft}, .tpot = Seconds{attempt.tpot}});
}

Attempt attempt_of(const Record& record) {
  Attempt attempt{.start = to_seconds(asked_at(record)),
                  .end = to_seconds(record.end),
                  .failed = record.outcome == Outcome::failure};
  if (attempt.failed) return attempt;
  const RequestFigures figures = figures_of(record);
  attempt.ttft = inferometer::value_of(row_of(Metric::ttft), record, figures);
  attempt.tpot = inferometer::value_of(row_of(Metric::tpot), record, figures);
  attempt.prompt_tokens = static_cast<double>(figures.prompt_tokens.value_or(0));
  attempt.output_tokens = static_cast<double>(figures.output_tokens.value_or(0));
  measure_appended(attempt, record, figures);
  return attempt;
}

std::optional<double> Attempt::time_of(Metric metric) const {
  if (failed) return std::nullopt;
  if (metric == Metric::ttft) return ttft;
  if (metric == Metric::tpot) return tpot;
  if (metric == Metric::ntpot && output_tokens >= 1) return (end - start) / output_tokens;
  if (metric == Metric::request_latency) return end - start;
  const auto place = static_cast<std::size_t>(metric);
  return place >= first_appended ? appended.at(place - first_appended) : std::nullopt;
}

double Attempt::share_within(double from, double to) const {
  if (end <= start) return start >= from && start < to ? 1 : 0;
  return std::max(std::min(end, to) - std::max(start, from), 0.0) / (end - start);
}

std::vector<double> times_of(std::span<const Attempt> attempts, Metric metric) {
  std::vector<double> times;
  for (const Attempt& attempt : attempts) {
    if (const auto time = attempt.time_of(metric)) times.push_back(*time);
  }
  return times;
}

void Series::add(const Record& record) {
  // Multiples of the golden ratio spread evenly. Every second index would keep only one of two URLs.
  const std::uint64_t key = (record.id.index + 1) * 0x9E3779B97F4A7C15;
  if (record.outcome == Outcome::cancelled || key > highest_key_) return;
  kept_.push_back({key, attempt_of(record)});
  while (kept_.size() > limit && highest_key_ > 0) {
    highest_key_ /= 2;
    std::erase_if(kept_, [&](const Kept& kept) { return kept.key > highest_key_; });
  }
}

std::vector<Attempt> Series::in_order() const {
  std::vector<Attempt> attempts(kept_.size());
  std::ranges::transform(kept_, attempts.begin(), &Kept::attempt);
  std::ranges::sort(attempts, {}, [](const Attempt& one) { return std::pair{one.start, one.end}; });
  return attempts;
}

}  // namespace inferometer::metrics
