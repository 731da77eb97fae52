#include "report/sessions/files.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "records/log.hpp"
#include "report/figures_json.hpp"
#include "report/log_export.hpp"

namespace inferometer::report {
namespace {

using metrics::SessionCount;
using metrics::SessionQuantity;

// A sum of tokens is a whole number, unless a server's counts were absurd.
void write_tokens(json::Writer& json, std::string_view key, std::optional<double> tokens) {
  constexpr double exact_below = 9e15;
  if (tokens && std::abs(*tokens) < exact_below) {
    json.field(key, static_cast<std::int64_t>(*tokens));
  } else {
    json.field(key, tokens);
  }
}

void write_cache_tokens(json::Writer& json, const metrics::CacheUse& cache) {
  const bool known = cache.requests > 0;
  write_tokens(json, "total_cached_tokens", known ? std::optional{cache.cached} : std::nullopt);
  write_tokens(json, "total_cacheable_input_tokens", known ? std::optional{cache.cacheable} : std::nullopt);
}

class SessionWriter {
 public:
  SessionWriter(std::string& out, const RunInfo& info, const SessionSection& section)
      : json_{out, json::Writer::Layout::indented},
        info_{info},
        section_{section},
        figures_{section.figures} {}

  void write() {
    json_.object([&] {
      if (section_.stage) json_.key("stage_metadata").object([&] { stage_metadata(*section_.stage); });
      shared_keys();
      own_keys();
      if (info_.prediction) json_.field("predicted", true);
    });
  }

 private:
  void stage_metadata(std::uint32_t stage) {
    constexpr std::array statuses{"COMPLETED", "FAILED", "TIMED_OUT", "FAILED"};  // In the order of Status.
    const auto& plan = info_.load.stages[stage].sessions;
    const auto result = std::ranges::find(info_.results, stage, &StageResult::stage);
    const bool ended = result != info_.results.end();
    json_.field("stage_id", stage);
    json_.field(
        "status",
        std::string_view{statuses[static_cast<std::size_t>(ended ? result->status : Status::interrupted)]});
    json_.field("timeout_configured",
                plan && plan->timeout ? std::optional{to_seconds(*plan->timeout)} : std::nullopt);
    json_.field("actual_duration",
                ended ? std::optional{to_seconds(result->end - result->start)} : std::nullopt);
    // The wait for open turns once the time was up. A stage that ran to its end has none.
    const Duration length = ended ? result->end - result->start : Duration{};
    const Duration teardown =
        plan && plan->timeout ? std::max(length - *plan->timeout, Duration{}) : Duration{};
    json_.field("teardown_duration", ended ? std::optional{to_seconds(teardown)} : std::nullopt);
    count("dropped_requests", SessionCount::events_dropped);
    json_.field("concurrent_sessions", plan ? std::optional{plan->concurrent} : std::nullopt);
    json_.field("session_rate", plan ? plan->rate : std::nullopt);
    json_.field("peak_sessions", ended ? result->peak_sessions : std::nullopt);
  }

  void shared_keys() {
    json_.field("num_sessions", figures_.sessions());
    count("num_sessions_succeeded", SessionCount::succeeded);
    count("num_sessions_failed", SessionCount::failed);
    json_.key("failures").object([&] {
      count("count", SessionCount::failed);
      json_.key("by_label").object([&] { write_error_groups(json_, figures_.errors); });
    });
    count("total_events", SessionCount::events);
    count("total_events_completed", SessionCount::events_completed);
    count("total_events_cancelled", SessionCount::events_cancelled);
    count("sessions_with_recorded_substitution", SessionCount::with_substitution);
    json_.key("total_recorded_substitutions").object([&] { substitutions(); });
    if (figures_.counts[SessionCount::retries] > 0) {
      count("sessions_with_retries", SessionCount::with_retries);
      count("total_retry_attempts", SessionCount::retries);
      count("total_retries_recovered", SessionCount::recovered_requests);
    }
    json_.field("sessions_per_second", figures_.sessions_per_second());
    stats("session_duration_sec", SessionQuantity::duration);
    stats("num_events", SessionQuantity::events);
    stats("num_events_cancelled", SessionQuantity::events_cancelled);
    stats("total_input_tokens", SessionQuantity::input_tokens);
    stats("total_output_tokens", SessionQuantity::output_tokens);
    stats("total_cached_tokens", SessionQuantity::cached_tokens);
    stats("total_cacheable_input_tokens", SessionQuantity::cacheable_tokens);
    const auto& cached = figures_.stats[SessionQuantity::cached_tokens];
    json_.field("sessions_with_cache_info", cached ? cached->count : 0);
    json_.field("kv_cache_hit_percent", figures_.cache.hit_percent());
    stats("kv_cache_hit_per_session_percent", SessionQuantity::hit_percent);
    // Older logs do not say which turns were for the user.
    if (figures_.stats[SessionQuantity::events_for_user]) user_token_keys();
  }

