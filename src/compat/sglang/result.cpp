#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <string>
#include <utility>

#include "base/date_text.hpp"
#include "base/secrets.hpp"
#include "base/text.hpp"
#include "base/word_list.hpp"
#include "compat/serving/block.hpp"
#include "compat/sglang/sglang.hpp"
#include "config/secrets.hpp"
#include "remote/http.hpp"
#include "wire/request_head.hpp"

namespace inferometer::compat::sglang {
namespace {

using report::integer_or_null, report::real_or_null, report::ServingFigures;

constexpr std::array<double, 3> percentiles{90, 95, 99};

struct Asked {
  json::Value setup;   // The result's first members.
  json::Value limits;  // Of goodput.
  bool is_detailed = false, reports_cache = false;
};

// The server's own keys are among its settings.
void drop_keys(json::Value& value) {
  for (json::Value& member : value.children) {
    if (config::is_credential_field(member.key)) member = {.key = member.key};
    drop_keys(member);
  }
}

// Null if the server has no such page.
json::Value fetch_server_info(const Plan& plan) {
  const ServerPlan& server = plan.server;
  remote::HttpRequest request{.headers = wire::request_headers(plan),
                              .tls = {server.cert_path, server.key_path, server.ca_path, server.verify_tls},
                              .as_the_load = true,
                              .timeout = 30s};
  for (const char* path : {"/server_info", "/get_server_info"}) {
    request.url = server.base_url + path;
    remote::HttpResponse response = remote::HttpClient{}.send(request);
    if (!response.ok()) continue;
    redact(response.body, plan.secrets);
    json::Value info = json::try_parse(response.body, {.mending = json::Mending{}}).value_or(json::Value{});
    drop_keys(info);
    return info;
  }
  return {};
}

// The mean over the workers, each of which counts from its own start.
json::Value accept_length_of(const json::Value& info) {
  double sum = 0;
  double count = 0;
  for (const json::Value& worker :
       info.find("decode") ? std::span{info["decode"].children} : std::span{&info, 1}) {
    for (const json::Value& state : worker["internal_states"].children) {
      const std::optional<double> length = state["avg_spec_accept_length"].number();
      sum += length.value_or(0);
      count += length ? 1 : 0;
    }
  }
  return count > 0 ? real_or_null(sum / count) : json::Value{};
}

bool has_images(const json::Value& result) {
  return result["dataset_name"].text == "image" || result["dataset_name"].text == "mmmu";
}

void put_totals(json::Value& result, const ServingFigures& figures) {
  const ServingFigures::Totals& totals = figures.totals();
  // Only the server knows what an image takes.
  const std::optional<std::int64_t> input = has_images(result) ? totals.servers_input : totals.input;
  const auto plus = [&](std::optional<std::int64_t> more, int sign) {
    return input && more ? std::optional{*input + sign * *more} : std::nullopt;
  };
  result.put("duration", json::real(figures.duration()));
  result.put("completed", json::integer(totals.completed));
  result.put("total_input_tokens", integer_or_null(input));
  result.put("total_input_text_tokens", integer_or_null(totals.input));
  result.put("total_input_vision_tokens", integer_or_null(plus(totals.input, -1)));
  result.put("total_output_tokens", integer_or_null(totals.output));
  result.put("total_output_tokens_retokenized", integer_or_null(totals.retokenized_output));
  result.put("request_throughput", figures.per_second(totals.completed));
  result.put("input_throughput", figures.per_second(input));
  result.put("output_throughput", figures.per_second(totals.output));
  result.put("total_throughput", figures.per_second(plus(totals.output, 1)));
  figures.put_latency(result, "e2el", "e2e_latency", percentiles);
  for (const char* metric : {"ttft", "tpot", "itl"}) figures.put_latency(result, metric, metric, percentiles);
  result.put("concurrency", figures.per_second(totals.latency));
}

void put_goodput(json::Value& result, const json::Value& limits, const ServingFigures& figures) {
  const auto share = [&](std::int64_t count) {
    return real_or_null(static_cast<double>(count) / static_cast<double>(figures.requests().size()));
  };
  result.put("goodput_slos_ms", limits);
  result.put("request_goodput", figures.goodput());
  result.put("slo_attainment", share(figures.totals().good));
  json::Value& each = result.put("slo_attainment_by_metric", json::object());
  for (const json::Value& limit : limits.children)
    each.put(limit.key, share(figures.totals().within_limit.at(limit.key)));
}

json::Value cache_report_of(const ServingFigures::Totals& totals, bool has_counts) {
  const double share =
      static_cast<double>(totals.cached) / static_cast<double>(totals.servers_input.value_or(0));
  return json::object(
      {{"total_prompt_tokens", integer_or_null(totals.servers_input)},
       {"total_cached_tokens", has_counts ? json::integer(totals.cached) : json::Value{}},
       {"cache_hit_rate_pct", has_counts ? real_or_null(std::round(10'000 * share) / 100) : json::Value{}},
       {"device_cached_tokens", {}},
       {"host_cached_tokens", {}},
       {"storage_cached_tokens", {}},
       {"storage_backend", {}}});
}

void show_goodput(const json::Value& result, serving::Block& block) {
  const auto percent = [](const json::Value& share) { return json::real(100 * share.number().value_or(0)); };
  std::string limits;
  for (const json::Value& limit : result["goodput_slos_ms"].children)
    limits += fmt::format("{}{}:{:g}", limits.empty() ? "" : " ", limit.key, limit.number().value());
  if (limits.empty()) return;
  block.section("Goodput");
  block.show("SLOs (ms):", json::text(limits));
  block.row("Request goodput (req/s):", "request_goodput");
  block.show("SLO attainment (%):", percent(result["slo_attainment"]));
  for (const json::Value& share : result["slo_attainment_by_metric"].children) {
    std::string name = share.key;
    for (char& letter : name) letter = static_cast<char>(std::toupper(letter));
    block.show(fmt::format("{} SLO attainment (%):", name), percent(share));
  }
}

std::string block_of(const json::Value& result, const ServingFigures& figures, bool generates) {
  serving::Block block{result};
  const auto of_output = [&](std::string_view label, std::string_view key) {
    if (generates) block.row(label, key);
  };
  block.row("Backend:", "backend");
  block.show("Traffic request rate:", json::text(result["request_rate"].text));
  block.show("Max request concurrency:",
             result["max_concurrency"].integer() > 0 ? result["max_concurrency"] : json::text("not set"));
  block.row("Successful requests:", "completed");
  block.row("Benchmark duration (s):", "duration");
  block.row("Total input tokens:", "total_input_tokens");
  block.row("Total input text tokens:", "total_input_text_tokens");
  if (has_images(result)) block.row("Total input vision tokens:", "total_input_vision_tokens");
  of_output("Total generated tokens:", "total_output_tokens");
  of_output("Total generated tokens (retokenized):", "total_output_tokens_retokenized");
  block.row("Request throughput (req/s):", "request_throughput");
  block.row("Input token throughput (tok/s):", "input_throughput");
  of_output("Output token throughput (tok/s):", "output_throughput");
  of_output("Peak output token throughput (tok/s):", "max_output_tokens_per_s");
  block.row("Peak concurrent requests:", "max_concurrent_requests");
  of_output("Total token throughput (tok/s):", "total_throughput");
  block.row("Concurrency:", "concurrency");
  if (result["accept_length"].is_set()) block.row("Accept length:", "accept_length");
  show_goodput(result, block);
  block.latency("End-to-End Latency", "E2E Latency", "e2e_latency", percentiles);
  if (generates) {
    block.latency("Time to First Token", "TTFT", "ttft", percentiles);
    block.latency("Time per Output Token (excl. 1st token)", "TPOT", "tpot", percentiles);
    block.latency("Inter-Token Latency", "ITL", "itl", percentiles);
    const auto gaps = figures.latencies().metric("itl", {}).stats;
    block.show("Max ITL (ms):", gaps ? json::real(gaps->max) : json::Value{});
  }
  if (const json::Value* cache = result.find("cache_report")) {
    block.section("Cache Hit Details");
    block.show("Total prompt tokens:", (*cache)["total_prompt_tokens"]);
    block.show("Total cached tokens:", (*cache)["total_cached_tokens"]);
    const std::optional<double> rate = (*cache)["cache_hit_rate_pct"].number();
    block.line(fmt::format("{:<40} {}", "Cache hit rate:", rate ? fmt::format("{:.1f}%", *rate) : "n/a"));
  }
  return '\n' + block.text();
}

serving::Result result_of(const Asked& asked, const report::SavedRun& run, const Plan& plan) {
  json::Value result = asked.setup;
  const json::Value info =
      result["backend"].text.starts_with("sglang") ? fetch_server_info(plan) : json::Value{};
  const json::Value accept_length = accept_length_of(info);
  const ServingFigures figures =
      serving::gather(run, {metrics::Peer::sglang, asked.is_detailed, accept_length.is_set()});
  result.put("server_info", info);
  put_totals(result, figures);
  result.put("accept_length", accept_length);
  result.put("max_output_tokens_per_s", figures.peak_output());
  result.put("max_concurrent_requests", json::integer(figures.peak_in_flight()));
  if (!asked.limits.children.empty()) put_goodput(result, asked.limits, figures);
  const bool counts_hits = run.sections.summary.figures.samples(metrics::Quantity::cached_tokens) > 0;
  if (asked.reports_cache) result.put("cache_report", cache_report_of(figures.totals(), counts_hits));
  if (asked.is_detailed)
    figures.put_lists(result, "input_lens output_lens ttfts itls generated_texts errors");
  if (asked.is_detailed && asked.reports_cache) figures.put_lists(result, "cached_tokens");
  std::string block = block_of(result, figures, traits_of(run.info.api).generates());
  return {std::move(result), std::move(block)};
}

json::Value setup_of(const serving::CommandLine& line, const std::string& dataset) {
  const double rate = line.positive("--request-rate");
  const bool is_traced = dataset == "mooncake" && line.is_on("--use-trace-timestamps");

  json::Value setup =
      json::object({{"tag", line.has("--tag") ? json::text(line.text("--tag")) : json::Value{}},
                    {"backend", json::text(line.text("--backend"))},
                    {"dataset_name", json::text(dataset)},
                    {"request_rate", is_traced ? json::text("trace") : serving::number_or_inf(rate)},
                    {"max_concurrency", integer_or_null(line.optional_whole("--max-concurrency", 0))}});
  std::string_view keys = dataset == "mooncake" || dataset == "speed-bench" ? "" : "sharegpt_output_len";
  if (dataset.starts_with("random") || dataset == "image")
    keys = "random_input_len random_output_len random_range_ratio";
  if (dataset == "generated-shared-prefix") {
    keys =
        "gsp_num_groups gsp_prompts_per_group gsp_system_prompt_len gsp_question_len gsp_output_len "
        "gsp_range_ratio gsp_group_distribution gsp_zipf_alpha";
  }
  for (const std::string_view key : items_of(keys)) {
    std::string flag = "--" + std::string{key};
    std::ranges::replace(flag, '_', '-');
    if (!line.has(flag)) {
      setup.put(key, {});
    } else if (key.ends_with("distribution")) {
      setup.put(key, json::text(line.text(flag)));
    } else {
      const bool is_real = key.ends_with("ratio") || key.ends_with("alpha");
      setup.put(key, is_real ? json::real(line.real(flag)) : json::integer(line.whole(flag, 0)));
    }
  }
  return setup;
}

// Of the file's usual name, after its date.
std::string file_ending(const serving::CommandLine& line, const std::string& dataset) {
  const std::string prompts = line.text("--num-prompts");
  if (!dataset.starts_with("random") && dataset != "image") return fmt::format("{}_{}", prompts, dataset);
  const std::string sizes =
      fmt::format("{}_{}_{}", prompts, line.text("--random-input-len"), line.text("--random-output-len"));
  return dataset == "image"
             ? fmt::format("{}_{}imgs_{}", sizes, line.text("--image-count"), line.text("--image-resolution"))
             : sizes;
}

}  // namespace

void set_result(const serving::CommandLine& line, serving::Job& job) {
  const std::string dataset = line.text("--dataset-name");
  const Asked asked{setup_of(line, dataset), serving::set_goodput(line, job.draft),
                    line.is_on("--output-details"), line.is_on("--cache-report")};
  const auto name_for = [ending = file_ending(line, dataset)](const json::Value& result) {
    return fmt::format("{}_{}_{}.jsonl", result["backend"].text,
                       local_text(std::chrono::system_clock::now(), "%m%d"), ending);
  };
  job.file = {"", line.text("--output-file"), name_for, serving::ResultFile::Mode::append_line};
  job.keeps_texts = asked.is_detailed;
  job.result = std::bind_front(result_of, asked);
}

}  // namespace inferometer::compat::sglang
