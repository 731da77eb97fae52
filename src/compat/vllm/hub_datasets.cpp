#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string>

#include "base/text.hpp"
#include "base/word_list.hpp"
#include "compat/vllm/vllm.hpp"

namespace inferometer::compat::vllm {
namespace {

enum class Form : std::uint8_t { text, templated, image, audio };

struct HubDataset {
  std::string_view names;  // With spaces between them.
  std::string_view row;    // JMESPath.
  Form form = Form::text;
  std::int64_t output = 0;  // 0: that of the row's reply, by which rows are then left out.
  std::string_view split = "train", subset;
  std::int64_t most_input = 1024, most_in_all = 2048;
};

constexpr std::string_view edits = "vdaita/edit_5k_char vdaita/edit_10k_char";

// The words around a row's own are those that vLLM sends.
constexpr auto hub_datasets = std::to_array<HubDataset>({
    {"lmarena-ai/VisionArena-Chat", "{prompt: conversation[0][0].content, image: images[0]}", Form::image,
     128},
    {"lmarena-ai/vision-arena-bench-v0.1", "{prompt: turns[0][0].content, image: images[0]}", Form::image,
     128},
    {"Lin-Chen/MMStar", "{prompt: question, image: image}", Form::image, 128, "val"},
    {"lmms-lab/LLaVA-OneVision-Data",
     "conversations[1] && {prompt: conversations[0].value, reply: conversations[1].value, image: image}",
     Form::image},
    {"Aeala/ShareGPT_Vicuna_unfiltered",
     "conversations[1] && conversations[0].value && {prompt: conversations[0].value, reply: "
     "conversations[1].value}"},
    {"likaixin/InstructCoder",
     R"({prompt: join('', [input, `"\n\n"`, instruction, ' Just output the code, do not include any explanation.'])})",
     Form::templated, 200},
    {"philschmid/mt-bench", "{prompt: turns[0]}", Form::templated, 256},
    {"openai/openai_humaneval", "{prompt: prompt}", Form::templated, 256, "test"},
    {"openai/gsm8k", "{prompt: question}", Form::templated, 256, "test", "main"},
    {edits,
     R"({prompt: join('', ['Given a code file, please apply the change requests and generate the new file.', )"
     R"(`"\n\nOriginal file:\n"`, '```python', `"\n"`, code, `"\n"`, '```', `"\n\nChange request:\n"`, change_request, )"
     R"(`"\n\n"`, 'Please generate the new code file in the "New file" section below.'])})",
     Form::templated, 4000},
    {.names = "AI-MO/aimo-validation-aime AI-MO/NuminaMath-1.5 AI-MO/NuminaMath-CoT",
     .row = "{prompt: problem, reply: solution}",
     .most_input = 2048,
     .most_in_all = 32'000},
    {"mgoin/mlperf-inference-llama2-data mgoin/mlperf-inference-llama3.1-data",
     "{system: system_prompt, prompt: question, reply: output}", Form::templated},
    {"openslr/librispeech_asr facebook/voxpopuli LIUM/tedlium edinburghcstr/ami speechcolab/gigaspeech "
     "kensho/spgispeech D4nt3/esb-datasets-earnings22-validation-tiny-filtered",
     "{messages: [{role: 'user', content: [{type: 'audio', audio: audio}]}]}", Form::audio, 1024},
});

const HubDataset* find_hub_dataset(const std::string& name) {
  const auto* found = std::ranges::find_if(hub_datasets, [&](const HubDataset& known) {
    return std::ranges::count(items_of(known.names), name) > 0;
  });
  return found == hub_datasets.end() ? nullptr : found;
}

}  // namespace

void set_hub_dataset(const serving::CommandLine& line, serving::Draft& draft) {
  const std::string path = serving::dataset_path(line);
  const bool is_copy = find_hub_dataset(path) == nullptr;
  const HubDataset* dataset = find_hub_dataset(is_copy ? line.text("--hf-name") : path);
  if (!dataset) {
    serving::refuse(
        "--dataset-name hf with --dataset-path " + excerpt(path, 80),
        "inferometer --dataset hf://datasets/OWNER/NAME reads most datasets; a local copy needs --hf-name");
  }
  const bool takes_audio = draft.api() == ApiType::transcriptions;
  if (dataset->form >= Form::image && !draft.is_chat() && (!takes_audio || dataset->form != Form::audio))
    throw Error{"--dataset-path has media, which this backend does not take",
                "use --backend openai-chat, or openai-audio"};

  std::string row{dataset->row};
  if (dataset->names == edits) {
    row = fmt::format("norm_distance >= `{}` && norm_distance <= `{}` && {}",
                      line.real("--blazedit-min-distance"), line.real("--blazedit-max-distance"), row);
  }
  serving::set_rows(dataset->output > 0 ? "file" : "shareGPT", is_copy ? path : "hf://datasets/" + path, row,
                    draft);
  draft.set_on("data.preload", false);  // vLLM streams these too.
  if (!is_copy) {
    const std::string subset =
        line.has("--hf-subset") ? line.text("--hf-subset") : std::string{dataset->subset};
    if (!subset.empty()) draft.set("data.subset", subset);
    draft.set("data.split", line.has("--hf-split") ? line.text("--hf-split") : dataset->split);
  }
  const std::int64_t output =
      line.optional_whole(output_flag(line, "--hf-output-len")).value_or(dataset->output);
  if (output == 0) set_length_filter(dataset->most_input, dataset->most_in_all, draft);
  if (output > 0 && draft.generates()) draft.set("data.output_distribution", serving::lengths(output));
  if (dataset->form == Form::templated) set_chat_template(line, draft);
}

}  // namespace inferometer::compat::vllm
