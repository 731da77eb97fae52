#include "metrics/samples.hpp"

#include <algorithm>
#include <bit>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <cmath>
#include <iterator>
#include <utility>

namespace inferometer::metrics {
namespace {

// A positive double's bits rise with its value, so its top bits make a logarithmic bucket number.
constexpr unsigned dropped_bits = 52 - 9;
constexpr std::uint64_t keys_per_doubling = 512;

std::uint64_t key_of(double value) {
  return (std::bit_cast<std::uint64_t>(value) + (std::uint64_t{1} << (dropped_bits - 1))) >> dropped_bits;
}

double number_of(std::uint64_t key) { return std::bit_cast<double>(key << dropped_bits); }

}  // namespace

double percentile_of(std::span<const double> sorted, double share) {
  const double position = (static_cast<double>(sorted.size()) - 1) * share;
  return std::lerp(sorted[static_cast<std::size_t>(position)],
                   sorted[static_cast<std::size_t>(std::ceil(position))], position - std::floor(position));
}

void Histogram::add(double value, std::uint64_t times) { count_of_key(key_of(value)) += times; }

void Histogram::merge(const Histogram& other) {
  for (std::size_t i = 0; i < other.counts_.size(); ++i)
    count_of_key(other.first_key_ + i) += other.counts_[i];
}

std::vector<Histogram::Bucket> Histogram::buckets() const {
  std::vector<Bucket> used;
  for (std::size_t i = 0; i < counts_.size(); ++i) {
    if (counts_[i] > 0) used.push_back({number_of(first_key_ + i), counts_[i]});
  }
  return used;
}

std::uint64_t& Histogram::count_of_key(std::uint64_t key) {
  const std::uint64_t page = key - key % keys_per_doubling;
  if (counts_.empty()) first_key_ = page;
  if (key < first_key_) {
    counts_.insert(counts_.begin(), first_key_ - page, 0);
    first_key_ = page;
  }
  if (key - first_key_ >= counts_.size()) counts_.resize(page + keys_per_doubling - first_key_);
  return counts_[key - first_key_];
}

void Samples::add(double value, std::uint64_t times) {
  if (value == 0 || times == 0) {
    add_zeros(times);
    return;
  }
  widen(value);
  total_ += value * static_cast<double>(times);
  non_zeros_ += times;
  if (exact()) {
    values_.insert(values_.end(), times, value);
    return;
  }
  if (!values_.empty()) spill();
  add_to_histograms(value, times);
}

void Samples::add_zeros(std::uint64_t count) {
  if (count > 0) widen(0);
  zeros_ += count;
}

void Samples::merge(const Samples& other) {
  if (other.zeros_ + other.non_zeros_ == 0) return;
  widen(other.min_);
  zeros_ += other.zeros_;
  non_zeros_ += other.non_zeros_;
  widen(other.max_);
  total_ += other.total_;
  values_.insert(values_.end(), other.values_.begin(), other.values_.end());
  negative_.merge(other.negative_);
  positive_.merge(other.positive_);
  if (!exact()) spill();
}

std::optional<Stats> Samples::stats(std::span<const double> percentiles, double unit) const {
  const std::uint64_t count = zeros_ + non_zeros_;
  if (count == 0) return std::nullopt;
  std::vector<Histogram::Bucket> running = sorted();
  for (std::size_t i = 1; i < running.size(); ++i) running[i].count += running[i - 1].count;
  const auto at_rank = [&](double position) {
    const auto rank = static_cast<std::uint64_t>(position);
    if (rank == 0) return min_;
    if (rank >= count - 1) return max_;
    return std::clamp(std::ranges::upper_bound(running, rank, {}, &Histogram::Bucket::count)->value, min_,
                      max_);
  };

  Stats stats{.count = count,
              .total = total_ / unit,
              // Rounding in the sum must not put the mean of equal values outside them.
              .mean = std::clamp(total_ / static_cast<double>(count), min_, max_) / unit,
              .min = min_ / unit,
              .max = max_ / unit,
              .exact = exact()};
  for (const double percentile : percentiles) {
    const double position = static_cast<double>(count - 1) * percentile / 100;
    const double below = std::floor(position);
    stats.percentiles[percentile] =
        std::lerp(at_rank(below), at_rank(std::ceil(position)), position - below) / unit;
  }
  return stats;
}

void Samples::widen(double value) {
  const bool first = zeros_ + non_zeros_ == 0;
  min_ = first ? value : std::min(min_, value);
  max_ = first ? value : std::max(max_, value);
}

void Samples::add_to_histograms(double value, std::uint64_t times) {
  (value < 0 ? negative_ : positive_).add(std::abs(value), times);
}

void Samples::spill() {
  for (const double value : values_) add_to_histograms(value, 1);
  values_ = std::vector<double>{};
}

std::vector<Histogram::Bucket> Samples::sorted() const {
  std::vector<Histogram::Bucket> all = negative_.buckets();
  std::ranges::reverse(all);
  for (Histogram::Bucket& bucket : all) bucket.value = -bucket.value;
  std::ranges::copy(positive_.buckets(), std::back_inserter(all));
  // Either the histograms or these are empty.
  std::vector<double> values = values_;
  boost::sort::pdqsort(values.begin(), values.end());
  all.reserve(all.size() + values.size() + 1);
  for (const double value : values) all.push_back({value, 1});
  all.insert(std::ranges::upper_bound(all, 0.0, {}, &Histogram::Bucket::value), {0, zeros_});
  return all;
}

void LengthBins::add(std::optional<std::int64_t> length) {
  if (!length || *length < 0) return;
  ++counts_[*length / width_];
  while (counts_.rbegin()->first - counts_.begin()->first >= max_bins) {
    for (const auto& [bin, count] : std::exchange(counts_, {})) counts_[bin / 2] += count;
    width_ *= 2;
  }
}

void Cohort::add(const RequestFigures& request) {
  ++count_;
  if (request.ttft) ttft_.add(request.ttft->count());
  if (request.tpot) tpot_.add(request.tpot->count());
  if (request.request_latency) request_latency_.add(request.request_latency->count());
  if (request.output_tokens) output_tokens_.add(static_cast<double>(*request.output_tokens));
}

void Cohort::merge(const Cohort& other) {
  count_ += other.count_;
  for (const auto samples :
       {&Cohort::ttft_, &Cohort::tpot_, &Cohort::request_latency_, &Cohort::output_tokens_})
    (this->*samples).merge(other.*samples);
}

CohortFigures Cohort::figures(std::span<const double> percentiles) const {
  constexpr double second = 1e9;
  CohortFigures figures{.count = count_};
  figures.ttft = ttft_.stats(percentiles, second);
  figures.tpot = tpot_.stats(percentiles, second);
  figures.request_latency = request_latency_.stats(percentiles, second);
  figures.output_tokens = output_tokens_.stats(percentiles);
  return figures;
}

}  // namespace inferometer::metrics
