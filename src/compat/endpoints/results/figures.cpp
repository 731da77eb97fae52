#include "compat/endpoints/results/figures.hpp"

#include <algorithm>
#include <cmath>

#include "compat/endpoints/results/early_stopping.hpp"
#include "metrics/peers.hpp"
#include "metrics/request_figures.hpp"
#include "model/texts.hpp"

namespace inferometer::compat::endpoints {
namespace {

bool has_output(const Record& record) {
  if (record.outcome != Outcome::success || !record.texts) return false;
  return !record.texts->output.empty() || !record.texts->reasoning.empty() ||
         !record.texts->tool_calls.empty();
}

std::optional<double> scored_length(const Record& record) {
  return has_output(record) ? metrics::figures_of(record).output_len : std::nullopt;
}

}  // namespace

void Series::add(double value) {
  values_.add(value);
  min_ = count_ == 0 ? value : std::min(min_, value);
  max_ = count_ == 0 ? value : std::max(max_, value);
  // Welford's update, as a sum of squares would lose a small spread.
  const double step = value - mean_;
  mean_ += step / static_cast<double>(++count_);
  squares_ += step * (value - mean_);
}

void Series::add_to_bucket(double value) {
  if (edges_.empty()) {
    const double low = std::max(min_, 1.0);
    buckets_.resize(max_ > low ? bucket_count : 1);
    edges_.push_back(min_);
    for (std::size_t i = 1; i < buckets_.size(); ++i)
      edges_.push_back(low * std::pow(max_ / low, static_cast<double>(i) / bucket_count));
    edges_.push_back(max_);
  }
  const auto above = std::upper_bound(edges_.begin() + 1, edges_.end() - 1, value);
  ++buckets_[static_cast<std::size_t>(above - edges_.begin() - 1)];
}

std::optional<Series::Summary> Series::summary() const {
  if (count_ == 0) return std::nullopt;
  const auto count = static_cast<double>(count_);
  // metrics::Samples interpolates, so it is asked for the percentile that falls on the wanted place.
  const auto at_place = [&](double place) { return 100 * place / std::max(count - 1, 1.0); };
  std::map<double, double> plain;
  std::map<double, double> bounds;
  std::vector<double> asked;
  for (const double percentile : grid) {
    asked.push_back(plain[percentile] = at_place(percentile_place(metrics::Peer::mlperf, percentile, count)));
    if (const auto place = percentile >= 50 ? early_stopping_place(count_, percentile) : std::nullopt)
      asked.push_back(bounds[percentile] = at_place(static_cast<double>(*place)));
  }
  metrics::Stats stats = *values_.stats(asked);
  for (auto* wanted : {&plain, &bounds}) {
    // That leaves an error far below a nanosecond, which would show in whole numbers.
    for (auto& [percentile, value] : *wanted) value = std::round(stats.percentiles.at(value) * 1e3) / 1e3;
  }
  stats.percentiles =
      metrics::Percentiles{std::vector<metrics::Percentiles::Entry>(plain.begin(), plain.end())};
  const double squares = std::max(squares_, 0.0);
  return Summary{std::move(stats), count_ > 1 ? std::sqrt(squares / (count - 1)) : 0,
                 squares + count * mean_ * mean_, std::move(bounds)};
}

void SampleCounts::add(Outcome outcome) {
  completed += outcome == Outcome::success ? 1 : 0;
  failed += outcome == Outcome::failure ? 1 : 0;
  cancelled += outcome == Outcome::cancelled ? 1 : 0;
}

void Responses::add(const Record& record) {
  std::uint64_t& unscored = record.outcome == Outcome::cancelled ? missing : empty;
  ++(has_output(record) ? scored : unscored);
  if (const auto length = scored_length(record)) lengths.add(*length);
}

void Responses::add_to_buckets(const Record& record) {
  if (const auto length = scored_length(record)) lengths.add_to_bucket(*length);
}

void Figures::add(const Record& record) {
  counts_.add(record.outcome);
  first_issue_ = std::min(record.due, first_issue_.value_or(record.due));
  last_end_ = std::max(last_end_, record.end);
  if (const std::pair issue{record.due, record.id.index}; issue >= last_issue_) {
    last_issue_ = issue;
    end_of_last_issued_ = record.outcome == Outcome::cancelled ? std::nullopt : std::optional{record.end};
  }
  if (record.outcome != Outcome::success) return;
  measure(record, &Series::add);
  if (const auto tokens = metrics::figures_of(record).output_len)
    output_tokens_ = output_tokens_.value_or(0) + static_cast<double>(*tokens);
  if (record.finish_reason.empty()) return;
  const auto* reason = std::find(finish_reasons.begin(), finish_reasons.end() - 1, record.finish_reason);
  ++finished_by_.at(static_cast<std::size_t>(reason - finish_reasons.begin()));
}

void Figures::add_to_buckets(const Record& record) {
  if (record.outcome == Outcome::success) measure(record, &Series::add_to_bucket);
}

void Figures::measure(const Record& record, void (Series::*take)(double)) {
  const auto give = [&](Metric metric, auto value) {
    (series_.at(static_cast<std::size_t>(metric)).*take)(static_cast<double>(value));
  };
  for (const metrics::PeerSample& sample : metrics::mlperf_samples(record)) {
    const double ns = sample.ms * 1e6;
    if (sample.metric == "tpot") {
      give(Metric::tpot, std::round(ns * 1e3) / 1e3);
    } else {
      give(sample.metric == "ttft" ? Metric::ttft : Metric::latency, std::round(ns));
    }
  }
  if (const auto input =
          record.client_prompt_tokens ? record.client_prompt_tokens : record.usage.prompt_tokens)
    give(Metric::input_length, *input);
  if (const auto output = metrics::figures_of(record).output_len) give(Metric::output_length, *output);
  if (!with_chunk_gaps_) return;
  const std::vector<Chunk> chunks = metrics::chunks_with_text(record);
  for (std::size_t i = 1; i < chunks.size(); ++i)
    give(Metric::chunk_gap, (chunks[i].at - chunks[i - 1].at).count());
}

std::optional<Duration> Figures::duration(Duration start) const {
  return first_issue_ && last_end_ > start ? std::optional{last_end_ - start} : std::nullopt;
}

std::optional<Duration> Figures::loadgen_window() const {
  if (end_of_last_issued_ <= first_issue_) return std::nullopt;
  return *end_of_last_issued_ - *first_issue_;
}

Rates Figures::rates(Duration start, bool over_loadgen_window) const {
  Rates rates;
  if (over_loadgen_window && counts_.completed >= 2) rates.loadgen_window = loadgen_window();
  const std::optional<Duration> window = rates.loadgen_window ? rates.loadgen_window : duration(start);
  if (!window) return rates;
  rates.queries =
      static_cast<double>(counts_.completed - (rates.loadgen_window ? 1 : 0)) / to_seconds(*window);
  if (output_tokens_) rates.tokens = *output_tokens_ / to_seconds(*window);
  return rates;
}

}  // namespace inferometer::compat::endpoints
