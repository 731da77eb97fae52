#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <string>
#include <utility>

#include "base/log.hpp"
#include "base/text.hpp"
#include "compat/serving/vllm_family.hpp"
#include "compat/vllm/vllm.hpp"

namespace inferometer::compat::vllm {
namespace {

using serving::CommandLine, serving::Draft, serving::lengths;

// What stands for every row of a dataset, and for no limit on them in flight.
constexpr std::int64_t every_row = 10'000'000, most_at_once = 10'000;

void set_requests(const CommandLine& line, serving::Load load, Draft& draft) {
  if (!line.has("--ramp-up-strategy")) {
    load.is_scaled = true;
    serving::set_load(load, draft);
    return;
  }
  if (!std::isinf(load.rate))
    throw Error{"--ramp-up-strategy and --request-rate conflict", "give one of them"};
  const std::string shape = line.text("--ramp-up-strategy");
  const std::int64_t start = line.whole("--ramp-up-start-rps", shape == "linear" ? 0 : 1);
  const auto end = static_cast<double>(line.whole("--ramp-up-end-rps", std::max<std::int64_t>(start, 1)));
  // No request would ever follow a rate of 0, so that ramp starts one step up.
  load.rate = start > 0 ? static_cast<double>(start) : end / static_cast<double>(load.requests);
  json::Value stage = serving::open_stage(load, draft);
  stage.put("end_rate", json::real(end));
  stage.put("ramp", json::text(shape));
  draft.set("load.stages", json::list({std::move(stage)}));
}

json::Value lengths_around(const CommandLine& line, std::string_view flag, std::string_view side) {
  const json::Value ratios = json::try_parse(line.text("--random-range-ratio")).value_or(json::Value{});
  const double ratio =
      ratios.is_object() ? ratios[side].number().value_or(-1) : line.real("--random-range-ratio");
  if (ratio < 0 || ratio >= 1) {
    throw Error{
        "--random-range-ratio must be at least 0 and under 1",
        R"(here 0 gives fixed lengths, where SGLang has 1; {"input": R, "output": R} sets them apart)"};
  }
  const auto length = static_cast<double>(line.whole(flag, 0));
  return lengths(static_cast<std::int64_t>(length * (1 - ratio)),
                 std::llround(std::ceil(length * (1 + ratio))));
}

std::int64_t set_random_prompts(const CommandLine& line, const std::string& name, Draft& draft) {
  const bool is_rerank = draft.api() == ApiType::rerank;
  if (is_rerank != (name == "random-rerank"))
    throw Error{"--dataset-name random-rerank and --backend vllm-rerank go together",
                "give both, or neither"};
  const std::int64_t batch = line.whole("--random-batch-size", 1, 10'000);
  if (batch > 1 && draft.generates())
    serving::refuse("--random-batch-size above 1, except to embed or rerank,", "raise --max-concurrency");
  if (batch > 1 && !is_rerank && line.whole("--random-prefix-len", 0) > 0)
    serving::refuse("--random-batch-size above 1 with --random-prefix-len", "leave one of them out");
  if (is_rerank || batch > 1) draft.set("api.documents", batch);
  serving::set_random(
      lengths_around(line, line.has("--input-len") ? "--input-len" : "--random-input-len", "input"),
      lengths_around(line, output_flag(line, "--random-output-len"), "output"),
      is_rerank ? 0 : line.whole("--random-prefix-len", 0), draft);
  if (name == "random-mm") set_random_media(line, draft);
  return batch;
}

void set_prefix_repetition(const CommandLine& line, std::int64_t requests, Draft& draft) {
  const std::int64_t groups = line.whole("--prefix-repetition-num-prefixes", 1, requests);
  serving::set_shared_prefix(groups, (requests + groups - 1) / groups,
                             json::integer(line.whole("--prefix-repetition-prefix-len", 0)),
                             json::integer(line.whole("--prefix-repetition-suffix-len", 0)),
                             lengths(line.whole(output_flag(line, "--prefix-repetition-output-len"))), draft);
  if (line.is_on("--disable-shuffle")) draft.set_on("data.shared_prefix.in_order");
}

void set_sonnet(const CommandLine& line, Draft& draft) {
  const std::int64_t prefix = line.whole("--sonnet-prefix-len", 0);
  const std::int64_t input =
      line.whole(line.has("--input-len") ? "--input-len" : "--sonnet-input-len", prefix + 1);
  serving::set_random(lengths(input - prefix), lengths(line.whole(output_flag(line, "--sonnet-output-len"))),
                      prefix, draft);
  line.take_as_read("--dataset-path");
  log::warning(
      {.problem =
           "sonnet prompts have their lengths and shared prefix, but random words for the poem's lines",
       .hint = "to measure speculative decoding, use a dataset of real text"});
}

void set_timed_trace(const CommandLine& line, serving::Load load, Draft& draft) {
  if (draft.api() != ApiType::completion)
    throw Error{"--dataset-name timed_trace needs --backend openai or vllm"};
  const auto column = [&](const char* name) {
    return json::text(line.text(std::string{"--timed-trace-label-"} + name));
  };
  json::Value trace =
      json::object({{"file", json::text(serving::dataset_path(line))},
                    {"columns", json::object({{"timestamp", column("timestamp")},
                                              {"input_length", column("input-length")},
                                              {"output_length", column("output-length")},
                                              {"hash_ids", column("hash-ids")}})},
                    {"block_size", json::integer(line.whole("--timed-trace-chunk-hash-size"))}});
  const double unit = line.positive("--timed-trace-sec-multiplier");
  const bool is_in_ms = unit < 0.1;
  trace.put("time_unit", json::text(is_in_ms ? "ms" : "s"));
  const double speed = (is_in_ms ? 0.001 : 1) / unit;
  load.is_scaled = true;
  serving::set_trace(std::move(trace),
                     line.text("--self-timed") == "false" ? std::nullopt : std::optional{speed}, load, draft);
  draft.set_on("data.send_token_ids");
}

void set_sharegpt(const CommandLine& line, Draft& draft) {
  // A dash is too short to be sent, and keeps an empty prompt's place in the shuffle.
  serving::set_rows("shareGPT", serving::dataset_path(line),
                    fmt::format("conversations[1] && {{prompt: conversations[0].value || '-', reply: "
                                "conversations[1].value{}}}",
                                draft.is_chat() ? ", image: image" : ""),
                    draft);
  draft.set("data.bad_rows", "skip");
  set_length_filter(1024, 2048, draft);
  if (const auto length = line.optional_whole(output_flag(line, "--sharegpt-output-len"));
      length && draft.generates())
    draft.set("data.output_distribution", lengths(*length));
}

std::string custom_row(const std::string& name, const Draft& draft) {
  if (name == "custom") return "prompt: prompt";
  if (!draft.is_chat() && (name == "custom_image" || draft.api() != ApiType::transcriptions))
    throw Error{fmt::format("--dataset-name {} has media, which this backend does not take", name),
                "use --backend openai-chat"};
  if (name == "custom_image")
    return "messages: content && [{role: 'user', content: content}], prompt: prompt, images: image_files";
  return fmt::format("messages: [{{role: 'user', content: [{}{{type: 'audio', audio: audio}}]}}]",
                     draft.is_chat() ? "{type: 'text', text: prompt || ''}, " : "");
}

// The datasets whose rows give only prompts.
void set_prompt_rows(const CommandLine& line, const std::string& name, Draft& draft) {
  std::string path = serving::dataset_path(line);
  std::string row;
  std::int64_t output = 0;
  if (name == "spec_bench") {
    row = serving::of_category(line.text("--spec-bench-category"), "{prompt: turns[0]}");
    output = line.whole(output_flag(line, "--spec-bench-output-len"));
  } else if (name == "speed_bench") {
    path = std::filesystem::path{path} / (line.text("--speed-bench-dataset-subset") + ".jsonl");
    row = serving::of_category(line.text("--speed-bench-category"), "{prompt: messages[0].content}");
    output = line.whole("--speed-bench-output-len");
  } else {
    const bool has_tokenizer = name != "custom" || !line.is_on("--skip-tokenizer-init");
    output = has_tokenizer ? line.whole(output_flag(line, "--custom-output-len"), -1) : 1;
    // A row without the length is then a bad row, and does not get the usual one.
    row = fmt::format("{{{}{}}}", custom_row(name, draft),
                      output == -1 ? ", output_tokens: output_tokens || 'missing'" : "");
  }
  serving::set_rows("file", path, row, draft);
  if (output != -1 && draft.generates()) draft.set("data.output_distribution", lengths(output));
  if (!line.is_on("--skip-tokenizer-init")) set_chat_template(line, draft);
}

void set_file_dataset(const CommandLine& line, const std::string& name, Draft& draft) {
  line.take_as_read("--enable-multimodal-chat --custom-ensure-client-side-data --no-stream");
  if (name == "sharegpt") {
    set_sharegpt(line, draft);
  } else if (name == "hf") {
    set_hub_dataset(line, draft);
  } else if (name == "custom" || name == "custom_image" || name == "custom_audio" || name == "spec_bench" ||
             name == "speed_bench") {
    set_prompt_rows(line, name, draft);
  } else {
    std::string instead = "--help lists the datasets";

    if (name == "burstgpt") instead = "inferometer --trace FILE replays it, with its times";
    serving::refuse("--dataset-name " + excerpt(name, 40), instead);
  }
  if (line.is_on("--disable-shuffle")) {
    draft.set_on("data.shuffle", false);
    draft.set_on("data.preload", false);
  }
}

}  // namespace

std::string_view output_flag(const CommandLine& line, std::string_view own) {
  return line.has("--output-len") ? "--output-len" : own;
}

void set_chat_template(const CommandLine& line, Draft& draft) {
  if (line.is_on("--skip-chat-template") || draft.is_chat() || !traits_of(draft.api()).reads_text()) return;
  draft.set_on("data.use_chat_template");
  if (line.has("--chat-template-kwargs"))
    draft.add_to_body(json::object({{"chat_template_kwargs", line.object("--chat-template-kwargs")}}));
}

void set_length_filter(std::int64_t most_input, std::int64_t most_in_all, Draft& draft) {
  draft.set("data.input_distribution.min", 4);
  draft.set("data.input_distribution.max", most_input);
  if (draft.generates()) draft.set("data.output_distribution.min", 4);
  draft.set("data.max_total_tokens", most_in_all);
}

std::int64_t set_dataset(const CommandLine& line, Draft& draft) {
  const std::string name = line.text("--dataset-name");
  const bool is_random = name == "random" || name == "random-mm" || name == "random-rerank";
  const bool is_made_up = is_random || name == "prefix_repetition";
  if (is_made_up && line.has("--dataset-path"))
    throw Error{fmt::format("--dataset-name {} reads no --dataset-path", name),
                "name the file's kind, such as sharegpt"};
  const bool takes_all = name.starts_with("custom") || name.ends_with("_bench");
  serving::Load load =
      serving::vllm_family_load(line, line.whole("--num-prompts", takes_all ? -every_row : 1, 100'000'000));
  if (name == "timed_trace") {
    set_timed_trace(line, load, draft);
    return 1;
  }
  std::int64_t batch = 1;
  if (is_random) {
    batch = set_random_prompts(line, name, draft);
    load.requests = (load.requests + batch - 1) / batch;
  } else if (name == "sonnet") {
    set_sonnet(line, draft);
  } else if (is_made_up) {
    set_prefix_repetition(line, load.requests, draft);
  } else {
    set_file_dataset(line, name, draft);
    if (line.is_on("--no-oversample") || load.requests <= 0) draft.set_on("load.single_pass");
  }
  if (load.requests <= 0) {
    load.requests = every_row;
    if (std::isinf(load.rate) && !load.concurrency) load.concurrency = most_at_once;
  }
  set_requests(line, load, draft);
  return batch;
}

}  // namespace inferometer::compat::vllm
