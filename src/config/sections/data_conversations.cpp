#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "config/sections/sections.hpp"

namespace inferometer::config {
namespace {

constexpr double million = 1e6;

Setting think_time_setting() {
  constexpr std::string_view help = "From a reply's end to the next turn. Unset: a row's `delay`, or none.";
  return either(
      {seconds("think_time", help),
       block("think_time", help,
             {
                 choice("type", "`uniform` uses only `min` and `max`.", {"lognormal", "normal", "uniform"})
                     .defaults_to("lognormal"),
                 seconds("mean", "The mean before clamping.").used_with("type", {"lognormal", "normal"}),
                 seconds("std_dev", "The standard deviation before clamping. Unset: the mean.")
                     .used_with("type", {"lognormal", "normal"}),
                 seconds("min", "Smaller draws are raised to this.").defaults_to("0"),
                 seconds("max", "Larger draws are lowered to this. Unset: no limit."),
             })
           .closed()});
}

std::optional<Distribution> read_think_time(const Node& node, Findings& findings) {
  if (!node.is_set()) return std::nullopt;
  if (node.is_scalar()) return fixed_at(std::llround(node.number() * million));
  const auto type = from_name<Distribution::Type>(node["type"].text).value();
  const char* needed = type == Distribution::Type::uniform ? "max" : "mean";
  if (!node[needed].is_set()) {
    findings.refuse(node[needed], fmt::format("is needed for a {} think time", name_of(type)));
    return std::nullopt;
  }
  const double mean = node["mean"].optional_number().value_or(0);
  const Distribution result{type, std::llround(node["min"].number() * million),
                            std::llround(node["max"].optional_number().value_or(max_seconds) * million),
                            mean * million, node["std_dev"].optional_number().value_or(mean) * million};
  if (result.min > result.max) findings.refuse(node, "has min above max");
  return result;
}

// No draw is larger. A generous `max` is harmless where the tail is thin.
double most_drawn(const Distribution& turns) {
  const auto max = static_cast<double>(largest(turns));
  if (turns.type == Distribution::Type::uniform || turns.type == Distribution::Type::lognormal) return max;
  const double reach = turns.mean + 10 * std::max(turns.std_dev, std::sqrt(turns.mean));
  return std::min(max, std::max(reach, static_cast<double>(turns.min)));
}

void check_turns(const Node& node, const Distribution& turns, Findings& findings) {
  if (most_drawn(turns) > 100'000)
    findings.refuse(node, "can go over the limit of 100,000 turns in a conversation",
                    "keep its mean and max within that, and ask for more conversations instead");
}

void read_conversation_replay(Node& node, SessionsPlan& sessions, Findings& findings) {
  const auto lengths = [&](std::string_view key, std::int64_t fallback) {
    return read_distribution(node.at(key), findings).value_or(fixed_at(fallback));
  };
  ConversationPlan& plan = sessions.conversation;
  plan.seed = static_cast<Seed>(node["seed"].integer());
  plan.conversations = static_cast<std::uint64_t>(node["num_conversations"].integer());
  plan.shared_system_length = node["shared_system_prompt_len"].integer();
  plan.own_system_length = lengths("dynamic_system_prompt_len", 0);
  plan.turns = lengths("turns_per_conversation", 10);
  check_turns(node["turns_per_conversation"], plan.turns, findings);
  plan.input_length = lengths("input_tokens_per_turn", 512);
  plan.output_length = lengths("output_tokens_per_turn", 256);
  const std::int64_t context = node["max_model_len"].optional_integer().value_or(0);
  sessions.context = context > 0 ? context : 225'000;
  if (plan.shared_system_length + largest(plan.own_system_length) + largest(plan.input_length) > 20'000'000)
    findings.refuse(node, "can ask for a first prompt of more than 20,000,000 tokens");

  const std::optional<Distribution> wait = read_wait(node.at("tool_call_latency_sec"), findings);
  if (!wait) return;
  if (sessions.think_time_us)
    findings.refuse(node["tool_call_latency_sec"], "and data.multi_turn.think_time are the same setting");
  sessions.think_time_us = wait;
}

void check_session_data(const Node& data, const Plan& plan, Findings& findings) {
  const Node& type = data["type"];
  if (const ApiTraits& api = traits_of(plan.api.type); !api.answers())
    findings.refuse(type, fmt::format("has turns, which {} do not", api.products));
  if (plan.data.overflow == Overflow::skip) {
    findings.refuse(data["overflow"], "cannot skip a turn, which later ones build on",
                    "remove it to slide the history within the context length, or set it to send");
  }
  if (plan.data.media || plan.data.generated.shared_prefix.media)
    findings.refuse(type, "cannot have generated media in conversations of many turns");
  if (plan.api.structured_output && !plan.api.structured_output->schema_column.empty())
    findings.refuse(type, "cannot take schemas from a column in conversations of many turns");
  if (plan.load.type == LoadType::trace_replay)
    findings.refuse(type, "has turns that wait for replies, so a trace cannot give their times");
  if (!traits_of(plan.data.type).has_users &&
      (plan.load.type == LoadType::constant || plan.load.type == LoadType::poisson)) {
    findings.refuse(type, "has turns that wait for replies, so it cannot keep a rate of requests",
                    "give --concurrency N, or set load.type to trace_session_replay with a session_rate");
  }
}

}  // namespace

Setting multi_turn_setting() {
  constexpr std::string_view help = "Sends conversations turn by turn, each with its history.";
  std::vector<Setting> keys{
      choice("history", "Which replies later turns hold: the server's, or the data's own.",
             words_of<History>())
          .defaults_to("live"),
      think_time_setting(),
      number_or_distribution("turns", "Turns in a `shared_prefix` conversation, or the most of a dataset's."),
  };
  return either({boolean("multi_turn", help), block("multi_turn", help, std::move(keys)).closed()})
      .needs("type", data_types_with(&DataTraits::has_columns, &DataTraits::has_users));
}

void read_conversations(Node& data, Plan& plan, Findings& findings) {
  const DataType type = plan.data.type;
  Node& multi_turn = data.at("multi_turn");
  const bool is_asked =
      multi_turn.is_map() || multi_turn.is_true() ||
      (type == DataType::shared_prefix && data["shared_prefix.enable_multi_turn_chat"].is_true());
  if (!is_asked && type != DataType::conversation_replay) return;
  SessionsPlan& sessions = plan.data.sessions.emplace();
  if (multi_turn.is_map()) {
    sessions.history = from_name<History>(multi_turn["history"].text).value();
    sessions.think_time_us = read_think_time(multi_turn["think_time"], findings);
    sessions.turns = read_number_or_distribution(multi_turn.at("turns"), findings);
    if (sessions.turns && largest(*sessions.turns) == 0)
      findings.refuse(multi_turn["turns"], "must be at least 1");
    if (sessions.turns && type == DataType::shared_prefix)
      check_turns(multi_turn["turns"], *sessions.turns, findings);
  }
  check_session_data(data, plan, findings);
  if (type != DataType::conversation_replay) return;
  if (sessions.turns)
    findings.refuse(multi_turn["turns"], "does not apply here",
                    "set conversation_replay.turns_per_conversation");
  for (const char* key : {"input_distribution", "output_distribution"})
    findings.drop(data.at(key), "on conversation_replay data, whose lengths are in its own block");
  if (data["conversation_replay"].is_set()) {
    read_conversation_replay(data.at("conversation_replay"), sessions, findings);
  } else {
    findings.refuse(data["conversation_replay"], "is needed for conversation_replay data",
                    "such as {num_conversations: 50}, or {} for the defaults");
  }
}

void check_sessions(Node& root, Plan& plan, Findings& findings) {
  if (plan.data.sessions) return;
  for (const char* key : {"session_id_header_key", "session_token_header_key"}) {
    if (!root["api"].faulty) findings.drop(root.at("api").at(key), "unless the data has sessions");
  }
  if (plan.load.type != LoadType::trace_session_replay) return;
  findings.refuse(root["load.type"], "is trace_session_replay, but the data has no sessions",
                  "use recorded sessions or conversation_replay data, or set data.multi_turn");
}

}  // namespace inferometer::config
