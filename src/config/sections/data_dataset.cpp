#include <fmt/core.h>

#include <utility>

#include "config/sections/sections.hpp"
#include "expr/jmespath/expression.hpp"

namespace inferometer::config {
namespace {

Setting visionarena_block() {
  std::vector<Setting> keys{
      text("hf_dataset_name", "The dataset on the hub.").defaults_to("lmarena-ai/VisionArena-Chat"),
      text("hf_split", "Its split.").defaults_to("train"),
      text("hf_data_files", "A glob of its files."),
      integer("num_rows", "Rows to use.").at_least(1).defaults_to("1000"),
      integer("max_images_per_request", "Images kept from a row.").at_least(1).defaults_to("1"),
      insertion_point().defaults_to("0").or_null(),
  };
  return block("visionarena", "Real questions about images.", std::move(keys));
}

Setting columns_block() {
  std::vector<Setting> keys{
      text("prompt", "The prompt's text."),
      text("context", "A text that the prompt is about, sent before it."),
      text("system", "A system prompt."),
      text("messages", "A list of chat messages, or of ShareGPT turns."),
      text("input_tokens", "The prompt as a list of token ids."),
      text("output_tokens", "The number of tokens to ask for."),
      text("reply", "A reply, whose length in tokens is asked for."),
      text("images", "Images, as links, data URLs or paths."),
  };
  return block("columns", "The dataset's own name for each column. Unset: detected.", std::move(keys))
      .closed();
}

void read_visionarena(Node& block, VisionArenaPlan& arena, Findings& findings) {
  if (!block.is_set()) {
    arena = {.hub_name = "lmarena-ai/VisionArena-Chat", .split = "train"};
    arena.insertion_point.millionths = {.type = Distribution::Type::fixed, .mean = 0};
    return;
  }
  arena.hub_name = block["hf_dataset_name"].text;
  arena.split = block["hf_split"].text;
  arena.files = block["hf_data_files"].text;
  arena.rows = static_cast<std::uint64_t>(block["num_rows"].integer());
  arena.images_per_request = static_cast<std::uint64_t>(block["max_images_per_request"].integer());
  arena.insertion_point = read_insertion_point(block.at("insertion_point"), findings);
}

void refuse_fixed_input(Node& lengths, DataPlan& data, Findings& findings) {
  if (!data.input_length || data.input_length->type != Distribution::Type::fixed) return;
  data.input_length.reset();
  if (data.type == DataType::file || lengths["type"].origin.is_flag || lengths["mean"].origin.is_flag) {
    findings.refuse(lengths, "cannot be fixed, since a dataset's prompts are sent as they are",
                    "choose rows by length with data.input_distribution.min and .max");
  } else {
    // inference-perf runs such a config.
    findings.drop(lengths, "when it is fixed, since a dataset's prompts are sent as they are");
  }
}

void read_reshaping(const Node& data, DataPlan& plan, Findings& findings) {
  DatasetPlan& dataset = plan.dataset;
  dataset.subset = data["subset"].text;
  dataset.split = data["split"].text;
  for (const char* key : {"subset", "split"}) {
    if (data[key].is_set() && !dataset.path.starts_with("hf://datasets/"))
      findings.refuse(data[key], "needs a data.path of the form hf://datasets/OWNER/NAME");
  }
  dataset.transform = data["transform"].text;
  try {
    if (!dataset.transform.empty()) static_cast<void>(expr::jmespath::Expression{dataset.transform});
  } catch (const Error& error) {
    findings.refuse(data["transform"], "cannot be read: " + error.diagnostics().front().problem);
  }
  dataset.preload = data["preload"].is_true();
  dataset.max_total_tokens = data["max_total_tokens"].optional_integer();
  if (dataset.resize && (!plan.input_length || !plan.output_length))
    findings.refuse(data["resize"], "needs input_distribution and output_distribution");
}

}  // namespace

std::vector<Setting> dataset_keys() {
  const Words datasets = data_types_with(&DataTraits::is_dataset);
  const Words with_columns = data_types_with(&DataTraits::has_columns);
  return {
      text("path", "A dataset: a file, a folder, a glob or `hf://datasets/OWNER/NAME/PATH`.")
          .used_with("type", datasets),
      text("subset", "Of the dataset that `path` names as `hf://datasets/OWNER/NAME`.")
          .needs("type", with_columns),
      text("split", "Of that dataset, such as `test`.").needs("type", with_columns),
      text("transform",
           "A JMESPath expression that makes a row of each of the file's, or leaves it out with null.")
          .needs("type", with_columns),
      columns_block().needs("type", with_columns),
      boolean(
          "preload",
          "Holds all rows in memory, up to 4 GiB, so that `shuffle` mixes them all. The first order is then "
          "the one that Python's `random.shuffle` gives for the seed.")
          .needs("type", datasets),
      boolean(
          "resize",
          "Repeats or cuts each row's prompt to a length from `input_distribution`, and draws the reply's "
          "from `output_distribution`.")
          .needs("type", with_columns),
      integer("max_total_tokens", "Leaves out the rows whose prompt and reply together are longer.")
          .at_least(1)
          .needs("type", datasets),
      boolean("shuffle", "Shuffles a dataset's rows, anew in each pass.")
          .defaults_to("false")
          .used_with("type", datasets),
      choice(
          "bad_rows",
          "For a dataset's or trace's row that cannot be read: stop the run, or leave it out and count it.",
          words_of<BadRows>())
          .defaults_to("error"),
      visionarena_block().used_with("type", {"visionarena"}),
  };
}

void read_dataset(Node& data, Plan& plan, Findings& findings) {
  const DataType type = plan.data.type;
  if (!traits_of(type).is_dataset) return;

  DatasetPlan& dataset = plan.data.dataset;
  dataset.path = data["path"].text;
  if (dataset.path.empty() && (!traits_of(type).is_on_hub || data["path"].is_set())) {
    findings.refuse(data["path"], fmt::format("is needed for {} data", name_of(type)),
                    "name the file there, or with --dataset");
  }
  for (std::size_t i = 0; i < dataset.columns.size(); ++i)
    dataset.columns[i] = data["columns"][name_of(static_cast<DataColumn>(i))].text;
  dataset.shuffle = data["shuffle"].is_true();
  read_reshaping(data, plan.data, findings);
  if (!dataset.resize) refuse_fixed_input(data.at("input_distribution"), plan.data, findings);

  if (type != DataType::visionarena) return;
  read_visionarena(data.at("visionarena"), dataset.visionarena, findings);
  if (!takes_messages(plan.api.type))
    findings.refuse(data["type"], "visionarena has images, which need the chat API", "add --api.type chat");
}

}  // namespace inferometer::config
