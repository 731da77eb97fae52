#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "remote/otlp/transport.hpp"

namespace inferometer::remote::otlp {

struct Batching {
  Duration delay = 1s;  // The longest that a span waits for its batch to fill.
  std::size_t batch_spans = 512, queue_spans = 2048;
  Duration flush_timeout = 10s;
  std::size_t batch_bytes = std::size_t{3} << 20U;  // gRPC servers take 4 MiB by default.
  std::size_t queue_bytes = std::size_t{64} << 20U;
};

struct ExportCounts {
  std::uint64_t sent = 0;
  std::uint64_t dropped = 0;  // They found the queue full.
  std::uint64_t lost = 0;     // The collector did not take them, or not in time.
};

// Sends spans in batches from a thread of its own, and warns of the first failure.
class Exporter {
 public:
  // The thread starts with `prepare_thread`.
  Exporter(Batching batching, Transport transport, std::function<void()> prepare_thread = [] {});

  // Never waits for the collector.
  void add(Span span);

  // Sends what is left, for at most the flush timeout and a wait that the collector asks for. Nothing may be
  // added after it.
  ExportCounts finish();

 private:
  void run(const std::stop_token& stop);
  std::vector<Span> take_batch();
  Delivery deliver(std::span<const Span> batch, const std::stop_token& stop);
  bool has_full_batch() const;

  const Batching batching_;
  Transport transport_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<Span> queue_;
  std::size_t queued_bytes_ = 0;
  ExportCounts counts_;
  Instant resumes_at_;  // When the last wait that the collector asked for ends.
  bool finishing_ = false, done_ = false;
  std::jthread thread_;
};

}  // namespace inferometer::remote::otlp
