#include "metrics/samples.hpp"

#include <algorithm>
#include <bit>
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

// Seven bits to a byte, as most are small.
void pack_number(std::vector<std::uint8_t>& out, std::uint64_t number) {
  for (; number >= 0x80; number >>= 7U) out.push_back(static_cast<std::uint8_t>(number | 0x80U));
  out.push_back(static_cast<std::uint8_t>(number));
}

std::uint64_t unpack_number(std::vector<std::uint8_t>::const_iterator& next) {
  std::uint64_t number = 0;
  for (unsigned shift = 0;; shift += 7) {
    number |= std::uint64_t{*next & 0x7FU} << shift;
    if (*next++ < 0x80) return number;
  }
}

}  // namespace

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

void Histogram::pack(std::string& out) const {
  std::vector<std::uint8_t> numbers;
  for (std::uint64_t i = 0, before = 0; i < counts_.size(); ++i) {
    if (counts_[i] == 0) continue;
    pack_number(numbers, first_key_ + i - before);
    pack_number(numbers, counts_[i]);
    before = first_key_ + i;
  }
  pack_items(out, numbers);
}

void Histogram::unpack(std::string_view& in) {
  std::vector<std::uint8_t> numbers;
  unpack_items(in, numbers);
  std::uint64_t key = 0;
  for (auto next = numbers.cbegin(); next != numbers.cend();) {
    key += unpack_number(next);
    count_of_key(key) += unpack_number(next);
  }
}

inline std::uint64_t& Histogram::count_of_key(std::uint64_t key) {
  if (key - first_key_ >= counts_.size()) reach(key);
  return counts_[key - first_key_];
}

void Histogram::reach(std::uint64_t key) {
  const std::uint64_t page = key - key % keys_per_doubling;
  if (counts_.empty()) first_key_ = page;
  if (key < first_key_) {
    counts_.insert(counts_.begin(), first_key_ - page, 0);
    first_key_ = page;
  } else {
    counts_.resize(page + keys_per_doubling - first_key_);
  }
}

void Samples::add(double value, std::uint64_t times) {
  if (times == 0) return;
  min_ = std::min(min_, value);
  max_ = std::max(max_, value);
  total_ += value * static_cast<double>(times);
  count_ += times;
  if (value == 0) {
    zeros_ += times;
  } else {
    keep(value, times);
  }
}

void Samples::merge(const Samples& other) {
  if (other.empty()) return;
  min_ = std::min(min_, other.min_);
  max_ = std::max(max_, other.max_);
  total_ += other.total_;
  count_ += other.count_;
  zeros_ += other.zeros_;
  if (other.firsts_ > 0) keep(other.first_, other.firsts_);
  if (exact()) {
    values_.insert(values_.end(), other.values_.begin(), other.values_.end());
    return;
  }
  round_values();
  for (const double value : other.values_) count_rounded(value, 1);
  for (std::size_t i = 0; i < other.rounded_.size(); ++i) rounded_[i].merge(other.rounded_[i]);
}

// For values that have been counted.
void Samples::keep(double value, std::uint64_t times) {
  constexpr std::size_t first_room = 16;
  constexpr std::size_t batch = 2048;
  if (firsts_ == 0) first_ = value;
  if (value == first_) {
    firsts_ += times;
  } else if (exact() || values_.size() + times <= batch) {
    values_.reserve(first_room);
    values_.insert(values_.end(), times, value);
  } else {
    round_values();
    count_rounded(value, times);
    if (values_.capacity() > 2 * batch) values_.shrink_to_fit();
  }
}

inline void Samples::count_rounded(double value, std::uint64_t times) {
  rounded_[value < 0 ? 1 : 0].add(std::abs(value), times);
}

void Samples::round_values() {
  rounded_.resize(2);
  for (const double value : values_) count_rounded(value, 1);
  values_.clear();
}

