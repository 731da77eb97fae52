#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <memory>
#include <utility>

#include "config/sections/sections.hpp"
#include "config/writer.hpp"
#include "model/dialect.hpp"
#include "model/plan/accuracy.hpp"

namespace inferometer::config {
namespace {

Setting scored_columns_block() {
  std::vector<Setting> keys{
      text("prompt", "The prompt's text."),
      text("context", "A text that the question is about, sent before it."),
      text("system", "A system prompt."),
      text("messages", "A list of chat messages."),
      text("input_tokens", "The prompt as a list of token ids."),
      text("images", "Images, as links, data URLs or paths."),
  };
  return block("columns", "The dataset's own name for each column. Unset: detected.", std::move(keys))
      .closed();
}

Setting datasets_setting() {
  std::vector<Setting> keys{
      text("path", "A file, a folder, a glob or `hf://datasets/OWNER/NAME/PATH`.").required(),
      text("name", "Its name in the reports. Unset: the file's."),
      scored_columns_block(),
      text("ground_truth", "The column of right answers. Unset: `ground_truth`, or none for `external`."),
      choice("extractor", "What is taken from a reply as its answer.", words_of<Extractor>())
          .defaults_to("identity"),
      choice("scorer", "How an answer is held against the truth. `external` only saves the replies.",
             words_of<Scorer>())
          .defaults_to("string_match"),
      number("min_score", "A lower score fails the run. From 0 to 1, or to 100 for `rouge`.").at_least(0),
      integer("num_rows", "Sends only the first rows. Unset: all.").at_least(1),
      integer("repeats", "How often each row is sent.").within(1, 1e6).defaults_to("1"),
      integer("max_tokens", "The limit on each reply.").within(1, 1e9).defaults_to("1024"),
      object("extra_body", "Merged over `api.extra_body`, such as `{temperature: 0}`.")
          .secret(Secrecy::body_fields),
  };
  return list_of(block("datasets", "Each is sent in file order, after the stages.", std::move(keys)).closed())
      .defaults_to("[]");
}

Node* options_in(Node& body, ApiType api) {
  const std::string_view key = traits_of(api).options_key;
  return key.empty() ? &body : body.find(key);
}

// What forces the length of a measured reply would spoil an answer.
std::string read_extra_body(const Node& shared, const Node& own, const Plan& plan, Findings& findings) {
  Node body{.kind = Node::Kind::map};
  if (shared.is_map()) body = shared;
  if (Node* options = options_in(body, plan.api.type)) {
    for (const std::string_view key : limit_keys) options->erase(key);
    for (const char* key : {"ignore_eos", "min_tokens", "min_new_tokens"}) options->erase(key);
  }
  if (own.is_map()) {
    Node layer = own;
    if (Node* options = options_in(layer, plan.api.type)) {
      for (const std::string_view key : limit_keys) {
        if (const Node* limit = options->find(key))
          findings.refuse(*limit, "is the dataset's own setting", "write max_tokens beside its path");
        options->erase(key);
      }
    }
    check_extra_body(layer, plan, findings);
    merge(body, std::move(layer));
  }
  return body.children.empty() ? "" : to_json(body);
}

DataPlan read_source(const Node& node, Findings& findings) {
  DataPlan data;
  data.type = DataType::file;
  data.output_length = Distribution{.type = Distribution::Type::fixed, .mean = node["max_tokens"].number()};
  data.dataset.path = node["path"].text;
  if (data.dataset.path.empty()) findings.refuse(node["path"], "is empty", "name the dataset's file");
  for (std::size_t i = 0; i < data.dataset.columns.size(); ++i)
    data.dataset.columns[i] = node["columns"][name_of(static_cast<DataColumn>(i))].text;
  return data;
}

void read_scoring(const Node& node, AccuracyDataset& dataset, Findings& findings) {
  dataset.extractor = from_name<Extractor>(node["extractor"].text).value();
  dataset.scorer = from_name<Scorer>(node["scorer"].text).value();
  const bool is_external = dataset.scorer == Scorer::external;
  dataset.ground_truth = node["ground_truth"].text;
  if (dataset.ground_truth.empty() && !is_external) dataset.ground_truth = "ground_truth";
  dataset.min_score = node["min_score"].optional_number();
  if (dataset.min_score && is_external) {
    findings.refuse(node["min_score"], "cannot be checked, as an external scorer's score is not known here");
  } else if (dataset.min_score > best_score(dataset.scorer)) {
    findings.refuse(node["min_score"], fmt::format("cannot be met: the best {} score is {:g}",
                                                   name_of(dataset.scorer), best_score(dataset.scorer)));
  }
}

// These shape or judge measured requests alone.
void refuse_unused(const Node& root, const Plan& plan, Findings& findings) {
  const auto refuse_if = [&](bool is_set, std::string_view key) {
    if (!is_set) return;
    findings.refuse(root[key], "applies only to measured stages, and the run has none",
                    "remove it, or add load.stages");
  };
  const LoadPlan& load = plan.load;
  refuse_if(plan.data.type != DataType::mock || !plan.data.mix.empty() || plan.data.input_length ||
                plan.data.output_length || plan.data.use_chat_template || plan.data.salt,
            "data");
  refuse_if(plan.api.structured_output.has_value(), "api.structured_output");
  refuse_if(!plan.api.response_format.empty(), "api.response_format");
  refuse_if(load.warmup.has_value(), "load.warmup");
  refuse_if(load.until_precise.has_value(), "load.until_precise");
  refuse_if(!load.adapters.empty(), "load.lora_traffic_split");
  refuse_if(!load.breakers.empty(), "load.circuit_breakers");
  refuse_if(load.cancellation.share > 0, "load.cancellation");
  refuse_if(!plan.report.thresholds.empty(), "report.thresholds");
  refuse_if(plan.server_metrics.has_value(), "metrics");
}

}  // namespace

Setting accuracy_section() {
  std::vector<Setting> keys{
      datasets_setting(),
      integer("concurrency", "Requests kept in flight.").within(1, 1e7).defaults_to("8"),
  };
  return block("accuracy", "Scores the server's answers. With this, `load.stages` may be left out.",
               std::move(keys))
      .closed();
}

bool has_only_accuracy(const Node& root) {
  return !root["accuracy.datasets"].children.empty() && root["load.stages"].children.empty() &&
         !root["load.sweep"].is_set() && !root["load.trace"].is_set();
}

void read_accuracy(Node& root, Plan& plan, Findings& findings) {
  const Node& section = root["accuracy"];
  if (!section.is_set()) return;
  if (section["datasets"].children.empty()) {
    findings.drop(root.at("accuracy"), "without datasets");
    return;
  }
  if (const ApiTraits& api = traits_of(plan.api.type); !api.answers())
    findings.refuse(section, fmt::format("cannot score {}", api.products));
  auto accuracy = std::make_shared<AccuracyPlan>();
  accuracy->only = has_only_accuracy(root);
  accuracy->concurrency = section["concurrency"].integer();
  for (const Node& node : section["datasets"].children) {
    AccuracyDataset dataset;
    dataset.data = read_source(node, findings);
    dataset.name =
        node["name"].is_set() ? node["name"].text : std::filesystem::path{node["path"].text}.stem().string();
    if (dataset.name.empty() ||
        std::ranges::count(accuracy->datasets, dataset.name, &AccuracyDataset::name) > 0)
      findings.refuse(node, "has no name of its own", "give each dataset another name");
    read_scoring(node, dataset, findings);
    dataset.most_rows = node["num_rows"].optional_integer();
    dataset.repeats = static_cast<std::uint64_t>(node["repeats"].integer());
    dataset.extra_body = read_extra_body(root["api.extra_body"], node["extra_body"], plan, findings);
    accuracy->datasets.push_back(std::move(dataset));
  }
  if (accuracy->only) refuse_unused(root, plan, findings);
  plan.accuracy = std::move(accuracy);
}

}  // namespace inferometer::config
