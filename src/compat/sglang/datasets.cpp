#include <fmt/core.h>

#include <cmath>
#include <string>
#include <utility>

#include "base/number.hpp"
#include "base/text.hpp"
#include "compat/sglang/sglang.hpp"

namespace inferometer::compat::sglang {
namespace {

using serving::CommandLine, serving::Draft, serving::lengths;

// A dash is too short to be sent, and keeps an empty prompt's place in the shuffle.
std::string first_turn(const std::string& suffix) {
  const std::string prompt = "[0].content || [0].value || '-'";
  return fmt::format(
      "(conversations || conversation) | [1] && {{prompt: {}, reply: [1].content || [1].value}}",
      suffix.empty()
          ? prompt
          : fmt::format("join('', [{}, {}])", prompt, serving::text_literal(suffix + "Assistant:")));
}

void set_row_lengths(const CommandLine& line, Draft& draft) {
  if (const auto length = line.optional_whole("--sharegpt-output-len"); length && draft.generates())
    draft.set("data.output_distribution", lengths(*length));
  if (const auto most = line.optional_whole("--sharegpt-context-len"))
    draft.set("data.max_total_tokens", *most);
}

void set_conversations(const CommandLine& line, const std::string& path, Draft& draft) {
  serving::set_rows("shareGPT", path, first_turn(line.text("--prompt-suffix")), draft);
  draft.set("data.bad_rows", "skip");
  draft.set("data.input_distribution.min", 2);
  if (draft.generates()) draft.set("data.output_distribution.min", 2);
  set_row_lengths(line, draft);
  if (!draft.is_chat() && line.is_on("--apply-chat-template")) draft.set_on("data.use_chat_template");
}

void set_random_prompts(const CommandLine& line, const std::string& name, Draft& draft) {
  const json::Value input = serving::lengths_up_to(line, "--random-input-len", "--random-range-ratio");
  const json::Value output = serving::lengths_up_to(line, "--random-output-len", "--random-range-ratio");
  if (name == "image" && !draft.is_chat()) {
    // Random data would count the template within its length.
    serving::set_shared_prefix(1, 1, json::integer(0), input, output, draft);
    draft.set_on("data.shared_prefix.fresh_questions");
    return;
  }
  serving::set_random(input, output, 0, draft);
  if (name != "random" || !draft.generates()) return;
  // These prompts are real text. Without a file it is our own, and not a download of 670 MB.
  if (line.text("--dataset-path").empty()) {
    draft.set("data.type", "synthetic");
    return;
  }
  serving::set_rows("file", line.text("--dataset-path"), first_turn(""), draft);
  draft.set("data.bad_rows", "skip");
  draft.set_on("data.resize");
}

json::Value resolution_of(const std::string& text) {
  const std::string name = lower_case(trim(text));
  if (name == "4k" || name == "1080p" || name == "720p" || name == "360p") return json::text(name);
  const auto height = parse_number<std::int64_t>(name.substr(0, name.find('x')));
  const auto width = parse_number<std::int64_t>(name.substr(name.find('x') + 1));
  if (!height || !width || name.find('x') == npos)
    throw Error{"--image-resolution cannot be read", "give 4k, 1080p, 720p, 360p or HEIGHTxWIDTH"};
  return json::object({{"height", json::integer(*height)}, {"width", json::integer(*width)}});
}

void allow_images(const CommandLine& line, Draft& draft) {
  line.take_as_read("--apply-chat-template");
  if (draft.api() == ApiType::sglang_generate) {
    draft.set_on("data.use_chat_template");
  } else if (!draft.is_chat()) {
    throw Error{fmt::format("--dataset-name {} needs --backend sglang, or a chat backend",
                            line.text("--dataset-name"))};
  }
}

void set_images(const CommandLine& line, Draft& draft) {
  allow_images(line, draft);
  const std::int64_t count = line.whole("--image-count", 0);
  draft.set("data.multimodal.image.count",
            serving::counts(line.is_on("--random-image-count") ? 1 : count, count));
  draft.set("data.multimodal.image.resolutions", resolution_of(line.text("--image-resolution")));
  draft.set("data.multimodal.image.representation", line.text("--image-format"));
  draft.set("data.multimodal.image.insertion_point", std::int64_t{0});
  draft.set("data.multimodal.content", line.text("--image-content") == "blank" ? "plain" : "noise");
}

void set_shared_prefixes(const CommandLine& line, serving::Load load, Draft& draft) {
  const auto up_to = [&](std::string_view flag) {
    return serving::lengths_up_to(line, flag, "--gsp-range-ratio");
  };
  const std::int64_t groups = line.whole("--gsp-num-groups");
  const std::int64_t each = line.whole("--gsp-prompts-per-group");
  load.requests = groups * each;
  serving::set_shared_prefix(groups, each, up_to("--gsp-system-prompt-len"), up_to("--gsp-question-len"),
                             up_to("--gsp-output-len"), draft);
  line.take_as_read("--gsp-fast-prepare");
  if (line.is_on("--gsp-ordered")) draft.set_on("data.shared_prefix.in_order");
  if ((line.text("--gsp-group-distribution") == "zipf") != line.has("--gsp-zipf-alpha"))
    throw UsageError{"--gsp-group-distribution zipf and --gsp-zipf-alpha go together",
                     "give both, or neither"};
  if (line.has("--gsp-zipf-alpha"))
    draft.set("data.shared_prefix.zipf_alpha", json::real(line.real("--gsp-zipf-alpha")));
  const std::int64_t turns = line.whole("--gsp-num-turns");
  if (turns == 1) {
    serving::set_load(load, draft);
    return;
  }

  if (!draft.is_chat())
    throw Error{"--gsp-num-turns above 1 needs a chat backend", "use --backend sglang-oai-chat"};
  draft.set("data.shared_prefix.one_message", json::Value{});
  draft.set("data.multi_turn.turns", turns);
  draft.set("load.type", "trace_session_replay");
  json::Value stage = json::object({{"concurrent_sessions", json::integer(load.concurrency.value_or(0))},
                                    {"num_sessions", json::integer(load.requests)}});
  if (!std::isinf(load.rate)) {
    stage.put("session_rate", json::real(load.rate));
    draft.set("load.arrival", "exponential");
  }
  draft.set("load.stages", json::list({std::move(stage)}));
}

void set_mooncake(const CommandLine& line, const serving::Load& load, Draft& draft) {
  if (line.whole("--mooncake-num-rounds") > 1)
    serving::refuse("--mooncake-num-rounds above 1", "the trace's hash ids already hold its conversations");
  if (line.text("--dataset-path").empty())
    serving::refuse("--dataset-name mooncake without --dataset-path",
                    "download the trace, and name its file");
  line.take_as_read("--use-trace-timestamps --mooncake-workload");
  serving::set_trace(
      json::object({{"file", json::text(line.text("--dataset-path"))}, {"format", json::text("Mooncake")}}),
      1 / line.positive("--mooncake-slowdown-factor"), load, draft);
}

void set_long_bench(const CommandLine& line, Draft& draft) {
  const std::string path = line.text("--dataset-path");
  serving::set_rows(
      "file", path.empty() ? "hf://datasets/THUDM/LongBench-v2/data.json" : path,
      R"({prompt: join('', [context, `"\n\nQuestion: "`, question, `"\nA. "`, choice_A, `"\nB. "`, choice_B, )"
      R"(`"\nC. "`, choice_C, `"\nD. "`, choice_D, `"\nAnswer:"`])})",
      draft);
  draft.set("data.output_distribution", lengths(10));
  set_row_lengths(line, draft);
}

void set_mmmu(const CommandLine& line, Draft& draft) {
  allow_images(line, draft);
  serving::set_rows(
      "file", "hf://datasets/MMMU/MMMU",
      R"(image_1 && {prompt: join('', ['Question: ', question, `"\n\nAnswer: "`]), image: image_1})", draft);
  draft.set("data.subset", "Math");
  draft.set("data.split", "test");
  draft.set("data.output_distribution", lengths(line.whole("--random-output-len")));
}

// Returns whether a row may be sent twice.
bool set_rows_of(const CommandLine& line, const std::string& name, Draft& draft) {
  if (name == "sharegpt" || name == "custom") {
    set_conversations(line, name == "custom" ? serving::dataset_path(line) : line.text("--dataset-path"),
                      draft);
  } else if (name == "longbench_v2") {
    set_long_bench(line, draft);
  } else if (name == "mmmu") {
    set_mmmu(line, draft);
  } else if (name == "openai") {
    draft.set("data.type", "file");
    draft.set("data.path", serving::dataset_path(line));
    if (!draft.is_chat())
      throw Error{"--dataset-name openai needs a chat backend", "use --backend sglang-oai-chat"};
    set_row_lengths(line, draft);
  } else if (name == "speed-bench") {
    serving::set_rows(
        "file", serving::dataset_path(line),
        serving::of_category(line.text("--speed-bench-category"), "turns && {prompt: turns[0]}"), draft);
    draft.set("data.output_distribution", lengths(line.whole("--speed-bench-output-len")));
    if (!draft.is_chat()) draft.set_on("data.use_chat_template");
    return true;
  } else {
    std::string instead = "--help lists the datasets";

    if (name == "agentic-trace") instead = "inferometer replays agents with data.type otel_trace_replay";
    serving::refuse("--dataset-name " + excerpt(name, 40), instead);
  }
  return false;
}

}  // namespace

void set_dataset(const CommandLine& line, Draft& draft) {
  const std::string name = line.text("--dataset-name");
  // For this tool, 0 is no limit.
  const std::int64_t cap = line.optional_whole("--max-concurrency", 0).value_or(0);
  serving::Load load{.rate = line.positive("--request-rate"),
                     .concurrency = cap > 0 ? std::optional{cap} : std::nullopt};
  if (line.is_on("--tokenize-prompt")) draft.set_on("data.send_token_ids");
  if (name == "generated-shared-prefix") {
    set_shared_prefixes(line, load, draft);
    return;
  }
  load.requests = line.whole("--num-prompts", 1, 100'000'000);
  if (name == "mooncake") {
    set_mooncake(line, load, draft);
    return;
  }
  if (name == "random" || name == "random-ids" || name == "image") {
    set_random_prompts(line, name, draft);
    if (name == "image") set_images(line, draft);
  } else if (!set_rows_of(line, name, draft)) {
    draft.set_on("load.single_pass");
  }
  serving::set_load(load, draft);
}

}  // namespace inferometer::compat::sglang
