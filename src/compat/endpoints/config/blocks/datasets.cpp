#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "compat/endpoints/config/blocks/accuracy.hpp"
#include "compat/endpoints/config/blocks/blocks.hpp"
#include "config/check.hpp"

namespace inferometer::compat::endpoints {
namespace {

Setting random_block() {
  std::vector<Setting> keys{
      integer("num_sequences", "Rows.").at_least(1).at_most(1e7).defaults_to("1024"),
      integer("input_seq_length", "The most ids in a row.").at_least(1).at_most(2e7).defaults_to("1024"),
      number("range_ratio", "The fewest, as a share of that.").at_least(0).at_most(1).defaults_to("1"),
      seed_key("random_seed", "Fixes the rows."),
      text("tokenizer", "Gives the vocabulary. Unset: the model's."),
      boolean("save_tokenized_data", "Changes nothing: an API that takes ids always gets them."),
  };
  return block("generate_params", "For `random`, or another dataset that is known by its name.",
               std::move(keys));
}

Setting generate_block() {
  Setting all = random_block();
  for (Setting& key : preset_keys()) all.children.push_back(std::move(key));
  return all;
}

RandomRowsPlan read_random(Node& params, Findings& findings) {
  if (!params.is_set()) params.assign(default_of(random_block().always()));
  for (const Setting& key : preset_keys()) {
    if (params[key.key].is_set()) findings.refuse(params[key.key], "does not apply to random");
    params.erase(key.key);
  }
  RandomRowsPlan random;
  random.count = static_cast<std::uint64_t>(params["num_sequences"].integer());
  random.longest = params["input_seq_length"].integer();
  const double shortest = static_cast<double>(random.longest) * params["range_ratio"].number();
  random.shortest = std::max<std::int64_t>(static_cast<std::int64_t>(shortest), 1);
  random.seed = read_seed(params.at("random_seed"), findings);
  return random;
}

// The run has one tokenizer.
void read_vocabulary(const Node& name, Plan& plan, Findings& findings) {
  if (name.text.empty()) return;
  if (!plan.tokenizer.name.empty() && plan.tokenizer.name != name.text)
    findings.refuse(name, "differs from model_params.tokenizer_name", "name one tokenizer");
  plan.tokenizer.name = name.text;
}

void read_measured(Node& root, Node& dataset, Plan& plan, Findings& findings) {
  IndexedDataPlan rows = read_row_source(dataset, findings);
  Generation generation = read_generation(root["model_params"], dataset, plan.api.type, findings);
  rows.max_tokens = generation.max_tokens;
  rows.order_seed = read_seed(root.at("settings").at("runtime").at("dataloader_random_seed"), findings);
  read_vocabulary(dataset["generate_params.tokenizer"], plan, findings);
  plan.api.extra_body = std::move(generation.extra_body);
  plan.data.type = rows.random ? DataType::random : DataType::file;
  plan.data.overflow = Overflow::send;
  plan.data.front_end = std::make_shared<IndexedDataPlan>(std::move(rows));
}

void check_entry(Node& dataset, std::set<std::string>& seen, Findings& findings) {
  Node& name = dataset.at("name");
  if (name.text.empty()) name.assign(text_node(std::filesystem::path{dataset["path"].text}.stem()));
  if (!seen.insert(dataset["type"].text + ':' + name.text).second)
    findings.refuse(name, "is that of another dataset", "give each a name of its own");
  warn_unread(dataset["samples"], "settings.runtime.n_samples_to_issue sets the count", findings);
  if (dataset["accuracy_config"].is_set() || dataset["type"].text != "accuracy")
    warn_unread(dataset["eval_method"], "accuracy_config.eval_method chooses the scorer", findings);
  // An override that is saved with all its keys would unset the others when it is read again.
  std::erase_if(dataset.at("generation_config_override").children,
                [](const Node& key) { return !key.written; });
}

}  // namespace

Setting datasets_list() {
  std::vector<Setting> keys{
      text("name",
           "Its name in reports, or `random`, or a preset such as `gpqa::gptoss`. Unset: the file's."),
      choice("type", "What it is for.", {"performance", "accuracy"}).defaults_to("performance"),
      text("path", "A file or a folder."),
      choice("format", "Unset: by the name and the content.",
             {".jsonl", ".json", ".csv", ".parquet", "huggingface"}),
      map_of(text("parser", "For `prompt`, `system` or another role, the column that holds it.").required()),
      generate_block(),
      generation_override_block(),
      integer("samples", "Has no effect.").at_least(1),
      choice("eval_method", "Without `accuracy_config`, `exact_match` is `string_match`.",
             {"exact_match", "contains", "judge"}),
      accuracy_block(),
      agentic_block(),
  };
  return list_of(block("datasets", "A dataset, as [perf:|acc:]PATH[,dotted.key=value]... Repeat it for more.",
                       std::move(keys)))
      .defaults_to("[]")
      .alias("--dataset");
}

IndexedDataPlan read_row_source(Node& dataset, Findings& findings) {
  IndexedDataPlan rows;
  rows.name = dataset["name"].text;
  rows.path = dataset["path"].text;
  // As an argument, a built-in has its name in the place of a path. A file is read whatever it is called.
  const bool is_built_in = rows.path.empty() || rows.path == rows.name;
  if (is_built_in && rows.name == "random") {
    rows.path.clear();
    rows.random = read_random(dataset.at("generate_params"), findings);
    findings.drop(dataset.at("parser"), "on random rows");
    findings.drop(dataset.at("format"), "on random rows");
    return rows;
  }
  for (const Node& column : dataset["parser"].children) rows.parser[column.key] = column.text;
  if (read_preset(dataset, rows, findings)) return rows;
  if (rows.path.empty()) {
    findings.refuse(dataset["path"], "is missing", "name a file; only random and the presets need none");
  } else if (dataset["generate_params"].is_set()) {
    findings.refuse(dataset["generate_params"], "applies only to the dataset named random, and to presets");
  }
  rows.format = dataset["format"].text;
  if (rows.format.starts_with('.')) rows.format.erase(0, 1);
  return rows;
}

void read_datasets(Node& root, Mode mode, Plan& plan, Findings& findings) {
  std::set<std::string> seen;
  for (Node& dataset : root.at("datasets").children) {
    check_entry(dataset, seen, findings);
    if (dataset["type"].text == "accuracy" || mode == Mode::acc) continue;
    if (indexed_of(plan.data)) {
      findings.refuse(dataset, "is a second performance dataset",
                      "a run measures one; join them in one file");
    } else {
      read_measured(root, dataset, plan, findings);
    }
  }
  read_accuracy(root, mode, plan, findings);
  if (mode != Mode::acc && !indexed_of(plan.data))
    findings.refuse(
        root["datasets"], "has no performance dataset",
        plan.accuracy ? "add --mode acc to send only the accuracy datasets" : "give one with --dataset PATH");
}

}  // namespace inferometer::compat::endpoints
