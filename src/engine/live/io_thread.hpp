#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <future>
#include <list>
#include <map>
#include <memory>
#include <span>
#include <thread>
#include <vector>

#include "engine/control/pacer.hpp"
#include "engine/control/transport.hpp"
#include "engine/live/exchange.hpp"
#include "engine/live/outbox.hpp"
#include "engine/live/request_queue.hpp"
#include "engine/live/stage_tally.hpp"
#include "model/plan.hpp"
#include "net/event_loop.hpp"
#include "net/http_client.hpp"
#include "net/pool_filler.hpp"

namespace inferometer::engine {

// Sends requests when they are due and times their replies, on a thread that does nothing slow.
// Its connections last across stages. The public methods are for other threads.
class IoThread final : private Exchange::Owner {
 public:
  struct Stage {
    const Plan* plan = nullptr;
    RequestQueue* queue = nullptr;  // Null where turns come through `send`, until it is told to stop.
    Pacer pacer;
    Instant start;
    StageTally* tally = nullptr;  // Null between stages.
  };

  IoThread(std::span<const net::Endpoint> endpoints, Instant anchor, Outbox& outbox);
  ~IoThread() override;

  // Fills the pool for one of a server's addresses. A stage must not begin before the outcome is ready.
  std::future<net::PoolFiller::Outcome> open_connections(std::size_t server, std::size_t address,
                                                         net::PoolSize size);
  void begin(Stage stage);
  // Sends a session's turn when it is due, or gives it back to its owner as withdrawn.
  void send(std::unique_ptr<Prepared> turn);
  void obey(Order order);

  std::uint64_t started() const { return started_.load(std::memory_order_relaxed); }
  IoBackend backend() const { return backend_; }  // Once it has been through a stage.
  Instant last_received() const { return last_received_.load(std::memory_order_relaxed); }

 private:
  struct Pool {
    Pool(net::EventLoop& loop, const net::Endpoint& endpoint, std::size_t address)
        : client{loop, endpoint, address}, filler{loop, client} {}

    net::HttpClient client;
    net::PoolFiller filler;
  };

  void advance();
  bool launch_next();
  bool launch_next_turn();
  void start_nothing_more();
  void launch(Duration due, Instant start);
  void on_received(Instant at) override { last_received_.store(at, std::memory_order_relaxed); }
  void on_finished(Exchange& exchange, std::unique_ptr<Finished> finished) override;

  Outbox& outbox_;
  net::EventLoop loop_;
  Exchange::Context context_;
  std::list<std::shared_ptr<Exchange>> exchanges_;
  std::deque<std::deque<Pool>> pools_;  // For each URL, one for each address that shares its load.
  net::Timer due_timer_;
  const std::function<void()> when_built_;

  IoBackend backend_ = IoBackend::epoll;
  Stage stage_;
  Duration cpu_before_{};
  std::unique_ptr<Prepared> next_;                            // Taken from the queue, and waiting to be due.
  std::multimap<Duration, std::unique_ptr<Prepared>> turns_;  // By their due times.
  bool starved_ = false;

  std::atomic<std::uint64_t> started_ = 0;
  std::atomic<Instant> last_received_;
  std::jthread thread_;
};

// Half of the CPUs do I/O, which leaves the rest for building and recording.
int default_threads();

// A run's I/O threads, which outlast its stages and so keep their connections.
struct IoThreads {
  IoThreads(const LoadPlan& load, std::span<const net::Endpoint> its_endpoints, Instant its_anchor);

  const std::vector<net::Endpoint> endpoints;
  const Instant anchor;
  Outbox outbox;
  std::deque<IoThread> threads;
};

}  // namespace inferometer::engine
