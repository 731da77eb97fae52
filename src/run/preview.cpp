#include "run/preview.hpp"

#include <fmt/format.h>

#include <limits>
#include <utility>

#include "base/json_text.hpp"
#include "base/log.hpp"
#include "base/secrets.hpp"
#include "run/accuracy_phases.hpp"
#include "run/own_simulator.hpp"
#include "sessions/sessions.hpp"
#include "wire/body_writer.hpp"
#include "wire/server_fit.hpp"
#include "workload/workload.hpp"

namespace inferometer::run {
namespace {

// A closed loop that only a duration limits has no last request.
constexpr std::uint64_t shown_of_endless_stage = 100;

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

struct Lines {
  const std::function<void(std::string_view)>& take;
  bool has_limit;
  std::uint64_t left;
};

// Lists the requests of one plan.
class Listing {
 public:
  Listing(const Plan& plan, const ModelText& text, Lines& lines)
      : plan_{plan}, workload_{plan, text.tokenizer, text.chat_template}, bodies_{plan}, lines_{lines} {}

  // An accuracy phase's requests are shown as its own.
  void list(std::optional<std::uint32_t> accuracy_phase = {}) {
    accuracy_phase_ = accuracy_phase;
    for (const StageId stage : workload_.stages()) {
      if (lines_.left == 0) break;
      const std::uint64_t used = workload_.sessions() ? list_sessions(stage) : list_requests(stage);
      if (stage.phase == Phase::measure) used_.push_back(used);
    }
  }

 private:
  void add(Request request, std::string_view more = {}) {
    if (accuracy_phase_) request.id = {Phase::accuracy, *accuracy_phase_, request.id.index};
    const wire::BodyWriter& bodies = bodies_.of(request.api);
    std::string line = fmt::format(
        R"({{"phase": "{}", "stage": {}, "index": {}, "due_s": {}, {}"route": "{}", "body": {}}})",
        name_of(request.id.phase), request.id.stage, request.id.index,
        request.due ? fmt::format("{}", to_seconds(*request.due)) : "null", more, bodies.route(),
        bodies.as_json(request));
    redact(line, secrets_);
    lines_.take(line + '\n');
    --lines_.left;
  }

  // Both return how far the stage came, with other shards, as the next takes up the data from there.
  std::uint64_t list_requests(StageId stage) {
    const bool is_endless =
        !lines_.has_limit && !workload_.request_count(stage) && plan_.load.type == LoadType::concurrent;
    const std::uint64_t most = is_endless ? shown_of_endless_stage : lines_.left;
    if (is_endless) {
      const std::string name =
          stage.phase == Phase::warmup ? "The warm-up" : fmt::format("Stage {}", stage.stage);
      log::info(fmt::format("{} sends as many requests as time allows; showing {}", name, most));
    }
    const auto sequencer = workload_.start_stage(stage, used_);
    std::uint64_t own =
        is_endless ? schedule::Stripe{plan_.load, plan_.load.stages[stage.stage]}.share(most) : most;
    for (; own > 0; --own) {
      const auto ticket = sequencer->next();
      if (!ticket) break;
      add(workload_.build(*ticket));
    }
    return most;
  }

  std::uint64_t list_sessions(StageId stage) {
    const bool is_timed = !workload_.request_count(stage) && !workload_.sessions()->count(stage);
    const bool is_endless = is_timed && !lines_.has_limit;
    if (is_endless)
      log::info(fmt::format("Time limits a stage; showing at most {} of its turns", shown_of_endless_stage));
    const workload::SessionLimits limits = workload_.session_limits(stage);
    if (limits.stripe.is_empty() && is_timed && lines_.has_limit) return 0;
    const auto sequencer = workload_.start_sessions(stage, used_, workload::Workload::Scope::all_shards);
    std::uint64_t sessions = 0;
    for (std::uint64_t most = is_endless ? shown_of_endless_stage : lines_.left; most > 0; ++sessions) {
      const auto session = sequencer->next();
      if (!session || (limits.admits_until && session->arrives >= *limits.admits_until)) break;
      if (limits.stripe.owns(session->number)) {
        most -= list_turns(*session, limits, most);
      } else if (is_endless) {
        most -= std::min<std::uint64_t>(most, session->graph->turns.size());
      }
    }
    return sessions;
  }

  std::uint64_t list_turns(const workload::PlannedSession& session, const workload::SessionLimits& limits,
                           std::uint64_t most) {
    const workload::SessionGraph& graph = *session.graph;
    if (graph.fault) {
      log::warning(
          {.file = graph.source, .problem = fmt::format("session {} will fail: {}", graph.id, *graph.fault)});
      return 0;
    }
    workload::Transcript transcript{workload_.sessions()->style(), session};
    std::uint32_t turn = 0;
    for (; turn < graph.turns.size() && turn < most; ++turn) {
      Request request = workload_.build(transcript, turn);
      request.due = due_of(session, graph.turns[turn], limits);
      add(request, turn_members(request, graph.turns[turn]));
    }
    return turn;
  }

  const Plan& plan_;
  const workload::Workload workload_;
  const wire::BodyWriter bodies_;
  const std::vector<std::string> secrets_ = secrets_in(plan_.api.extra_body, plan_.secrets);
  Lines& lines_;
  std::optional<std::uint32_t> accuracy_phase_;
  std::vector<std::uint64_t> used_;
};

void explain_salt(const Plan& plan) {
  if (plan.load.cache.mode == CacheMode::keep || !measures_performance(plan)) return;
  const bool may_move = plan.server.type != ServerType::sim && plan.server.discover && !plan.server.identity;
  log::info(fmt::format(
      "To start the server's cache cold, a run draws new text for {}{}; --cache keep leaves it out",
      plan.load.cache.place == SaltPlace::cache_salt ? "cache_salt" : "the first four words",
      may_move ? ", or for cache_salt if the server shows that it takes one" : ""));
}

}  // namespace

void preview(Plan plan, std::optional<std::uint64_t> limit,
             const std::function<void(std::string_view)>& take) {
  if (plan.load.sweep) {
    throw Error{"a sweep's stages depend on the server, so they cannot be planned",
                "give --rate N to see the requests of one stage"};
  }
  plan.fleet.reset();  // Or conversations would have no text.
  if (plan.server.type == ServerType::sim) assume_simulator(plan.server);
  wire::fit_to_server(plan);
  explain_salt(plan);
  const ModelText text = choose_model_text(plan);
  if (plan.server.model.empty()) plan.server.model = "<the server's first model>";
  if (plan.data.sessions && plan.data.sessions->history == History::live) {
    log::info("The data's own replies, if it has any, stand in for the live ones that a run would send");
    // These make up replies only for recorded history.
    if (traits_of(plan.data.type).has_users) plan.data.sessions->history = History::recorded;
  }
  count_accuracy_rows(plan);
  Lines lines{take, limit.has_value(), limit.value_or(std::numeric_limits<std::uint64_t>::max())};
  if (measures_performance(plan)) Listing{plan, text, lines}.list();
  for (std::uint32_t number = 0; number < accuracy_phase_count(plan) && lines.left > 0; ++number)
    Listing{plan_of_accuracy_phase(plan, number), text, lines}.list(number);
}

}  // namespace inferometer::run
