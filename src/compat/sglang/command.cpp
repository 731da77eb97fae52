#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include "base/environment.hpp"
#include "base/number.hpp"
#include "base/text.hpp"
#include "base/word_list.hpp"
#include "compat/sglang/sglang.hpp"

namespace inferometer::compat::sglang {
namespace {

struct Backend {
  std::string_view name;
  ApiType api;
  std::int64_t port = 30000;
};

constexpr auto backends = std::to_array<Backend>({
    {"sglang", ApiType::sglang_generate},
    {"sglang-native", ApiType::sglang_generate},
    {"sglang-oai", ApiType::completion},
    {"sglang-oai-chat", ApiType::chat},
    {"sglang-embedding", ApiType::embeddings},
    {"vllm", ApiType::completion, 8000},
    {"vllm-chat", ApiType::chat},
    {"vllm-embedding", ApiType::embeddings, 8000},
    {"lmdeploy", ApiType::completion, 23333},
    {"lmdeploy-chat", ApiType::chat},
});

json::Value texts(const flags::Arguments& words) {
  json::Value list = json::list();
  for (const std::string& word : words) list.add(json::text(word));
  return list;
}

void put_logprob_options(const serving::CommandLine& line, json::Value& body) {
  if (line.is_on("--return-routed-experts")) body.put("return_routed_experts", json::boolean(true));
  if (!line.is_on("--return-logprob")) return;
  body.put("return_logprob", json::boolean(true));
  body.put("logprob_start_len", json::integer(line.whole("--logprob-start-len", -1)));
  body.put("top_logprobs_num", json::integer(line.whole("--top-logprobs-num", 0)));
  json::Value ids;
  for (const std::string& id : line.list("--token-ids-logprob"))
    ids.add(json::integer(flags::parse_whole_number(id, 0, 1'000'000'000)));
  if (ids.is_set()) body.put("token_ids_logprob", std::move(ids));
}

void set_body(const serving::CommandLine& line, serving::Draft& draft) {
  serving::set_ignore_eos(!line.is_on("--disable-ignore-eos"), draft);
  json::Value body = json::object();
  json::Value extra = line.object("--extra-request-body");
  if (draft.generates()) {
    // Here it would replace each row's own.
    if (line.text("--dataset-name") != "openai" || line.real("--temperature") != 0)
      body.put("temperature", json::real(line.real("--temperature")));
    if (line.real("--top-p") != 1) body.put("top_p", json::real(line.real("--top-p")));
    if (line.is_on("--disable-stream")) draft.set_on("api.streaming", false);
  }
  if (draft.api() == ApiType::sglang_generate) {
    if (!extra.find("sampling_params")) extra.put("sampling_params", std::move(body));
    body = json::object();
    put_logprob_options(line, body);
  }
  if (draft.api() == ApiType::completion || draft.is_chat()) {
    // SGLang would take an adapter's name in `model` for the base model.
    if (line.has("--lora-name")) body.put("lora_path", json::text("{adapter}"));
    if (line.is_on("--cache-report") && line.text("--backend").starts_with("sglang"))
      body.put("return_cached_tokens_details", json::boolean(true));
  }
  if (line.is_on("--fake-prefill")) {
    extra.put("bootstrap_host", json::text("2.2.2.2"));  // SGLang's sign for it, and no address that is used.
    extra.put("bootstrap_room", json::integer(0));
  }
  draft.add_to_body(body);
  draft.add_to_body(extra);
}

void set_profiler(const serving::CommandLine& line, serving::Draft& draft) {
  if (line.is_on("--pd-separated")) {
    const flags::Arguments& prefill = line.list("--profile-prefill-url");
    const flags::Arguments& decode = line.list("--profile-decode-url");
    if (prefill.empty() == decode.empty())
      throw UsageError{
          "--profile with --pd-separated needs one of --profile-prefill-url and --profile-decode-url"};
    draft.set("server.profile.urls", texts(prefill.empty() ? decode : prefill));
  }
  const flags::Arguments& activities = line.list("--profile-activities");
  json::Value body =
      json::object({{"activities", texts(activities.empty() ? flags::Arguments{"CPU", "GPU"} : activities)}});
  std::optional<std::int64_t> steps =
      line.optional_whole(line.has("--profile-steps") ? "--profile-steps" : "--profile-num-steps");
  if (line.is_on("--profile-by-stage")) {
    body.put("profile_by_stage", json::boolean(true));
    steps = steps.value_or(5);
  }
  if (steps) body.put("num_steps", json::integer(*steps));
  if (line.has("--profile-start-step"))
    body.put("start_step", json::integer(line.whole("--profile-start-step", 0)));
  if (line.has("--profile-stages")) body.put("profile_stages", texts(line.list("--profile-stages")));
  if (line.has("--profile-prefix")) body.put("profile_prefix", json::text(line.text("--profile-prefix")));
  const std::string folder = line.has("--profile-output-dir") ? line.text("--profile-output-dir")
                                                              : first_variable({"SGLANG_TORCH_PROFILER_DIR"});
  if (!folder.empty()) body.put("output_dir", json::text(std::filesystem::absolute(folder)));
  draft.set("server.profile.body", std::move(body));
  draft.set_on("server.profile.stop", !steps);
}

void set_cache_flush(const serving::CommandLine& line, std::string_view backend, serving::Draft& draft) {
  std::string path = backend.starts_with("vllm") ? "/reset_prefix_cache" : "/flush_cache";
  if (backend.starts_with("sglang")) path += fmt::format("?timeout={}", line.real("--flush-cache-timeout"));
  draft.set("server.flush_cache.path", path);
  if (line.has("--admin-api-key")) draft.set("server.flush_cache.api_key", line.text("--admin-api-key"));
}

serving::Job translate(const serving::CommandLine& line) {
  const auto* backend = std::ranges::find(backends, line.text("--backend"), &Backend::name);
  if (backend == backends.end())
    serving::refuse("--backend " + excerpt(line.text("--backend"), 40),
                    "use vllm or vllm-chat for any OpenAI-compatible route");
  serving::Job job;
  serving::Draft& draft = job.draft;
  draft.set_api(backend->api);
  draft.set("server.base_url",
            serving::base_url_of(line, line.has("--port") ? line.whole("--port", 1, 65535) : backend->port));
  serving::set_model(line, draft);
  if (const std::int64_t wait = line.whole("--ready-check-timeout-sec", 0)) draft.set("server.wait", wait);
  json::Value headers = line.pairs("--header");
  const std::string key = first_variable({"OPENAI_API_KEY"}).empty() ? first_variable({"API_KEY"}) : "";
  if (!key.empty() && !headers.find("Authorization")) headers.put("Authorization", json::text(key));
  if (!headers.children.empty()) draft.set("api.headers", std::move(headers));
  set_body(line, draft);
  set_dataset(line, draft);
  draft.set("load.generator", "numpy_legacy");

  const std::int64_t warmups = line.whole("--warmup-requests", 0);
  serving::set_warmup(warmups, draft);
  if (warmups > 0) draft.set("load.warmup.max_tokens", 32);
  if (line.is_on("--flush-cache")) set_cache_flush(line, backend->name, draft);
  if (line.is_on("--profile")) set_profiler(line, draft);
  if (line.has("--lora-name")) {
    const std::string sharing = line.text("--lora-request-distribution");
    serving::set_adapters(line.list("--lora-name"),
                          sharing == "skewed" ? std::max(line.real("--lora-zipf-alpha"), 1.0) : 1, draft);
    if (sharing == "distinct") draft.set_on("load.lora_in_turn");
  }
  line.take_as_read("--rust-client --trust-remote-code");
  if (const auto threads = line.optional_whole("--rust-worker-threads")) {
    // That key's cap is for each thread.
    if (draft.config()["load"].find("worker_max_concurrency"))
      serving::refuse("--rust-worker-threads with both a rate and --max-concurrency",
                      "leave the threads to inferometer");
    draft.set("load.num_workers", *threads);
  }
  set_result(line, job);
  return job;
}

std::vector<std::int64_t> rates_in(const std::string& range) {
  constexpr std::size_t most_runs = 1000;
  const Error malformed{"--request-rate-range must give from 1 to 1,000 whole rates above 0",
                        "write START,STOP,STEP, or a list of any other length"};
  std::vector<std::int64_t> numbers;
  for (const std::string_view item : items_of(range, ',')) {
    numbers.push_back(parse_number<std::int32_t>(trim(item)).value_or(0));
    if (numbers.back() < 1) throw Error{malformed};
  }
  std::vector<std::int64_t> rates = numbers;
  if (numbers.size() == 3) {
    rates.clear();
    for (std::int64_t rate = numbers[0]; rate < numbers[1] && rates.size() <= most_runs; rate += numbers[2])
      rates.push_back(rate);
  }
  if (rates.empty() || rates.size() > most_runs) throw Error{malformed};
  return rates;
}

std::vector<serving::CommandLine> runs_of(serving::CommandLine line) {
  if (line.text("--dataset-name") == "random-image") line.assign("--dataset-name", "image");
  if (!line.is_on("--multi")) return {line};
  std::vector<serving::CommandLine> runs;
  for (const std::int64_t rate : rates_in(line.text("--request-rate-range")))
    runs.emplace_back(line).assign("--request-rate", std::to_string(rate));
  return runs;
}

int command(const flags::Arguments& arguments) {
  return serving::run_front_end(
      {.name = "sglang",
       .command = "sglang.bench_serving",
       .description = "Runs a benchmark as SGLang's `bench_serving` does. Its later names, "
                      "`sglang.benchmark.serving` and `sglang.benchmark.server_traffic`, work too.",
       .flags = {serving::common_flags(), own_flags()},
       .old_names = {{"--random-image-num-images", "--image-count"},
                     {"--random-image-resolution", "--image-resolution"},
                     {"--gen-num-groups", "--gsp-num-groups"},
                     {"--gen-prompts-per-group", "--gsp-prompts-per-group"},
                     {"--gen-system-prompt-len", "--gsp-system-prompt-len"},
                     {"--gen-question-len", "--gsp-question-len"},
                     {"--gen-output-len", "--gsp-output-len"},
                     {"--model-path", "--model"},
                     {"--dataset", "--dataset-name"}},
       .runs_of = runs_of,
       .translate = translate},
      arguments);
}

}  // namespace

Tool tool() {
  static constexpr std::array commands{
      flags::Command{"sglang.bench_serving", "Stand in for SGLang's `bench_serving`", command},
      flags::Command{"sglang.benchmark.serving", "", command}, flags::Command{"bench_serving", "", command},
      flags::Command{"sglang.benchmark.server_traffic", "", command}};
  return {.name = "sglang", .commands = commands};
}

}  // namespace inferometer::compat::sglang
