#include "engine/io_thread.hpp"

#include <utility>

#include "engine/engine.hpp"
#include "net/platform.hpp"

namespace inferometer::engine {

namespace {

void withdraw(std::unique_ptr<Prepared> turn, Duration at) {
  auto landed = std::make_unique<Landed>();
  landed->record = std::move(turn->record);
  landed->record.end = at;
  landed->session = std::move(turn->session);
  landed->was_withdrawn = true;
  TurnOwner& owner = landed->session->owner;
  owner.on_turn_over(std::move(landed));
}

}  // namespace

IoThread::IoThread(std::span<const net::Endpoint> endpoints, Instant anchor, Outbox& outbox)
    : outbox_{outbox},
      context_{*this, nullptr, loop_, anchor},
      due_timer_{loop_.timers(), [this] { advance(); }},
      when_built_{[this] {
        loop_.post([this] {
          starved_ = false;
          advance();
        });
      }} {
  for (const net::Endpoint& endpoint : endpoints) {
    std::deque<Pool>& pools = pools_.emplace_back();
    for (std::size_t address = 0; address < endpoint.sharing; ++address)
      pools.emplace_back(loop_, endpoint, address);
  }
  thread_ = std::jthread{[this] {
    net::prefer_low_latency();
    loop_.run();
  }};
}

IoThread::~IoThread() { loop_.stop(); }

std::future<net::PoolFiller::Outcome> IoThread::open_connections(std::size_t server, std::size_t address,
                                                                 net::PoolSize size) {
  const auto outcome = std::make_shared<std::promise<net::PoolFiller::Outcome>>();
  auto future = outcome->get_future();
  loop_.post([=, this] { pools_[server][address].filler.fill(size, std::move(*outcome)); });
  return future;
}

void IoThread::begin(Stage stage) {
  loop_.post([this, begun = std::move(stage)]() mutable {
    stage_ = std::move(begun);
    context_.plan = stage_.plan;
    cpu_before_ = net::thread_cpu_time();
    exhausted_ = starved_ = false;
    advance();
  });
}

void IoThread::send(std::unique_ptr<Prepared> turn) {
  // A task must be one that can be copied.
  loop_.post([this, held = std::make_shared<std::unique_ptr<Prepared>>(std::move(turn))] {
    const Duration due = *(*held)->due;
    turns_.emplace(due, std::move(*held));
    if (exhausted_) start_nothing_more();
    advance();
  });
}

void IoThread::start_nothing_more() {
  exhausted_ = true;
  next_.reset();
  for (auto& entry : std::exchange(turns_, {})) withdraw(std::move(entry.second), now() - context_.anchor);
}

void IoThread::cancel() {
  loop_.post([this] {
    start_nothing_more();
    while (!flights_.empty()) flights_.front()->cancel();
    advance();
  });
}

void IoThread::stop_sending() {
  loop_.post([this] {
    start_nothing_more();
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
  while (launched < burst && (stage_.queue ? launch_next() : launch_next_turn())) ++launched;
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

bool IoThread::launch_next_turn() {
  if (turns_.empty()) return false;
  const Instant due = stage_.start + turns_.begin()->first;
  const Instant time = now();
  if (due > time) {
    due_timer_.set(due);
    return false;
  }
  next_ = std::move(turns_.extract(turns_.begin()).mapped());
  if (next_->session->is_over) {
    withdraw(std::move(next_), time - context_.anchor);
  } else {
    launch(due, time);
  }
  return true;
}

void IoThread::launch(Instant due, Instant start) {
  stage_.slots.occupy();
  ++holding_slots_;
  started_.fetch_add(1, std::memory_order_relaxed);
  stage_.tally->on_start();
  std::deque<Pool>& pools = pools_[next_->server];
  Pool& pool = pools[next_->number_at_server % pools.size()];
  const bool has_none_idle = pool.client.idle() == 0;
  const auto place =
      flights_.insert(flights_.end(), std::make_shared<Flight>(context_, pool.client, std::move(next_)));
  (*place)->place = place;
  (*place)->start(due, start);
  pool.filler.on_taken(has_none_idle);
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
  if (landed->session) {
    TurnOwner& owner = landed->session->owner;
    owner.on_turn_over(std::move(landed));
  } else {
    outbox_.put(std::move(landed));
  }
  advance();
}

IoThreads::IoThreads(const LoadPlan& load, std::span<const net::Endpoint> its_endpoints, Instant its_anchor)
    : endpoints{its_endpoints.begin(), its_endpoints.end()}, anchor{its_anchor} {
  for (int i = load.threads.value_or(default_threads()); i > 0; --i)
    threads.emplace_back(endpoints, anchor, outbox);
}

}  // namespace inferometer::engine
