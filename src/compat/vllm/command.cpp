#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include "base/log.hpp"
#include "base/number.hpp"
#include "base/text.hpp"
#include "compat/serving/vllm_family.hpp"
#include "compat/vllm/vllm.hpp"

namespace inferometer::compat::vllm {
namespace {

ApiType api_of_backend(const std::string& backend) {
  for (const char* name : {"vllm", "sglang", "lmdeploy", "scalellm", "llama.cpp"}) {
    if (backend == name) return ApiType::completion;
  }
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

serving::FrontEnd front_end() {
  return {.name = "vllm",
          .command = "vllm bench serve",
          .description = "Runs a benchmark as `vllm bench serve` does.",
          .has_vllms_parser = true,
          .flags = {serving::common_flags(), serving::vllm_family_flags(), own_flags()},
          .old_names = {{"--endpoint-type", "--backend"},
                        {"--custom-skip-chat-template", "--skip-chat-template"}},
          .translate = translate};
}

std::vector<serving::CommandLine> runs_of_script(serving::CommandLine line) {
  const std::string dataset = line.text("--dataset-name");
  if (!dataset.starts_with("random")) return {line};
  line.drop("--dataset-path");  // The script passed over it.
  // Until vLLM 0.8 the ratio was the share of the length to start from, and since then 1 is refused.
  const auto ratio = parse_number<double>(line.text("--random-range-ratio"));
  if (ratio == 1) line.assign("--random-range-ratio", "0");
  if (ratio > 0 && ratio < 1) {
    log::warning(
        {.problem = "this is read as vLLM's script, so --random-range-ratio varies lengths up and down",
         .hint = "in InferenceX's, and in vLLM's early releases, it is the least share of a length"});
  }
  return {line};
}

int command(const flags::Arguments& arguments) {
  const bool is_serve = arguments.size() >= 2 && arguments[0] == "bench" && arguments[1] == "serve";
  if (!is_serve && !flags::asks_for_help(arguments)) {
    throw UsageError{"of vLLM's commands, only `vllm bench serve` is replaced",
                     "for a sweep, run vLLM's own with --bench-cmd 'inferometer vllm bench serve ...'"};
  }
  serving::FrontEnd serve = front_end();
  serve.old_names.push_back({"--dataset", "--dataset-name"});
  return serving::run_front_end(serve, {arguments.begin() + (is_serve ? 2 : 0), arguments.end()});
}

}  // namespace

int run_script(const flags::Arguments& arguments) {
  serving::FrontEnd script = front_end();
  script.old_names.push_back({"--dataset", "--dataset-path"});
  script.runs_of = runs_of_script;
  flags::Arguments with_defaults{"--backend=vllm", "--dataset-name=sharegpt"};
  with_defaults.insert(with_defaults.end(), arguments.begin(), arguments.end());
  return serving::run_front_end(script, with_defaults);
}

Tool tool() {
  static constexpr std::array commands{flags::Command{"vllm", "Stand in for `vllm bench serve`", command},
                                       flags::Command{"vllm.entrypoints.cli.main", "", command}};
  return {.name = "vllm", .commands = commands};
}

}  // namespace inferometer::compat::vllm