  void user_token_keys() {
    const auto& times = figures_.stats[SessionQuantity::first_user_token];
    stats("tfut_sec", times);
    json_.field("sessions_with_tfut", times ? times->count : 0);
    const auto& lacks = figures_.without_user_token.values;
    write_object_if(std::ranges::max(lacks) > 0, json_.key("tfut_none_reasons"), [&] {
      for (std::size_t i = 0; i < lacks.size(); ++i) {
        if (lacks[i] > 0) json_.field(name_of(static_cast<metrics::NoUserToken>(i)), lacks[i]);
      }
    });
    stats("num_user_facing_events", SessionQuantity::events_for_user);
    stats("num_structured_output_excluded", SessionQuantity::events_structured);
  }

  void own_keys() {
    const metrics::TurnBreakdown& turns = figures_.turns;
    count("num_sessions_cancelled", SessionCount::cancelled);
    count("num_sessions_not_started", SessionCount::not_started);
    json_.field("num_sessions_unrecorded", section_.unrecorded);
    count("total_events_failed", SessionCount::events_failed);
    count("total_events_skipped", SessionCount::events_skipped);
    stats("succeeded_session_duration_sec", SessionQuantity::succeeded_duration);
    stats("wait_sec", turns.wait);
    json_.key("history").object([&] {
      json_.field("requests_with_live_replies", turns.history.with_live_replies);
      json_.field("requests_with_recorded_replies", turns.history.with_recorded_replies);
      json_.field("requests_with_dropped_messages", turns.history.with_dropped_messages);
      json_.field("requests_cut", turns.history.cut);
    });
    write_objects(json_, "by_turn", turns.by_turn, [&](const metrics::TurnRange& range) {
      json_.field("turn", range.first);
      json_.field("last_turn", range.last);
      turn_figures(range.figures);
    });
    write_objects(json_, "by_label", turns.by_label, [&](const metrics::LabelledTurns& labelled) {
      json_.field("name", labelled.label.name);
      json_.field("value", labelled.label.value);
      turn_figures(labelled.figures);
    });
    json_.field("labels_left_out", turns.labels_left_out);
  }

  void substitutions() {
    count("count", SessionCount::substitutions);
    write_objects(json_, "messages", figures_.substitutions, [&](const metrics::Substitution& each) {
      json_.field("message", fmt::format("substitutions={} event_ids=['{}']", each.event_ids.size(),
                                         fmt::join(each.event_ids, "', '")));
      json_.key("session_ids").array([&] { json_.value(each.session_id); });
    });
  }

  void turn_figures(const metrics::TurnFigures& turns) {
    json_.field("count", turns.requests());
    json_.field("successes", turns.count);
    json_.field("failures", turns.failures);
    json_.field("cancelled", turns.cancelled);
    stats("time_to_first_token", turns.ttft);
    stats("time_per_output_token", turns.tpot);
    stats("request_latency", turns.request_latency);
    stats("prompt_tokens", turns.prompt_tokens);
    stats("output_tokens", turns.output_tokens);
    json_.field("requests_with_cache_info", turns.cache.requests);
    write_cache_tokens(json_, turns.cache);
    json_.field("kv_cache_hit_percent", turns.cache.hit_percent());
  }

