#include "report/exports/serving_figures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/word_list.hpp"
#include "json/writer.hpp"
#include "metrics/request_figures.hpp"

namespace inferometer::report {
namespace {

using metrics::PeerSample;

void add_tokens(std::optional<std::int64_t>& total, std::optional<std::int64_t> count) {
  constexpr std::int64_t most = 1'000'000'000'000'000;  // A false count must not overflow the sum.
  total =
      total && count && *count >= 0 && *count < most - *total ? std::optional{*total + *count} : std::nullopt;
}

std::optional<double> sample_of(std::span<const PeerSample> samples, std::string_view metric) {
  const auto found = std::ranges::find(samples, metric, &PeerSample::metric);
  return found == samples.end() ? std::nullopt : std::optional{found->ms};
}

using ListWriter = std::function<void(json::Writer&, const ServingFigures::Request&)>;

ListWriter list_writer(std::string_view key) {
  using Request = ServingFigures::Request;
  const auto of = [](auto member) -> ListWriter {
    return [member](json::Writer& json, const Request& request) { json.value(request.*member); };
  };
  const auto gaps = [](json::Writer& json, const Request& request) {
    json.array([&] {
      for (const double gap : request.gaps) json.value(gap);
    });
  };
  const std::map<std::string_view, ListWriter> writers{{"input_lens", of(&Request::input)},
                                                       {"output_lens", of(&Request::output)},
                                                       {"ttfts", of(&Request::ttft)},
                                                       {"itls", gaps},
                                                       {"latencies", of(&Request::latency)},
                                                       {"start_times", of(&Request::start)},
                                                       {"queue_times", of(&Request::queue_time)},
                                                       {"generated_texts", of(&Request::text)},
                                                       {"errors", of(&Request::error)},
                                                       {"cached_tokens", of(&Request::cached)}};
  return writers.at(key);
}

}  // namespace

json::Value real_or_null(std::optional<double> number) {
  return number && std::isfinite(*number) ? json::real(*number) : json::Value{};
}

json::Value integer_or_null(std::optional<std::int64_t> number) {
  return number ? json::integer(*number) : json::Value{};
}

ServingFigures::ServingFigures(const RunInfo& info, const Section& section, Rules rules)
    : info_{info}, section_{section}, rules_{rules}, latencies_{rules.peer} {
  const GoodputLimits& limits = info.report.goodput;
  for (const auto& [metric, limit] :
       {std::pair{"ttft", limits.ttft}, {"tpot", limits.tpot}, {"e2el", limits.request_latency}}) {
    if (!limit) continue;
    limits_[metric] = *limit;
    totals_.within_limit[metric] = 0;
  }
}

Duration ServingFigures::start_of(std::uint32_t stage) const {
  const auto result = std::ranges::find(info_.results, stage, &StageResult::stage);
  return result == info_.results.end() ? from_seconds(section_.figures.windows.first_start) : result->start;
}

void ServingFigures::add(const Record& record) {
  // For these tools, all the requests of a closed loop arrive at its start.
  const Duration arrival = info_.load.type == LoadType::concurrent ? start_of(record.id.stage) : record.due;
  const std::optional<std::int64_t> counted = metrics::figures_of(record).prompt_tokens;
  const std::optional<std::int64_t> input = rules_.peer != metrics::Peer::vllm && record.client_prompt_tokens
                                                ? record.client_prompt_tokens
                                                : counted;
  // SGLang sums its own counts, but lists the server's where it gets them unasked.
  const bool lists_counted = info_.api == ApiType::sglang_generate;
  Request& request =
      requests_.emplace_back(Request{.id = record.id,
                                     .due = to_seconds(record.due),
                                     .start = to_seconds(record.start),
                                     .queue_time = std::max(to_seconds(record.start - arrival), 0.0),
                                     .input = (lists_counted ? counted : input).value_or(0)});
  if (record.outcome == Outcome::success) {
    add_tokens(totals_.input, input);
    add_tokens(totals_.servers_input, counted);
    add_success(record, request);
    return;
  }
  if (record.outcome == Outcome::failure) ++totals_.failed;
  if (rules_.keeps_details)
    request.error = record.error ? record.error->type + ": " + record.error->message : "Cancelled";
}

void ServingFigures::add_success(const Record& record, Request& request) {
  std::vector<PeerSample> samples = rules_.itl_by_token
                                        ? metrics::sglang_samples(record, true)
                                        : metrics::peer_samples(rules_.peer, record, info_.api);
  const std::optional<double> ttft = sample_of(samples, "ttft");
  request.ttft = ttft.value_or(0) / 1000;
  request.latency = sample_of(samples, "e2el").value() / 1000;
  samples.push_back({"client_queue_time", 1000 * request.queue_time});
  samples.push_back({"e2el_including_client_queue", 1000 * (request.queue_time + request.latency)});
  latencies_.add(samples);

  const RequestFigures figures = metrics::figures_of(record);
  request.output = figures.output_tokens.value_or(0);
  request.cached = record.usage.cached_tokens.value_or(0);
  if (rules_.keeps_details && record.texts) request.text = record.texts->output;
  ++totals_.completed;
  add_tokens(totals_.output, traits_of(info_.api).generates() ? figures.output_tokens : 0);
  add_tokens(totals_.retokenized_output, figures.output_len);
  totals_.cached += std::clamp<std::int64_t>(request.cached, 0, std::max<std::int64_t>(request.input, 0));
  totals_.latency += request.latency;
  for (const MediaInfo& item : record.media) totals_.audio_seconds += item.seconds.value_or(0);

  double time = request.start + request.ttft - section_.figures.windows.first_start;
  if (ttft) ++chunks_[static_cast<std::int64_t>(time)];
  for (const PeerSample& sample : samples) {
    if (sample.metric != "itl") continue;
    time += sample.ms * static_cast<double>(sample.weight) / 1000;
    chunks_[static_cast<std::int64_t>(time)] += static_cast<std::int64_t>(sample.weight);
    constexpr std::uint64_t most_in_a_chunk = 100'000;
    if (rules_.keeps_details)
      request.gaps.insert(request.gaps.end(), std::min(sample.weight, most_in_a_chunk), sample.ms / 1000);
  }

  bool is_good = true;
  for (const auto& [metric, limit] : limits_) {
    // A stream of one token meets any limit on TPOT.
    const auto value =
        metric == "tpot" && ttft ? sample_of(samples, metric).value_or(0) : sample_of(samples, metric);
    const bool is_met = value && *value <= std::chrono::duration<double, std::milli>{limit}.count();
    totals_.within_limit[metric] += is_met ? 1 : 0;
    is_good = is_good && is_met;
  }
  totals_.good += is_good ? 1 : 0;
}

void ServingFigures::finish() {
  std::ranges::sort(requests_, {}, [](const Request& one) { return std::pair{one.id.stage, one.id.index}; });
}

// It includes the wait for the first request to come due.
double ServingFigures::duration() const {
  const metrics::Windows& windows = section_.figures.windows;
  if (requests_.empty() || info_.report.window || info_.load.type == LoadType::concurrent) return windows.all;
  return windows.all + std::max(windows.first_start - to_seconds(start_of(requests_.front().id.stage)), 0.0);
}

json::Value ServingFigures::per_second(std::optional<double> amount) const {
  return real_or_null(metrics::per_second(amount, duration()));
}

std::optional<std::int64_t> ServingFigures::all_tokens() const {
  std::optional<std::int64_t> all = totals_.input;
  add_tokens(all, totals_.output);
  return all;
}

json::Value ServingFigures::goodput() const {
  return limits_.empty() ? json::Value{} : per_second(totals_.good);
}

json::Value ServingFigures::peak_output() const {
  if (chunks_.empty()) return {};
  const auto fullest =
      std::ranges::max_element(chunks_, {}, [](const auto& second) { return second.second; });
  return json::real(static_cast<double>(fullest->second));
}

// The tools count all that touch one second, which can come to more than the limit on concurrency.
std::int64_t ServingFigures::peak_in_flight() const {
  std::vector<std::pair<Duration, int>> changes;
  for (const Request& request : requests_) {
    if (request.latency <= 0) continue;
    changes.emplace_back(from_seconds(request.start), 1);
    changes.emplace_back(from_seconds(request.start + request.latency), -1);
  }
  std::ranges::sort(changes);
  std::int64_t peak = 0;
  for (std::int64_t active = 0; const auto& [time, change] : changes) peak = std::max(peak, active += change);
  return peak;
}

void ServingFigures::put_latency(json::Value& result, std::string_view metric, std::string_view key,
                                 std::span<const double> percentiles) const {
  std::vector<double> asked{percentiles.begin(), percentiles.end()};
  if (std::ranges::count(asked, 50) == 0) asked.push_back(50);
  std::ranges::sort(asked);
  const metrics::PeerMetric found = latencies_.metric(metric, asked);
  const auto put = [&](const std::string& statistic, const auto& value) {
    result.put(fmt::format("{}_{}_ms", statistic, key), found.stats ? real_or_null(value()) : json::Value{});
  };
  put("mean", [&] { return found.stats->mean; });
  put("median", [&] { return found.stats->percentiles.at(50); });
  put("std", [&] { return found.deviation; });
  for (const double p : percentiles)
    put(fmt::format("p{}", p), [&] { return found.stats->percentiles.at(p); });
}

void ServingFigures::put_lists(json::Value& result, std::string_view keys) const {
  for (const std::string_view key : items_of(keys)) {
    // Written ahead, and held as a number's spelling is: a Value for each gap would take ten times the room.
    json::Value list{.kind = json::Value::Kind::number};
    json::Writer json{list.text, json::Writer::Layout::one_line};
    json.array([&, write = list_writer(key)] {
      for (const Request& request : requests_) write(json, request);
    });
    list.text.pop_back();  // The end of its line.
    result.put(key, std::move(list));
  }
}

}  // namespace inferometer::report
