#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/text.hpp"
#include "config/sections/sections.hpp"
#include "expr/lambda/filter.hpp"

namespace inferometer::config {
namespace {

std::map<std::string, std::string> entries_of(const Node& map) {
  std::map<std::string, std::string> entries;
  for (const Node& entry : map.children) {
    if (entry.is_set()) entries[entry.key] = entry.text;
  }
  return entries;
}

// It is no mistake: inference-perf needs it, and it changes no request.
void drop_python_key(Node& node, std::string_view reason, Findings& findings) {
  if (node.is_set()) findings.warn(node, fmt::format("has no effect {}", reason));
  node.clear();
}

void read_hub_dataset(Node& dataset, bool is_otel, RecordedSessionsPlan& plan, Findings& findings) {
  plan.hub_dataset = dataset.is_map() ? dataset["path"].text : dataset.text;
  if (plan.hub_dataset.empty())
    findings.refuse(dataset, "names no dataset", "write OWNER/NAME, or {path: OWNER/NAME}");
  for (Node& option : dataset.children) {
    option.path = join_path(dataset.path, shown_key(option.key));
    if (option.key == "path" || !option.is_set()) continue;
    const bool chooses_files = option.key == "revision" || option.key == "data_files" ||
                               option.key == "data_dir" ||
                               (is_otel && (option.key == "split" || option.key == "name"));
    const Node& value =
        option.kind == Node::Kind::list && option.children.size() == 1 ? option.children.front() : option;
    constexpr auto of_python = name_list("token", "cache_dir", "streaming", "num_proc", "trust_remote_code");
    if (std::ranges::count(of_python, option.key) > 0) {
      drop_python_key(option, option.key == "token" ? "here; set HF_TOKEN" : "here", findings);
    } else if (!chooses_files) {
      findings.drop(option, "on which files are read");
    } else if (value.is_scalar()) {
      plan.hub_options[option.key] = value.text;
    } else {
      findings.refuse(option, "must be one name or glob",
                      "trace_files takes several, as hf://datasets/OWNER/NAME/PATH");
    }
  }
}

void read_input(Node& block, bool is_otel, RecordedSessionsPlan& plan, Findings& findings) {
  plan.directory = block["trace_directory"].text;
  for (const Node& file : block["trace_files"].children) plan.files.push_back(file.text);
  const bool is_on_hub = block["hf_dataset_path"].is_set();
  if (is_on_hub) read_hub_dataset(block.at("hf_dataset_path"), is_otel, plan, findings);
  if (std::ranges::count(std::array{!plan.directory.empty(), !plan.files.empty(), is_on_hub}, true) != 1)
    findings.refuse(block, "needs exactly one of trace_directory, trace_files and hf_dataset_path");
  plan.skip_invalid_files = block["skip_invalid_files"].is_true();
  plan.filter = trim(block["filter"].text);
  try {
    if (!plan.filter.empty()) expr::lambda::Filter{plan.filter};
  } catch (const Error& error) {
    findings.refuse(block["filter"], "is not a filter: " + error.diagnostics().front().problem,
                    "write one such as \"lambda x: x.get('max_tokens', 0) < 9000\"");
  }
}

void read_models(const Node& block, RecordedSessionsPlan& plan, Findings& findings) {
  const Node& name = block["static_model_name"];
  plan.model_mapping = entries_of(block["model_mapping"]);
  if (block["use_static_model"].is_true()) {
    plan.static_model = name.text;
    if (name.text.empty()) findings.refuse(name, "is needed when use_static_model is true");
    if (!plan.model_mapping.empty())
      findings.warn(block["model_mapping"], "has no effect when use_static_model is true");
  } else if (!name.text.empty() && plan.model_mapping.empty()) {
    findings.refuse(name, "applies only when use_static_model is true", "set that, or remove this");
  } else if (!name.text.empty()) {
    findings.unused_unless_saved(name, "has no effect unless use_static_model is true");
  }
}

void read_tool_use(const Node& block, RecordedSessionsPlan& plan) {
  plan.widen_tool_calls = block["override_tool_call_max_tokens"].is_true();
  plan.tool_choice = from_name<ToolChoiceMode>(block["tool_choice_mode"].text).value();
}

void read_otel(const Node& block, RecordedSessionsPlan& plan, Findings& findings) {
  plan.include_errors = block["include_errors"].is_true();
  read_tool_use(block, plan);
  plan.attribute_headers = entries_of(block["attribute_to_header_map"]);
  plan.attribute_labels = entries_of(block["attribute_to_label_map"]);
  for (const Node& entry : block["attribute_to_header_map"].children) {
    if (entry.is_set()) check_header_name(entry, entry.text, findings);
  }
}

void read_weka(Node& block, RecordedSessionsPlan& plan, Findings& findings) {
  if (const double cap = block["trace_idle_gap_cap_seconds"].number(); cap > 0)
    plan.idle_gap_cap = from_seconds(std::min(cap, max_seconds));
  plan.ignore_delays = block["ignore_trace_delays"].is_true();
  plan.think_time_only = block["use_think_time_only"].is_true();
  if (plan.ignore_delays && plan.think_time_only)
    findings.unused_unless_saved(block["use_think_time_only"],
                                 "has no effect when ignore_trace_delays is true");
  plan.default_block_size = block["default_block_size"].integer();
  plan.hub_entries = static_cast<std::uint64_t>(block["num_dataset_entries"].integer());
  if (plan.hub_dataset.empty() && plan.hub_entries != RecordedSessionsPlan{}.hub_entries)
    findings.unused_unless_saved(block["num_dataset_entries"], "has no effect without hf_dataset_path");
  drop_python_key(block.at("datagen_workers"), "here, as each session is made when its turn nears", findings);
  for (const char* key : {"include_errors", "override_tool_call_max_tokens"}) {
    if (!block[key].is_true())
      findings.unused_unless_saved(block[key],
                                   "has no effect, as Weka traces record no errors or tool calls");
  }
  if (block["tool_choice_mode"].text != "force_recorded")
    findings.unused_unless_saved(block["tool_choice_mode"],
                                 "has no effect, as Weka traces record no tool calls");
}

}  // namespace

void read_recorded_sessions(Node& data, Plan& plan, Findings& findings) {
  const bool is_otel = plan.data.type == DataType::otel_trace_replay;
  const bool is_generated = plan.data.type == DataType::synthetic_agentic;
  if (!traits_of(plan.data.type).only_sessions) return;
  if (!takes_messages(plan.api.type)) {
    findings.refuse(data["type"],
                    fmt::format("{} holds chats, which api.type {} cannot send", data["type"].text,
                                name_of(plan.api.type)),
                    "set api.type: chat");
  }
  if (plan.load.type != LoadType::trace_session_replay)
    findings.refuse(data["type"], data["type"].text + " needs load.type trace_session_replay");
  if (plan.data.overflow == Overflow::skip) {
    findings.refuse(
        data["overflow"], "cannot skip a call, which later ones build on",
        is_generated ? "remove it to slide the history within the context length"
                     : "leave out long sessions with a filter such as \"lambda x: x['max_tokens'] < 9000\"");
  }
  for (const char* key : {"input_distribution", "output_distribution"})
    findings.drop(data.at(key), fmt::format("on {} sessions, which have their own lengths",
                                            is_generated ? "generated" : "recorded"));
  plan.data.input_length = plan.data.output_length = std::nullopt;
  SessionsPlan& sessions = plan.data.sessions.emplace();
  Node& block = data.at(name_of(plan.data.type));
  if (!block.is_set()) {
    findings.refuse(block, "is needed for this data type",
                    is_generated ? "give num_sessions, input_tokens_per_turn and output_tokens_per_turn"
                                 : "such as {trace_directory: traces}");
    return;
  }
  RecordedSessionsPlan& recorded = sessions.recorded;
  if (!is_generated) read_input(block, is_otel, recorded, findings);
  read_models(block, recorded, findings);
  if (const auto target = block["duplicate_sessions_target"].optional_integer())
    recorded.duplicate_to = *target;
  recorded.mark_sessions = block["inject_random_session_id"].is_true();
  recorded.default_max_tokens = block["default_max_tokens"].integer();
  recorded.max_wait = from_seconds(std::min(block["max_wait_ms"].number() / 1000, max_seconds));
  if (block["disable_output_substitution"].is_true()) sessions.history = History::recorded;
  sessions.bad_tool_calls = from_name<BadToolCalls>(block["bad_tool_call_handling"].text).value();
  if (const Duration limit = block["predecessor_wait_timeout_sec"].seconds(); limit > 0s)
    sessions.predecessor_timeout = limit;
  if (is_generated) {
    read_tool_use(block, recorded);
    read_agents(block, sessions, findings);
  } else if (is_otel) {
    read_otel(block, recorded, findings);
  } else {
    read_weka(block, recorded, findings);
  }
}

}  // namespace inferometer::config
