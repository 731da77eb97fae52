#pragma once

#include <exception>
#include <memory>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

#include "engine/live/outbox.hpp"
#include "engine/live/preparer.hpp"
#include "engine/live/request_queue.hpp"
#include "workload/workload.hpp"

namespace inferometer::engine {

// The threads that keep one stage's queue filled.
class Builders {
 public:
  Builders(const workload::Workload& workload, std::unique_ptr<workload::Sequencer> sequencer,
           const Preparer& preparer, RequestQueue& queue, const Outbox& outbox, int threads);
  Builders(const Builders&) = delete;
  Builders& operator=(const Builders&) = delete;
  ~Builders() { stop(); }

  // Drops what is still queued, and waits for the threads.
  void stop();

  // These two are for after `stop`. A request that cannot be built ends the stage just before it.
  Duration cpu() const { return cpu_; }
  std::exception_ptr failure() const { return failure_; }

 private:
  void run();
  bool build_next();

  const workload::Workload& workload_;
  const Preparer& preparer_;
  RequestQueue& queue_;
  const Outbox& outbox_;

  std::mutex sequence_mutex_;  // Keeps tickets and places in the same order.
  std::unique_ptr<workload::Sequencer> sequencer_;

  std::stop_source stopping_;
  std::mutex result_mutex_;
  Duration cpu_{};
  std::exception_ptr failure_;
  std::vector<std::jthread> threads_;
};

}  // namespace inferometer::engine
