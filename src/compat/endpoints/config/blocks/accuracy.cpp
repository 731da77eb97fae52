#include "compat/endpoints/config/blocks/accuracy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "model/plan/accuracy.hpp"

namespace inferometer::compat::endpoints {
namespace {

struct Method {
  std::string_view name;
  std::optional<Scorer> scorer;  // Absent: it cannot score a dataset that is sent as it stands.
  Extractor extractor = Extractor::identity;
};

constexpr std::array methods{Method{"pass_at_1", Scorer::pass_at_1},
                             Method{"string_match", Scorer::string_match},
                             Method{"rouge", Scorer::rouge},
                             Method{"shopify_category_f1", Scorer::category_f1},
                             Method{"code_bench_scorer", Scorer::external, Extractor::python_code},
                             Method{"bfcl_v4", Scorer::external, Extractor::function_call},
                             Method{"legacy_mlperf_deepseek_r1", Scorer::external},
                             Method{"swe_bench_scorer"},
                             Method{"vbench"},
                             Method{"agentic_inference_inline"}};

// In the order of `Extractor`.
constexpr auto extractors = name_list("identity_extractor", "boxed_math_extractor", "abcd_extractor",
                                      "python_code_extractor", "function_call_extractor");
static_assert(extractors.size() == names_of(Extractor{}).size());

void check_extras(const Node& extras, Scorer scorer, Findings& findings) {
  for (const Node& extra : extras.children) {
    if (scorer == Scorer::external) {
      findings.warn(extra, "has no effect here", "give it to the evaluator");
    } else if (scorer != Scorer::category_f1 || extra.key != "category_separator") {
      findings.refuse(extra, "is no setting of this eval_method");
    } else if (extra.text != " > ") {
      findings.refuse(extra, R"(must be " > ")");
    }
  }
}

void read_scoring(const Node& config, AccuracyDataset& dataset, Findings& findings) {
  const Node& name = config["eval_method"];
  const auto* method = std::ranges::find(methods, name.text, &Method::name);
  if (!method->scorer) {
    findings.refuse(name, fmt::format("is {}, which does not score one reply of text to each row", name.text),
                    "the scorer external of inferometer run saves replies for any evaluator");
    return;
  }
  dataset.scorer = *method->scorer;
  dataset.extractor = method->extractor;
  if (const Node& extractor = config["extractor"]; extractor.is_set()) {
    const auto chosen =
        static_cast<Extractor>(std::ranges::find(extractors, extractor.text) - extractors.begin());
    if (dataset.scorer != Scorer::rouge && dataset.scorer != Scorer::category_f1) {
      dataset.extractor = chosen;
    } else if (chosen != Extractor::identity) {
      warn_unread(extractor, "this eval_method scores the whole reply", findings);
    }
  }
  dataset.repeats = static_cast<std::uint64_t>(config["num_repeats"].integer());
  dataset.ground_truth = config["ground_truth"].text;
  if (dataset.scorer == Scorer::external) {
    findings.warn(name,
                  fmt::format("is {}, which needs an outside evaluator, so it gets no score", name.text),
                  "give that evaluator the replies, in accuracy/replies.jsonl");
  } else if (dataset.ground_truth.empty()) {
    dataset.ground_truth = "ground_truth";
  }
  check_extras(config["extras"], dataset.scorer, findings);
}

AccuracyDataset read_scored(const Node& root, Node& node, ApiType api, Findings& findings) {
  AccuracyDataset dataset;
  dataset.name = node["name"].text;
  if (dataset.name == "performance" || dataset.name == "warmup")
    findings.refuse(node["name"], "is what the result files call another phase", "give it another name");
  if (node["accuracy_config"].is_set()) {
    read_scoring(node["accuracy_config"], dataset, findings);
  } else if (node["eval_method"].text == "exact_match") {
    dataset.scorer = Scorer::string_match;
    dataset.ground_truth = "ground_truth";
  } else {
    findings.refuse(node["accuracy_config"], "is needed for an accuracy dataset",
                    "as in acc:quiz.jsonl,accuracy_config.eval_method=string_match");
  }
  IndexedDataPlan rows = read_row_source(node, findings);
  if (rows.random) findings.refuse(node["name"], "is random, which has no right answers");
  if (auto renamed = rows.parser.extract(dataset.ground_truth)) dataset.ground_truth = renamed.mapped();
  Generation generation = read_generation(root["model_params"], node, api, findings);
  rows.max_tokens = generation.max_tokens;
  dataset.extra_body = std::move(generation.extra_body);
  dataset.data.type = DataType::file;
  dataset.data.front_end = std::make_shared<IndexedDataPlan>(std::move(rows));
  return dataset;
}

}  // namespace

Setting accuracy_block() {
  Words names(methods.size());
  std::ranges::transform(methods, names.begin(), &Method::name);
  std::vector<Setting> keys{
      choice("eval_method", "The scorer.", std::move(names)).required(),
      text("ground_truth", "The column of right answers. Unset: `ground_truth`."),
      choice("extractor", "What is taken from a reply as its answer.",
             Words(extractors.begin(), extractors.end())),
      integer("num_repeats", "How often each row is sent.").at_least(1).at_most(1e6).defaults_to("1"),
      object("extras", "The scorer's own settings.").secret(Secrecy::body_fields),
  };
  return block("accuracy_config", "How replies are scored.", std::move(keys));
}

void read_accuracy(Node& root, Mode mode, Plan& plan, Findings& findings) {
  auto accuracy = std::make_shared<AccuracyPlan>();
  for (Node& dataset : root.at("datasets").children) {
    const Node& method = dataset["accuracy_config.eval_method"];
    if (method.text == "swe_bench_scorer" && mode == Mode::perf && dataset["type"].text == "accuracy") {
      findings.notes.push_back(
          fmt::format("mode perf leaves out {}, as a service of its own would run it", dataset.path));
    } else if (dataset["type"].text == "accuracy") {
      accuracy->datasets.push_back(read_scored(root, dataset, plan.api.type, findings));
    } else if (method.is_set() && method.text != methods.back().name) {
      findings.refuse(dataset["accuracy_config"], "cannot score a performance dataset",
                      "list the file again, with type: accuracy");
    }
  }
  if (accuracy->datasets.empty()) {
    const Node& datasets = root["datasets"];
    const auto is_graded = [](const Node& dataset) { return dataset["accuracy_config"].is_set(); };
    if (mode == Mode::acc) {
      findings.refuse(datasets, "has no accuracy dataset", "add one as acc:PATH");
    } else if (mode == Mode::both && std::ranges::none_of(datasets.children, is_graded)) {
      findings.warn(datasets, "has no accuracy dataset, so nothing is scored", "add one as acc:PATH");
    }
    return;
  }
  accuracy->drain_timeout = root["settings.drain.accuracy_timeout_s"].optional_seconds();
  accuracy->only = mode == Mode::acc;
  if (accuracy->only) {
    accuracy->concurrency = plan.load.stages.front().concurrency = 1;
    // endpoints' compliance checker reads these from the saved config.
    Node& settings = root.at("settings");
    settings.at("client").at("num_workers").assign(integer_node(1));
    settings.at("client").at("max_connections").assign(integer_node(1));
    if (Node& places = settings.at("load_pattern").at("target_concurrency"); places.is_set())
      places.assign(integer_node(1));
    findings.notes.emplace_back(
        "mode acc sends only the accuracy datasets, one request at a time and with no warm-up");
  }
  plan.accuracy = std::move(accuracy);
}

}  // namespace inferometer::compat::endpoints
