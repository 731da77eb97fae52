#include "config/config.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "config/base_url.hpp"
#include "config/check.hpp"
#include "config/secrets.hpp"
#include "config/sections/sections.hpp"
#include "config/shortcuts.hpp"
#include "config/writer.hpp"
#include "config/yaml_reader.hpp"
#include "model/plan/fleet.hpp"

namespace inferometer::config {
namespace {

// A run of ours or of inference-perf saves every section, even those that are null.
bool is_saved_config(const Node& layer) {
  constexpr auto paths = name_list("api", "data", "load.base_seed", "metrics", "report", "storage", "server",
                                   "tokenizer", "circuit_breakers");
  return std::ranges::all_of(paths, [&](std::string_view path) { return layer[path].written; });
}

// The schema is its own, so any file or command line that it could run may be one whose log a script reads.
bool could_be_inference_perfs(const Node& files, const Sources& sources) {
  if (files["server.type"].text == "sim") return false;
  return !sources.documents.empty() || std::ranges::any_of(sources.flags, [](const Flag& flag) {
    return flag.name == "--server.base_url" || (flag.name == "--server.type" && flag.value == "mock");
  });
}

Node merge_sources(const Sources& sources, Findings& findings) {
  Node root{.kind = Node::Kind::map};
  for (const Document& document : sources.documents) {
    Node layer = read_yaml(document.bytes, {.source = document.name}, findings);
    if (layer.is_set() && !layer.is_map()) {
      throw Error{
          layer.origin.diagnostic(R"(a config must be a block of keys, such as "server:" and "load:")",
                                  "check that this is the file you meant")};
    }
    if (sources.check_document) sources.check_document(layer);
    if (is_saved_config(layer)) findings.saved_config = document.name;
    standardize_keys(layer, schema(), findings);
    if (layer.is_set()) merge(root, std::move(layer));
    root.origin = {.source = document.name};
  }
  const bool may_be_theirs = could_be_inference_perfs(root, sources);
  if (!sources.api_key.empty()) {
    apply_key_flags(root, {{"--server.api_key", sources.api_key}}, schema(), findings);
    root.at("server").at("api_key").origin = {.source = api_key_variable};
  }
  apply_key_flags(root, sources.flags, schema(), findings);
  imply_api(root);
  imply_predicted_server(root);
  apply_shortcuts(root, sources.flags);
  for (const Flag& key : sources.inner_keys) apply_inner_key(root, key, findings);
  if (root["study"].is_set() && !sources.is_of_study) {
    throw Error{root["study"].origin.diagnostic("this config is a study, of several runs",
                                                "run it with inferometer study")};
  }
  root.erase("study");
  imply_audio(root);
  if ((!root["report"].written || root["report"].is_map()) && !root["report.log_blocks"].is_set())
    root.reach("report.log_blocks", {}).assign(text_node(may_be_theirs ? "true" : "false"));
  return root;
}

// Under `keep` they stay at inference-perf's, as all else that is sent does.
void seed_sessions(Node& root) {
  const Node& seed = root["load.base_seed"];
  if (!seed.is_set() || root["load.cache"].text != name_of(CacheMode::fresh)) return;
  for (const char* key : {"data.conversation_replay.seed", "data.synthetic_agentic.seed"}) {
    if (root[key].is_set() && !root[key].written) root.reach(key, {}).text = seed.text;
  }
}

void read_load_and_data(Node& root, WallTime now, Plan& plan, Findings& findings) {
  const auto data_is_sound = [&] { return !root["data"].faulty; };
  read_load(root.at("load"), now, plan, findings);
  seed_sessions(root);
  if (data_is_sound()) read_data(root.at("data"), root["load"], plan, findings);
  if (data_is_sound()) check_schema_column(root, plan, findings);
  if (data_is_sound()) check_sessions(root, plan, findings);
  if (root["load.sweep"].is_set()) {
    read_sweep(root.at("load"), plan.load, findings);
  } else if (has_only_accuracy(root)) {
    plan.load.stages.emplace_back();
  } else {
    read_stages(root.at("load").at("stages"), plan, findings);
  }
  if (data_is_sound()) fit_data_to_api(root, plan, findings);
}

// A section with a refused value is not read, since what follows from that value would only mislead.
Plan read_plan(Node& root, WallTime now, Findings& findings) {
  const auto is_sound = [&](std::string_view section) { return !root[section].faulty; };
  Plan plan;
  if (is_sound("api")) read_api(root.at("api"), plan, findings);
  if (is_sound("server")) read_server(root.at("server"), plan, findings);
  if (is_sound("api") && is_sound("server") && root["server"].is_set()) {
    fit_body_to_server(root, plan, findings);
    read_structured_output(root, plan, findings);
  }
  if (is_sound("predict")) read_predict(root["predict"], plan, findings);
  if (is_sound("tokenizer")) read_tokenizer(root["tokenizer"], plan, findings);
  if (is_sound("load")) read_load_and_data(root, now, plan, findings);
  if (is_sound("load") && is_sound("circuit_breakers")) {
    read_circuit_breakers(root["circuit_breakers"], root["load.circuit_breakers"], plan, findings);
  }
  if (is_sound("report")) read_report(root.at("report"), plan, findings);
  if (is_sound("metrics")) read_metrics(root["metrics"], root["report"], plan, findings);
  if (is_sound("storage")) read_storage(root.at("storage"), now, plan, findings);
  if (is_sound("accuracy") && is_sound("api")) read_accuracy(root, plan, findings);
  return plan;
}

}  // namespace

const Setting& schema() {
  static const Setting root =
      block("", "",
            {api_section(), data_section(), load_section(), metrics_section(), report_section(),
             storage_section(), server_section(), tokenizer_section(), circuit_breakers_section(),
             accuracy_section(), predict_section(), study_section()});
  return root;
}

Config load(const Sources& sources, Findings& findings) {
  // Not an initializer list: if that throws, GCC 12 destroys the plan's defaults twice.
  Config config;
  findings.refuses_unused = sources.refuse_unknown_keys;
  config.settings = merge_sources(sources, findings);
  check_values(config.settings, schema(), sources.refuse_unknown_keys, findings);
  check_conditions(config.settings, schema(), findings);
  config.plan = read_plan(config.settings, sources.now, findings);
  for (std::string& secret : take_secrets(config.settings, schema(), findings)) {
    config.plan.secrets.push_back(std::move(secret));
  }
  findings.raise();
  config.settings.erase("study");
  return config;
}

std::string saved_yaml(Node settings, const Plan& resolved) {
  settings.at("load").at("base_seed").assign(integer_node(static_cast<std::int64_t>(resolved.seed)));
  if (!resolved.server.model.empty())
    settings.at("server").at("model_name").assign(text_node(resolved.server.model));
  if (const auto& fleet = resolved.fleet) {
    Node& predict = settings.at("predict");
    predict.at("profile").assign(text_node(fleet->profile));
    predict.at("replicas").assign(integer_node(fleet->replicas));
    if (fleet->hourly_price) predict.at("hourly_price").assign(number_node(*fleet->hourly_price));
  }
  return to_yaml(settings);
}

Plan plan_of(Config loaded, bool strict) {
  loaded.plan.strict = strict;
  // Shared, since a plan is often copied.
  loaded.plan.saved_config = [settings = std::make_shared<Node>(std::move(loaded.settings))](
                                 const Plan& resolved) { return saved_yaml(*settings, resolved); };
  return std::move(loaded.plan);
}

}  // namespace inferometer::config
