#include "compat/endpoints/config/config.hpp"

#include <utility>

#include "compat/endpoints/config/blocks/blocks.hpp"
#include "compat/endpoints/config/dataset_argument.hpp"
#include "config/check.hpp"
#include "config/secrets.hpp"
#include "config/writer.hpp"
#include "config/yaml_reader.hpp"

namespace inferometer::compat::endpoints {
namespace {

Node merge_sources(const Sources& sources, Findings& findings) {
  Node root{.kind = Node::Kind::map};
  if (sources.file) {
    const Origin origin{.source = sources.file->name};
    root = read_yaml(sources.file->bytes, origin, findings);
    if (!root.is_map()) {
      throw Error{origin.diagnostic(R"(a config must be a block of keys, such as "type:" and "datasets:")",
                                    "inferometer init offline writes one to start from")};
    }
    if (!root["type"].is_set() && (root["load"].is_set() || root["server"].is_set())) {
      throw Error{origin.diagnostic("this config is in inference-perf's schema, not mlcommons/endpoints'",
                                    "run it with inferometer -c FILE")};
    }
    root.origin = origin;
    expand_variables(root, sources.variables, findings);
    findings.raise();
  }
  if (sources.flags.is_map()) {
    const Origin of_file = root.origin;
    merge(root, sources.flags);
    root.origin = of_file;
  }
  if (Node* datasets = root.find("datasets")) {
    for (Node& dataset : datasets->children) {
      if (dataset.kind == Node::Kind::text) dataset.assign(read_dataset_argument(dataset, findings));
    }
  }
  return root;
}

// Nothing is read while a value is refused, since what follows from that value would only mislead.
void read_plan(const Sources& sources, Config& config, Findings& findings) {
  Node& root = config.settings;
  Plan& plan = config.plan;
  if (root.faulty) return;
  config.mode = read_test_type(root, sources.mode, findings);
  read_submission(root, findings);
  read_endpoint(root["endpoint_config"], plan, findings);
  read_model(root, plan, findings);
  read_runtime(root, plan, findings);
  read_load_pattern(root, plan, findings);
  read_warmup(root, plan, findings);
  read_drain(root["settings.drain"], plan, findings);
  read_client(root["settings.client"], plan, findings);
  read_profiling(root["settings.profiling"], plan, findings);
  if (sources.needs_datasets) read_datasets(root, config.mode, plan, findings);
  read_agentic(root, plan, findings);
  config.audit = read_audit(root, config.mode, findings);
  read_results(root["settings"], plan);
  read_run(root, sources, plan, findings);
}

Setting make_schema() {
  std::vector<Setting> keys = run_keys();
  keys.push_back(submission_block());
  keys.push_back(model_block());
  keys.push_back(datasets_list());
  keys.push_back(block("settings", "How the load is sent.",
                       {runtime_block(), load_pattern_block(), warmup_block(), drain_block(), client_block(),
                        profiling_block(), early_stopping_block(), service_timeout_key()})
                     .always());
  keys.push_back(endpoint_block());
  keys.push_back(audit_block());
  return block("", "", std::move(keys));
}

}  // namespace

const Setting& schema() {
  static const Setting root = make_schema();
  return root;
}

Config load(const Sources& sources, Findings& findings) {
  Config config;
  config.settings = merge_sources(sources, findings);
  check_values(config.settings, schema(), /*refuse_unknown_keys=*/true, findings);
  check_conditions(config.settings, schema(), findings);
  read_plan(sources, config, findings);
  for (std::string& secret : take_secrets(config.settings, schema(), findings))
    config.plan.secrets.push_back(std::move(secret));
  findings.raise();
  return config;
}

std::string saved_yaml(Node settings) {
  escape_variables(settings);
  return to_yaml(settings);
}

}  // namespace inferometer::compat::endpoints
