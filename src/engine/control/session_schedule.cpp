#include "engine/control/session_schedule.hpp"

#include <algorithm>
#include <utility>

namespace inferometer::engine {

SessionSchedule::SessionSchedule(const workload::SessionLimits& limits)
    : limits_{limits},
      places_{limits.places, limits.ramp_up, limits.stripe},
      slots_{limits.in_flight, limits.in_flight_is_cap ? 0s : limits.ramp_up, limits.stripe} {}

void SessionSchedule::offer(workload::PlannedSession session) { upcoming_.push_back(std::move(session)); }

std::optional<Duration> SessionSchedule::next_start() const {
  const std::optional<Duration> free_since = places_.free_since();
  if (stopped_ || upcoming_.empty() || !free_since) return std::nullopt;
  const Duration start = std::max(upcoming_.front().arrives + delay_, *free_since);
  return limits_.admits_until && start >= *limits_.admits_until ? std::nullopt : std::optional{start};
}

void SessionSchedule::admit(Duration now) {
  for (auto start = next_start(); start && *start <= now + lead; start = next_start()) {
    workload::PlannedSession planned = std::move(upcoming_.front());
    upcoming_.pop_front();
    ++admitted_;
    if (planned.graph->fault || planned.graph->turns.empty()) {
      ended_.push_back(unstarted(planned, now));
      continue;
    }
    // A rate is not made up for with a burst. Without one, a place that ramps up must not delay the others.
    const bool waited = planned.arrives > 0s && *start > planned.arrives + delay_;
    if (planned.arrives > 0s) delay_ = *start - planned.arrives;
    places_.take();
    Open& session = open_[planned.number];
    session.planned = std::move(planned);
    session.start = session.end = *start;
    const std::vector<workload::Turn>& turns = session.planned.graph->turns;
    session.turns.resize(session.left = turns.size());
    for (std::uint32_t turn = 0; turn < turns.size(); ++turn) {
      session.turns[turn].blockers = static_cast<std::uint32_t>(turns[turn].after.size());
      session.turns[turn].ready = *start;
      session.turns[turn].held = waited;
      for (const std::uint32_t earlier : turns[turn].after) session.turns[earlier].successors.push_back(turn);
      if (turns[turn].after.empty()) {
        session.turns[turn].ready += turns[turn].wait;
        make_ready(session, turn);
      }
    }
    starts_ahead_.push(*start);
  }
  // With nothing open, no place can come free sooner, so no further session will start in time.
  if (open_.empty() && !upcoming_.empty() && !next_start()) stopped_ = true;
}

void SessionSchedule::make_ready(Open& session, std::uint32_t turn) {
  TurnProgress& progress = session.turns[turn];
  if (const std::vector<Duration>& not_before = session.planned.not_before; !not_before.empty()) {
    progress.held = progress.ready > not_before[turn];
    progress.ready = std::max(progress.ready, not_before[turn]);
  }
  progress.step = Step::waiting;
  waiting_.push({progress.ready, {session.planned.number, turn}});
}

SessionSchedule::TurnProgress* SessionSchedule::find(TurnKey key, Step step) {
  const auto session = open_.find(key.session);
  if (session == open_.end() || session->second.turns[key.turn].step != step) return nullptr;
  return &session->second.turns[key.turn];
}

std::optional<TurnKey> SessionSchedule::next_to_build(Duration now) {
  if (limits_.sends_until && now >= *limits_.sends_until) stop(now);
  admit(now);
  while (!waiting_.empty() && waiting_.top().ready <= now + lead) {
    const TurnKey key = waiting_.top().key;
    waiting_.pop();
    if (TurnProgress* turn = find(key, Step::waiting)) {
      turn->step = Step::building;
      return key;
    }
  }
  return std::nullopt;
}

bool SessionSchedule::built(TurnKey key, Duration now) {
  if (is_closing(key.session)) {
    skip(key, now);
    return false;
  }
  TurnProgress& turn = *find(key, Step::building);
  turn.step = Step::built;
  built_.push({turn.ready, key});
  return true;
}

std::optional<SessionSchedule::Launch> SessionSchedule::next_to_send(Duration now) {
  if (limits_.sends_until && now >= *limits_.sends_until) stop(now);
  while (!built_.empty()) {
    const Queued next = built_.top();
    TurnProgress* turn = find(next.key, Step::built);
    if (!turn) {
      built_.pop();
      continue;
    }
    const std::optional<Duration> free_since = slots_.free_since();
    if (!free_since) break;
    const Duration due = std::max(next.ready, *free_since);
    // A turn that is still thinking must hold no slot.
    if (limits_.in_flight && due > now) break;
    built_.pop();
    if (limits_.sends_until && due >= *limits_.sends_until) {
      skip(next.key, now);
      continue;
    }
    slots_.take();
    turn->step = Step::sent;
    if (!limits_.in_flight_is_cap) return Launch{next.key, due, turn->held};
    return Launch{next.key, next.ready, turn->held || due > next.ready};
  }
  return std::nullopt;
}

void SessionSchedule::skip(TurnKey key, Duration at) { ended(key, {.state = TurnState::skipped, .at = at}); }

void SessionSchedule::ended(TurnKey key, const Ending& ending) {
  Open& session = open_.at(key.session);
  TurnProgress& turn = session.turns[key.turn];
  const bool was_sent = turn.step == Step::sent && ending.state != TurnState::skipped;
  if (turn.step == Step::sent) slots_.give_back(ending.at + ending.rest);
  turn.step = Step::over;
  turn.state = ending.state;
  --session.left;
  session.has_sent = session.has_sent || was_sent;
  if (ending.state != TurnState::skipped) session.end = std::max(session.end, ending.at);
  if (!session.error) session.error = ending.error;

  const workload::SessionGraph& graph = *session.planned.graph;
  const bool is_completed = ending.state == TurnState::completed;
  if (!is_completed && (!was_sent || ending.is_fatal || !graph.outlives_failures)) shut(session);
  for (const std::uint32_t next : turn.successors) {
    TurnProgress& successor = session.turns[next];
    if (successor.step != Step::blocked) continue;
    // With no reply, there is nothing to think about.
    successor.ready =
        std::max(successor.ready, ending.at + (is_completed ? graph.turns[next].wait : ending.rest));
    if (--successor.blockers == 0) make_ready(session, next);
  }
  settle(key.session, ending.at + ending.rest);
  if (settled_ == limits_.stops_after) stop(ending.at);
}

void SessionSchedule::shut(Open& session) {
  if (std::exchange(session.closing, true)) return;
  for (TurnProgress& turn : session.turns) {
    if (turn.step == Step::building || turn.step == Step::sent || turn.step == Step::over) continue;
    turn.step = Step::over;
    --session.left;
  }
}

// A session keeps its place until its last request has finished, so that the limit holds at the server too.
void SessionSchedule::settle(std::uint64_t number, Duration free_at) {
  const Open& session = open_.at(number);
  if (session.left > 0) return;
  SessionRecord record = unstarted(session.planned, std::min(session.start, free_at));
  std::ranges::transform(session.turns, record.turns.begin(), &TurnProgress::state);
  if (session.has_sent) {
    record.started = true;
    record.start = session.start;
    record.end = session.end;
  }
  record.error = session.error;
  if (record.error) {
    record.outcome = Outcome::failure;
  } else if (std::ranges::count(record.turns, TurnState::completed) == std::ssize(record.turns)) {
    record.outcome = Outcome::success;
  }
  ended_.push_back(std::move(record));
  // The most are open just before one ends.
  while (!starts_ahead_.empty() && starts_ahead_.top() < free_at) starts_ahead_.pop();
  peak_open_ = std::max(peak_open_, std::ssize(open_) - std::ssize(starts_ahead_));
  places_.give_back(std::max(free_at, session.end));
  ++settled_;
  open_.erase(number);
}

void SessionSchedule::stop(Duration now) {
  if (std::exchange(stopped_, true)) return;
  std::vector<std::uint64_t> numbers;
  numbers.reserve(open_.size());
  for (const auto& entry : open_) numbers.push_back(entry.first);
  std::ranges::sort(numbers);
  for (const std::uint64_t number : numbers) {
    Open& session = open_.at(number);
    session.end = std::max(session.end, now);
    shut(session);
    settle(number, now);
  }
  waiting_ = {};
  built_ = {};
}

std::optional<Duration> SessionSchedule::next_wake(bool may_build) const {
  if (stopped_) return std::nullopt;
  Duration wake = limits_.sends_until.value_or(Duration::max());
  if (const auto start = next_start(); start && may_build) wake = std::min(wake, *start - lead);
  if (!waiting_.empty() && may_build) wake = std::min(wake, waiting_.top().ready - lead);
  if (const auto free_since = slots_.free_since(); free_since && !built_.empty())
    wake = std::min(wake, std::max(built_.top().ready, *free_since));
  return wake == Duration::max() ? std::nullopt : std::optional{wake};
}

bool SessionSchedule::is_closing(std::uint64_t session) const {
  const auto found = open_.find(session);
  return found == open_.end() || found->second.closing;
}

std::vector<SessionRecord> SessionSchedule::take_ended() { return std::exchange(ended_, {}); }

std::deque<workload::PlannedSession> SessionSchedule::take_upcoming() { return std::exchange(upcoming_, {}); }

SessionRecord unstarted(const workload::PlannedSession& session, Duration at) {
  const workload::SessionGraph& graph = *session.graph;
  SessionRecord record;
  record.stage = session.stage;
  record.number = session.number;
  record.id = graph.id;
  record.source = graph.source;
  record.outcome = Outcome::cancelled;
  record.started = false;
  record.start = record.end = at;
  record.turns.assign(graph.turns.size(), TurnState::skipped);
  record.turns_for_user.emplace();
  for (std::uint32_t turn = 0; turn < graph.turns.size(); ++turn) {
    if (graph.turns[turn].is_for_user) record.turns_for_user->push_back(graph.name_of_turn(turn));
    if (graph.turns[turn].is_structured) ++record.structured_turns;
  }
  if (graph.fault || graph.turns.empty()) {
    record.outcome = Outcome::failure;
    record.error = RequestError{"SessionReplayError", graph.fault.value_or("the session has no turns")};
  }
  return record;
}

}  // namespace inferometer::engine
