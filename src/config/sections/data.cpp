#include <filesystem>
#include <utility>

#include "config/sections/sections.hpp"

namespace inferometer::config {

Setting data_section() {
  const auto for_own_type = [](Setting setting) {
    const std::string_view type = setting.key;
    return std::move(setting).used_with("type", {type}).unbuilt();
  };
  std::vector<Setting> keys{
      choice("type",
             "`mock` is a short numbered prompt; `random` is random tokens of an exact length, "
             "and is the default for a trace replay.",
             words_of<DataType>())
          .unbuilt({"otel_trace_replay", "weka_trace_replay", "conversation_replay", "synthetic_agentic"})
          .defaults_to("mock"),
      distribution("input_distribution", "Prompt lengths in tokens."),
      distribution("output_distribution", "Reply lengths in tokens."),
      trace_block("A trace whose rows give the lengths. In a replay of `random` data without "
                  "distributions, it is `load.trace`.")
          .used_with("type", {"random"}),
      for_own_type(otel_trace_replay_block()),
      for_own_type(weka_trace_replay_block()),
      for_own_type(conversation_replay_block()),
      for_own_type(synthetic_agentic_block()),
      boolean("use_chat_template", "Wraps each prompt in the model's chat template.")
          .defaults_to("false")
          .unbuilt(),
      choice("overflow",
             "For requests that cannot fit the context length: stop before the run, shorten them, "
             "leave them out, or send them anyway.",
             words_of<Overflow>())
          .defaults_to("error"),
  };
  for (const auto& more : {generated_keys(), dataset_keys()})
    keys.insert(keys.end(), more.begin(), more.end());
  return block("data", "What the requests say, and how long they are.", std::move(keys)).always();
}

namespace {

bool same_file(const TracePlan& a, const TracePlan& b) {
  return std::filesystem::path{a.file}.lexically_normal() == std::filesystem::path{b.file}.lexically_normal();
}

// Row N's lengths must go out at row N's time, so one file has one window.
std::optional<TracePlan> read_length_trace(const Node& data, const Plan& plan, Findings& findings) {
  const auto& replayed = plan.load.trace;
  auto own = read_trace(data["trace"], findings);
  if (!own) {
    const bool has_distribution = data["input_distribution"].is_set() || data["output_distribution"].is_set();
    return plan.data.type == DataType::random && !has_distribution ? replayed : std::nullopt;
  }
  if (!replayed || !same_file(*own, *replayed)) return own;
  if ((own->start != Duration{} && own->start != replayed->start) ||
      (own->duration && own->duration != replayed->duration)) {
    findings.refuse(data["trace"], "has another window than load.trace, which names the same file",
                    "write start and duration in load.trace alone");
  }
  return replayed;
}

std::optional<Distribution> read_lengths(Node& node, const Plan& plan, Findings& findings) {
  if (plan.data.trace) findings.drop(node, "beside data.trace, which gives the lengths");
  auto lengths = read_distribution(node, findings);
  if (plan.data.type != DataType::random) return lengths;
  if (lengths) {
    lengths->lognormal_from_min = true;
  } else if (!plan.data.trace && (plan.load.type != LoadType::trace_replay || plan.load.trace)) {
    findings.refuse(node, "is needed for random data",
                    "give both distributions (or --input-len and --output-len), or neither and a trace");
  }
  return lengths;
}

}  // namespace

void imply_data_type(Node& root) {
  const bool data_is_block = !root["data"].written || root["data"].is_map();
  if (root["load.type"].text == "trace_replay" && data_is_block && !root["data.type"].written) {
    root.reach("data.type", root.origin).assign(text_node("random"));
  }
}

void read_data(Node& data, Plan& plan, Findings& findings) {
  plan.data.type = from_name<DataType>(data["type"].text).value();
  plan.data.overflow = from_name<Overflow>(data["overflow"].text).value();
  plan.data.trace = read_length_trace(data, plan, findings);
  plan.data.input_length = read_lengths(data.at("input_distribution"), plan, findings);
  plan.data.output_length = read_lengths(data.at("output_distribution"), plan, findings);
  read_generated(data, plan, findings);
  read_dataset(data, plan, findings);
}

}  // namespace inferometer::config
