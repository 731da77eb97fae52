#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "base/error.hpp"
#include "engine/control/session_schedule.hpp"
#include "engine/virtual/feed.hpp"
#include "sessions/sessions.hpp"

namespace inferometer::engine {
namespace {

class SessionFeed final : public Feed {
 public:
  SessionFeed(const Inputs& inputs, std::unique_ptr<workload::SessionSequencer> sessions)
      : in_{inputs},
        limits_{in_.workload.session_limits(in_.stage)},
        sessions_{std::move(sessions)},
        schedule_{limits_} {}

  Duration next_wake() const override {
    if (has_news_) return in_.flights.now();
    Duration wake = schedule_.next_wake(true).value_or(Duration::max());
    if (!launches_.empty()) wake = std::min(wake, launches_.begin()->first);
    return wake == Duration::max() ? wake : in_.start + wake;
  }

  void start_due() override {
    has_news_ = false;
    do {
      read_ahead();
      while (const std::optional<TurnKey> key = schedule_.next_to_build(elapsed())) build(*key);
    } while (schedule_.upcoming() == 0 && sessions_);
    while (const auto launch = schedule_.next_to_send(elapsed())) launches_.emplace(launch->due, *launch);
    while (!launches_.empty() && launches_.begin()->first <= elapsed())
      send(launches_.extract(launches_.begin()).mapped());
    pass_on_ended();
  }

  void on_end(const Record& record) override {
    const TurnKey key{record.turn->session, record.turn->turn};
    workload::Transcript& transcript = transcripts_.at(key.session);
    SessionSchedule::Ending ending{.at = elapsed(), .error = record.error};
    if (record.outcome == Outcome::success) {
      transcript.on_reply(key.turn, {.predicted_tokens = record.usage.completion_tokens});
    } else {
      transcript.on_failure(key.turn);
      ending.state = record.outcome == Outcome::failure ? TurnState::failed : TurnState::cancelled;
    }
    schedule_.ended(key, ending);
    has_news_ = true;
  }

  void stop() override {
    schedule_.stop(elapsed());
    while (!launches_.empty()) send(launches_.extract(launches_.begin()).mapped());
    has_news_ = true;
  }

  bool is_done() const override { return schedule_.is_done(); }

  void describe(Activity& activity) const override {
    activity.started = started_;
    activity.final_count = in_.workload.own_request_count(in_.stage);
    activity.awaits_only_replies = launches_.empty() && !schedule_.has_more_to_start();
  }

  Transport::Ending end(StageResult& result) override {
    pass_on_ended();
    // A run that was interrupted may have millions still to come.
    for (std::size_t left = 100'000; limits_.accounts_for_all && left > 0; --left) {
      read_ahead();
      if (schedule_.upcoming() == 0) break;
      for (const workload::PlannedSession& session : schedule_.take_upcoming())
        report(unstarted(session, elapsed()));
    }
    result.peak_sessions = schedule_.peak_open();
    return {schedule_.admitted(), failure_};
  }

  std::vector<SessionRecord> take_sessions() override { return std::exchange(ended_, {}); }

 private:
  Duration elapsed() const { return in_.flights.now() - in_.start; }

  void read_ahead() {
    if (!sessions_ || schedule_.upcoming() > 0) return;
    try {
      if (std::optional<workload::PlannedSession> session = sessions_->next()) {
        schedule_.offer(std::move(*session));
        return;
      }
    } catch (const Error&) {
      failure_ = std::current_exception();
    }
    sessions_.reset();
    schedule_.close();
  }

  void build(TurnKey key) {
    const auto entry = transcripts_.try_emplace(key.session, in_.workload.sessions()->style(),
                                                schedule_.planned(key.session));
    try {
      workload::Outline outline = in_.workload.outline(entry.first->second, key.turn);
      if (schedule_.built(key, elapsed())) built_.emplace(key, std::move(outline));
    } catch (const Error& error) {
      const RequestError reason{"SessionReplayError", error.diagnostics().front().problem};
      schedule_.ended(key, {.state = TurnState::failed, .at = elapsed(), .error = reason});
    }
  }

  void send(const SessionSchedule::Launch& launch) {
    auto built = built_.extract(launch.key);
    if (schedule_.is_closing(launch.key.session)) {
      schedule_.ended(launch.key, {.state = TurnState::skipped, .at = elapsed()});
      has_news_ = true;
      return;
    }
    ++started_;
    Flights::Launch start{in_.start + launch.due, launch.held};
    if (schedule_.is_awaited(launch.key)) start.timeout = in_.plan.data.sessions->predecessor_timeout;
    in_.flights.start(std::move(built.mapped()), start);
  }

  void pass_on_ended() {
    for (SessionRecord& record : schedule_.take_ended()) {
      transcripts_.erase(record.number);
      built_.erase(built_.lower_bound({record.number, 0}), built_.lower_bound({record.number + 1, 0}));
      report(std::move(record));
    }
  }

  void report(SessionRecord record) {
    record.start += in_.start;
    record.end += in_.start;
    ended_.push_back(std::move(record));
  }

  Inputs in_;
  workload::SessionLimits limits_;
  std::unique_ptr<workload::SessionSequencer> sessions_;  // Null once all have been read.
  SessionSchedule schedule_;
  std::unordered_map<std::uint64_t, workload::Transcript> transcripts_;
  std::map<TurnKey, workload::Outline> built_;
  std::multimap<Duration, SessionSchedule::Launch> launches_;  // Given out ahead of their time.
  std::vector<SessionRecord> ended_;
  std::uint64_t started_ = 0;
  bool has_news_ = true;
  std::exception_ptr failure_;
};

}  // namespace

std::unique_ptr<Feed> feed_sessions(const Feed::Inputs& inputs,
                                    std::unique_ptr<workload::SessionSequencer> sessions) {
  return std::make_unique<SessionFeed>(inputs, std::move(sessions));
}

}  // namespace inferometer::engine
