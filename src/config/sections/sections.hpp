#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "config/findings.hpp"
#include "config/node.hpp"
#include "config/setting.hpp"
#include "model/plan.hpp"

// Each section's file has its table of settings, and the function that reads its checked tree into the plan.
// A reader also leaves the tree as it should be saved: what it resolved is filled in, and what had no
// effect is cleared.
namespace inferometer::config {

Setting api_section();
void read_api(Node& api, Plan& plan, Findings& findings);

Setting server_section();
void read_server(Node& server, Plan& plan, Findings& findings);  // After the API.

// After both: checks the settings that shape a body against what the API and the server take.
void fit_body_to_server(Node& root, Plan& plan, Findings& findings);
void imply_audio(Node& root);  // Before the check: the default clip, for an API that takes one.
void fit_data_to_api(Node& root, Plan& plan, Findings& findings);  // After the stages.

Setting structured_output_block();
void read_structured_output(Node& root, Plan& plan, Findings& findings);  // After the body is fitted.
void check_schema_column(const Node& root, const Plan& plan, Findings& findings);  // After the data.

Setting predict_section();
void imply_predicted_server(Node& root);  // Before the everyday flags.
void read_predict(const Node& predict, Plan& plan, Findings& findings);

Setting tokenizer_section();
void read_tokenizer(const Node& tokenizer, Plan& plan, Findings& findings);

Setting load_section();
void read_load(Node& load, WallTime now, Plan& plan, Findings& findings);
void read_sweep(Node& load, LoadPlan& plan, Findings& findings);  // In place of the stages.

std::vector<Setting> fault_keys();
void read_faults(const Node& load, LoadPlan& plan);

Setting data_section();
void read_data(Node& data, const Node& load, Plan& plan, Findings& findings);  // After the load.

// The keys of a data block that belong to some data types. Each reader is called for every type, once the
// type and the lengths are in `plan.data`.
std::vector<Setting> dataset_keys();
void read_dataset(Node& data, Plan& plan, Findings& findings);
std::vector<Setting> generated_keys();
void read_generated(Node& data, Plan& plan, Findings& findings);

Setting multi_turn_setting();
void read_conversations(Node& data, Plan& plan, Findings& findings);  // After the other two.
void check_sessions(Node& root, Plan& plan, Findings& findings);      // After the data.

// One of a workload's two length distributions, or a stage's.
std::optional<Distribution> read_length_distribution(Node& node, const DataPlan& data, Findings& findings);

Setting stages_setting();
void read_stages(Node& stages, Plan& plan, Findings& findings);  // After the data.

Setting report_section();
void read_report(const Node& report, Plan& plan, Findings& findings);

Setting study_section();  // config/study.hpp reads it.

Setting storage_section();
void read_storage(Node& storage, WallTime now, Plan& plan, Findings& findings);

Setting metrics_section();
void read_metrics(const Node& metrics, const Node& report, Plan& plan, Findings& findings);

Setting circuit_breakers_section();
void read_circuit_breakers(const Node& breakers, const Node& obeyed, Plan& plan, Findings& findings);

Setting accuracy_section();

// Whether the config has accuracy datasets and no load of its own.
bool has_only_accuracy(const Node& root);

void read_accuracy(Node& root, Plan& plan, Findings& findings);  // After every other section.

// The checks of `api.extra_body`.
void check_extra_body(const Node& extra, const Plan& plan, Findings& findings);

// Blocks that several sections hold.

Setting distribution(std::string_view key, std::string_view help);
Node distribution_from(const Node& formula);
std::optional<Distribution> read_distribution(Node& node, Findings& findings);
std::optional<Distribution> read_wait(Node& node, Findings& findings);  // Seconds, as microseconds.
Distribution fixed_at(std::int64_t value);
void fold_variance(Node& node, Findings& findings);  // Into `std_dev`.

Setting trace_block(std::string_view help);
Setting timed_trace_block();
std::optional<TracePlan> read_trace(const Node& trace, Findings& findings);

Setting number_or_distribution(std::string_view key, std::string_view help);
std::optional<Distribution> read_number_or_distribution(Node& node, Findings& findings);

Setting media_block(std::string_view help);
Setting insertion_point();
InsertionPoint read_insertion_point(Node& node, Findings& findings);  // A null is anywhere.
std::optional<MediaPlan> read_media(Node& media, const Plan& plan, Findings& findings);

Setting conversation_replay_block();
Setting otel_trace_replay_block();
Setting weka_trace_replay_block();
Setting synthetic_agentic_block();
Setting request_log_block();
void read_request_log(Node& data, Plan& plan, Findings& findings);        // For every data type.
void read_recorded_sessions(Node& data, Plan& plan, Findings& findings);  // For every data type.
void read_agents(Node& block, SessionsPlan& sessions, Findings& findings);

void check_header_name(const Node& node, std::string_view name, Findings& findings);
std::string read_header_name(const Node& name, Findings& findings);
// Refuses text that would break out of an HTTP header, and returns it without the spaces around it.
std::string read_header_value(const Node& node, Findings& findings);

}  // namespace inferometer::config