  void count(std::string_view key, SessionCount what) { json_.field(key, figures_.counts[what]); }
  void stats(std::string_view key, SessionQuantity quantity) { stats(key, figures_.stats[quantity]); }
  void stats(std::string_view key, const std::optional<metrics::Stats>& found) {
    write_stats(json_.key(key), found, info_.report.percentiles);
  }

  json::Writer json_;
  const RunInfo& info_;
  const SessionSection& section_;
  const metrics::SessionFigures& figures_;
};

void write_substitutions(json::Writer& json, const std::vector<std::string>& event_ids) {
  json.field("n_recorded_substitutions", event_ids.empty() ? std::nullopt : std::optional{event_ids.size()});
  constexpr std::string_view key = "recorded_substitution_event_ids";
  event_ids.empty() ? json.field(key, std::nullopt) : write_list(json, key, event_ids);
}

void write_user_token(json::Writer& json, const SessionRecord& session,
                      const metrics::FirstUserToken& first) {
  write_list(json, "user_facing_event_ids", *session.turns_for_user);
  json.field("num_structured_output_excluded", session.structured_turns);
  json.field("tfut_sec", first.seconds(session));
  json.field("tfut_none_reason", first.lack() ? std::optional{name_of(*first.lack())} : std::nullopt);
}

void write_session(json::Writer& json, const SessionRecord& session, const metrics::SessionTokens& tokens,
                   WallTime anchor) {
  const auto time = [&](std::string_view key, double seconds) {
    json.field(key, session.started ? std::optional{seconds} : std::nullopt);
  };
  const double zero = to_seconds(anchor.time_since_epoch());
  json.field("session_id", session.id);
  json.field("stage_id", session.stage.stage);
  json.field("file_path", session.source);
  time("start_time", zero + to_seconds(session.start));
  time("end_time", zero + to_seconds(session.end));
  time("duration_sec", to_seconds(session.end - session.start));
  json.field("num_events", session.turns.size());
  json.field("num_events_completed", metrics::count_turns(session, TurnState::completed));
  json.field("num_events_cancelled", metrics::cancelled_events(session));
  write_substitutions(json, session.recorded_substitutions);
  if (tokens.retries > 0) {
    json.field("retries_attempted", tokens.retries);
    json.field("retries_recovered", tokens.recovered);
  }
  json.field("success", session.outcome == Outcome::success);
  write_error(json, session.error);
  write_tokens(json, "total_input_tokens", tokens.input);
  write_tokens(json, "total_output_tokens", tokens.output);
  write_cache_tokens(json, tokens.cache);
  if (session.turns_for_user) write_user_token(json, session, tokens.first_for_user);
  json.field("outcome", name_of(session.outcome));
  json.key("events").array([&] {
    for (const TurnState state : session.turns) json.value(name_of(state));
  });
}

}  // namespace

std::string session_file(const SessionSection& section) {
  return (section.stage ? fmt::format("stage_{}", *section.stage) : "summary") +
         "_session_lifecycle_metrics.json";
}

std::string session_json(const RunInfo& info, const SessionSection& section) {
  std::string text;
  SessionWriter{text, info, section}.write();
  return text;
}

void write_per_session_file(const RunInfo& info, const std::filesystem::path& log,
                            const std::filesystem::path& target) {
  metrics::OpenSessions open;
  const auto add_request = [&](const Record& record) {
    if (record.turn && record.id.phase == Phase::measure) open.add(record);
  };
  write_objects_file(target, [&](const AddObject& add) {
    records::read_log(log, add_request, [&](const SessionRecord& session) {
      if (session.stage.phase != Phase::measure) return;
      const metrics::SessionTokens tokens = open.close(session);
      if (is_reported(info, session))
        add([&](json::Writer& json) { write_session(json, session, tokens, info.anchor); });
    });
  });
}

}  // namespace inferometer::report
