#include "compat/inferencex/inferencex.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "base/number.hpp"
#include "base/text.hpp"
#include "compat/serving/vllm_family.hpp"
#include "compat/vllm/vllm.hpp"

namespace inferometer::compat::inferencex {
namespace {

constexpr auto own_flags = std::to_array<serving::FlagRow>({
    {"--backend", "NAME", "vllm",
     "vllm, sglang, openai, lmdeploy, scalellm or dynamo for completions, or openai-chat."},
    {"--dataset-name", "NAME", "random", "Only random."},
    {"--random-range-ratio", "X", "1", "Lengths are from this share of theirs up to all of it."},
    {"--random-num-workers", "N", "0", "Changes nothing: prompts are made as they are needed."},
    {"--use-chat-template", "", "", "Renders the chat template, within the prompt's length."},
    {"--dsv4", "", "", "That template is DeepSeek-V4's."},

    {"--percentile-metrics", "NAMES", "ttft,tpot,itl,e2el", "The metrics to report."},
    {"--metric-percentiles", "LIST", "90,99,99.9", "Their percentiles."},
});

ApiType api_of(const std::string& backend) {
  if (backend == "openai-chat") return ApiType::chat;
  for (const char* name : {"vllm", "sglang", "openai", "lmdeploy", "scalellm", "dynamo"}) {
    if (backend == name) return ApiType::completion;
  }
  serving::refuse("--backend " + excerpt(backend, 40),
                  "use openai or openai-chat, which those servers also take");
}

std::string block_of(const json::Value& result, const serving::Echo& echo) {
  serving::Block block{result};
  block.row("Successful requests:", "completed");
  block.row("Benchmark duration (s):", "duration");
  block.row("Total input tokens:", "total_input_tokens");
  block.row("Total generated tokens:", "total_output_tokens");
  block.row("Request throughput (req/s):", "request_throughput");
  if (result["request_goodput:"].is_set()) block.row("Request goodput (req/s):", "request_goodput:");
  block.row("Output token throughput (tok/s):", "output_throughput");
  block.row("Total Token throughput (tok/s):", "total_token_throughput");
  echo.show_latencies(block);
  return block.text();
}

void put_figures(json::Value& result, const RunInfo& info, const report::ServingFigures& figures) {
  const report::ServingFigures::Totals& totals = figures.totals();
  const double start = to_seconds(info.anchor.time_since_epoch()) +
                       (info.results.empty() ? 0 : to_seconds(info.results.front().start));
  result.put("duration", json::real(figures.duration()));
  result.put("benchmark_start_time_unix", json::real(start));
  result.put("benchmark_end_time_unix", json::real(start + figures.duration()));
  result.put("completed", json::integer(totals.completed));
  result.put("total_input_tokens", report::integer_or_null(totals.input));
  result.put("total_output_tokens", report::integer_or_null(totals.output));
  result.put("request_throughput", figures.per_second(totals.completed));
  result.put("request_goodput:", figures.goodput());  // Its readers expect the colon.
  result.put("output_throughput", figures.per_second(totals.output));
  result.put("total_token_throughput", figures.per_second(figures.all_tokens()));
}

void set_result(const serving::CommandLine& line, std::int64_t prompts, serving::Job& job) {
  const std::string backend = line.text("--backend");
  if (line.is_on("--save-result")) {
    job.file = serving::vllm_family_file(line, backend);
    job.keeps_texts = line.is_on("--save-detailed");
  }
  job.result = [=, echo = serving::Echo{line}, is_detailed = job.keeps_texts](const report::SavedRun& run,
                                                                              const Plan& /*plan*/) {
    const report::ServingFigures figures = serving::gather(run, {metrics::Peer::inferencex, is_detailed});
    serving::Result made;
    json::Value& result = made.json;
    echo.put_names(result, run.info, json::object({{"backend", json::text(backend)}}));
    result.put("best_of", json::integer(1));
    result.put("num_prompts", json::integer(prompts));
    echo.put_load(result);
    put_figures(result, run.info, figures);
    figures.put_lists(result, is_detailed ? "input_lens output_lens ttfts itls generated_texts errors"
                                          : "input_lens output_lens");
    for (const std::string& metric : echo.metrics)
      figures.put_latency(result, metric, metric, echo.percentiles);
    made.block = block_of(result, echo);
    // Its post-processor takes each such key for a number.
    std::erase_if(result.children,
                  [](const json::Value& member) { return member.key.ends_with("_ms") && !member.is_set(); });
    if (const std::int64_t completed = figures.totals().completed; 20 * (prompts - completed) > prompts)
      made.failure = {
          .problem = fmt::format("over 5% of the requests failed: {} of {} completed", completed, prompts)};
    return made;
  };
}

serving::Job translate(const serving::CommandLine& line) {
  if (line.text("--model").empty()) throw UsageError{"--model is required"};
  if (line.text("--dataset-name") != "random")
    serving::refuse("--dataset-name " + excerpt(line.text("--dataset-name"), 40),
                    "InferenceX's script has only random; leave out its own flags to run vLLM's");

  line.take_as_read("--random-num-workers");
  serving::Job job;
  serving::Draft& draft = job.draft;
  draft.set_api(api_of(line.text("--backend")));
  serving::set_vllm_family(line, draft);
  serving::set_ignore_eos(line.is_on("--ignore-eos"), draft);
  draft.add_to_body(json::object({{"temperature", json::real(0)}}));
  if (line.is_on("--profile")) {
    draft.set("server.profile.body", json::object({{"num_steps", json::integer(1)},
                                                   {"merge_profiles", json::boolean(true)},
                                                   {"profile_by_stage", json::boolean(true)}}));
  }
  serving::set_random(serving::lengths_up_to(line, "--random-input-len", "--random-range-ratio"),
                      serving::lengths_up_to(line, "--random-output-len", "--random-range-ratio"),
                      line.whole("--random-prefix-len", 0), draft);
  if (line.is_on("--use-chat-template")) {
    draft.set_on("data.use_chat_template");
    if (line.is_on("--dsv4")) serving::set_deepseek_v4_template(draft);
  }
  const std::int64_t prompts = line.whole("--num-prompts", 1, 100'000'000);
  serving::set_load(serving::vllm_family_load(line, prompts), draft);
  draft.set("load.generator", "numpy_legacy");
  set_result(line, prompts, job);
  return job;
}

// vLLM had a script of the same name. A line is for that one if it asks for what InferenceX's lacks.
bool is_for_vllms_script(const flags::Arguments& arguments) {
  std::string dataset;
  bool has_path = false;
  bool is_vllms = false;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::size_t equals = arguments[i].find('=');
    std::string name = arguments[i].substr(0, equals);
    std::ranges::replace(name, '_', '-');
    const std::string next = i + 1 < arguments.size() ? arguments[i + 1] : "";
    const std::string value = equals == npos ? next : arguments[i].substr(equals + 1);
    const auto is_in = [&](std::span<const serving::FlagRow> rows) {
      return std::ranges::count(rows, name, &serving::FlagRow::name) > 0;
    };
    if (is_in(own_flags) && !is_in(vllm::own_flags())) return false;
    if (name == "--dataset-name") dataset = value;
    has_path = has_path || name == "--dataset-path" || name == "--dataset";
    // To InferenceX, a ratio of 0 would mean lengths from nothing up.
    is_vllms = is_vllms || (is_in(vllm::own_flags()) && !is_in(own_flags)) || name == "--endpoint-type" ||
               (name == "--random-range-ratio" && parse_number<double>(value) == 0);
  }
  return is_vllms || (dataset.empty() ? has_path : dataset != "random");
}

int command(const flags::Arguments& arguments) {
  if (is_for_vllms_script(arguments)) return vllm::run_script(arguments);
  return serving::run_front_end(
      {.name = "inferencex",
       .command = "benchmark_serving",
       .description =
           "Runs a benchmark as InferenceX's `benchmark_serving.py` does. A line with a dataset or a flag "
           "that only vLLM's script of that name has is run as `vllm bench serve`.",
       .has_vllms_parser = true,
       .flags = {serving::common_flags(), serving::vllm_family_flags(), own_flags},
       .translate = translate},
      arguments);
}

}  // namespace

Tool tool() {
  static constexpr std::array commands{
      flags::Command{"benchmark_serving", "Stand in for InferenceX's `benchmark_serving.py`", command}};
  return {.name = "inferencex", .commands = commands};
}

}  // namespace inferometer::compat::inferencex
