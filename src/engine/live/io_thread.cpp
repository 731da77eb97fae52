#include "engine/live/io_thread.hpp"

#include <algorithm>
#include <utility>

#include "net/platform.hpp"

namespace inferometer::engine {

namespace {

void withdraw(std::unique_ptr<Prepared> turn, Duration at) {
  turn->record.end = at;
  TurnOwner& owner = turn->session->owner;
  owner.on_turn_over(std::make_unique<Finished>(Finished{.request = std::move(turn), .was_withdrawn = true}));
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
    backend_ = loop_.try_io_uring() ? IoBackend::io_uring : IoBackend::epoll;
    loop_.run();
    pools_.clear();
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
    loop_.pace() = net::ReadPace{stage_.queue == nullptr || stage_.pacer.waits_for_ends()};
    cpu_before_ = net::thread_cpu_time();
    starved_ = false;
    advance();
  });
}

void IoThread::send(std::unique_ptr<Prepared> turn) {
  // A task must be one that can be copied.
  loop_.post([this, held = std::make_shared<std::unique_ptr<Prepared>>(std::move(turn))] {
    const Duration due = *(*held)->due;
    turns_.emplace(due, std::move(*held));
    if (stage_.pacer.is_stopped()) start_nothing_more();
    advance();
  });
}

void IoThread::start_nothing_more() {
  stage_.pacer.stop();
  next_.reset();
  for (auto& entry : std::exchange(turns_, {})) withdraw(std::move(entry.second), now() - context_.anchor);
}

void IoThread::obey(Order order) {
  loop_.post([this, order] {
    if (order == Order::go_on) {
      if (!next_ && stage_.tally && stage_.queue->final_count()) stage_.pacer.stop();
    } else if (order == Order::let_go) {
      stage_.pacer.let_go();
      for (const auto& exchange : exchanges_) exchange->holds_slot = false;
    } else {
      start_nothing_more();
      while (order == Order::cancel && !exchanges_.empty()) exchanges_.front()->cancel();
    }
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

  if (stage_.pacer.is_done()) {
    due_timer_.cancel();
    std::exchange(stage_.tally, nullptr)->on_thread_done(net::thread_cpu_time() - cpu_before_);
  }
}

bool IoThread::launch_next() {
  std::optional<Pacer::Start> start = stage_.pacer.next();
  if (starved_ || !start) return false;
  // A slot that is still ramping up leaves the next request to the other threads.
  if (!next_ && stage_.start + start->due <= now()) {
    RequestQueue::Taken taken = stage_.queue->take(when_built_);
    next_ = std::move(taken.request);
    if (taken.ended) stage_.pacer.stop();
    starved_ = !next_ && !taken.ended;
    if (!next_) return false;
  }
  if (next_ && next_->due) start = stage_.pacer.next(next_->due);
  const Instant time = now();
  if (!next_ || stage_.start + start->due > time) {
    due_timer_.set(stage_.start + start->due);
    return false;
  }
  next_->record.held = start->held;
  launch(start->due, time);
  return true;
}

bool IoThread::launch_next_turn() {
  if (turns_.empty()) return false;
  const Duration due = turns_.begin()->first;
  const Instant time = now();
  if (stage_.start + due > time) {
    due_timer_.set(stage_.start + due);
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

void IoThread::launch(Duration due, Instant start) {
  stage_.pacer.on_start();
  started_.fetch_add(1, std::memory_order_relaxed);
  stage_.tally->on_start();
  std::deque<Pool>& pools = pools_[next_->route.server];
  Pool& pool = pools[next_->route.number % pools.size()];
  const bool has_none_idle = pool.client.idle() == 0;
  const auto place = exchanges_.insert(exchanges_.end(),
                                       std::make_shared<Exchange>(context_, pool.client, std::move(next_)));
  (*place)->place = place;
  (*place)->start(stage_.start + due, start);
  pool.filler.on_taken(has_none_idle);
}

void IoThread::on_finished(Exchange& exchange, std::unique_ptr<Finished> finished) {
  const Record& record = finished->request->record;
  const bool is_behind = last_received() - (context_.anchor + record.end) > 200us;
  if (exchange.holds_slot) {
    stage_.tally->on_end();
    stage_.pacer.on_end(context_.anchor + record.end - stage_.start, record.sent.has_value());
  }
  loop_.retire(std::move(*exchange.place));
  exchanges_.erase(exchange.place);
  if (finished->request->session) {
    TurnOwner& owner = finished->request->session->owner;
    owner.on_turn_over(std::move(finished));
  } else {
    outbox_.put(std::move(finished));
  }
  // A thread that is behind catches up by sending several requests together, which wake the server once.
  if (is_behind) {
    due_timer_.set(Instant{});
  } else {
    advance();
  }
}

int default_threads() { return std::clamp(net::available_cpus() / 2, 1, 8); }

IoThreads::IoThreads(const LoadPlan& load, std::span<const net::Endpoint> its_endpoints, Instant its_anchor)
    : endpoints{its_endpoints.begin(), its_endpoints.end()}, anchor{its_anchor} {
  for (int i = load.threads.value_or(default_threads()); i > 0; --i)
    threads.emplace_back(endpoints, anchor, outbox);
}

}  // namespace inferometer::engine
