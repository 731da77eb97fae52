#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <unordered_map>
#include <vector>

#include "engine/control/slots.hpp"
#include "model/session_record.hpp"
#include "sessions/planned.hpp"

namespace inferometer::engine {

struct TurnKey {
  std::uint64_t session = 0;
  std::uint32_t turn = 0;

  auto operator<=>(const TurnKey&) const = default;
};

// When each turn of a stage is built and sent, and how each session ends. It reads no clock and no text, and
// its times count from the stage's start.
//
// A turn goes from `next_to_build` to `built`, and from `next_to_send` to `ended`.
class SessionSchedule {
 public:
  // Turns are built so long before they are due. Any sooner, and every thinking user would hold a request.
  static constexpr Duration lead = 250ms;

  struct Launch {
    TurnKey key;
    Duration due;
    bool held = false;  // An open loop wanted it sooner, or the user's cap did.
  };

  struct Ending {
    TurnState state = TurnState::completed;
    Duration at{};
    std::optional<RequestError> error;
    bool is_fatal = false;  // Even for a session that outlives failures.
    Duration rest{};        // Before what follows it.
  };

  explicit SessionSchedule(const workload::SessionLimits& limits);

  // Sessions come in order, until `close`.
  void offer(workload::PlannedSession session);
  void close() { closed_ = true; }
  std::size_t upcoming() const { return upcoming_.size(); }

  std::optional<TurnKey> next_to_build(Duration now);
  // False if the turn is no longer wanted.
  bool built(TurnKey key, Duration now);
  // Without a limit on requests in flight, its due time may be up to `lead` ahead.
  std::optional<Launch> next_to_send(Duration now);
  // For a turn that was given out to build or to send.
  void ended(TurnKey key, const Ending& ending);
  // Starts nothing more. What was given out must still end.
  void stop(Duration now);

  // When one of the `next_` methods will have more, if nothing else happens first.
  std::optional<Duration> next_wake(bool may_build) const;
  bool is_stopped() const { return stopped_; }
  // Whatever the replies that are still to come.
  bool has_more_to_start() const {
    return !stopped_ && (!closed_ || !upcoming_.empty() || !waiting_.empty() || !built_.empty());
  }
  bool is_done() const { return open_.empty() && (stopped_ || (closed_ && upcoming_.empty())); }

  // These two are for an open session.
  const workload::PlannedSession& planned(std::uint64_t session) const { return open_.at(session).planned; }
  bool is_awaited(TurnKey key) const { return !open_.at(key.session).turns[key.turn].successors.empty(); }
  // Whether it will start no more turns.
  bool is_closing(std::uint64_t session) const;

  std::vector<SessionRecord> take_ended();
  // After `stop`: those that were offered and never started.
  std::deque<workload::PlannedSession> take_upcoming();
  std::uint64_t admitted() const { return admitted_; }
  std::int64_t peak_open() const { return peak_open_; }

 private:
  enum class Step : std::uint8_t { blocked, waiting, building, built, sent, over };

  struct TurnProgress {
    Step step = Step::blocked;
    TurnState state = TurnState::skipped;
    bool held = false;
    std::uint32_t blockers = 0;
    Duration ready{};
    std::vector<std::uint32_t> successors;
  };

  struct Open {
    workload::PlannedSession planned;
    std::vector<TurnProgress> turns;
    std::size_t left = 0;  // Turns that are not over.
    Duration start{}, end{};
    bool closing = false, has_sent = false;
    std::optional<RequestError> error;
  };

  struct Queued {
    Duration ready;
    TurnKey key;

    auto operator<=>(const Queued&) const = default;
  };

  std::optional<Duration> next_start() const;
  void admit(Duration now);
  void make_ready(Open& session, std::uint32_t turn);
  TurnProgress* find(TurnKey key, Step step);
  void skip(TurnKey key, Duration at);
  static void shut(Open& session);
  void settle(std::uint64_t number, Duration free_at);

  workload::SessionLimits limits_;
  Slots places_, slots_;
  std::deque<workload::PlannedSession> upcoming_;
  std::unordered_map<std::uint64_t, Open> open_;
  Earliest<Queued> waiting_, built_;  // These may still hold turns that were skipped since.
  Earliest<Duration> starts_ahead_;   // Of open sessions, which are admitted before they start.
  std::vector<SessionRecord> ended_;
  Duration delay_{};  // By which waiting for places has put arrivals back.
  std::uint64_t admitted_ = 0, settled_ = 0;
  std::int64_t peak_open_ = 0;
  bool closed_ = false, stopped_ = false;
};

// The record of a session that sent nothing.
SessionRecord unstarted(const workload::PlannedSession& session, Duration at);

}  // namespace inferometer::engine
