#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "compat/endpoints/config/config.hpp"
#include "compat/endpoints/data/indexed.hpp"

// Each block's file has its table of settings, and the function that reads its checked tree into the plan.
// They are read in this order, and leave the tree as it should be saved.
namespace inferometer::compat::endpoints {

constexpr double most_requests = 1e12;

std::vector<Setting> run_keys();
Setting service_timeout_key();
Setting early_stopping_block();
Mode read_test_type(Node& root, std::optional<Mode> asked, Findings& findings);
std::string_view load_kind(const Node& root);  // "offline", "online" or "eval".

Setting submission_block();
void read_submission(Node& root, Findings& findings);

Setting endpoint_block();
void read_endpoint(const Node& endpoint, Plan& plan, Findings& findings);

Setting model_block();
Setting generation_override_block();
void read_model(Node& root, Plan& plan, Findings& findings);

// What the requests of one dataset ask for.
struct Generation {
  std::int64_t max_tokens = 0;
  std::string extra_body;  // As `ApiPlan::extra_body`.
};
Generation read_generation(const Node& model, const Node& dataset, ApiType api, Findings& findings);

Setting runtime_block();
void read_runtime(Node& root, Plan& plan, Findings& findings);

Setting load_pattern_block();
void read_load_pattern(const Node& root, Plan& plan, Findings& findings);

Setting warmup_block();
void read_warmup(Node& root, Plan& plan, Findings& findings);

Setting drain_block();
void read_drain(const Node& drain, Plan& plan, Findings& findings);

Setting client_block();
void read_client(const Node& client, Plan& plan, Findings& findings);

Setting profiling_block();
void read_profiling(const Node& profiling, Plan& plan, Findings& findings);

Setting datasets_list();
void read_datasets(Node& root, Mode mode, Plan& plan, Findings& findings);
// Where one dataset's rows come from. It has no order and no output limit yet.
IndexedDataPlan read_row_source(Node& dataset, Findings& findings);
std::vector<Setting> preset_keys();
// False unless it is one that endpoints knows by its name.
bool read_preset(Node& dataset, IndexedDataPlan& rows, Findings& findings);

constexpr std::string_view inline_scorer = "agentic_inference_inline";
Setting agentic_block();
void read_agentic(Node& root, Plan& plan, Findings& findings);

Setting audit_block();
std::optional<Audit> read_audit(const Node& root, Mode mode, Findings& findings);

void read_results(const Node& settings, Plan& plan);

void read_run(Node& root, const Sources& sources, Plan& plan, Findings& findings);

// These are for any block.

// A seed may be too large for an `integer`, so it is declared as text, and becomes a number when it is read.
Setting seed_key(std::string_view key, std::string_view help);
Seed read_seed(Node& node, Findings& findings);

// The help of a key that only tunes endpoints' Python processes.
constexpr std::string_view tunes_python =
    "Tunes mlcommons/endpoints' Python processes; nothing here needs it.";
// Notes each key of `block` with that help that is set to other than its default.
void note_python_keys(const Node& block, const Setting& declared, Findings& findings);
// Warns of a key that is set, though mlcommons/endpoints reads it nowhere.
void warn_unread(const Node& node, std::string hint, Findings& findings);

}  // namespace inferometer::compat::endpoints
