#include "metrics/series.hpp"

#include <algorithm>
#include <bit>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <tuple>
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
  times.reserve(attempts.size());
  for (const Attempt& attempt : attempts) {
    if (const auto time = attempt.time_of(metric)) times.push_back(*time);
  }
  return times;
}

void Series::add(const Record& record) {
  const std::uint64_t key = sample_key(record.id.index);
  const int zeros = std::countl_zero(key);
  if (record.outcome == Outcome::cancelled || zeros < least_zeros_) return;
  ++size_by_zeros_[zeros];
  if (++size_ > limit && least_zeros_ < 64) {
    while (size_ > limit && least_zeros_ < 64) size_ -= size_by_zeros_[least_zeros_++];
    thin(0);
  }
  if (zeros >= least_zeros_) kept_.push_back({key, attempt_of(record)});
}

void Series::thin(std::size_t from) {
  const auto is_out = [&](const Kept& kept) { return std::countl_zero(kept.key) < least_zeros_; };
  kept_.erase(std::remove_if(kept_.begin() + static_cast<std::ptrdiff_t>(from), kept_.end(), is_out),
              kept_.end());
}

void Series::unpack(std::string_view& in) {
  const std::size_t before = kept_.size();
  unpack_items(in, kept_);
  thin(before);
}

std::vector<Attempt> Series::in_order() const {
  std::vector<std::pair<double, const Kept*>> order;
  order.reserve(kept_.size());
  for (const Kept& kept : kept_) order.emplace_back(kept.attempt.start, &kept);
  boost::sort::pdqsort(order.begin(), order.end(), [](const auto& one, const auto& other) {
    if (one.first != other.first) return one.first < other.first;
    return std::tie(one.second->attempt.end, one.second->key) <
           std::tie(other.second->attempt.end, other.second->key);
  });
  std::vector<Attempt> attempts;
  attempts.reserve(order.size());
  for (const auto& [start, kept] : order) attempts.push_back(kept->attempt);
  return attempts;
}

}  // namespace inferometer::metrics
