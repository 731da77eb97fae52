#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <utility>

#include "base/date_text.hpp"
#include "compat/serving/vllm_family.hpp"
#include "compat/vllm/vllm.hpp"
#include "report/exports/vllm_result.hpp"
#include "schedule/arrivals.hpp"

namespace inferometer::compat::vllm {
namespace {

// When the rate first reached each whole number.
json::Value rate_changes(const RunInfo& info, const report::ServingFigures& figures,
                         std::int64_t first_rate) {
  json::Value events = json::list();
  const auto add = [&](std::int64_t rate, double seconds) {
    const WallTime time = info.anchor + std::chrono::duration_cast<WallTime::duration>(from_seconds(seconds));
    const auto microseconds = std::chrono::floor<std::chrono::microseconds>(time.time_since_epoch()) % 1s;
    events.add(
        json::object({{"rps", json::integer(rate)},
                      {"timestamp", json::text(fmt::format("{}.{:06}", local_text(time, "%Y-%m-%dT%H:%M:%S"),
                                                           microseconds.count()))}}));
  };
  const StagePlan& stage = info.load.stages.front();
  const schedule::OpenLoop loop{
      .rate = stage.rate.value_or(0), .count = stage.num_requests.value_or(0), .ramp = stage.ramp};
  add(first_rate, info.results.empty() ? 0 : to_seconds(info.results.front().start));
  constexpr std::size_t most_events = 1'000'000;
  std::int64_t reached = first_rate;
  for (const report::ServingFigures::Request& request : figures.requests()) {
    const auto rate = static_cast<std::int64_t>(schedule::rate_at(loop, request.id.index));
    while (reached < rate && events.children.size() < most_events) add(++reached, request.due);
  }
  return events;
}

void show_speculation(const json::Value& result, serving::Block& block) {
  if (!result.find("spec_decode_num_drafts")) return;
  block.section("Speculative Decoding");
  block.row("Acceptance rate (%):", "spec_decode_acceptance_rate");
  block.row("Acceptance length:", "spec_decode_acceptance_length");
  block.row("Drafts:", "spec_decode_num_drafts");
  block.row("Draft tokens:", "spec_decode_draft_tokens");
  block.row("Accepted tokens:", "spec_decode_accepted_tokens");
  block.row("Verified tokens:", "spec_decode_verified_tokens");
  const std::vector<json::Value>& rates = result["spec_decode_per_position_acceptance_rates"].children;
  if (!rates.empty()) block.line("Per-position acceptance (%):");
  for (std::size_t i = 0; i < rates.size(); ++i)
    block.show(fmt::format("  Position {}:", i), json::real(100 * rates[i].number().value_or(0)));
}

std::string block_of(const json::Value& result, const serving::Echo& echo, std::int64_t failed,
                     bool counts_tokens) {
  serving::Block block{result};
  block.row("Successful requests:", "completed");
  block.show("Failed requests:", json::integer(failed));
  if (echo.concurrency.is_set()) block.row("Maximum request concurrency:", "max_concurrency");
  if (echo.rate.is_number()) block.row("Request rate configured (RPS):", "request_rate");
  block.row("Benchmark duration (s):", "duration");
  block.row("Total input tokens:", "total_input_tokens");
  if (counts_tokens) block.row("Total generated tokens:", "total_output_tokens");
  block.row("Request throughput (req/s):", "request_throughput");
  block.row("Input throughput (inputs/s):", "input_sequence_throughput");
  if (result["request_goodput"].is_set()) block.row("Request goodput (req/s):", "request_goodput");
  if (counts_tokens) {
    block.row("Output token throughput (tok/s):", "output_throughput");
    block.row("Peak output token throughput (tok/s):", "max_output_tokens_per_s");
  }
  if (const auto peak = result["max_concurrent_requests"].number())
    block.show("Peak concurrent requests:", json::real(*peak));
  if (result["rtfx"].number() > 0) block.row("RTFx (Inverse Real-Time Factor):", "rtfx");
  if (counts_tokens) block.row("Total token throughput (tok/s):", "total_token_throughput");
  echo.show_latencies(block);
  show_speculation(result, block);
  return block.text();
}

// Without those that vLLM leaves out of such a run.
std::vector<std::string> metrics_of(const serving::CommandLine& line, const serving::Echo& echo,
                                    bool generates, bool counts_tokens) {
  std::vector<std::string> metrics = echo.metrics;
  if (line.text("--percentile-metrics").empty())
    metrics = generates ? std::vector<std::string>{"ttft", "tpot", "itl"} : std::vector<std::string>{"e2el"};
  std::erase_if(metrics, [&](const std::string& metric) {
    if (metric == "client_queue_time") return !echo.concurrency.is_set();
    if (metric == "e2el_including_client_queue") return !echo.concurrency.is_set() || !echo.rate.is_number();
    return metric != "e2el" && (!generates || !counts_tokens);
  });
  return metrics;
}

}  // namespace

void set_result(const serving::CommandLine& line, std::int64_t inputs_a_request, serving::Job& job) {
  const serving::Echo echo{line};
  const bool counts_tokens = !line.is_on("--skip-tokenizer-init");
  const json::Value backend = json::text(line.text("--backend"));
  const json::Value label = line.has("--label") ? json::text(line.text("--label")) : json::Value{};
  const json::Value names =
      json::object({{"endpoint_type", backend}, {"backend", backend}, {"label", label}});
  const std::int64_t prompts = line.whole("--num-prompts", -1'000'000'000);
  json::Value ramp;
  std::string ramp_name;
  if (line.has("--ramp-up-strategy")) {
    ramp.put("ramp_up_strategy", json::text(line.text("--ramp-up-strategy")));
    ramp.put("ramp_up_start_rps", json::integer(line.whole("--ramp-up-start-rps", 0)));
    ramp.put("ramp_up_end_rps", json::integer(line.whole("--ramp-up-end-rps")));
    ramp_name = fmt::format("ramp-up-{}-{}qps-{}qps", ramp.children[0].text, ramp.children[1].text,
                            ramp.children[2].text);
  }
  const bool appends = line.is_on("--append-result");
  if (line.is_on("--save-result") || appends) {
    job.file = serving::vllm_family_file(line, label.text.empty() ? backend.text : label.text, ramp_name);
    if (appends) job.file->mode = serving::ResultFile::Mode::append_after_newline;
    job.keeps_texts = line.is_on("--save-detailed");
  }
  const report::VllmChoices choices{metrics_of(line, echo, job.draft.generates(), counts_tokens),
                                    echo.percentiles, job.keeps_texts, inputs_a_request};
  job.result = [=](const report::SavedRun& run, const Plan& /*plan*/) {
    const report::ServingFigures figures = serving::gather(run, {.keeps_details = choices.is_detailed});
    json::Value result;
    echo.put_names(result, run.info, names);
    if (!counts_tokens) result.put("tokenizer_id", {});
    result.put("num_prompts", json::integer(prompts));
    echo.put_load(result);
    for (const json::Value& member : ramp.children) result.put(member.key, member);
    report::put_vllm_figures(result, run.info, run.sections.summary, figures, choices);
    if (const auto first_rate = ramp["ramp_up_start_rps"].integer())
      result.put("rps_change_events", rate_changes(run.info, figures, *first_rate));
    std::string block = block_of(result, echo, figures.totals().failed, counts_tokens);
    return serving::Result{std::move(result), std::move(block)};
  };
}

}  // namespace inferometer::compat::vllm
