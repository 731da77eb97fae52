#include "engine/live/session_runner.hpp"

#include <utility>

#include "base/error.hpp"
#include "base/log.hpp"
#include "base/secrets.hpp"
#include "net/platform.hpp"
#include "remote/hub_download.hpp"
#include "sessions/sessions.hpp"

namespace inferometer::engine {
namespace {

constexpr std::size_t sessions_read_ahead = 32;
constexpr std::size_t most_built = 4096;
constexpr std::size_t most_built_bytes = std::size_t{32} << 20U;
// Whoever stopped a long run wants its reports, more than a list of all that it would have sent.
constexpr Duration longest_accounting = 5s;

SessionSchedule::Ending ending_of(const Finished& finished, Duration at) {
  if (finished.was_withdrawn) return {.state = TurnState::skipped, .at = at};
  const Record& record = finished.request->record;
  SessionSchedule::Ending ending{.at = at, .error = finished.reply.error};
  if (record.outcome != Outcome::success)
    ending.state = record.outcome == Outcome::failure ? TurnState::failed : TurnState::cancelled;
  if (!record.sent) ending.rest = rest_after_no_connection;
  return ending;
}

RequestError error_of(const std::exception& exception) {
  const auto* error = dynamic_cast<const Error*>(&exception);
  return {"SessionReplayError", error ? error->diagnostics().front().problem : exception.what()};
}

}  // namespace

struct SessionRunner::Session : TurnSession {
  Session(TurnOwner& runner, const workload::TurnStyle& style, const workload::PlannedSession& planned)
      : TurnSession{runner}, transcript{style, planned} {}

