#include "engine/io_thread.hpp"

#include <utility>

#include "net/platform.hpp"

namespace inferometer::engine {

namespace {

// Without it, a closed loop would spin through thousands of failures a second on a server that is down.
constexpr Duration rest_after_no_connection = 100ms;

}  // namespace

IoThread::IoThread(const Plan& plan, std::span<const net::Endpoint> endpoints, Instant anchor, Outbox& outbox)
    : outbox_{outbox},
      context_{*this, plan, loop_, anchor},
      due_timer_{loop_.timers(), [this] { advance(); }},
      when_built_{[this] {
        loop_.post([this] {
          starved_ = false;
          advance();
        });
      }} {
  for (const net::Endpoint& endpoint : endpoints) clients_.emplace_back(loop_, endpoint);
  thread_ = std::jthread{[this] {
    net::prefer_low_latency();
    loop_.run();
  }};
}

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
    while (!flights_.empty()) flights_.front()->cancel();
    advance();
  });
}

void IoThread::stop_sending() {
  loop_.post([this] {
    exhausted_ = true;
    next_.reset();
    advance();
  });
}

void IoThread::let_go() {
  loop_.post([this] {
    exhausted_ = true;
    for (const auto& flight : flights_) flight->holds_slot = false;
    holding_slots_ = 0;
    advance();
  });
}

void IoThread::recheck() {
  loop_.post([this] {
    if (!next_ && stage_.tally && stage_.queue->final_count()) exhausted_ = true;
    advance();
  });
}

void IoThread::advance() {
  if (!stage_.tally) return;
  // A burst goes out in parts, so that replies are still read while it does.
  constexpr int burst = 16;
  int launched = 0;
  while (launched < burst && launch_next()) ++launched;
  if (launched == burst) due_timer_.set(now());

  if (holding_slots_ == 0 && (exhausted_ || !stage_.slots.free_since())) {
    due_timer_.cancel();
    std::exchange(stage_.tally, nullptr)->on_thread_done(net::thread_cpu_time() - cpu_before_);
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
  next_->record.held = due < *free_since;
  launch(due, time);
  return true;
}

void IoThread::launch(Instant due, Instant start) {
  stage_.slots.occupy();
  ++holding_slots_;
  started_.fetch_add(1, std::memory_order_relaxed);
  stage_.tally->on_start();
  net::HttpClient& client = clients_[next_->server];
  const auto place =
      flights_.insert(flights_.end(), std::make_shared<Flight>(context_, client, std::move(next_)));
  (*place)->place = place;
  (*place)->start(due, start);
}

void IoThread::on_landed(Flight& flight, std::unique_ptr<Landed> landed) {
  if (flight.holds_slot) {
    --holding_slots_;
    stage_.tally->on_end();
    const Record& record = landed->record;
    stage_.slots.release(context_.anchor + record.end, record.sent ? 0s : rest_after_no_connection);
  }
  loop_.retire(std::move(*flight.place));
  flights_.erase(flight.place);
  outbox_.put(std::move(landed));
  advance();
}

}  // namespace inferometer::engine
