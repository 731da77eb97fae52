#include "compat/endpoints/config/templates.hpp"

#include <fmt/core.h>

namespace inferometer::compat::endpoints {
namespace {

constexpr std::string_view server = R"(endpoint_config:
  endpoints: ["http://localhost:8000"]
  api_type: openai  # Or openai_completions, or sglang.
model_params:
  name: MODEL  # As the server lists it.
  max_new_tokens: 1024
datasets:
)";

constexpr std::string_view performance = R"(  - path: prompts.jsonl  # Also .json, .csv or .parquet.
    parser: {prompt: prompt}  # The column that holds the prompt.
)";

constexpr std::string_view accuracy = R"(  - path: questions.jsonl
    type: accuracy
    parser: {prompt: question}
    accuracy_config:
      eval_method: pass_at_1
      extractor: boxed_math_extractor
      ground_truth: answer  # The column that holds the right answer.
)";

constexpr std::string_view settings = R"(settings:
  runtime:
    min_duration_ms: 10m  # With target_qps, or else 10 a second, this sets the count. 0: each row once.
  warmup:
    enabled: true
    n_requests: 100
    salt: true  # Keeps the measured prompts out of the server's prefix cache.
    drain: true
  load_pattern:
)";

constexpr std::string_view submission = R"(type: submission
benchmark_mode: offline
submission_ref:
  model: MODEL
  ruleset: mlperf-inference-v6.1  # Fixes the seeds.
)";

}  // namespace

std::string template_yaml(Template kind) {
  const std::string head =
      fmt::format("# Run it with: inferometer benchmark from-config -c {}_template.yaml\n", name_of(kind));
  const auto measured = [&](std::string_view type, std::string_view datasets, std::string_view pattern) {
    return fmt::format("{}{}{}{}{}{}{}", head, type, server, performance, datasets, settings, pattern);
  };
  switch (kind) {
    case Template::offline:
      return measured("type: offline\n", "", "    type: max_throughput\n");
    case Template::online:
      return measured("type: online\n", "", "    type: poisson\n    target_qps: 10\n");
    case Template::concurrency:
      return measured("type: online\n", "", "    type: concurrency\n    target_concurrency: 32\n");
    case Template::submission:
      return measured(submission, accuracy, "    type: max_throughput\n");
    case Template::eval:
      break;
  }
  return fmt::format("{}type: eval\n{}{}", head, server, accuracy);
}

}  // namespace inferometer::compat::endpoints
