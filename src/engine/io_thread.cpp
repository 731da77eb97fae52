#include "engine/io_thread.hpp"

#include <utility>

#include "net/platform.hpp"

namespace inferometer::engine {

IoThread::IoThread(const Plan& plan, const net::Endpoint& endpoint, Instant anchor, Outbox& outbox)
    : plan_{plan},
      anchor_{anchor},
      outbox_{outbox},
      client_{loop_, endpoint},
      due_timer_{loop_.timers(), [this] { advance(); }},
      timeout_timer_{loop_.timers(), [this] { expire(); }},
      when_built_{[this] {
        loop_.post([this] {
          starved_ = false;
          advance();
        });
      }},
      thread_{[this] {
        net::prefer_low_latency();
        loop_.run();
      }} {}

IoThread::~IoThread() { loop_.stop(); }

void IoThread::begin(Stage stage) {
  loop_.post([this, begun = std::move(stage)]() mutable {
    stage_ = std::move(begun);
    cpu_before_ = net::thread_cpu_time();
    exhausted_ = starved_ = false;
    advance();
  });
}

void IoThread::cancel() {
  loop_.post([this] {
    exhausted_ = true;
    next_.reset();
    while (!flights_.empty()) flights_.front().cancel(now());
    advance();
  });
}

void IoThread::let_go() {
  loop_.post([this] {
    exhausted_ = true;
    for (Flight& flight : flights_) flight.holds_slot = false;
    holding_slots_ = 0;
    advance();
  });
}

void IoThread::recheck() {
  loop_.post([this] {
    if (!next_ && stage_.on_done && stage_.queue->final_count()) exhausted_ = true;
    advance();
  });
}

void IoThread::advance() {
  if (!stage_.on_done) return;
  // A burst goes out in parts, so that replies are still read while it does.
  constexpr int burst = 16;
  int launched = 0;
  while (launched < burst && launch_next()) ++launched;
  if (launched == burst) due_timer_.set(now());

  if (holding_slots_ == 0 && (exhausted_ || !stage_.slots.free_since())) {
    due_timer_.cancel();
    std::exchange(stage_.on_done, nullptr)(net::thread_cpu_time() - cpu_before_);
  }
}

bool IoThread::launch_next() {
  const std::optional<Instant> free_since = stage_.slots.free_since();
  if (exhausted_ || starved_ || !free_since) return false;
  // A slot that is still ramping up leaves the next request to the other threads.
  if (!next_ && *free_since <= now()) {
    RequestQueue::Taken taken = stage_.queue->take(when_built_);
    next_ = std::move(taken.request);
    exhausted_ = taken.ended;
    starved_ = !next_ && !exhausted_;
    if (!next_) return false;
  }
  const Instant due = next_ && next_->due ? stage_.start + *next_->due : *free_since;
  const Instant time = now();
  if (!next_ || due > time) {
    due_timer_.set(due);
    return false;
  }
  launch(due, time);
  return true;
}

void IoThread::launch(Instant due, Instant start) {
  stage_.slots.occupy();
  ++holding_slots_;
  started_.fetch_add(1, std::memory_order_relaxed);
  Owner& owner = *this;
  const auto flight = flights_.emplace(flights_.end(), owner, wire::api_for(plan_.api.type), std::move(next_),
                                       anchor_, due, start);
  flight->place = flight;
  client_.send(*flight);
  if (plan_.load.request_timeout && !timeout_timer_.is_set())
    timeout_timer_.set(start + *plan_.load.request_timeout);
}

// Every request has the same limit, so one timer for the oldest serves them all.
void IoThread::expire() {
  const Duration limit = *plan_.load.request_timeout;
  const Instant time = now();
  while (!flights_.empty() && flights_.front().start() + limit <= time) {
    flights_.front().on_failure({"TimeoutError", "the request timed out after " + describe_duration(limit)},
                                time);
  }
  if (!flights_.empty()) timeout_timer_.set(flights_.front().start() + limit);
}

void IoThread::on_landed(Flight& flight, std::unique_ptr<Landed> landed) {
  client_.abort(flight);
  if (flight.holds_slot) {
    --holding_slots_;
    stage_.slots.release(anchor_ + landed->record.end);
  }
  flights_.erase(flight.place);
  outbox_.put(std::move(landed));
  advance();
}

}  // namespace inferometer::engine
