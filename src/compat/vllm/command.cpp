#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "base/text.hpp"
#include "compat/serving/vllm_family.hpp"
#include "compat/vllm/vllm.hpp"

namespace inferometer::compat::vllm {
namespace {

ApiType api_of_backend(const std::string& backend) {
  if (backend == "vllm") return ApiType::completion;
  if (backend == "openai-responses") return ApiType::responses;
  if (backend == "infinity-embeddings") return ApiType::embeddings;
  for (const ApiTraits& api : api_table) {
    if (!backend.empty() && api.vllm_backend == backend) return from_name<ApiType>(api.name).value();
  }
  serving::refuse(
      "--backend " + excerpt(backend, 40),
      "use openai, openai-chat, openai-responses, openai-audio, openai-embeddings or vllm-rerank");
}

void set_body(const serving::CommandLine& line, serving::Draft& draft) {
  json::Value body = json::object();
  if (draft.api() == ApiType::completion) body.put("repetition_penalty", json::real(1));
  if (draft.api() == ApiType::responses) body.put("store", json::boolean(false));
  if (draft.api() == ApiType::transcriptions) body.put("language", json::text("en"));
  if (!draft.generates() && line.text("--backend") != "infinity-embeddings")
    body.put("truncate_prompt_tokens", json::integer(-1));
  for (std::string key : {"temperature", "top-p", "top-k", "min-p", "frequency-penalty", "presence-penalty",
                          "repetition-penalty"}) {
    const std::string flag = "--" + key;
    if (!draft.generates() || !line.has(flag)) continue;
    std::ranges::replace(key, '-', '_');
    body.put(key, key == "top_k" ? json::integer(line.whole(flag, -1)) : json::real(line.real(flag)));
  }
  draft.add_to_body(body);
  draft.add_to_body(line.object("--extra-body"));
}

serving::Job translate(const serving::CommandLine& line) {
  serving::Job job;
  serving::Draft& draft = job.draft;
  draft.set_api(api_of_backend(line.text("--backend")));
  serving::set_vllm_family(line, draft);
  draft.set("load.generator", "numpy");
  const std::int64_t inputs_a_request = set_dataset(line, draft);
  const std::string dataset = line.text("--dataset-name");
  const bool is_forced = dataset == "random" || dataset == "random-mm" || dataset == "timed_trace";
  serving::set_ignore_eos(line.is_on("--ignore-eos") || is_forced, draft);
  set_body(line, draft);
  if (line.has("--header")) draft.set("api.headers", line.pairs("--header"));
  draft.set("api.request_id_prefix", line.text("--request-id-prefix"));
  if (line.is_on("--insecure") && lower_case(line.text("--base-url")).starts_with("https:"))
    draft.set_on("server.verify_tls", false);
  if (const std::int64_t wait = line.whole("--ready-check-timeout-sec", 0)) draft.set("server.wait", wait);
  if (line.has("--lora-modules") && line.text("--lora-assignment") == "round-robin")
    draft.set_on("load.lora_in_turn");
  set_result(line, inputs_a_request, job);
  return job;
}

int command(const flags::Arguments& arguments) {
  const bool is_serve = arguments.size() >= 2 && arguments[0] == "bench" && arguments[1] == "serve";
  if (!is_serve && !flags::asks_for_help(arguments)) {
    throw UsageError{"of vLLM's commands, only `vllm bench serve` is replaced",
                     "for a sweep, run vLLM's own with --bench-cmd 'inferometer vllm bench serve ...'"};
  }
  flags::Arguments rest{arguments.begin() + (is_serve ? 2 : 0), arguments.end()};
  // Guides still have the old name of --backend.
  for (std::string& word : rest) {
    const std::string name = word.substr(0, word.find('='));
    if (name == "--endpoint-type" || name == "--endpoint_type") word.replace(0, name.size(), "--backend");
  }
  return serving::run_front_end(
      {.name = "vllm",
       .command = "vllm bench serve",
       .description = "Runs a benchmark as `vllm bench serve` does.",
       .has_vllms_parser = true,
       .flags = {serving::common_flags(), serving::vllm_family_flags(), own_flags()},
       .translate = translate},
      rest);
}

}  // namespace

Tool tool() {
  static constexpr std::array commands{flags::Command{"vllm", "Stand in for `vllm bench serve`", command}};
  return {.name = "vllm", .commands = commands};
}

}  // namespace inferometer::compat::vllm
