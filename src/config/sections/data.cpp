#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "config/check.hpp"
#include "config/sections/sections.hpp"

namespace inferometer::config {

namespace {

// The keys of `data`, and of each workload in its mix.
std::vector<Setting> workload_keys() {
  const auto for_own_type = [](Setting setting) {
    const std::string_view type = setting.key;
    return std::move(setting).used_with("type", {type});
  };
  std::vector<Setting> keys{
      choice(
          "type",
          "`random` is random tokens of an exact length; `mock` is inference-perf's short numbered prompt.",
          words_of<DataType>())
          .defaults_to("random"),
      distribution("input_distribution",
                   "Prompt lengths in tokens. Unset, for `random` data: a trace's, or 128."),
      distribution("output_distribution",
                   "Reply lengths in tokens. Unset, for `random` data: a trace's, or 64."),
      trace_block(
          "A trace whose rows give the lengths that no distribution gives, or a request log. In a replay, "
          "it is `load.trace`.")
          .used_with("type", {"random", "request_log"}),
      for_own_type(request_log_block()),
      for_own_type(otel_trace_replay_block()),
      for_own_type(weka_trace_replay_block()),
      for_own_type(conversation_replay_block()),
      for_own_type(synthetic_agentic_block()),
      boolean(
          "use_chat_template",
          "Counts the model's chat template in each prompt's length. For completions, it also renders it.")
          .defaults_to("false"),
      boolean("salt",
              "Starts each prompt with unique text, so that repeated prompts miss the server's prefix cache.")
          .defaults_to("false"),
      choice("overflow",
             "For requests that cannot fit the context length: stop before the run, shorten them, "
             "leave them out, or send them anyway. `send` also lengthens a drawn prompt that is too short to "
             "make.",
             words_of<Overflow>())
          .defaults_to("error"),
      boolean("send_token_ids", "Sends each prompt as token ids, and not as text.")
          .needs("api.type", {"completion", "sglang_generate", "embeddings"}),
      multi_turn_setting(),
  };
  for (const auto& more : {generated_keys(), dataset_keys()})
    keys.insert(keys.end(), more.begin(), more.end());
  return keys;
}

bool makes_up_text(DataType type) { return traits_of(type).draws_lengths && traits_of(type).follows_seed; }

// A dataset's rows are filtered only by the bounds that are written. A uniform draw needs both.
void open_filter(Node& node, Distribution& lengths) {
  if (lengths.type == Distribution::Type::uniform && node.key == "output_distribution") return;
  if (!node["min"].written) lengths.min = std::min<std::int64_t>(lengths.min, 1);
  if (!node["max"].written) lengths.max = 1'000'000'000;
  node.at("min").assign(integer_node(lengths.min));
  node.at("max").assign(integer_node(lengths.max));
  if (lengths.type == Distribution::Type::uniform) node.at("mean").assign(number_node(0));
}

bool same_file(const TracePlan& a, const TracePlan& b) {
  return std::filesystem::path{a.file}.lexically_normal() == std::filesystem::path{b.file}.lexically_normal();
}

// Row N's lengths must go out at row N's time, so one file has one window.
std::optional<TracePlan> read_length_trace(const Node& data, const Node& replayed_node, const Plan& plan,
                                           Findings& findings) {
  const auto& replayed = plan.load.trace;
  auto own = read_trace(data["trace"], findings);
  const bool follows_trace = plan.data.type == DataType::random || plan.data.type == DataType::request_log;
  if (!own) return follows_trace ? replayed : std::nullopt;
  if (!replayed || !same_file(*own, *replayed)) return own;
  if ((own->start != Duration{} && own->start != replayed->start) ||
      (own->duration && own->duration != replayed->duration)) {
    findings.refuse(data["trace"], "has another window than load.trace, which names the same file",
                    "write start and duration in load.trace alone");
  }
  const auto has_own = [&](const char* key) {
    return data["trace"][key].is_set() && !same_value(data["trace"][key], replayed_node[key]) &&
           (replayed_node[key].is_set() || data["trace"][key].text != "AzurePublicDataset");
  };
  if (std::ranges::any_of(std::array{"format", "columns", "time_unit", "block_size"}, has_own)) {
    findings.refuse(data["trace"], "reads the file otherwise than load.trace, which names the same one",
                    "write format, columns, time_unit and block_size in load.trace alone");
  }
  return replayed;
}

// A distribution takes the place of a trace's prompt lengths, or of its reply lengths.
void choose_traced_lengths(const Node& data, const Node& load, Plan& plan, Findings& findings) {
  const auto in_a_stage = [&](std::string_view key) {
    return std::ranges::any_of(load["stages"].children,
                               [&](const Node& stage) { return stage[key].is_set(); });
  };
  const bool generates = traits_of(plan.api.type).generates();
  const bool draws_inputs =
      data["input_distribution"].is_set() || traits_of(plan.api.type).prompt == PromptForm::audio;
  const bool draws_outputs =
      data["output_distribution"].is_set() || in_a_stage("output_distribution") || !generates;
  // A request log still gives the routes and models.
  const bool draws_both = draws_inputs && draws_outputs && plan.data.type != DataType::request_log;
  if (!data["trace"].is_set() && (draws_both || in_a_stage("input_distribution"))) return;
  std::optional<TracePlan>& trace = plan.data.trace = read_length_trace(data, load["trace"], plan, findings);
  if (!trace) return;
  trace->uses_inputs = draws_both || !draws_inputs;
  trace->uses_outputs = generates && (draws_both || !draws_outputs);
}

std::optional<Distribution> read_lengths(Node& node, const Node& stages, const Plan& plan,
                                         Findings& findings) {
  const bool is_input = node.key == "input_distribution";
  if (plan.data.trace && (is_input ? plan.data.trace->uses_inputs : plan.data.trace->uses_outputs))
    findings.drop(node, "beside data.trace, which gives the lengths");
  const auto has_own = [&](const Node& stage) { return stage[node.key].is_set(); };
  const bool stages_have_theirs = !stages.children.empty() && std::ranges::all_of(stages.children, has_own);
  const bool has_trace = plan.data.trace || (plan.load.type == LoadType::trace_replay && !plan.load.trace);
  const ApiTraits& api = traits_of(plan.api.type);
  const bool is_used = is_input ? api.prompt != PromptForm::audio : api.generates();
  if (is_used && makes_up_text(plan.data.type) && !node.is_set() && !stages_have_theirs && !has_trace) {
    if (plan.data.type == DataType::synthetic)
      findings.refuse(node, "is needed for synthetic data",
                      "give both distributions, or --input-len and --output-len");
    node.assign(
        default_of(distribution(node.key, "")
                       .defaults_to(is_input ? "{type: fixed, mean: 128}" : "{type: fixed, mean: 64}")));
  }
  return read_length_distribution(node, plan.data, findings);
}

void read_bad_rows(Node& data, bool has_rows, Plan& plan, Findings& findings) {
  if (data["bad_rows"].text != name_of(BadRows::skip)) return;
  if (has_rows) {
    plan.data.dataset.bad_rows = BadRows::skip;
  } else {
    findings.drop(data.at("bad_rows"), "without a dataset or a trace");
    data.at("bad_rows").assign(text_node(std::string{name_of(BadRows::error)}));
  }
}

void read_workload(Node& data, const Node& load, bool in_mix, Plan& plan, Findings& findings) {
  const Node& stages = load["stages"];
  plan.data.type = from_name<DataType>(data["type"].text).value();
  plan.data.overflow = from_name<Overflow>(data["overflow"].text).value();
  plan.data.use_chat_template = data["use_chat_template"].is_true();
  plan.data.salt = data["salt"].is_true();
  plan.data.send_token_ids = data["send_token_ids"].is_true();
  plan.data.dataset.resize = data["resize"].is_true();
  if (in_mix && data["trace"].is_set()) {
    findings.refuse(data["trace"], "cannot be part of a mix, as its rows set the number of requests");
  } else if (!in_mix) {
    choose_traced_lengths(data, load, plan, findings);
  }
  plan.data.input_length = read_lengths(data.at("input_distribution"), stages, plan, findings);
  plan.data.output_length = read_lengths(data.at("output_distribution"), stages, plan, findings);
  read_request_log(data, plan, findings);
  read_generated(data, plan, findings);
  read_dataset(data, plan, findings);
  const bool has_trace = !in_mix && (plan.load.trace || plan.data.trace);
  read_bad_rows(data, has_trace || traits_of(plan.data.type).is_dataset, plan, findings);
  read_conversations(data, plan, findings);
  read_recorded_sessions(data, plan, findings);
  // Sessions make their turns in a way of their own.
  for (const char* key : {"send_token_ids", "resize", "max_total_tokens", "shared_prefix.one_message",
                          "shared_prefix.in_order", "shared_prefix.zipf_alpha"}) {
    if (plan.data.sessions && data[key].is_set()) findings.refuse(data[key], "does not apply to sessions");
  }
  if (plan.load.single_pass && (in_mix || plan.data.sessions))
    findings.refuse(load.is_set() ? load["single_pass"] : data,
                    "cannot go with sessions or a mix in a single pass");
  if (in_mix && plan.data.sessions)
    findings.refuse(data["type"], "has sessions, which cannot be part of a mix");
}

// Beside a mix, only the keys that suit any data type apply, as defaults for its workloads.
void share_with_mix(Node& data, bool has_trace, Findings& findings) {
  for (const Setting& setting : workload_keys()) {
    const Node& value = data[setting.key];
    const bool is_filler = setting.key == "type" && value.text == "mock";  // As saved configs have it.
    if (!value.written || is_filler || same_value(value, default_of(setting))) continue;
    if (setting.key == "bad_rows" && has_trace) continue;
    if (setting.key != "overflow" && setting.key != "salt" && setting.key != "use_chat_template") {
      findings.refuse(value, "cannot stand beside data.mix", "move it into a workload of the mix");
      continue;
    }
    for (Node& workload : data.at("mix").children) {
      if (!workload[setting.key].written) workload.at(setting.key).assign(value);
    }
  }
}

void read_mix(Node& data, Plan& plan, Findings& findings) {
  share_with_mix(data, plan.load.trace.has_value(), findings);
  std::vector<DataPlan> mix;
  for (Node& workload : data.at("mix").children) {
    plan.data = {};
    read_workload(workload, {}, true, plan, findings);
    plan.data.label = workload["label"].text;
    plan.data.weight = workload["weight"].number();
    if (plan.data.label.empty() || std::ranges::count(mix, plan.data.label, &DataPlan::label) > 0) {
      findings.refuse(workload["label"], "is empty or repeated", "give each workload a label of its own");
    }
    mix.push_back(plan.data);
  }
  plan.data = {};
  plan.data.mix = std::move(mix);
  if (plan.load.trace) read_bad_rows(data, true, plan, findings);
}

}  // namespace

Setting data_section() {
  std::vector<Setting> keys = workload_keys();
  std::vector<Setting> in_mix = keys;
  for (Setting& key : in_mix) key.is_listed = false;
  in_mix.insert(in_mix.begin(), {text("label", "Its name in the reports.").required(),
                                 number("weight", "Its share of the requests, relative to the others'.")
                                     .above(0)
                                     .at_most(1e9)
                                     .defaults_to("1")});
  keys.push_back(list_of(
      block("mix", "Several workloads at once, each with a `label`, a `weight` and the keys of `data`.",
            std::move(in_mix))));
  return block("data", "What the requests say, and how long they are.", std::move(keys)).always();
}

std::optional<Distribution> read_length_distribution(Node& node, const DataPlan& data, Findings& findings) {
  if (!node.is_set()) return std::nullopt;
  // A filter may have a min alone, above the default mean and max.
  Node& mean = node.at("mean");
  const bool filters = traits_of(data.type).is_dataset && !data.dataset.resize;
  if (filters && !mean.written && !node["max"].written && node["min"].number() > mean.number()) {
    mean.assign(number_node(node["min"].number()));
    mean.written = true;
  }
  auto lengths = read_distribution(node, findings);
  lengths->lognormal_from_min = makes_up_text(data.type);
  if (filters && lengths->type != Distribution::Type::fixed) open_filter(node, *lengths);
  return lengths;
}

void read_data(Node& data, const Node& load, Plan& plan, Findings& findings) {
  if (data["mix"].children.empty()) {
    read_workload(data, load, false, plan, findings);
  } else {
    read_mix(data, plan, findings);
  }
  if (std::optional<TracePlan>& times = plan.load.trace) {
    const bool gives_lengths = plan.data.trace && same_file(*plan.data.trace, *times);
    times->uses_inputs = gives_lengths && plan.data.trace->uses_inputs;
    times->uses_outputs = gives_lengths && plan.data.trace->uses_outputs;
    times->is_request_log = gives_lengths && plan.data.trace->is_request_log;
    if (gives_lengths) times->apis = plan.data.trace->apis;
  }
}

}  // namespace inferometer::config