std::optional<Stats> Samples::stats(std::span<const double> percentiles, double unit) const {
  if (empty()) return std::nullopt;
  std::vector<Percentiles::Entry> entries;
  entries.reserve(percentiles.size());
  for (const double percentile : percentiles)
    entries.emplace_back(percentile, static_cast<double>(count_ - 1) * percentile / 100);
  std::ranges::sort(entries);
  entries.erase(std::ranges::unique(entries).begin(), entries.end());

  const auto rank_of = [&](double position) {
    return std::min<std::size_t>(static_cast<std::size_t>(position), count_ - 1);
  };
  std::vector<std::size_t> ranks;
  ranks.reserve(2 * entries.size());
  for (const auto& [percentile, position] : entries)
    ranks.insert(ranks.end(), {rank_of(position), rank_of(std::ceil(position))});
  std::ranges::sort(ranks);
  std::vector<double> found(ranks.size(), min_);
  if (min_ != max_) found = exact() ? exact_at(ranks) : rounded_at(ranks);
  const auto value_at = [&](double position) {
    const std::size_t rank = rank_of(position);
    if (rank == 0) return min_;
    if (rank == count_ - 1) return max_;
    return std::clamp(found[std::ranges::lower_bound(ranks, rank) - ranks.begin()], min_, max_);
  };
  for (auto& [percentile, slot] : entries)
    slot = std::lerp(value_at(slot), value_at(std::ceil(slot)), slot - std::floor(slot)) / unit;

  return Stats{.count = count_,
               .total = total_ / unit,
               // Rounding in the sum must not put the mean of equal values outside them.
               .mean = std::clamp(total_ / static_cast<double>(count_), min_, max_) / unit,
               .min = min_ / unit,
               .max = max_ / unit,
               .percentiles = Percentiles{std::move(entries)},
               .exact = exact()};
}

std::vector<double> Samples::exact_at(std::span<const std::size_t> ranks) const {
  std::vector<double> values(values_.size() + firsts_, first_);
  std::ranges::copy(values_, values.begin());
  const auto negatives = min_ < 0 ? static_cast<std::size_t>(std::ranges::count_if(
                                        values, [](double one) { return one < 0; }))
                                  : 0;
  const auto is_zero = [&](std::size_t rank) { return rank >= negatives && rank - negatives < zeros_; };
  std::vector<std::size_t> places;
  places.reserve(ranks.size());
  for (const std::size_t rank : ranks) {
    if (!is_zero(rank)) places.push_back(rank < negatives ? rank : rank - zeros_);
  }
  sort_at(values, places);
  std::vector<double> found(ranks.size());
  for (std::size_t i = 0, next = 0; i < ranks.size(); ++i)
    found[i] = is_zero(ranks[i]) ? 0 : values[places[next++]];
  return found;
}

std::vector<double> Samples::rounded_at(std::span<const std::size_t> ranks) const {
  Samples whole = *this;
  whole.round_values();
  whole.count_rounded(first_, firsts_);
  std::vector<Histogram::Bucket> all = whole.rounded_[1].buckets();
  std::ranges::reverse(all);
  for (Histogram::Bucket& bucket : all) bucket.value = -bucket.value;
  all.push_back({0, zeros_});
  std::ranges::copy(whole.rounded_[0].buckets(), std::back_inserter(all));
  std::vector<double> found;
  std::uint64_t passed = 0;
  for (const auto& [value, count] : all) {
    passed += count;
    while (found.size() < ranks.size() && ranks[found.size()] < passed) found.push_back(value);
  }
  return found;
}

std::size_t Samples::bytes() const {
  return values_.capacity() * sizeof(double) +
         (rounded_.empty() ? 0 : rounded_[0].bytes() + rounded_[1].bytes());
}

void Samples::pack(std::string& out) const {
  out += exact() ? 'e' : 'r';
  if (exact()) {
    pack_items(out, values_);
    return;
  }
  Samples whole = *this;
  whole.round_values();
  for (const Histogram& side : whole.rounded_) side.pack(out);
}

void Samples::drop() {
  values_ = std::vector<double>{};
  rounded_ = std::vector<Histogram>{};
}

void Samples::unpack(std::string_view& in) {
  const bool was_exact = in.front() == 'e';
  in.remove_prefix(1);
  if (was_exact) unpack_items(in, values_);
  if (!exact()) round_values();
  if (was_exact) return;
  for (Histogram& side : rounded_) side.unpack(in);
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

void Cohort::list_bulk(std::vector<Bulk*>& all) {
  all.insert(all.end(), {&ttft_, &tpot_, &request_latency_, &output_tokens_});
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