  workload::Transcript transcript;
};

SessionRunner::SessionRunner(Inputs inputs, StageId stage, std::span<const std::uint64_t> used, int threads)
    : in_{inputs},
      limits_{in_.workload.session_limits(stage)},
      sequencer_{in_.workload.start_sessions(stage, used)},
      schedule_{limits_} {
  for (int i = 0; i <= threads; ++i) {
    threads_.emplace_back([this, i] {
      net::prefer_giving_way();
      std::invoke(i == 0 ? &SessionRunner::read : &SessionRunner::work, this);
      const std::scoped_lock lock{mutex_};
      cpu_ += net::thread_cpu_time();
    });
  }
}

bool SessionRunner::has_head_start() {
  const std::scoped_lock lock{mutex_};
  const bool has_enough = has_read_all_ || schedule_.upcoming() > 0 || schedule_.is_stopped();
  return is_idle_ && building_ == 0 && has_enough;
}

void SessionRunner::begin(Instant start) {
  const std::scoped_lock lock{mutex_};
  start_ = start;
  send_what_is_due();
  wake();
}

bool SessionRunner::awaits_only_replies() {
  const std::scoped_lock lock{mutex_};
  return building_ == 0 && !schedule_.has_more_to_start();
}

void SessionRunner::stop() {
  const std::scoped_lock lock{mutex_};
  schedule_.stop(elapsed());
  wake();
}

void SessionRunner::finish() {
  stop();
  std::unique_lock lock{mutex_};
  done_.wait(lock, [&] { return is_done_; });
  lock.unlock();
  abort();
  report_unstarted();
}

void SessionRunner::abort() {
  {
    const std::scoped_lock lock{mutex_};
    quitting_.request_stop();
  }
  wants_session_.notify_all();
  wake();
  threads_.clear();
}

void SessionRunner::report_unstarted() {
  if (!limits_.accounts_for_all || failure_) return;
  const Duration at = elapsed();
  for (const workload::PlannedSession& session : schedule_.take_upcoming()) report(unstarted(session, at));
  try {
    while (const std::optional<workload::PlannedSession> session = sequencer_->next()) {
      report(unstarted(*session, at));
      if (elapsed() - at > longest_accounting) throw Error{"there are too many"};
    }
  } catch (const std::exception& error) {
    log::warning(
        {.problem = "some sessions that never started are in no report: " + error_of(error).message});
  }
}

void SessionRunner::on_turn_over(std::unique_ptr<Finished> finished) {
  const std::scoped_lock lock{inbox_mutex_};
  inbox_.push_back(std::move(finished));
  changed_.notify_one();
}

void SessionRunner::wake() {
  const std::scoped_lock lock{inbox_mutex_};
  ++changes_;
  changed_.notify_one();
  if (quitting_.stop_requested()) changed_.notify_all();
}

void SessionRunner::read() {
  const remote::StopWaitingOn downloads{quitting_.get_token()};
  std::unique_lock lock{mutex_};
  while (!has_read_all_) {
    wants_session_.wait(
        lock, [&] { return quitting_.stop_requested() || schedule_.upcoming() < sessions_read_ahead; });
    if (quitting_.stop_requested()) return;
    lock.unlock();
    std::optional<workload::PlannedSession> session;
    std::exception_ptr failure;
    try {
      session = sequencer_->next();
    } catch (const std::exception&) {
      if (!quitting_.stop_requested()) failure = std::current_exception();
    }
    lock.lock();
    failure_ = failure;
    has_read_all_ = !session;
    if (session) {
      schedule_.offer(std::move(*session));
    } else {
      schedule_.close();
    }
    // Behind others, it changes nothing yet.
    if (schedule_.upcoming() > 1) continue;
    is_idle_ = false;
    wake();
  }
}

void SessionRunner::work() {
  while (!quitting_.stop_requested()) {
    std::unique_lock inbox{inbox_mutex_};
    const std::uint64_t seen = changes_;
    std::deque<std::unique_ptr<Finished>> finished;
    finished.swap(inbox_);
    inbox.unlock();
    for (std::unique_ptr<Finished>& one : finished) take_in(std::move(one));

    std::unique_lock lock{mutex_};
    send_what_is_due();
    const bool has_room = may_build();
    const std::optional<TurnKey> key = has_room ? schedule_.next_to_build(elapsed()) : std::nullopt;
    pass_on_ended();
    if (schedule_.upcoming() <= sessions_read_ahead / 2) wants_session_.notify_one();
    is_idle_ = !key;
    if (key) {
      build(*key, lock);
      continue;
    }
    // The recorder tells nobody when it has caught up.
    Instant until = now() + (in_.io.outbox.is_full() ? 1ms : 1000ms);
    if (const auto next = schedule_.next_wake(has_room); next && start_)
      until = std::min(until, *start_ + *next);
    lock.unlock();
    inbox.lock();
    changed_.wait_until(inbox, until,
                        [&] { return changes_ != seen || !inbox_.empty() || quitting_.stop_requested(); });
  }
}

bool SessionRunner::may_build() const {
  return built_.size() < most_built && built_bytes_ < most_built_bytes && !in_.io.outbox.is_full();
}

void SessionRunner::take_in(std::unique_ptr<Finished> finished) {
  const auto session = std::static_pointer_cast<Session>(std::move(finished->request->session));
  const Record& record = finished->request->record;
  const TurnKey key{record.turn->session, record.turn->turn};
  const SessionSchedule::Ending ending = ending_of(*finished, in_.io.anchor + record.end - *start_);
  if (ending.state == TurnState::completed) {
    const wire::Reply& reply = finished->reply;
    session->transcript.on_reply(
        key.turn, {reply.content(), reply.thoughts(), reply.tool_calls, std::move(finished->session_token)});
  } else {
    session->transcript.on_failure(key.turn);
  }
  if (!finished->was_withdrawn) in_.io.outbox.put(std::move(finished));
  const std::scoped_lock lock{mutex_};
  const bool was_stopped = schedule_.is_stopped();
  schedule_.ended(key, ending);
  if (schedule_.is_stopped() && !was_stopped) {
    for (const auto& entry : sessions_) entry.second->is_over = true;
  }
  if (schedule_.is_closing(key.session)) session->is_over = true;
}

void SessionRunner::build(TurnKey key, std::unique_lock<std::mutex>& lock) {
  std::shared_ptr<Session>& entry = sessions_[key.session];
  if (!entry) {
    entry = std::make_shared<Session>(static_cast<TurnOwner&>(*this), in_.workload.sessions()->style(),
                                      schedule_.planned(key.session));
  }
  const std::shared_ptr<Session> session = entry;
  const bool is_awaited = schedule_.is_awaited(key);
  ++building_;
  lock.unlock();
  wake();  // Another thread may have the next turn.

  std::unique_ptr<Prepared> prepared;
  std::optional<RequestError> error;
  try {
    prepared = in_.preparer.prepare(in_.workload.build(session->transcript, key.turn));
    prepared->session = session;
    if (is_awaited) prepared->timeout = in_.plan.data.sessions->predecessor_timeout;
  } catch (const std::exception& exception) {
    error = error_of(exception);
  }

  lock.lock();
  --building_;
  if (error) {
    schedule_.ended(key, {.state = TurnState::failed, .at = elapsed(), .error = error});
    session->is_over = true;
  } else if (schedule_.built(key, elapsed())) {
    built_bytes_ += prepared->bytes.size();
    built_.emplace(key, std::move(prepared));
  }
}

void SessionRunner::send_what_is_due() {
  if (!start_) return;
  while (const std::optional<SessionSchedule::Launch> launch = schedule_.next_to_send(elapsed())) {
    std::unique_ptr<Prepared> prepared = std::move(built_.extract(launch->key).mapped());
    built_bytes_ -= prepared->bytes.size();
    prepared->due = launch->due;
    prepared->record.held = launch->held;
    in_.io.threads[launch->key.session % in_.io.threads.size()].send(std::move(prepared));
  }
}

// The records' times need the stage's start.
void SessionRunner::pass_on_ended() {
  if (!start_) return;
  for (SessionRecord& record : schedule_.take_ended()) {
    if (const auto session = sessions_.extract(record.number))
      record.recorded_substitutions = session.mapped()->transcript.recorded_substitutions();
    auto unsent = built_.lower_bound({record.number, 0});
    for (; unsent != built_.end() && unsent->first.session == record.number; unsent = built_.erase(unsent))
      built_bytes_ -= unsent->second->bytes.size();
    report(std::move(record));
    wake();  // There may be room to build again.
  }
  if (!schedule_.is_done() || std::exchange(is_done_, true)) return;
  for (IoThread& thread : in_.io.threads) thread.obey(Order::stop_sending);
  done_.notify_all();
}

void SessionRunner::report(SessionRecord record) {
  const Duration start = *start_ - in_.io.anchor;
  record.start += start;
  record.end += start;
  if (record.error) redact(record.error->message, in_.plan.secrets);
  in_.io.outbox.put(std::move(record));
}

}  // namespace inferometer::engine
