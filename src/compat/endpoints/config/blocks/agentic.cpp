#include <utility>

#include "compat/endpoints/config/blocks/blocks.hpp"
#include "compat/endpoints/data/trajectories.hpp"
#include "config/check.hpp"
#include "config/sections/sections.hpp"
#include "model/plan/accuracy.hpp"

namespace inferometer::compat::endpoints {
namespace {

bool is_graded(const Node& dataset) { return dataset["accuracy_config.eval_method"].text == inline_scorer; }

// For a dataset that is not replayed as conversations.
void refuse_agentic_keys(const Node& dataset, Findings& findings) {
  constexpr std::string_view problem =
      "applies only to the performance dataset of the load pattern agentic_inference";
  if (dataset["agentic_inference"].is_set()) findings.refuse(dataset["agentic_inference"], problem);
  if (is_graded(dataset)) findings.refuse(dataset["accuracy_config.eval_method"], problem);
}

void check_setting(Node& root, Node& dataset, const Plan& plan, Findings& findings) {
  if (plan.api.type != ApiType::chat)
    findings.refuse(root["endpoint_config.api_type"],
                    "must be openai for agentic_inference, which sends messages");
  if (indexed_of(plan.data)->random || indexed_of(plan.data)->preset)
    findings.refuse(dataset["name"], "has no conversations", "give a file as path");
  if (dataset["parser"].is_set()) findings.refuse(dataset["parser"], "does not apply to conversations");
  findings.drop(dataset.at("format"), "on conversations, whose file is known by its name and content");
  const Node& scoring = dataset["accuracy_config"];
  if (scoring["extractor"].is_set() || scoring["ground_truth"].is_set() ||
      !scoring["extras"].children.empty() || scoring["num_repeats"].optional_integer() > 1) {
    findings.refuse(scoring, "takes only eval_method here, as each reply is graded by the recorded one");
  }
  constexpr std::string_view counted =
      "under agentic_inference, where num_trajectories_to_issue sets the count";
  Node& runtime = root.at("settings").at("runtime");
  findings.drop(runtime.at("n_samples_to_issue"), counted);
  findings.drop(root.at("settings").at("load_pattern").at("target_qps"), counted);
  const Node& shortest = runtime["min_duration_ms"];
  if (shortest.text != "0" && shortest.text != runtime_block().find("min_duration_ms")->fallback)
    findings.warn(shortest, "has no effect " + std::string{counted});
}

void read_trajectories(Node& dataset, Plan& plan, Findings& findings) {
  Node& block = dataset.at("agentic_inference");
  if (!block.is_set()) block.assign(default_of(agentic_block().always()));
  auto trajectories = std::make_shared<TrajectoriesPlan>();
  trajectories->path = indexed_of(plan.data)->path;
  trajectories->max_tokens = indexed_of(plan.data)->max_tokens;
  trajectories->count = block["num_trajectories_to_issue"].optional_integer();
  for (const Node& name : block["routing_headers"].children) {
    if (name.text.empty()) findings.refuse(name, "is empty");
    trajectories->routing_headers.push_back(read_header_name(name, findings));
  }
  trajectories->salt = block["enable_salt"].is_true();
  trajectories->delays = block["inject_tool_delay"].is_true();
  trajectories->graded = is_graded(dataset);
  plan.load.request_timeout = block["turn_timeout_s"].seconds();
  plan.load.stages.front().sessions->timeout = plan.load.time_limit;
  SessionsPlan& sessions = plan.data.sessions.emplace();
  sessions.history = History::recorded;
  sessions.stops_with_first_user = block["stop_issuing_on_first_user_complete"].is_true();
  plan.data.front_end = std::move(trajectories);
}

}  // namespace

Setting agentic_block() {
  std::vector<Setting> keys{
      seconds("turn_timeout_s", "Fails a turn that takes longer, which ends its conversation.")
          .above(0)
          .defaults_to("86400"),
      boolean("inject_tool_delay", "Waits a row's `delay_seconds` before sending it.").defaults_to("false"),
      list_of(text("routing_headers", "Headers that carry the conversation's id.").required())
          .defaults_to("[X-Session-ID]"),
      integer("num_trajectories_to_issue", "Conversations to start. Unset: each once.")
          .at_least(1)
          .at_most(most_requests),
      boolean("enable_salt", "Marks each system prompt with its pass and its conversation.")
          .defaults_to("false"),
      boolean("stop_issuing_on_first_user_complete", "Stops sending once a place finds no conversation left.")
          .defaults_to("false"),
  };
  return block("agentic_inference", "For rows that are the messages of conversations.", std::move(keys));
}

void read_agentic(Node& root, Plan& plan, Findings& findings) {
  const bool is_agentic = plan.load.type == LoadType::trace_session_replay;
  for (Node& dataset : root.at("datasets").children) {
    if (!is_agentic || dataset["type"].text != "performance") {
      refuse_agentic_keys(dataset, findings);
    } else if (indexed_of(plan.data)) {
      check_setting(root, dataset, plan, findings);
      read_trajectories(dataset, plan, findings);
    }
  }
  if (!is_agentic || !plan.accuracy || plan.accuracy->concurrency) return;
  auto accuracy = std::make_shared<AccuracyPlan>(*plan.accuracy);
  accuracy->concurrency = plan.load.stages.front().sessions->concurrent;
  plan.accuracy = std::move(accuracy);
}

}  // namespace inferometer::compat::endpoints
