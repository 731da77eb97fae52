#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/number.hpp"
#include "base/text.hpp"
#include "json/mend.hpp"
#include "json/view.hpp"
#include "report/compare/side.hpp"

namespace inferometer::report {
namespace {

using metrics::Attempt;
using metrics::Results;
using metrics::Spread;
using Json = json::View;

constexpr double largest_number = 1e15;

// With a parser of its own, which does not keep the buffers of a large file.
Json parse(simdjson::dom::parser& parser, std::string& text) {
  simdjson::dom::element root;
  if (parser.parse(text).get(root) == simdjson::SUCCESS) return Json{root};
  text = json::mended(text, {.infinity_as_text = true});
  const simdjson::error_code error = parser.parse(text).get(root);
  if (error == simdjson::SUCCESS) return Json{root};
  // `--append-result` writes a result on each line.
  const std::size_t last = text.rfind(text.find("}\n{") != npos ? "}\n{" : "}\r\n{");
  if (last != npos && parser.parse(text.substr(last + 1)).get(root) == simdjson::SUCCESS) return Json{root};
  throw Error{fmt::format("not valid JSON: {}", simdjson::error_message(error))};
}

// Also one in quotes, as a spreadsheet or a script may have left it.
std::optional<double> number(const Json& json) {
  const auto value = json.is_text() ? parse_number<double>(json.text()) : parse_number<double>(json.dump());
  return value >= 0 && value <= largest_number ? value : std::nullopt;
}

std::optional<std::uint64_t> count(const Json& json) { return number(json); }

std::vector<Json> items(const Json& json) {
  std::vector<Json> found;
  json.for_each([&](const Json& item) { found.push_back(item); });
  return found;
}

Json first_of(const Json& list) { return list.size() > 0 ? items(list).front() : Json{}; }

Json either(const Json& first, const Json& second) { return first ? first : second; }

// From the keys "mean", "std", "median" and "p99.9", each followed by `suffix`.
Spread read_spread(const Json& json, std::string_view suffix, double unit) {
  Spread spread;
  json.for_each_member([&](std::string_view key, const Json& member) {
    const std::optional<double> value = key.ends_with(suffix) ? number(member) : std::nullopt;
    if (!value || *value == 0) return;  // vLLM writes 0 for no data.
    const std::string_view name = key.substr(0, key.size() - suffix.size());
    if (name == "mean" || name == "avg") spread.mean = *value * unit;
    if (name == "std" || name == "std_dev") spread.deviation = *value * unit;
    if (name == "median") spread.percentiles.set(50, *value * unit);
    const double percentile = name.starts_with('p') ? parse_number<double>(name.substr(1)).value_or(0) : 0;
    if (percentile > 0 && percentile < 100) spread.percentiles.set(percentile, *value * unit);
  });
  return spread;
}

void complete_and_sort(std::vector<Attempt>& attempts) {
  std::ranges::for_each(attempts, metrics::derive_appended);
  std::ranges::stable_sort(attempts, {}, &Attempt::start);
}

// Another tool's file has no verdict, so it gets the part of ours that its counts allow.
void judge_by_counts(Side& side) {
  const Results& results = side.whole;
  const std::uint64_t failures = results.failures.value_or(0);
  if (failures * 10 > failures + results.successes) side.invalid_by.emplace_back("many_failures");
  if (failures + results.successes == 0) side.invalid_by.emplace_back("few_samples");
}

metrics::Rates read_rates(const Json& throughput) {
  return {number(throughput["requests_per_sec"]), number(throughput["output_tokens_per_sec"])};
}

Side read_lifecycle(const Json& root) {
  const Json successes = root["successes"];
  Side side;
  Results& results = side.whole;
  results.successes = count(successes["count"]).value_or(0);
  results.failures = count(root["failures"]["count"]);
  results.whole_run = read_rates(successes["throughput"]);
  if (root["throughput"]["basis"].text() == "sustained") results.sustained = read_rates(root["throughput"]);
  results.mean_prompt_tokens =
      number(either(successes["prompt_tokens"]["mean"], successes["prompt_len"]["mean"]));
  results.mean_output_tokens =
      number(either(successes["output_tokens"]["mean"], successes["output_len"]["mean"]));
  for (const MetricRow& row : metric_rows())
    results.times[row.metric] =
        read_spread((is_time(row.metric) ? successes["latency"] : successes)[row.key()], "", 1);

  side.facts["tool"] = root["validity"] ? "inferometer" : "inference-perf";
  const auto concurrency = number(root["load_summary"]["concurrency"]);
  const auto rate = number(root["load_summary"]["requested_rate"]);
  if (concurrency || rate) side.facts["load"] = load_fact(concurrency, rate);
  if (root["validity"]["verdict"].text() == "invalid") {
    // It ends up in Markdown, and the file may be anyone's.
    std::string code{first_of(root["validity"]["reasons"])["code"].text().substr(0, 40)};
    std::erase_if(code, [](char letter) { return letter != '_' && (letter < 'a' || letter > 'z'); });
    side.invalid_by.push_back(std::move(code));
  } else if (!root["validity"]) {
    judge_by_counts(side);
  }
  if (root["status"] && root["status"].text() != "completed") side.doubts.emplace_back("was cut short");
  return side;
}

Attempt read_vllm_attempt(double start, double ttft, const Json& gaps, double output_tokens) {
  double generating = 0;
  gaps.for_each([&](const Json& gap) { generating += number(gap).value_or(0); });
  return {.start = start,
          .end = start + ttft + generating,
          .ttft = ttft,
          .tpot = output_tokens > 1 ? std::optional{generating / (output_tokens - 1)} : std::nullopt,
          .output_tokens = output_tokens};
}

std::vector<Attempt> read_vllm_attempts(const Json& root) {
  const std::vector<Json> ttfts = items(root["ttfts"]);
  const std::vector<Json> gaps = items(root["itls"]);
  const std::vector<Json> lengths = items(root["output_lens"]);
  const std::vector<Json> starts = items(root["start_times"]);
  const std::vector<Json> errors = items(root["errors"]);
  std::vector<Attempt> attempts;
  if (gaps.size() != ttfts.size() || lengths.size() != ttfts.size()) return attempts;
  // Older releases give no start times, but list the requests in the order in which they were sent.
  const double step = number(root["duration"]).value_or(1) / static_cast<double>(ttfts.size() + 1);
  for (std::size_t i = 0; i < ttfts.size(); ++i) {
    const double start = i < starts.size() ? number(starts[i]).value_or(0) : step * static_cast<double>(i);
    const double ttft = number(ttfts[i]).value_or(0);
    Attempt& attempt =
        attempts.emplace_back(read_vllm_attempt(start, ttft, gaps[i], number(lengths[i]).value_or(0)));
    attempt.failed = ttft == 0 || (i < errors.size() && !errors[i].text().empty());
  }
  complete_and_sort(attempts);
  return attempts;
}

// SGLang's benchmark began as a copy of vLLM's.
Side read_vllm(const Json& root) {
  bool is_sglang = false;  // By the keys, as without a success their values are NaN.
  root.for_each_member([&](std::string_view key, const Json& /*value*/) {
    is_sglang = is_sglang || key == "mean_e2e_latency_ms" || key == "median_e2e_latency_ms";
  });
  Side side;
  Results& results = side.whole;
  results.successes = count(root["completed"]).value_or(0);
  results.failures = count(root["failed"]);
  if (const auto asked = count(root["num_prompts"]); !results.failures && asked >= results.successes)
    results.failures = *asked - results.successes;
  results.whole_run = {number(root["request_throughput"]), number(root["output_throughput"])};
  if (const auto duration = number(root["duration"]); duration > 0 && !results.whole_run.requests)
    results.whole_run.requests = static_cast<double>(results.successes) / *duration;
  const auto mean = [&](const char* key) {
    const auto total = number(root[key]);
    return total && results.successes > 0 ? std::optional{*total / static_cast<double>(results.successes)}
                                          : std::nullopt;
  };
  results.mean_prompt_tokens = mean("total_input_tokens");
  results.mean_output_tokens = mean("total_output_tokens");
  for (const auto& [metric, suffix] : {std::pair{Metric::ttft, "_ttft_ms"},
                                       {Metric::tpot, "_tpot_ms"},
                                       {Metric::itl, "_itl_ms"},
                                       {Metric::request_latency, is_sglang ? "_e2e_latency_ms" : "_e2el_ms"}})
    results.times[metric] = read_spread(root, suffix, 1e-3);
  std::vector<Attempt> attempts = read_vllm_attempts(root);
  if (!results.failures && !attempts.empty())
    results.failures = static_cast<std::uint64_t>(std::ranges::count(attempts, true, &Attempt::failed));
  results.attempts = metrics::source_of(std::move(attempts));
  judge_by_counts(side);

  side.facts["tool"] = is_sglang ? "SGLang's bench_serving" : "vllm bench serve";
  if (const Json model = either(root["model_id"], root["server_info"]["served_model_name"]); model)
    side.facts["model"] = model.text();
  const auto concurrency = number(root["max_concurrency"]);
  const auto rate = number(root["request_rate"]);
  side.facts["load"] = concurrency && rate
                           ? load_fact({}, rate) + " with at most " + load_fact(concurrency, {})
                           : load_fact(concurrency, rate);
  return side;
}

// GenAI-Perf's file has the same shape. Both call a request's TPOT its inter-token latency.
Side read_aiperf(const Json& root) {
  const auto mean = [&](const char* key) { return number(root[key]["avg"]); };
  Side side;
  Results& results = side.whole;
  results.successes = count(root["request_count"]["avg"]).value_or(0);
  results.failures = count(root["error_request_count"]["avg"]).value_or(0);
  results.whole_run = {mean("request_throughput"), mean("output_token_throughput")};
  results.mean_prompt_tokens = mean("input_sequence_length");
  results.mean_output_tokens = mean("output_sequence_length");
  for (const auto& [metric, key] : {std::pair{Metric::ttft, "time_to_first_token"},
                                    {Metric::tpot, "inter_token_latency"},
                                    {Metric::itl, "inter_chunk_latency"},
                                    {Metric::request_latency, "request_latency"}}) {
    const std::string_view unit = root[key]["unit"].text();
    if (root[key] && unit != "ms")
      throw Error{fmt::format(R"("{}" has the unit "{}", and not "ms")", key, excerpt(unit, 20))};
    results.times[metric] = read_spread(root[key], "", 1e-3);
  }
  judge_by_counts(side);
  side.facts["tool"] = "aiperf";
  return side;
}

// Its ITL, like our TPOT, is a request's time after the first token over its other tokens.
Side read_guidellm(const Json& root) {
  if (const std::size_t loads = items(root["benchmarks"]).size(); loads > 1)
    throw Error{fmt::format("holds {} benchmarks", loads), "run guidellm at one rate or concurrency"};
  const Json all = first_of(root["benchmarks"])["metrics"];
  const auto mean = [&](const char* key) { return number(all[key]["successful"]["mean"]); };
  Side side;
  Results& results = side.whole;
  results.successes = count(all["request_totals"]["successful"]).value_or(0);
  results.failures = count(all["request_totals"]["errored"]);
  results.whole_run = {mean("requests_per_second"), mean("output_tokens_per_second")};
  results.mean_prompt_tokens = mean("prompt_token_count");
  results.mean_output_tokens = mean("output_token_count");
  for (const auto& [metric, key] : {std::pair{Metric::ttft, "time_to_first_token_ms"},
                                    {Metric::tpot, "inter_token_latency_ms"},
                                    {Metric::request_latency, "request_latency"}}) {
    const double unit = metric == Metric::request_latency ? 1 : 1e-3;
    Spread& spread = results.times[metric] = read_spread(all[key]["successful"], "", unit);
    // "p001" is its 0.1st percentile, and would be read as the first.
    for (const int percentile : {10, 25, 75, 90, 95, 99}) {
      const auto value = number(all[key]["successful"]["percentiles"][fmt::format("p{}", percentile)]);
      if (value > 0) spread.percentiles.set(percentile, *value * unit);
    }
  }
  judge_by_counts(side);
  side.facts["tool"] = "guidellm";
  return side;
}

Attempt read_request(const Json& request) {
  const auto start = number(request["start_time"]);
  const auto end = number(request["end_time"]);
  if (!start || end < start) throw Error{R"(a request lacks its "start_time" or its "end_time")"};
  Attempt attempt{.start = *start, .end = *end, .failed = static_cast<bool>(request["error"])};
  // Releases keep these in one of three places.
  const Json info = request["info"];
  const Json reply = either(info["response_metrics"], either(info["response_info"], info));
  attempt.output_tokens = number(reply["output_tokens"]).value_or(0);
  const std::vector<Json> times = items(reply["output_token_times"]);
  const auto first = times.empty() ? std::nullopt : number(times.front());
  const auto last = times.empty() ? std::nullopt : number(times.back());
  if (first >= start) attempt.ttft = *first - *start;
  if (first && last > first && attempt.output_tokens > 1)
    attempt.tpot = (*last - *first) / (attempt.output_tokens - 1);
  return attempt;
}

}  // namespace

Side parse_result_file(std::string json) {
  simdjson::dom::parser parser;
  const Json root = parse(parser, json);
  if (root["successes"]["count"] && root["load_summary"]["count"]) return read_lifecycle(root);
  if (root["completed"] && (root["request_throughput"] || root["output_throughput"])) return read_vllm(root);
  if (root["request_count"]["avg"] || root["error_request_count"]["avg"]) return read_aiperf(root);
  if (first_of(root["benchmarks"])["metrics"]) return read_guidellm(root);
  throw Error{"holds no results that can be compared",
              "name a run's folder, a summary or stage lifecycle file, or a result of vLLM's or SGLang's "
              "benchmark, aiperf or guidellm"};
}

std::vector<Attempt> parse_per_request_file(std::string json) {
  simdjson::dom::parser parser;
  std::vector<Attempt> attempts;
  for (const Json& request : items(parse(parser, json))) {
    if (request["outcome"].text() != "cancelled") attempts.push_back(read_request(request));
  }
  complete_and_sort(attempts);
  return attempts;
}

}  // namespace inferometer::report
