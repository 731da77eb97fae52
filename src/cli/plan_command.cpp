#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <limits>
#include <utility>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/json_text.hpp"
#include "base/log.hpp"
#include "base/secrets.hpp"
#include "cli/accuracy_phases.hpp"
#include "cli/commands.hpp"
#include "cli/config_arguments.hpp"
#include "cli/model_text.hpp"
#include "cli/own_simulator.hpp"
#include "cli/shard_run.hpp"
#include "sessions/sessions.hpp"
#include "wire/body_writer.hpp"
#include "wire/server_fit.hpp"
#include "workload/workload.hpp"

namespace inferometer::cli {
namespace {

// A closed loop that only a duration limits has no last request.
constexpr std::uint64_t shown_of_endless_stage = 100;

std::string plan_line(const Request& request, const wire::BodyWriter& bodies, std::string_view more = {}) {
  return fmt::format(
      R"({{"phase": "{}", "stage": {}, "index": {}, "due_s": {}, {}"route": "{}", "body": {}}})",
      name_of(request.id.phase), request.id.stage, request.id.index,
      request.due ? fmt::format("{}", to_seconds(*request.due)) : "null", more, bodies.route(),
      bodies.body(request));
}

std::string turn_members(const Request& request, const workload::Turn& turn) {
  const auto object = [](const auto& pairs) {
    std::string json;
    for (const auto& [name, value] : pairs)
      json += fmt::format("{}{}: {}", json.empty() ? "" : ", ", json_string(name), json_string(value));
    return '{' + json + '}';
  };
  const TurnInfo& info = *request.turn;
  return fmt::format(
      R"("session": {}, "turn": {}, "event_id": {}, "after": [{}], "wait_s": {}, "headers": {}, "labels": {}, )",
      json_string(info.session_id), info.turn, turn.id.empty() ? "null" : json_string(turn.id),
      fmt::join(turn.after, ", "), to_seconds(turn.wait), object(request.headers), object(info.labels));
}

// Absent if it waits on a reply: of its own session, or for a place or a slot.
std::optional<Duration> due_of(const workload::PlannedSession& session, const workload::Turn& turn,
                               const workload::SessionLimits& limits) {
  const auto is_within = [&](std::optional<std::int64_t> limit) {
    return !limit || std::cmp_less(session.number, *limit);
  };
  const bool is_known = is_within(limits.places) && is_within(limits.in_flight) && limits.ramp_up == 0s;
  return is_known && turn.after.empty() ? std::optional{session.arrives + turn.wait} : std::nullopt;
}

// Returns how many turns it printed.
std::uint64_t print_turns(const Plan& plan, const workload::Workload& workload,
                          const workload::PlannedSession& session, std::uint64_t most) {
  const workload::SessionGraph& graph = *session.graph;
  if (graph.fault) {
    log::warning(
        {.file = graph.source, .problem = fmt::format("session {} will fail: {}", graph.id, *graph.fault)});
    return 0;
  }
  const wire::BodyWriter bodies{plan};
  const std::vector<std::string> secrets = secrets_in(plan.api.extra_body, plan.secrets);
  workload::Transcript transcript{workload.sessions()->style(), session};
  std::uint32_t turn = 0;
  for (; turn < graph.turns.size() && turn < most; ++turn) {
    Request request = workload.build(transcript, turn);
    request.due = due_of(session, graph.turns[turn], workload.session_limits(session.stage));
    std::string line = plan_line(request, bodies, turn_members(request, graph.turns[turn]));
    redact(line, secrets);
    print(line + '\n');
  }
  return turn;
}

// Returns how many sessions the stage came to, with other shards', as the next takes up the data after them.
std::uint64_t print_stage_of_sessions(const Plan& plan, const workload::Workload& workload, StageId stage,
                                      std::span<const std::uint64_t> shown, bool has_limit,
                                      std::uint64_t& left) {
  const bool is_timed = !workload.request_count(stage) && !workload.sessions()->count(stage);
  const bool is_endless = is_timed && !has_limit;
  if (is_endless)
    log::info(fmt::format("Time limits a stage; showing at most {} of its turns", shown_of_endless_stage));
  const workload::SessionLimits limits = workload.session_limits(stage);
  if (limits.stripe.is_empty() && is_timed && has_limit) return 0;
  const auto sequencer = workload.start_sessions(stage, shown, workload::Workload::Scope::all_shards);
  std::uint64_t sessions = 0;
  for (std::uint64_t most = is_endless ? shown_of_endless_stage : left; most > 0; ++sessions) {
    const auto session = sequencer->next();
    if (!session || (limits.admits_until && session->arrives >= *limits.admits_until)) break;
    if (limits.stripe.owns(session->number)) {
      const std::uint64_t printed = print_turns(plan, workload, *session, most);
      most -= printed;
      left -= printed;
    } else if (is_endless) {
      most -= std::min<std::uint64_t>(most, session->graph->turns.size());
    }
  }
  return sessions;
}

// Both return how many more requests the limit allows.
std::uint64_t print_sessions(const Plan& plan, const workload::Workload& workload,
                             std::optional<std::uint64_t> limit) {
  std::uint64_t left = limit.value_or(std::numeric_limits<std::uint64_t>::max());
  std::vector<std::uint64_t> shown;
  for (const StageId stage : workload.stages()) {
    const std::uint64_t sessions =
        print_stage_of_sessions(plan, workload, stage, shown, limit.has_value(), left);
    if (stage.phase == Phase::measure) shown.push_back(sessions);
  }
  return left;
}

std::uint64_t print_requests(const Plan& plan, const workload::Workload& workload,
                             std::optional<std::uint64_t> limit) {
  const wire::BodyWriter bodies{plan};
  const std::vector<std::string> secrets = secrets_in(plan.api.extra_body, plan.secrets);
  std::uint64_t left = limit.value_or(std::numeric_limits<std::uint64_t>::max());
  std::vector<std::uint64_t> shown;
  for (const StageId stage : workload.stages()) {
    if (left == 0) break;
    const bool is_endless =
        !limit && !workload.request_count(stage) && plan.load.type == LoadType::concurrent;
    const std::uint64_t most = is_endless ? shown_of_endless_stage : left;
    if (is_endless) {
      const std::string name =
          stage.phase == Phase::warmup ? "The warm-up" : fmt::format("Stage {}", stage.stage);
      log::info(fmt::format("{} sends as many requests as time allows; showing {}", name, most));
    }
    const auto sequencer = workload.start_stage(stage, shown);
    if (stage.phase == Phase::measure) shown.push_back(most);
    const std::uint64_t own =
        is_endless ? schedule::Stripe{plan.load, plan.load.stages[stage.stage]}.share(most) : most;
    for (std::uint64_t count = 0; count < own; ++count, --left) {
      const auto ticket = sequencer->next();
      if (!ticket) break;
      std::string line = plan_line(workload.build(*ticket), bodies);
      redact(line, secrets);
      print(line + '\n');
    }
  }
  return left;
}

void print_samples(const Plan& plan, const ModelText& text, std::uint64_t left) {
  for (std::uint32_t number = 0; number < accuracy_phase_count(plan) && left > 0; ++number) {
    const Plan phase = plan_of_accuracy_phase(plan, number);
    const workload::Workload workload{phase, text.tokenizer, text.chat_template};
    const wire::BodyWriter bodies{phase};
    const std::vector<std::string> secrets = secrets_in(phase.api.extra_body, phase.secrets);
    const auto sequencer = workload.start_stage({});
    for (auto ticket = sequencer->next(); ticket && left > 0; ticket = sequencer->next(), --left) {
      Request request = workload.build(*ticket);
      request.id = {Phase::accuracy, number, request.id.index};
      std::string line = plan_line(request, bodies);
      redact(line, secrets);
      print(line + '\n');
    }
  }
}

void explain_salt(const Plan& plan) {
  if (plan.load.cache.mode == CacheMode::keep || !measures_performance(plan)) return;
  const bool may_move = plan.server.type != ServerType::sim && plan.server.discover && !plan.server.identity;
  log::info(
      fmt::format("A run draws its own salt for {}{}; --cache keep leaves it out",
                  plan.load.cache.place == SaltPlace::cache_salt ? "cache_salt" : "the first four words",
                  may_move ? ", or for cache_salt if the server shows that it takes one" : ""));
}

}  // namespace

int plan_command(const Arguments& arguments) {
  std::optional<std::uint64_t> limit;
  const CommandFlag limit_flag{
      "--limit", "N", "Print only the first N requests.", [&](const std::string& value) {
        limit = parse_whole_number(value, 0, std::numeric_limits<std::int64_t>::max());
      }};
  std::optional<Shard> shard;
  const auto config = load_run_config(
      "plan", arguments,
      {.description = "Prints a JSON line for each request that a run would send, and sends nothing.",
       .flags = {limit_flag, shard_flag(shard)}});
  if (!config) return exit_ok;

  Plan plan = config->plan;
  log::hide(plan.secrets);
  plan.load.shard = shard;
  if (shard) require_divisible(plan);
  if (shard && !config->has_seed)
    log::warning({.problem = "the seed is from the clock, so other shards' plans will not fit this one",
                  .hint = "give --seed"});
  if (plan.load.sweep) {
    throw Error{"a sweep's stages depend on the server, so they cannot be planned",
                "give --rate N to see the requests of one stage"};
  }
  if (plan.server.type == ServerType::sim) assume_simulator(plan.server);
  wire::fit_to_server(plan);
  explain_salt(plan);
  const ModelText text = choose_model_text(plan);
  if (plan.server.model.empty()) plan.server.model = "<the server's first model>";
  static_cast<void>(std::signal(SIGPIPE, SIG_DFL));  // Piping into `head` is no error.
  if (plan.data.sessions && plan.data.sessions->history == History::live) {
    log::info("The data's own replies, if it has any, stand in for the live ones that a run would send");
    // These make up replies only for recorded history.
    if (traits_of(plan.data.type).has_users) plan.data.sessions->history = History::recorded;
  }
  count_accuracy_rows(plan);
  std::uint64_t left = limit.value_or(std::numeric_limits<std::uint64_t>::max());
  if (measures_performance(plan)) {
    const workload::Workload workload{plan, text.tokenizer, text.chat_template};
    left = (workload.sessions() ? print_sessions : print_requests)(plan, workload, limit);
  }
  print_samples(plan, text, left);
  return exit_ok;
}

}  // namespace inferometer::cli
