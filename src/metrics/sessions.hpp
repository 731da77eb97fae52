#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "metrics/figures.hpp"
#include "metrics/turns.hpp"
#include "model/session_record.hpp"

namespace inferometer::metrics {

// Why a session has no time to its first user token. The names are inference-perf's.
enum class NoUserToken : std::uint8_t { no_user_facing, no_output_tokens, non_streaming, end };
constexpr auto names_of(NoUserToken /*tag*/) {
  return name_list("no_user_facing", "no_output_tokens", "non_streaming");
}

// When a session first showed its user something (TFUT).
class FirstUserToken {
 public:
  // `record` must have a turn.
  void add(const Record& record);

  std::optional<double> seconds(const SessionRecord& session) const;  // From its start.
  std::optional<NoUserToken> lack() const { return at_ ? std::nullopt : std::optional{lack_}; }

 private:
  std::optional<Duration> at_;
  NoUserToken lack_ = NoUserToken::no_user_facing;
};

// Sums over a session's successful requests. A sum is absent if one of them lacks the count.
struct SessionTokens {
  std::optional<double> input = 0, output = 0;
  CacheUse cache;
  FirstUserToken first_for_user;             // Of any of its requests.
  std::uint64_t retries = 0, recovered = 0;  // Further attempts, and the requests that they saved.
};

// Keeps the sums of each session from its first request to its own record.
class OpenSessions {
 public:
  // `record` must have a turn.
  void add(const Record& record);
  SessionTokens close(const SessionRecord& session);

  std::uint64_t count(std::uint32_t stage) const;

 private:
  std::map<std::pair<std::uint32_t, std::uint64_t>, SessionTokens> open_;
};

std::uint64_t count_turns(const SessionRecord& session, TurnState state);
// As inference-perf counts them: cut off, or never sent.
std::uint64_t cancelled_events(const SessionRecord& session);

enum class SessionCount : std::uint8_t {
  succeeded,
  failed,
  cancelled,
  not_started,  // Among the two above.
  finished,     // Started, and not cancelled.
  events,
  events_completed,
  events_failed,
  events_cancelled,
  events_skipped,  // Among the cancelled.
  events_dropped,  // Those of them that the stage's end left unsent in an open session.
  with_retries,
  retries,
  recovered_requests,
  with_substitution,
  substitutions,
  end,
};

// What has a distribution, over the sessions that started.
enum class SessionQuantity : std::uint8_t {
  duration,  // In seconds, as are the next two.
  succeeded_duration,
  first_user_token,
  events_for_user,
  events_structured,
  events,
  events_cancelled,
  input_tokens,
  output_tokens,
  cached_tokens,
  cacheable_tokens,
  hit_percent,
  end,
};

struct Substitution {
  std::string session_id;
  std::vector<std::string> event_ids;
};

struct SessionFigures {
  EnumArray<SessionCount, std::uint64_t> counts;
  EnumArray<SessionQuantity, std::optional<Stats>> stats;
  EnumArray<NoUserToken, std::uint64_t> without_user_token;
  CacheUse cache;
  double seconds = 0;  // From the first start to the last end, summed over stages.
  std::vector<Substitution> substitutions;
  std::vector<ErrorGroup> errors;
  TurnBreakdown turns;

  std::uint64_t sessions() const {
    return counts[SessionCount::succeeded] + counts[SessionCount::failed] + counts[SessionCount::cancelled];
  }
  double sessions_per_second() const { return *per_second(counts[SessionCount::finished], seconds); }
};

// Gathers sessions and their requests, in bounded memory.
class SessionGroup {
 public:
  explicit SessionGroup(std::size_t max_messages) : max_messages_{max_messages}, errors_{max_messages} {}

  void add(const Record& record) { turns_.add(record); }
  void add(const SessionRecord& session, const SessionTokens& tokens);
  // `other` is of other stages.
  void merge(const SessionGroup& other);

  SessionFigures figures(std::span<const double> percentiles) const;

 private:
  void add_started(const SessionRecord& session, const SessionTokens& tokens);

  std::size_t max_messages_;
  EnumArray<SessionCount, std::uint64_t> counts_;
  EnumArray<SessionQuantity, Samples> samples_;
  EnumArray<NoUserToken, std::uint64_t> without_user_token_;
  CacheUse cache_;
  std::map<std::uint32_t, std::pair<Duration, Duration>> spans_;  // By stage.
  std::vector<Substitution> substitutions_;
  ErrorTally errors_;
  TurnTally turns_;
};

}  // namespace inferometer::metrics
