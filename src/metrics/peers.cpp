#include "metrics/peers.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "metrics/request_figures.hpp"

namespace inferometer::metrics {
namespace {

using PeerSamples = std::vector<PeerSample>;

double ms(Duration time) { return std::chrono::duration<double, std::milli>{time}.count(); }

void add_per_token(PeerSamples& samples, std::string_view metric, Duration time, std::int64_t tokens,
                   bool weighted = false) {
  if (tokens < 1) return;
  // A false count must not overflow the sum of the weights.
  const std::int64_t weight = std::min<std::int64_t>(tokens, std::numeric_limits<std::uint32_t>::max());
  samples.push_back(
      {metric, ms(time) / static_cast<double>(tokens), weighted ? static_cast<std::uint64_t>(weight) : 1});
}

std::int64_t or_zero(std::optional<std::int64_t> tokens) {
  return std::max<std::int64_t>(tokens.value_or(0), 0);
}

PeerSamples by_chunks(const Record& record, bool takes_any_choice) {
  std::vector<Duration> times = takes_any_choice ? record.blank_chunks : record.empty_texts;
  for (const Chunk& chunk : record.chunks) {
    if (takes_any_choice || !chunk.textless) times.push_back(chunk.at);
  }
  std::ranges::sort(times);
  if (times.empty()) return {{"e2el", ms(record.end - record.start)}};
  PeerSamples samples{{"ttft", ms(times.front() - record.start)}, {"e2el", ms(times.back() - record.start)}};
  add_per_token(samples, "tpot", times.back() - times.front(), or_zero(figures_of(record).output_tokens) - 1);
  for (std::size_t i = 1; i < times.size(); ++i) samples.push_back({"itl", ms(times[i] - times[i - 1])});
  return samples;
}

// On chat it skips a role or a finish reason alone.
PeerSamples as_vllm(const Record& record, ApiType api) {
  return by_chunks(record, traits_of(api).vllm_backend == "openai");
}

PeerSamples as_inferencex(const Record& record, ApiType /*api*/) { return by_chunks(record, true); }

PeerSamples as_sglang(const Record& record, ApiType api) {
  return sglang_samples(record, traits_of(api).only_server == "sglang");
}

PeerSamples as_guidellm(const Record& record, ApiType /*api*/) {
  PeerSamples samples{{"request_latency", ms(record.end - record.start)}};
  const std::vector<Chunk> chunks = chunks_with_text(record);
  if (chunks.empty()) return samples;
  const Duration first = chunks.front().at;
  const Duration last = chunks.back().at;
  const std::int64_t tokens = or_zero(figures_of(record).output_tokens);
  samples.push_back({"time_to_first_token", ms(first - record.start)});
  if (record.first_answer)
    samples.push_back({"time_to_first_output_token", ms(*record.first_answer - record.start)});
  add_per_token(samples, "time_per_output_token", last - record.start, tokens, true);
  add_per_token(samples, "inter_token_latency", last - first, tokens - 1, true);
  return samples;
}

PeerSamples as_aiperf(const Record& record, ApiType /*api*/) {
  const std::vector<Chunk> chunks = chunks_with_text(record);
  if (chunks.empty()) return {{"request_latency", ms(record.end - record.start)}};
  PeerSamples samples{{"time_to_first_token", ms(chunks.front().at - record.start)},
                      {"request_latency", ms(chunks.back().at - record.start)}};
  if (chunks.size() > 1) samples.push_back({"time_to_second_token", ms(chunks[1].at - chunks[0].at)});
  if (record.first_answer)
    samples.push_back({"time_to_first_output_token", ms(*record.first_answer - record.start)});
  add_per_token(samples, "inter_token_latency", chunks.back().at - chunks.front().at,
                or_zero(figures_of(record).output_len) - 1);
  for (std::size_t i = 1; i < chunks.size(); ++i)
    samples.push_back({"inter_chunk_latency", ms(chunks[i].at - chunks[i - 1].at)});
  return samples;
}

PeerSamples as_mlperf(const Record& record, ApiType /*api*/) { return mlperf_samples(record); }

// These give the place, from 0, of a percentile among `count` sorted values.
double interpolated(double percentile, double count) { return percentile * (count - 1) / 100; }

constexpr double rounding = 1e-7;  // 99.9% of 1,000 must not come to a hair over 999.
double lower_rank(double percentile, double count) {
  return std::floor(interpolated(percentile, count) + rounding);
}
double first_to_reach(double percentile, double count) {
  return std::max(std::ceil(percentile * count / 100 - rounding) - 1, 0.0);
}

struct Definitions {
  PeerSamples (*samples)(const Record&, ApiType);
  double (*place)(double percentile, double count);
  std::vector<std::string_view> metrics;
};

const Definitions& definitions_of(Peer peer) {
  static const std::array<Definitions, names_of(Peer{}).size()> all{
      {{as_vllm, interpolated, {"ttft", "tpot", "itl", "e2el"}},
       {as_guidellm,
        first_to_reach,
        {"time_to_first_token", "time_to_first_output_token", "time_per_output_token", "inter_token_latency",
         "request_latency"}},
       {as_aiperf,
        interpolated,
        {"time_to_first_token", "time_to_second_token", "time_to_first_output_token", "inter_token_latency",
         "inter_chunk_latency", "request_latency"}},
       {as_mlperf, lower_rank, {"ttft", "tpot", "latency"}},
       {as_sglang, interpolated, {"ttft", "tpot", "itl", "e2el"}},
       {as_inferencex, interpolated, {"ttft", "tpot", "itl", "e2el"}}}};
  return all[static_cast<std::size_t>(peer)];
}

// Samples interpolates, so it is asked for the percentile that falls on the wanted place.
Stats stats_by_rule(const Samples& values, double count, Peer peer, std::span<const double> percentiles) {
  std::vector<double> asked;
  for (const double percentile : percentiles)
    asked.push_back(100 * percentile_place(peer, percentile, count) / std::max(count - 1, 1.0));
  const Stats found = *values.stats(asked);
  Stats stats = found;
  stats.percentiles = {};
  for (std::size_t i = 0; i < asked.size(); ++i)
    stats.percentiles.set(percentiles[i], found.percentiles.at(asked[i]));
  return stats;
}

}  // namespace

// Its clock starts before any wait in the client.
std::vector<PeerSample> mlperf_samples(const Record& record) {
  PeerSamples samples{{"latency", ms(record.end - record.due)}};
  const auto with_text = std::ranges::find(record.chunks, false, &Chunk::textless);
  if (with_text == record.chunks.end()) return samples;
  const Chunk& first = *with_text;
  samples.push_back({"ttft", ms(first.at - record.due)});
  add_per_token(samples, "tpot", record.end - first.at,
                or_zero(figures_of(record).output_len) - first.tokens);
  return samples;
}

std::vector<PeerSample> peer_samples(Peer peer, const Record& record, ApiType api) {
  return definitions_of(peer).samples(record, api);
}

double percentile_place(Peer peer, double percentile, double count) {
  return definitions_of(peer).place(percentile, count);
}

// Only chunks with text count, but a request lasts until its stream ends.
std::vector<PeerSample> sglang_samples(const Record& record, bool by_token) {
  const std::vector<Chunk> chunks = chunks_with_text(record);
  const Duration first = chunks.empty() ? record.end : chunks.front().at;
  PeerSamples samples{{"ttft", ms(first - record.start)}, {"e2el", ms(record.end - record.start)}};
  if (!chunks.empty())
    add_per_token(samples, "tpot", record.end - first, or_zero(figures_of(record).output_tokens) - 1);
  for (std::size_t i = 1; i < chunks.size(); ++i)
    add_per_token(samples, "itl", chunks[i].at - chunks[i - 1].at, by_token ? chunks[i].tokens : 1, true);
  return samples;
}

void PeerFigures::add(std::span<const PeerSample> samples) {
  for (const auto& [metric, value, weight] : samples) {
    Series& series = series_[metric];
    series.values.add(value, weight);
    ++series.samples;
    series.weight += weight;
    // Welford's update, as a sum of squares would lose a small spread.
    const double step = (value - series.mean) * static_cast<double>(weight);
    series.mean += step / static_cast<double>(series.weight);
    series.squares += step * (value - series.mean);
  }
}

std::vector<PeerMetric> PeerFigures::metrics(std::span<const double> percentiles) const {
  std::vector<PeerMetric> all;
  for (const std::string_view name : definitions_of(peer_).metrics) all.push_back(metric(name, percentiles));
  return all;
}

PeerMetric PeerFigures::metric(std::string_view name, std::span<const double> percentiles) const {
  const auto found = series_.find(name);
  if (found == series_.end()) return {.name = name};
  const Series& series = found->second;
  const auto weight = static_cast<double>(series.weight);
  return {name, series.samples, stats_by_rule(series.values, weight, peer_, percentiles),
          std::sqrt(std::max(series.squares, 0.0) / weight)};
}

}  // namespace inferometer::metrics
