#include "report/compare/result_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/encodings.hpp"
#include "base/error.hpp"
#include "base/number.hpp"
#include "base/text.hpp"
#include "input/json_cursor.hpp"
#include "json/mend.hpp"
#include "json/view.hpp"

namespace inferometer::report {
namespace {

using metrics::Attempt;
using metrics::Results;
using metrics::Spread;
using Json = json::View;

constexpr double largest_number = 1e15;

// With a parser of its own, which does not keep the buffers of a large file.
Json parse(simdjson::dom::parser& parser, std::string_view text) {
  simdjson::dom::element root;
  if (parser.parse(text.data(), text.size()).get(root) == simdjson::SUCCESS) return Json{root};
  const std::string mended =
      json::mended(text, {.infinity_as_text = true, .broken_utf8 = true, .trailing_commas = true});
  const simdjson::error_code error = parser.parse(mended.data(), mended.size()).get(root);
  if (error == simdjson::SUCCESS) return Json{root};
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

// "inf" is no number, and some scripts write 0 for no limit.
void set_load(FileResult& result, const Json& concurrency, const Json& rate) {
  if (number(concurrency) > 0) result.concurrency = number(concurrency);
  if (number(rate) > 0) result.rate = number(rate);
  if (result.concurrency && result.rate) {
    result.side.facts["load"] =
        load_fact({}, result.rate) + " with at most " + load_fact(result.concurrency, {});
  } else if (result.concurrency || rate) {
    result.side.facts["load"] = load_fact(result.concurrency, result.rate);
  }
}

metrics::Rates read_rates(const Json& throughput) {
  return {number(throughput["requests_per_sec"]), number(throughput["output_tokens_per_sec"])};
}

FileResult read_lifecycle(const Json& root) {
  const Json successes = root["successes"];
  FileResult result{.seconds = number(root["benchmark_time_seconds"])};
  Side& side = result.side;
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
  // A closed loop's rate is only how inference-perf queues its requests.
  const Json load = root["load_summary"];
  set_load(result, load["concurrency"], load["concurrency"] ? Json{} : load["requested_rate"]);
  if (root["validity"]["verdict"].text() == "invalid") {
    // It ends up in Markdown, and the file may be anyone's.
    std::string code{first_of(root["validity"]["reasons"])["code"].text().substr(0, 40)};
    std::erase_if(code, [](char letter) { return letter != '_' && (letter < 'a' || letter > 'z'); });
    side.invalid_by.push_back(std::move(code));
  } else if (!root["validity"]) {
    judge_by_counts(side);
  }
  if (root["status"] && root["status"].text() != "completed") side.doubts.emplace_back("was cut short");
  return result;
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
  const std::vector<Json> prompts = items(root["input_lens"]);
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
    if (i < prompts.size()) attempt.prompt_tokens = number(prompts[i]).value_or(0);
    attempt.failed = ttft == 0 || (i < errors.size() && !errors[i].text().empty());
  }
  complete_and_sort(attempts);
  return attempts;
}

bool has_key(const Json& object, std::string_view wanted) {
  bool found = false;
  object.for_each_member(
      [&](std::string_view key, const Json& /*value*/) { found = found || key == wanted; });
  return found;
}

// Metadata and a sweep's overrides lie among the figures, under any name. Those that may hold a secret are
// left out too.
bool is_vllm_setting(std::string_view written) {
  static constexpr auto whole = std::to_array<std::string_view>({"date",
                                                                 "endpoint_type",
                                                                 "label",
                                                                 "tag",
                                                                 "_benchmark_name",
                                                                 "run_number",
                                                                 "model_id",
                                                                 "tokenizer_id",
                                                                 "num_prompts",
                                                                 "request_rate",
                                                                 "max_concurrency",
                                                                 "duration",
                                                                 "completed",
                                                                 "failed",
                                                                 "concurrency",
                                                                 "accept_length",
                                                                 "rtfx",
                                                                 "max_output_tokens_per_s",
                                                                 "max_concurrent_requests",
                                                                 "best_of",
                                                                 "predicted"});
  static constexpr auto parts =
      std::to_array<std::string_view>({"throughput", "goodput", "total_input", "total_output", "spec_decode_",
                                       "diffusion_", "probe_", "_time_unix", "slo_attainment", "api_key",
                                       "hf_token", "secret", "password", "header", "authorization"});
  std::string key = lower_case(written);
  std::ranges::replace(key, '-', '_');
  return !key.ends_with("_ms") && std::ranges::count(whole, key) == 0 &&
         std::ranges::none_of(parts, [&](std::string_view part) { return key.find(part) != npos; });
}

std::map<std::string, std::string> read_vllm_settings(const Json& root) {
  std::map<std::string, std::string> settings;
  const auto keep = [&](std::string_view key, const Json& value) {
    if (!value || value.is_array()) return;
    const std::string text = value.is_text() ? std::string{value.text()} : value.dump();
    if (value.is_text() || !text.starts_with('{')) settings[excerpt(key, 100)] = excerpt(text, 200);
  };
  for (const char* key : {"tp_size", "dp_size", "pp_size", "max_running_requests", "chunked_prefill_size"})
    keep(key, root["server_info"][key]);
  root.for_each_member([&](std::string_view key, const Json& value) {
    if (is_vllm_setting(key) && !(key == "burstiness" && number(value) == 1)) keep(key, value);
  });
  return settings;
}

// SGLang's benchmark and InferenceX's began as copies of vLLM's.
FileResult read_vllm(const Json& root) {
  // By the keys, as without a success their values are NaN.
  const bool is_sglang = has_key(root, "mean_e2e_latency_ms") || has_key(root, "median_e2e_latency_ms");
  const Json label = either(root["_benchmark_name"], either(root["label"], root["tag"]));
  FileResult result{.label = excerpt(label.text(), 200),
                    .seconds = number(root["duration"]),
                    .settings = read_vllm_settings(root)};
  Side& side = result.side;
  Results& results = side.whole;
  results.successes = count(root["completed"]).value_or(0);
  results.failures = count(root["failed"]);
  if (const auto asked = count(root["num_prompts"]); !results.failures && asked >= results.successes)
    results.failures = *asked - results.successes;
  results.whole_run = {number(root["request_throughput"]), number(root["output_throughput"])};
  if (result.seconds > 0 && !results.whole_run.requests)
    results.whole_run.requests = static_cast<double>(results.successes) / *result.seconds;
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
  if (root["benchmark_start_time_unix"]) side.facts["tool"] = "InferenceX's benchmark_serving";
  const Json server = root["server_info"];
  if (const Json model = either(root["model_id"], either(server["served_model_name"], server["model_path"])))
    side.facts["model"] = model.text();
  result.kv_tokens = number(server["max_total_num_tokens"]);
  if (const Json off = server["disable_radix_cache"]) result.caches_prefixes = off.dump() != "true";
  set_load(result, root["max_concurrency"], root["request_rate"]);
  return result;
}

// GenAI-Perf's file has the same shape. Both call a request's TPOT its inter-token latency.
FileResult read_aiperf(const Json& root) {
  const auto mean = [&](const char* key) { return number(root[key]["avg"]); };
  FileResult result{.seconds = mean("benchmark_duration")};
  Side& side = result.side;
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
  // Each release has another place for the load. The last phase is the measured one.
  const Json config = root["input_config"];
  Json load = either(config["loadgen"], config["perf_analyzer"]["stimulus"]);
  config["phases"].for_each([&](const Json& phase) { load = phase; });
  set_load(result, load["concurrency"], either(load["rate"], load["request_rate"]));
  return result;
}

// Its ITL, like our TPOT, is a request's time after the first token over its other tokens.
FileResult read_guidellm(const Json& benchmark) {
  const Json all = benchmark["metrics"];
  const auto mean = [&](const char* key) { return number(all[key]["successful"]["mean"]); };
  FileResult result{.seconds = number(benchmark["duration"])};
  Side& side = result.side;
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
  const Json strategy = either(benchmark["config"]["strategy"], benchmark["args"]["strategy"]);
  const std::string_view kind = strategy["type_"].text();
  if (!kind.empty()) result.settings["strategy"] = excerpt(kind, 40);
  set_load(result, strategy["streams"], strategy["rate"]);
  if (kind == "synchronous") side.facts["load"] = load_fact(result.concurrency = 1, {});
  return result;
}

// At its front: space, comments, code fences, and the mark that joining files leaves.
std::string_view without_remarks(std::string_view text) {
  for (text = input::without_space(text);; text = input::without_space(text)) {
    if (text.starts_with(byte_order_mark)) {
      text.remove_prefix(byte_order_mark.size());
    } else if (text.starts_with('#') || text.starts_with("//") || text.starts_with("```")) {
      text.remove_prefix(std::min(text.find('\n'), text.size()));
    } else {
      return text;
    }
  }
}

void add_results(const Json& root, std::vector<FileResult>& results) {
  const std::size_t before = results.size();
  if (root["successes"]["count"] && root["load_summary"]["count"]) {
    results.push_back(read_lifecycle(root));
  } else if (root["completed"] && (root["request_throughput"] || root["output_throughput"])) {
    results.push_back(read_vllm(root));
  } else if (root["request_count"]["avg"] || root["error_request_count"]["avg"]) {
    results.push_back(read_aiperf(root));
  }
  if (results.size() > before && root["predicted"].dump() == "true") results.back().side.mark_predicted();
  root["benchmarks"].for_each([&](const Json& benchmark) {
    if (benchmark["metrics"]["request_totals"]) results.push_back(read_guidellm(benchmark));
  });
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

std::string FileResult::point() const {
  std::string text = side.is_predicted ? label + "\npredicted" : label;
  for (const auto* map : {&side.facts, &settings}) {
    for (const auto& [key, value] : *map) text += fmt::format("\n{}={}", key, value);
  }
  return text;
}

std::vector<FileResult> parse_any_results(std::string_view text) {
  simdjson::dom::parser parser;
  std::vector<FileResult> results;
  // Appending puts a result on each line, and `cat` puts one after another.
  for (std::string_view rest = without_remarks(text); !rest.empty();) {
    const std::string_view value = rest.substr(0, input::json_extent(rest).size);
    try {
      const Json root = parse(parser, value);
      add_results(root, results);
      root.for_each([&](const Json& item) { add_results(item, results); });
    } catch (const Error& error) {
      Diagnostic diagnostic = error.diagnostics().front();
      if (!results.empty()) {
        diagnostic.line = 1 + std::ranges::count(text.substr(0, text.size() - rest.size()), '\n');
        diagnostic.hint = "if a benchmark was stopped as it wrote this result, remove it";
      }
      throw Error{diagnostic};
    }
    rest = without_remarks(rest.substr(value.size()));
  }
  return results;
}

std::vector<FileResult> parse_results(std::string_view text) {
  std::vector<FileResult> results = parse_any_results(text);
  if (!results.empty()) return results;
  throw Error{"holds no results of a benchmark",
              "name a run's folder, a summary or stage lifecycle file, or a result of vLLM's, SGLang's or "
              "InferenceX's benchmark, aiperf or guidellm"};
}

Side parse_result_file(std::string_view json) {
  std::vector<FileResult> results = parse_results(json);
  const std::string last = results.back().point();
  if (std::ranges::any_of(results, [&](const FileResult& one) { return one.point() != last; }))
    results.back().side.doubts.push_back(
        fmt::format("has {} results, and its last is taken", results.size()));
  return std::move(results.back().side);
}

std::vector<Attempt> parse_per_request_file(std::string_view json) {
  simdjson::dom::parser parser;
  std::vector<Attempt> attempts;
  for (const Json& request : items(parse(parser, json))) {
    if (request["outcome"].text() != "cancelled") attempts.push_back(read_request(request));
  }
  complete_and_sort(attempts);
  return attempts;
}

}  // namespace inferometer::report
